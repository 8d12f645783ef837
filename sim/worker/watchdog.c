#include "worker/watchdog.h"

#include "base/alloc.h"

#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>

enum {
    DEFAULT_TIMEOUT_MS = 2000,
    /* A walker that has hung once gets this share of the time. */
    SUSPECT_DIVISOR = 100,
    /* The timeout is in processor time, which a busy machine does not use up. A walker that sleeps
     * gets this many times as much by the wall clock. */
    WALL_FACTOR = 10,
    GRACE_MS = 500,
    /* Past these, a run stops asking the walker. */
    MAX_HANGS = 200,
    MAX_DEATHS = 2000,
    MAX_DEATHS_IN_TASK = 500,
    MAX_REPLAYED_CALLS = 100000000,
};

struct record {
    uint32_t hangs;
    uint32_t deaths;
    uint64_t replayed_calls;
};

static uint64_t read_ms(clockid_t clock)
{
    struct timespec now = {0};
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
}

uint64_t wk_now_ms(void)
{
    return read_ms(CLOCK_MONOTONIC);
}

static uint64_t cpu_ms_of(pid_t process)
{
    clockid_t clock;
    return clock_getcpuclockid(process, &clock) == 0 ? read_ms(clock) : 0;
}

static bool is_stopped(pid_t process)
{
    siginfo_t info = {0};
    return waitid(P_PID, (id_t)process, &info, WSTOPPED | WNOHANG | WNOWAIT) == 0 && info.si_pid;
}

static struct record *record_of(struct wk_watchdog *watchdog, const void *walker)
{
    struct record *record = wk_map_get(&watchdog->records, (uintptr_t)walker);
    if (!record) {
        record = WK_NEW(struct record);
        wk_map_put(&watchdog->records, (uintptr_t)walker, record);
    }
    return record;
}

static uint64_t timeout_for(const struct wk_watchdog *watchdog, const void *walker)
{
    const uint32_t full = watchdog->timeout_ms ? watchdog->timeout_ms : DEFAULT_TIMEOUT_MS;
    const struct record *record = wk_map_get(&watchdog->records, (uintptr_t)walker);
    const uint32_t least = WK_MIN(full, (uint32_t)(DEFAULT_TIMEOUT_MS / SUSPECT_DIVISOR));
    return record && record->hangs ? WK_MAX(full / SUSPECT_DIVISOR, least) : full;
}

void wk_watchdog_inspect(struct wk_watchdog *watchdog, pid_t worker, struct wk_heartbeat *heartbeat,
                         struct wk_observed_call *observed)
{
    const void *walker = heartbeat->walker;
    const struct wk_observed_call now = {heartbeat->task, walker ? heartbeat->call : 0, wk_now_ms(),
                                         cpu_ms_of(worker),
                                         .stopped = walker && is_stopped(worker)};
    if (observed->killed)
        return;
    if (!walker || now.task != observed->task || now.call != observed->call) {
        *observed = now;
        return;
    }
    /* Twice in a row, since job control stops and continues a whole group one by one. */
    if (now.stopped && observed->stopped) {
        observed->killed = true;
        kill(worker, SIGKILL);
        return;
    }
    observed->stopped = now.stopped;
    const uint64_t timeout = observed->signalled ? GRACE_MS : timeout_for(watchdog, walker);
    if (now.cpu_ms < observed->cpu_ms + timeout &&
        now.wall_ms < observed->wall_ms + WALL_FACTOR * timeout)
        return;
    if (observed->signalled) {
        observed->killed = true;
        kill(worker, SIGKILL);
        return;
    }
    *observed = now;
    observed->signalled = true;
    heartbeat->give_up = ++record_of(watchdog, walker)->hangs >= MAX_HANGS;
    heartbeat->overdue_call = now.call;
    kill(worker, WK_OVERDUE_SIGNAL);
}

void wk_describe_wait_status(int status, char *text, size_t size)
{
    if (WIFEXITED(status))
        snprintf(text, size, "exit(%d)", WEXITSTATUS(status));
    else if (sigabbrev_np(WTERMSIG(status)))
        snprintf(text, size, "SIG%s", sigabbrev_np(WTERMSIG(status)));
    else
        snprintf(text, size, "signal %d", WTERMSIG(status));
}

struct wk_death wk_watchdog_death(struct wk_watchdog *watchdog,
                                  const struct wk_heartbeat *heartbeat,
                                  const struct wk_observed_call *observed, int status, size_t nth)
{
    struct record *record = record_of(watchdog, heartbeat->walker);
    record->deaths++;
    record->replayed_calls += heartbeat->call;
    struct wk_death death = {.call = heartbeat->call, .crash.verdict = WK_CRASH};
    death.crash.give_up = nth >= MAX_DEATHS_IN_TASK || record->deaths >= MAX_DEATHS ||
                          record->replayed_calls >= MAX_REPLAYED_CALLS;
    wk_describe_wait_status(status, death.crash.detail, sizeof death.crash.detail);
    if (heartbeat->has_forked)
        snprintf(death.crash.detail, sizeof death.crash.detail, "forked, and the copy returned");
    if (observed->killed) {
        /* Each such death costs the whole grace period, so few are put up with. */
        record->hangs += MAX_HANGS / 10;
        death.crash =
            (struct wk_crash_record){WK_HANG, record->hangs >= MAX_HANGS, "no answer in time"};
        if (observed->stopped)
            snprintf(death.crash.detail, sizeof death.crash.detail, "stopped its own process");
    }
    return death;
}

int32_t wk_watchdog_interval_ms(const struct wk_watchdog *watchdog)
{
    return watchdog->records.count ? 5 : 50;
}

void wk_watchdog_clear(struct wk_watchdog *watchdog)
{
    wk_map_clear(&watchdog->records, free);
}
