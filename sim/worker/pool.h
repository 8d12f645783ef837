/* Runs tasks in worker processes, so that no walker can take the caller down.
 *
 * A task must be deterministic. When its worker dies inside a walker, the task starts again in a
 * new one, where that walk is not made but given its verdict. */
#ifndef WK_WORKER_POOL_H
#define WK_WORKER_POOL_H

#include "base/error.h"

#include <stddef.h>
#include <stdint.h>

/* A task's link to the pool. */
struct wk_worker;

struct wk_pool {
    size_t task_count;
    uint32_t workers;    /* at least 1 */
    uint32_t timeout_ms; /* for one walk, as a backstop; 0 for the default */
    void *context;
    /* In a worker, which is a fork of the caller. */
    void (*work)(void *context, size_t task, struct wk_worker *worker);
    /* The rest run in the caller. Each message arrives once, a task's in the order sent, followed
     * by a NUL. False from `receive` or `tick` ends the pool at once. */
    bool (*receive)(void *context, size_t task, const char *message, size_t size);
    /* Optional. `failure` is NULL, or says how the worker died outside any walker, or that an
     * interruption came first. */
    void (*done)(void *context, size_t task, const char *failure);
    /* Optional: about ten times a second, with the number of walks made so far. */
    bool (*tick)(void *context, uint64_t walks);
};

/* False if workers could not be started. */
bool wk_pool_run(const struct wk_pool *pool, struct wk_error *error);

void wk_worker_send(struct wk_worker *worker, const void *message, size_t size);

#endif
