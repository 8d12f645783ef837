/* What programs ask of the kernel. It exits with 0 on Linux itself, given an empty folder. */
#define _GNU_SOURCE
#define _FILE_OFFSET_BITS 64
#include <assert.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/timerfd.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

#define FAILS(call, error) assert((call) == -1 && errno == (error))
#define PAGE 4096
#define MILLISECOND 1000000

static int64_t now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * INT64_C(1000000000) + time.tv_nsec;
}

static void channels(void)
{
    int ends[2];
    char bytes[8];
    assert(!pipe2(ends, O_NONBLOCK | O_CLOEXEC));
    assert(fcntl(ends[0], F_GETFD) == FD_CLOEXEC && fcntl(ends[0], F_GETFL) & O_NONBLOCK);
    FAILS(read(ends[0], bytes, 1), EAGAIN);
    FAILS(write(ends[0], "x", 1), EBADF);
    assert(writev(ends[1], (struct iovec[]){{"ab", 2}, {"c", 1}}, 2) == 3);
    struct pollfd polled = {ends[0], POLLIN, 0};
    assert(poll(&polled, 1, -1) == 1 && polled.revents == POLLIN);
    assert(read(ends[0], bytes, sizeof bytes) == 3 && !memcmp(bytes, "abc", 3));
    fd_set set;
    FD_ZERO(&set);
    FD_SET(ends[0], &set);
    const int64_t start = now();
    assert(select(ends[0] + 1, &set, NULL, NULL, &(struct timeval){0, 2000}) == 0);
    assert(!FD_ISSET(ends[0], &set) && now() - start >= 2 * MILLISECOND);
    close(ends[1]);
    assert(read(ends[0], bytes, 1) == 0);

    assert(!socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
    assert(send(ends[0], "hi", 2, 0) == 2 && recv(ends[1], bytes, sizeof bytes, 0) == 2);
    close(ends[1]);
    FAILS(send(ends[0], "hi", 2, MSG_NOSIGNAL), EPIPE);
}

static void events(void)
{
    const int epoll = epoll_create1(0), event = eventfd(2, 0),
              timer = timerfd_create(CLOCK_MONOTONIC, 0);
    const uint64_t tag = UINT64_C(0x1122334455667788);
    struct epoll_event found[2];
    uint64_t count;
    assert(!epoll_ctl(epoll, EPOLL_CTL_ADD, event,
                      &(struct epoll_event){EPOLLIN | EPOLLET, {.u64 = tag}}));
    FAILS(epoll_ctl(epoll, EPOLL_CTL_ADD, event, found), EEXIST);
    assert(epoll_wait(epoll, found, 2, 0) == 1 && found[0].data.u64 == tag);
    assert(epoll_wait(epoll, found, 2, 0) == 0);
    assert(!eventfd_write(event, 3) && epoll_wait(epoll, found, 2, 0) == 1);
    assert(!eventfd_read(event, &count) && count == 5);

    const int64_t start = now();
    assert(!timerfd_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 3 * MILLISECOND},
                            NULL));
    assert(!epoll_ctl(epoll, EPOLL_CTL_ADD, timer, &(struct epoll_event){EPOLLIN, {.fd = timer}}));
    assert(epoll_wait(epoll, found, 2, -1) == 1 && found[0].data.fd == timer);
    assert(now() - start >= 3 * MILLISECOND && read(timer, &count, 8) == 8 && count == 1);
}

static volatile sig_atomic_t rung;

static void ring(int signal)
{
    rung++;
}

static void timers(void)
{
    sigaction(SIGPROF, &(struct sigaction){.sa_handler = ring}, NULL);
    assert(!setitimer(ITIMER_PROF, &(struct itimerval){{0, 20}, {0, 20}}, NULL));
    while (rung < 3)
        continue;
    struct itimerval old;
    assert(!setitimer(ITIMER_PROF, &(struct itimerval){0}, &old) && old.it_interval.tv_usec);

    sigaction(SIGALRM, &(struct sigaction){.sa_handler = ring}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 20000}, NULL);
    struct timespec left;
    FAILS(nanosleep(&(struct timespec){100, 0}, &left), EINTR);
    assert(left.tv_sec > 90 && left.tv_sec < 100);

    sigset_t set;
    siginfo_t info;
    timer_t timer;
    sigemptyset(&set);
    sigaddset(&set, SIGRTMIN);
    sigprocmask(SIG_BLOCK, &set, NULL);
    struct sigevent event = {
        .sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGRTMIN, .sigev_value.sival_int = 7};
    assert(!timer_create(CLOCK_MONOTONIC, &event, &timer));
    assert(!timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = MILLISECOND}, NULL));
    assert(sigwaitinfo(&set, &info) == SIGRTMIN && info.si_code == SI_TIMER &&
           info.si_value.sival_int == 7);
    for (int i = 0; i < 2; i++)
        assert(!sigqueue(getpid(), SIGRTMIN, (union sigval){.sival_int = i}));
    for (int i = 0; i < 2; i++)
        assert(sigwaitinfo(&set, &info) == SIGRTMIN && info.si_value.sival_int == i);
    FAILS(sigtimedwait(&set, &info, &(struct timespec){0, 1000}), EAGAIN);
}

