/* The parent's view of misbehaving walkers: the clock as a backstop, and when to give up. */
#ifndef WK_WORKER_WATCHDOG_H
#define WK_WORKER_WATCHDOG_H

#include "base/map.h"
#include "worker/worker.h"

#include <sys/types.h>

struct wk_watchdog {
    uint32_t timeout_ms;
    struct wk_map records; /* by walker */
};

/* The call that one worker was last seen in. */
struct wk_observed_call {
    size_t task;
    uint64_t call;
    uint64_t wall_ms;
    uint64_t cpu_ms;
    bool signalled;
    bool killed;
    bool stopped;
};

uint64_t wk_now_ms(void);

/* Signals a worker that has been in one call for too long, and kills it if that does not help. */
void wk_watchdog_inspect(struct wk_watchdog *watchdog, pid_t worker, struct wk_heartbeat *heartbeat,
                         struct wk_observed_call *observed);
/* The worker died inside a walker, for the `nth` time in this task, with this wait status. */
struct wk_death wk_watchdog_death(struct wk_watchdog *watchdog,
                                  const struct wk_heartbeat *heartbeat,
                                  const struct wk_observed_call *observed, int status, size_t nth);
/* How long the parent may sleep between inspections. */
int32_t wk_watchdog_interval_ms(const struct wk_watchdog *watchdog);
void wk_watchdog_clear(struct wk_watchdog *watchdog);

/* "exit(3)", "SIGKILL". */
void wk_describe_wait_status(int status, char *text, size_t size);

#endif
