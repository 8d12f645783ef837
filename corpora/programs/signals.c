/* Handlers with and without siginfo: nested, on an alternate stack, after unblocking, and for
 * faults, where one repairs the cause and returns and the other jumps away. */
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>

static char alternate[65536];
static sigjmp_buf escape;
static volatile char *volatile page;
static volatile int *volatile nowhere = (int *)16;

static const char *which_stack(void)
{
    const char *frame = __builtin_frame_address(0);
    return frame >= alternate && frame < alternate + sizeof alternate ? "alternate" : "main";
}

static void inner(int signal)
{
    printf("inner on the %s stack\n", signal == SIGUSR2 ? which_stack() : "wrong");
}

static void outer(int signal, siginfo_t *info, void *context)
{
    printf("outer on the %s stack\n",
           info->si_signo == signal && context ? which_stack() : "wrong");
    raise(SIGUSR2);
    puts("outer again");
}

static void on_fault(int signal, siginfo_t *info, void *context)
{
    (void)context;
    if (info->si_addr != page)
        siglongjmp(escape, signal);
    mprotect((void *)page, 4096, PROT_READ | PROT_WRITE);
}

static void handle(int signal, void (*handler)(int, siginfo_t *, void *), int flags)
{
    const struct sigaction action = {.sa_sigaction = handler, .sa_flags = SA_SIGINFO | flags};
    sigaction(signal, &action, NULL);
}

int main(void)
{
    signal(SIGUSR2, inner);
    handle(SIGUSR1, outer, 0);
    raise(SIGUSR1);

    sigaltstack(&(stack_t){.ss_sp = alternate, .ss_size = sizeof alternate}, NULL);
    handle(SIGUSR1, outer, SA_ONSTACK);
    raise(SIGUSR1);

    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGUSR2);
    sigprocmask(SIG_BLOCK, &set, NULL);
    raise(SIGUSR2);
    puts("blocked");
    sigprocmask(SIG_UNBLOCK, &set, NULL);

    handle(SIGSEGV, on_fault, SA_ONSTACK);
    page = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    *page += 42;
    printf("repaired %d\n", *page);
    if (sigsetjmp(escape, 1) == 0)
        return *nowhere;
    puts("escaped");
    return 0;
}