static void files(const char *folder)
{
    char bytes[8] = {0};
    struct stat status;
    assert(!chdir(folder) && !mkdir("made", 0777));
    const int file = open("made/file", O_RDWR | O_CREAT | O_EXCL, 0666), twin = dup(file);
    FAILS(open("made/file", O_RDWR | O_CREAT | O_EXCL, 0666), EEXIST);
    FAILS(open("made/file", O_RDONLY | O_DIRECTORY), ENOTDIR);
    assert(write(file, "abc", 3) == 3 && write(twin, "def", 3) == 3 &&
           pwrite(file, "X", 1, 1) == 1);
    assert(write(open("made/../made/file", O_WRONLY | O_APPEND), "g", 1) == 1);
    assert(pread(file, bytes, sizeof bytes, 0) == 7 && !strcmp(bytes, "aXcdefg"));
    assert(!ftruncate(file, 2) && !ftruncate(file, 4) && pread(file, bytes, 8, 0) == 4 &&
           !bytes[2]);
    struct flock lock = {.l_type = F_WRLCK};
    assert(!fcntl(file, F_GETLK, &lock) && lock.l_type == F_UNLCK);
    FAILS(rmdir("made"), ENOTEMPTY);
    assert(!rename("made", "moved") && !stat("moved/file", &status));
    assert(status.st_size == 4 && status.st_nlink == 1 && status.st_uid == getuid());
    assert(labs(status.st_mtime - time(NULL)) < 60);

    struct dirent **names;
    assert(scandir("moved", &names, NULL, alphasort) == 3 && !strcmp(names[2]->d_name, "file"));
    assert(!unlink("moved/file") && !rmdir("moved") && pread(file, bytes, 1, 0) == 1);
    FAILS(access("moved", F_OK), ENOENT);
}

static void memory(void)
{
    unsigned char resident;
    char *pages = mmap(NULL, 2 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    pages[0] = 1;
    assert(mremap(pages, PAGE, 3 * PAGE, 0) == MAP_FAILED);
    char *moved = mremap(pages, PAGE, 3 * PAGE, MREMAP_MAYMOVE);
    assert(moved != pages && moved[0] == 1 && !moved[2 * PAGE]);
    FAILS(mincore(pages, PAGE, &resident), ENOMEM);
    assert(!mincore(moved, PAGE, &resident) && resident & 1);
    assert(!madvise(moved, PAGE, MADV_DONTNEED) && !moved[0]);
    struct iovec local = {&resident, 1};
    assert(process_vm_readv(getpid(), &local, 1, &(struct iovec){"z", 1}, 1, 0) == 1 &&
           resident == 'z');
    FAILS(process_vm_readv(getpid(), &local, 1, &(struct iovec){pages, 1}, 1, 0), EFAULT);

    char *self =
        mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE, open("/proc/self/exe", O_RDONLY), 0);
    self[1] = 0;
    assert(!madvise(self, PAGE, MADV_DONTNEED) && self[1] == 'E');

    const int shared = memfd_create("shared", 0);
    assert(!ftruncate(shared, PAGE));
    volatile char *one = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, shared, 0);
    volatile char *other = mmap(NULL, PAGE, PROT_READ, MAP_SHARED, shared, 0);
    one[5] = 9;
    assert(other[5] == 9 && !munmap((void *)one, PAGE) && other[5] == 9);
    assert(pread(shared, &resident, 1, 5) == 1 && resident == 9);
    assert(!close(shared) && other[5] == 9);

    /* A file lasts as long as any part of it is mapped, and then its room is free again. */
    for (int i = 0; i < 2; i++) {
        const int large = memfd_create("large", 0);
        assert(!ftruncate(large, 200 << 20));
        char *view = mmap(NULL, 3 * PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, large, 0);
        view[2 * PAGE] = 7;
        assert(!close(large) && !munmap(view + PAGE, PAGE) && !munmap(view, PAGE));
        assert(view[2 * PAGE] == 7 && !munmap(view + 2 * PAGE, PAGE));
    }
}

static void self(const char *name)
{
    char line[4096];
    FILE *maps = fopen("/proc/self/maps", "r");
    unsigned long start = 0, end = 0;
    while ((uintptr_t)self < start || (uintptr_t)self >= end)
        assert(fgets(line, sizeof line, maps) && sscanf(line, "%lx-%lx", &start, &end) == 2);
    assert(strstr(line, " r-xp ") && strstr(line, " /"));
    assert(fgets(line, sizeof line, fopen("/proc/self/cmdline", "r")) && !strcmp(line, name));
    struct rlimit limit;
    assert(!getrlimit(RLIMIT_NOFILE, &limit) && limit.rlim_cur != RLIM_INFINITY);
}

int main(int count, char **arguments)
{
    channels();
    events();
    timers();
    memory();
    self(arguments[0]);
    files(arguments[1]);
    return 0;
}
