/* What a walker is handed: the snapshot with its services, and an empty walk. */
#ifndef WK_CHECK_SNAPSHOT_H
#define WK_CHECK_SNAPSHOT_H

#include "check/session.h"

void wk_snapshot_init(struct wk_thread *thread, const struct wk_target *target);
void wk_snapshot_forget_memory(struct wk_thread *thread);

/* Grows the budgets, and `walk`'s frames, to suit the depth of the stack. */
void wk_walk_provide(struct wk_session *session, struct wk_walk *walk);
void wk_walk_clear(struct wk_walk *walk);

static inline bool wk_walk_is_too_small(const struct wk_walk *walk, const struct wk_truth *truth)
{
    return walk->capacity <= 2 * (truth->stack->calls.count + truth->logical.count);
}

static inline void wk_walk_start(struct wk_session *session, struct wk_walk *walk)
{
    walk->count = walk->pc_count = 0;
    walk->reason = NULL;
    walk->guard = WK_GUARD_NOT_RUN;
    walk->entry_count = walk->claim_count = 0;
    walk->packed_end = walk->packed;
    session->thread->snapshot.reads_left = session->scratch.read_budget;
}

/* Whether it finished, in one form only, and within its budgets. */
static inline bool wk_walk_is_sound(const struct wk_session *session, const struct wk_walk *walk,
                                    enum wk_walk_status status)
{
    if (session->thread->snapshot.reads_left < 0)
        return false;
    if (status != WK_WALK_DONE)
        return status == WK_WALK_PACKED;
    return walk->count ? !walk->pc_count && walk->count <= walk->capacity
                       : walk->pc_count <= walk->capacity;
}

#endif
