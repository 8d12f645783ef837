/* Calls into a walker, from inside a worker. */
#ifndef WK_WORKER_WORKER_H
#define WK_WORKER_WORKER_H

#include "worker/pool.h"

#include <setjmp.h>
#include <signal.h>
#include <walkcheck/result.h>

/* How a call into a walker ended, if not by returning. */
struct wk_crash_record {
    enum wk_verdict verdict;
    bool give_up; /* the walker has cost too much time to be asked again in this run */
    char detail[96];
};

/* The way back out of a walker. It is set before every walk, and gcc's own setjmp costs only a few
 * stores. clang's is missing on some hosts, and loses registers under its sanitizers. */
#if !defined(__clang__)
typedef void *wk_jump_buffer[5];
#define WK_SET_JUMP(recovery) __builtin_setjmp((recovery)->jump)
#define WK_LONG_JUMP(recovery) __builtin_longjmp((recovery)->jump, 1)
#else
typedef jmp_buf wk_jump_buffer;
#define WK_SET_JUMP(recovery) _setjmp((recovery)->jump)
#define WK_LONG_JUMP(recovery) _longjmp((recovery)->jump, 1)
#endif

struct wk_recovery {
    wk_jump_buffer jump;
    struct wk_crash_record crash;
};

/* A call that killed an earlier worker. */
struct wk_death {
    uint64_t call;
    struct wk_crash_record crash;
};

/* What a worker publishes, in memory shared with the parent. One cache line each. */
struct wk_heartbeat {
    _Alignas(64) volatile uint64_t call; /* calls made in this task */
    const void *volatile walker;         /* being called; NULL between calls */
    volatile size_t task;
    volatile uint64_t earlier_calls; /* in finished tasks */
    volatile uint64_t overdue_call;  /* set by the parent before it signals */
    volatile bool give_up;
    volatile bool has_forked; /* the worker is ending because a copy of it came out of a walker */
};

#define WK_OVERDUE_SIGNAL SIGXCPU
#define WK_EXIT_OUT_OF_MEMORY 12

/* A worker process, as it sees itself. */
struct wk_worker {
    struct wk_heartbeat *heartbeat;
    uint64_t next_death; /* 0 if there is none */
    const struct wk_death *deaths;
    size_t death_count;
    struct wk_recovery *recovery;
    int channel;
    pid_t process;
    bool has_lasting_copies; /* so waiting for each would take too long */
    int fork_pipe[2];        /* from a copy that a walker has just forked; -1 at other times */
    struct sigaction displaced[NSIG];
};

/* What precedes a message on the channel. */
struct wk_envelope {
    size_t task;
    size_t size;
    size_t is_end_of_task;
};

/* For a caller that runs walkers itself. Nothing watches its heartbeat or catches its signals. */
struct wk_worker *wk_worker_without_pool(void);
/* Makes this process a worker: a fatal signal inside a walker now leaves by `worker->recovery`. */
void wk_worker_install(struct wk_worker *worker);
void wk_worker_start_task(struct wk_worker *worker, size_t task, const struct wk_death *deaths,
                          size_t death_count);
void wk_worker_end_task(struct wk_worker *worker);
struct wk_crash_record wk_worker_take_death(struct wk_worker *worker);

/* Brackets a call into a walker, made under `worker->recovery`. If this is false the call must not
 * be made: wk_worker_take_death says how it ended before. */
static inline bool wk_worker_enter(struct wk_worker *worker, const void *walker)
{
    const uint64_t call = worker->heartbeat->call + 1;
    worker->heartbeat->call = call;
    worker->heartbeat->walker = walker;
    return call != worker->next_death;
}

static inline void wk_worker_leave(struct wk_worker *worker)
{
    worker->heartbeat->walker = NULL;
}

#endif
