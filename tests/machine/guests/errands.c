/* Does what its first argument says. Paths come from the environment, which names no file. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

static void copy(int descriptor)
{
    char bytes[64];
    for (ssize_t size; (size = read(descriptor, bytes, sizeof bytes)) > 0;)
        fwrite(bytes, 1, (size_t)size, stdout);
}

static void show(const char *path, int flags)
{
    const int descriptor = open(path, flags, 0644);
    if (descriptor < 0)
        fputs(strerror(errno), stdout);
    copy(descriptor);
}

static void examine(const char *path)
{
    const int descriptor = open(path, O_RDONLY);
    struct stat status;
    char third = 0;
    fstat(descriptor, &status);
    (void)!pread(descriptor, &third, 1, 2);
    const char *mapped = mmap(NULL, 4, PROT_READ, MAP_PRIVATE, descriptor, 0);
    printf("%d %ld %ld %c %s", S_ISREG(status.st_mode), (long)status.st_size,
           (long)lseek(descriptor, -1, SEEK_END), third, mapped);
}

static void grow_heap(void)
{
    for (int i = 0; i < 3000; i++)
        *(volatile char *)malloc(i % 2 ? 100000 : 200000) = 1;
}

static void fragment(void)
{
    for (int i = 0;; i++)
        (void)mmap(NULL, 4096, i % 2 ? PROT_READ : PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

__attribute__((noinline)) static int recurse(int depth)
{
    volatile char locals[1000] = {0};
    return depth < 0 ? 0 : recurse(depth + 1) + locals[0];
}

int main(int count, char **arguments)
{
    const char *errand = arguments[1];
    const char *path = getenv("FILE");
#define WHEN(name) if (strcmp(errand, name) == 0)
    WHEN("echo") printf("%d %s|", count, arguments[2]), copy(0);
    WHEN("read") show(path, O_RDONLY);
    WHEN("write") show(path, O_WRONLY | O_CREAT | O_TRUNC);
    WHEN("examine") examine(path);
    WHEN("unlink") printf("%d", unlink(path));
    WHEN("socket") printf("%d", socket(AF_UNIX, SOCK_STREAM, 0));
    WHEN("luck")
    printf("%ld %d %p %lx", (long)time(NULL), getpid(), (void *)&errand,
           *(long *)getauxval(AT_RANDOM));
    WHEN("heap") grow_heap();
    WHEN("fragment") fragment();
    WHEN("fork") fork();
    WHEN("exec") execl("/bin/true", "true", NULL);
    WHEN("pause") pause();
    WHEN("alarm") alarm(5), pause();
    WHEN("abort") abort();
    WHEN("load") return *(volatile int *)(long)(count * 8);
    WHEN("store") * (volatile char *)"constant" = 0;
    WHEN("jump")((void (*)(void))(long)(count * 8))();
    WHEN("overflow") return recurse(0);
    WHEN("status") return 42;
    return 0;
}
