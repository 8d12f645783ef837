/* Does with threads what its first argument says. */
#define _GNU_SOURCE
#include <assert.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#define APART __attribute__((noipa))

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static __thread intptr_t own;
static int ends[2];

static pthread_t start(void *(*function)(void *), intptr_t argument)
{
    pthread_t thread;
    assert(!pthread_create(&thread, NULL, function, (void *)argument));
    return thread;
}

static intptr_t join(pthread_t thread)
{
    void *result;
    assert(!pthread_join(thread, &result));
    return (intptr_t)result;
}

static volatile int total;
static char order[64];

APART static void add(void)
{
    pthread_mutex_lock(&lock);
    if (total++ % 100 == 0)
        order[total / 100] = (char)('a' + own);
    pthread_mutex_unlock(&lock);
}

APART static void *count(void *number)
{
    own = (intptr_t)number;
    double sum = 0;
    for (int i = 0; i < 600; i++, sum += (double)own)
        add();
    return (void *)(intptr_t)sum;
}

static void share_a_lock(void)
{
    const pthread_t threads[] = {start(count, 1), start(count, 2), start(count, 3)};
    for (int i = 0; i < 3; i++)
        assert(join(threads[i]) == 600 * (i + 1));
    assert(total == 1800 && !own);
    fputs(order, stdout);
}

static volatile intptr_t signalled;

static void note_thread(int signal)
{
    signalled = own;
}

static void *read_all(void *number)
{
    static char bytes[5000];
    intptr_t sum = 0;
    own = (intptr_t)number;
    for (ssize_t size; (size = read(ends[0], bytes, sizeof bytes)); sum += size)
        assert(size > 0);
    return (void *)sum;
}

/* The signal interrupts a read, which goes on. The write is more than a pipe holds. */
static void signal_a_reader(void)
{
    static char bytes[200000];
    assert(!pipe(ends));
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = note_thread, .sa_flags = SA_RESTART},
              NULL);
    const pthread_t reader = start(read_all, 5);
    usleep(1000);
    pthread_kill(reader, SIGUSR1);
    while (signalled != 5)
        continue;
    assert(write(ends[1], bytes, sizeof bytes) == sizeof bytes && !close(ends[1]));
    assert(join(reader) == sizeof bytes);
}

static void *take_lock(void *which)
{
    return (void *)(intptr_t)pthread_mutex_lock(which);
}

static void outlive_locks(void)
{
    pthread_mutexattr_t robust;
    pthread_mutex_t orphan;
    pthread_mutexattr_init(&robust);
    pthread_mutexattr_setrobust(&robust, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&orphan, &robust);
    join(start(take_lock, (intptr_t)&orphan));
    assert(pthread_mutex_lock(&orphan) == EOWNERDEAD);

    struct timespec deadline, after;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec++;
    join(start(take_lock, (intptr_t)&lock));
    assert(pthread_mutex_timedlock(&lock, &deadline) == ETIMEDOUT);
    clock_gettime(CLOCK_REALTIME, &after);
    assert(after.tv_sec >= deadline.tv_sec);
}

static ucontext_t fiber, *resumer;

APART static void give_way(void)
{
    swapcontext(&fiber, resumer);
    total++;
}

APART static void wander(void)
{
    for (;;)
        give_way();
}

APART static void *resume(void *nothing)
{
    ucontext_t here;
    resumer = &here;
    swapcontext(&here, &fiber);
    return nothing;
}

static void pass_a_fiber(void)
{
    static char stack[65536];
    getcontext(&fiber);
    fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    makecontext(&fiber, wander, 0);
    resume(NULL);
    join(start(resume, 0));
    resume(NULL);
    assert(total == 2);
}

#ifdef __x86_64__
/* Its table knows nothing of the push. */
void *flawed(void *);
__asm__(".text; .type flawed, @function; flawed: .cfi_startproc; push %rbx; nop; pop %rbx; ret; "
        ".cfi_endproc; .size flawed, . - flawed");

/* Code is written through one view, run through another, and then written again. */
static void rewrite_code(void)
{
    const int file = memfd_create("code", 0);
    assert(!ftruncate(file, 4096));
    volatile char *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    int (*function)(void) = mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_SHARED, file, 0);
    code[0] = (char)0xb8, code[5] = (char)0xc3; /* mov eax; ret */
    for (char i = 1; i < 4; i++) {
        code[1] = i;
        assert(function() == i);
    }
}
#endif

int main(int argument_count, char **arguments)
{
#define WHEN(name) if (strcmp(arguments[1], name) == 0)
    WHEN("share") share_a_lock();
    WHEN("wait") signal_a_reader(), outlive_locks();
    WHEN("fiber") pass_a_fiber();
    WHEN("deadlock")
    {
        assert(!pipe(ends));
        signal(SIGALRM, SIG_IGN);
        setitimer(ITIMER_REAL, &(struct itimerval){{0, 100}, {0, 100}}, NULL);
        pthread_mutex_lock(&lock);
        start(read_all, 0);
        join(start(take_lock, (intptr_t)&lock));
    }
#ifdef __x86_64__
    WHEN("flaw") join(start(flawed, 0));
    WHEN("rewrite") rewrite_code();
#endif
    return 0;
}
