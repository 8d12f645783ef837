#include "worker/warden.h"

#include "base/alloc.h"
#include "base/file.h"

#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    SIGNAL_STACK_SIZE = 256 * 1024
};

static const int caught_signals[] = {SIGSEGV, SIGBUS,  SIGILL,           SIGFPE,
                                     SIGABRT, SIGTRAP, WK_OVERDUE_SIGNAL};

/* A handler takes no argument, so the warden is kept at the far end of the handler's stack. */
static struct wk_warden *current_warden(void)
{
    stack_t stack;
    sigaltstack(NULL, &stack);
    return *(struct wk_warden **)stack.ss_sp;
}

static void on_signal(int number)
{
    struct wk_warden *warden = current_warden();
    const struct wk_pulse *pulse = warden->pulse;
    const bool overdue = number == WK_OVERDUE_SIGNAL;
    if (overdue && (!pulse->walker || pulse->call != pulse->overdue_call))
        return;
    if (!pulse->walker) {
        sigaction(number, &warden->displaced[number], NULL);
        raise(number);
        return;
    }
    struct wk_mishap *mishap = &warden->escape->mishap;
    mishap->verdict = overdue ? WK_HANG : WK_CRASH;
    mishap->give_up = overdue && pulse->give_up;
    if (overdue)
        snprintf(mishap->detail, sizeof mishap->detail, "no answer in time");
    else
        snprintf(mishap->detail, sizeof mishap->detail, "SIG%s", sigabbrev_np(number));
    WK_ESCAPE(warden->escape);
}

/* A walker's exit() must not run the handlers that the worker inherited. */
static void exit_at_once(int status, void *unused)
{
    (void)unused;
    _exit(status);
}

void wk_warden_install(struct wk_warden *warden)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    /* Each new engine would have a huge page cleared for a few kilobytes of translated code. */
    prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    on_exit(exit_at_once, NULL);
    /* What a walker prints must stay out of the report. */
    dup2(STDERR_FILENO, STDOUT_FILENO);
    /* Ctrl-C is the parent's to handle. */
    signal(SIGINT, SIG_IGN);

    struct wk_warden **stack =
        mmap(NULL, SIGNAL_STACK_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (stack == MAP_FAILED)
        abort();
    *stack = warden;
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = SIGNAL_STACK_SIZE}, NULL);
    /* Not deferred, so that jumping out of the handler leaves nothing blocked. */
    const struct sigaction action = {.sa_handler = on_signal,
                                     .sa_flags = SA_ONSTACK | SA_NODEFER | SA_RESTART};
    for (size_t i = 0; i < WK_COUNT(caught_signals); i++)
        sigaction(caught_signals[i], &action, &warden->displaced[caught_signals[i]]);
}

static void expect_deaths(struct wk_warden *warden, const struct wk_death *deaths, size_t count)
{
    warden->deaths = deaths;
    warden->death_count = count;
    warden->next_death = count ? deaths->call : 0;
}

void wk_warden_start_task(struct wk_warden *warden, size_t task, const struct wk_death *deaths,
                          size_t death_count)
{
    warden->pulse->task = task;
    warden->pulse->walker = NULL;
    warden->pulse->call = 0;
    warden->pulse->overdue_call = 0;
    expect_deaths(warden, deaths, death_count);
}

struct wk_mishap wk_warden_take_death(struct wk_warden *warden)
{
    const struct wk_mishap mishap = warden->deaths->mishap;
    expect_deaths(warden, warden->deaths + 1, warden->death_count - 1);
    return mishap;
}

static void post(const struct wk_warden *warden, struct wk_envelope envelope, const void *message)
{
    if (!wk_write_all(warden->channel, &envelope, sizeof envelope) ||
        !wk_write_all(warden->channel, message, envelope.size))
        _exit(EXIT_FAILURE);
}

void wk_warden_send(struct wk_warden *warden, const void *message, size_t size)
{
    post(warden, (struct wk_envelope){warden->pulse->task, size, false}, message);
}

void wk_warden_end_task(struct wk_warden *warden)
{
    warden->pulse->earlier_calls += warden->pulse->call;
    warden->pulse->call = 0;
    fflush(stdout);
    post(warden, (struct wk_envelope){warden->pulse->task, 0, true}, NULL);
}
