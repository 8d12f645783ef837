/* Copies functions into fresh memory, names them in a perf map, and runs them there. The second
 * takes the place of the first, so stale translations would show. */
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define CODE_SIZE 64
#ifdef __thumb__
#define MODE_BIT 1
#else
#define MODE_BIT 0
#endif

typedef int operation(int);

static int add_one(int value)
{
    return value + 1;
}

static int times_eight(int value)
{
    return value << 3;
}

static operation *generate(char *memory, operation *model, const char *name, FILE *map)
{
    mprotect(memory, 4096, PROT_READ | PROT_WRITE);
    memcpy(memory, (const char *)model - MODE_BIT, CODE_SIZE);
    mprotect(memory, 4096, PROT_READ | PROT_EXEC);
    __builtin___clear_cache(memory, memory + CODE_SIZE);
    if (map) {
        fprintf(map, "%lx %x %s\n", (unsigned long)memory, CODE_SIZE, name);
        fflush(map);
    }
    return (operation *)(memory + MODE_BIT);
}

/* With an argument, it writes no map. */
int main(int count, char **arguments)
{
    (void)arguments;
    char path[64];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    FILE *map = count == 1 ? fopen(path, "w") : NULL;
    char *memory = mmap((void *)0x30000000, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    const int first = generate(memory, add_one, "jit: add one", map)(4);
    printf("%d %d\n", first, generate(memory, times_eight, "jit: times eight", map)(4));
    return 0;
}
