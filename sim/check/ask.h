/* One call of a walker's `walk`, inline because it is made at every instruction. */
#ifndef WK_CHECK_ASK_H
#define WK_CHECK_ASK_H

#include "check/session.h"

/* The walk was left through the escape. */
enum wk_verdict wk_examinee_recover(struct wk_moment *session, struct wk_examinee *examinee,
                                    struct wk_walk *walk);

static inline void wk_session_empty_walk(struct wk_moment *session, struct wk_walk *walk)
{
    walk->count = walk->pc_count = 0;
    walk->reason = NULL;
    walk->guard = WK_GUARD_NOT_RUN;
    walk->entry_count = 0;
    walk->packed_end = walk->packed;
    session->parts.taken = 0;
    session->snapshot.reads_left = session->read_budget;
}

/* Whether it is in one form only, and within the budget of frames. */
static inline bool wk_walk_is_sound(const struct wk_walk *walk)
{
    return walk->count ? !walk->pc_count && walk->count <= walk->capacity
                       : walk->pc_count <= walk->capacity;
}

/* For a caller that has set `session->escape`. False if this call killed an earlier worker: it is
 * then as if the escape had been taken. */
static inline bool wk_examinee_call(struct wk_moment *session, struct wk_examinee *examinee,
                                    struct wk_walk *walk, enum wk_walk_status *status)
{
    struct wk_warden *warden = session->warden;
    wk_session_empty_walk(session, walk);
    warden->escape = &session->escape;
    if (!wk_warden_enter(warden, examinee->walker)) {
        session->escape.mishap = wk_warden_take_death(warden);
        return false;
    }
    *status = examinee->walker->walk(examinee->state, &session->snapshot, walk);
    wk_warden_leave(warden);
    return true;
}

#endif
