/* Peer: the processor's trap flag, and libgcc's unwinder in the SIGTRAP handler. x86-64 only.
 *
 * It is preloaded into any dynamic program. Stepping through all of one would take an hour, so the
 * profiling timer starts bursts, in whichever thread is running. At the end it prints the checks
 * and the processor time of the bursts, in seconds. */
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>
#include <unwind.h>

enum {
    TRAP_FLAG = 0x100,
    BURST = 5000,
    MOST_CHECKS = 100000,
};

/* Only one burst runs at a time. */
static uint64_t checked;
static uint64_t burst_end;
static uint64_t frames;
static double seconds;
static int output = -1; /* programs close their standard streams */

static double thread_time(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void await_burst(void)
{
    setitimer(ITIMER_PROF, &(struct itimerval){.it_value.tv_usec = checked < MOST_CHECKS}, NULL);
}

static _Unwind_Reason_Code count_frame(struct _Unwind_Context *context, void *unused)
{
    (void)unused;
    frames += _Unwind_GetIP(context) != 0;
    return _URC_NO_REASON;
}

/* A system call may block SIGTRAP or end the thread, so a burst stops short of it. */
static void on_signal(int number, siginfo_t *info, void *context)
{
    (void)info;
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    if (number == SIGPROF) {
        burst_end = checked + BURST;
        seconds -= thread_time();
    } else {
        _Unwind_Backtrace(count_frame, NULL);
        checked++;
    }
    registers[REG_EFL] |= TRAP_FLAG;
    if (checked == burst_end || memcmp((const void *)registers[REG_RIP], "\x0f\x05", 2) == 0) {
        registers[REG_EFL] &= ~TRAP_FLAG;
        burst_end = checked;
        seconds += thread_time();
        await_burst();
    }
}

__attribute__((constructor)) static void start(void)
{
    const struct sigaction action = {.sa_sigaction = on_signal,
                                     .sa_flags = SA_SIGINFO | SA_RESTART};
    output = dup(STDERR_FILENO);
    _Unwind_Backtrace(count_frame, NULL);
    sigaction(SIGTRAP, &action, NULL);
    sigaction(SIGPROF, &action, NULL);
    await_burst();
}

/* The system call ends any burst. */
__attribute__((destructor)) static void finish(void)
{
    (void)signal(SIGPROF, SIG_IGN);
    if (frames >= checked)
        dprintf(output, "\n%" PRIu64 " %f\n", checked, seconds);
}
