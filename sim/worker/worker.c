#include "worker/worker.h"

#include "base/alloc.h"
#include "base/exhaustion.h"
#include "base/file.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    SIGNAL_STACK_SIZE = 256 * 1024,
    FORK_WAIT_MS = 250,
};

static const int caught_signals[] = {SIGSEGV, SIGBUS,  SIGILL,           SIGFPE,
                                     SIGABRT, SIGTRAP, WK_OVERDUE_SIGNAL};

/* A handler takes no argument, so the worker is kept at the far end of the handler's stack. */
static struct wk_worker *current_worker(void)
{
    stack_t stack;
    sigaltstack(NULL, &stack);
    return stack.ss_size == SIGNAL_STACK_SIZE ? *(struct wk_worker **)stack.ss_sp : NULL;
}

/* A walker may fork a helper, but the copy must not come back and go on as a second worker. It does
 * not inherit the heartbeat, so it faults as soon as it does, and reports that through a pipe. */
static void before_fork(void)
{
    struct wk_worker *worker = current_worker();
    if (worker && worker->process == getpid() && pipe2(worker->fork_pipe, O_CLOEXEC) != 0)
        worker->fork_pipe[0] = worker->fork_pipe[1] = -1;
}

/* Waits for the copy to come back, to exit or to start a program. */
static void after_fork(void)
{
    struct wk_worker *worker = current_worker();
    if (!worker || worker->process != getpid() || worker->fork_pipe[0] < 0)
        return;
    close(worker->fork_pipe[1]);
    struct pollfd copy = {worker->fork_pipe[0], POLLIN, 0};
    worker->has_lasting_copies |=
        poll(&copy, 1, worker->has_lasting_copies ? 0 : FORK_WAIT_MS) == 0;
    if (copy.revents & POLLIN) {
        worker->heartbeat->has_forked = true;
        _exit(EXIT_FAILURE);
    }
    close(worker->fork_pipe[0]);
    worker->fork_pipe[0] = worker->fork_pipe[1] = -1;
}

static _Noreturn void end_copy(const struct wk_worker *worker, int number, const void *address)
{
    if ((uintptr_t)address - (uintptr_t)worker->heartbeat < sizeof *worker->heartbeat) {
        wk_write_all(worker->fork_pipe[1], "", 1);
    } else {
        signal(number, SIG_DFL);
        raise(number);
    }
    _exit(EXIT_FAILURE);
}

static void on_signal(int number, siginfo_t *info, void *context)
{
    (void)context;
    struct wk_worker *worker = current_worker();
    if (worker->process != getpid())
        end_copy(worker, number, info->si_addr);
    const struct wk_heartbeat *heartbeat = worker->heartbeat;
    const bool overdue = number == WK_OVERDUE_SIGNAL;
    if (overdue && (!heartbeat->walker || heartbeat->call != heartbeat->overdue_call))
        return;
    if (!heartbeat->walker) {
        sigaction(number, &worker->displaced[number], NULL);
        raise(number);
        return;
    }
    struct wk_crash_record *crash = &worker->recovery->crash;
    crash->verdict = overdue ? WK_HANG : WK_CRASH;
    crash->give_up = overdue && heartbeat->give_up;
    if (overdue)
        snprintf(crash->detail, sizeof crash->detail, "no answer in time");
    else
        snprintf(crash->detail, sizeof crash->detail, "SIG%s", sigabbrev_np(number));
    WK_LONG_JUMP(worker->recovery);
}

/* A walker's exit() must not run the handlers that the worker inherited. */
static void exit_at_once(int status, void *unused)
{
    (void)unused;
    _exit(status);
}

/* Not a walker's fault, even in the middle of a walk. */
static void exit_for_want_of_memory(void)
{
    current_worker()->heartbeat->walker = NULL;
    _exit(WK_EXIT_OUT_OF_MEMORY);
}

struct wk_worker *wk_worker_without_pool(void)
{
    static _Thread_local struct wk_heartbeat heartbeat;
    static _Thread_local struct wk_worker worker;
    worker.heartbeat = &heartbeat;
    return &worker;
}

void wk_worker_install(struct wk_worker *worker)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    /* Each new engine would have a huge page cleared for a few kilobytes of translated code. */
    prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    on_exit(exit_at_once, NULL);
    worker->process = getpid();
    worker->fork_pipe[0] = worker->fork_pipe[1] = -1;
    const uintptr_t page = (uintptr_t)getpagesize();
    madvise((char *)worker->heartbeat - (uintptr_t)worker->heartbeat % page, page, MADV_DONTFORK);
    pthread_atfork(before_fork, after_fork, NULL);
    /* What a walker prints must stay out of the report. */
    dup2(STDERR_FILENO, STDOUT_FILENO);
    /* These are the parent's to handle, though they may be sent to its whole group. */
    signal(SIGINT, SIG_IGN);
    signal(SIGTERM, SIG_IGN);

    struct wk_worker **stack =
        mmap(NULL, SIGNAL_STACK_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (stack == MAP_FAILED)
        wk_out_of_memory();
    *stack = worker;
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = SIGNAL_STACK_SIZE}, NULL);
    wk_on_out_of_memory(exit_for_want_of_memory);
    /* Not deferred, so that jumping out of the handler leaves nothing blocked. */
    const struct sigaction action = {.sa_sigaction = on_signal,
                                     .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER | SA_RESTART};
    for (size_t i = 0; i < WK_COUNT(caught_signals); i++)
        sigaction(caught_signals[i], &action, &worker->displaced[caught_signals[i]]);
}

static void expect_deaths(struct wk_worker *worker, const struct wk_death *deaths, size_t count)
{
    worker->deaths = deaths;
    worker->death_count = count;
    worker->next_death = count ? deaths->call : 0;
}

void wk_worker_start_task(struct wk_worker *worker, size_t task, const struct wk_death *deaths,
                          size_t death_count)
{
    worker->heartbeat->task = task;
    worker->heartbeat->walker = NULL;
    worker->heartbeat->call = 0;
    worker->heartbeat->overdue_call = 0;
    expect_deaths(worker, deaths, death_count);
}

struct wk_crash_record wk_worker_take_death(struct wk_worker *worker)
{
    const struct wk_crash_record crash = worker->deaths->crash;
    expect_deaths(worker, worker->deaths + 1, worker->death_count - 1);
    return crash;
}

static void post(const struct wk_worker *worker, struct wk_envelope envelope, const void *message)
{
    if (!wk_write_all(worker->channel, &envelope, sizeof envelope) ||
        !wk_write_all(worker->channel, message, envelope.size))
        _exit(EXIT_FAILURE);
}

void wk_worker_send(struct wk_worker *worker, const void *message, size_t size)
{
    post(worker, (struct wk_envelope){worker->heartbeat->task, size, false}, message);
}

void wk_worker_end_task(struct wk_worker *worker)
{
    worker->heartbeat->earlier_calls += worker->heartbeat->call;
    worker->heartbeat->call = 0;
    fflush(stdout);
    post(worker, (struct wk_envelope){worker->heartbeat->task, 0, true}, NULL);
}
