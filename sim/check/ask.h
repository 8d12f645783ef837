/* One call of a walker's `walk`, inline because it is made at every instruction. */
#ifndef WK_CHECK_ASK_H
#define WK_CHECK_ASK_H

#include "check/session.h"

/* The walk was left through the escape. */
enum wk_verdict wk_examinee_recover(struct wk_moment *session, struct wk_examinee *examinee,
                                    struct wk_walk *walk);
/* The walk returned, but not simply with its frames. */
enum wk_verdict wk_examinee_ending(struct wk_moment *session, struct wk_examinee *examinee,
                                   struct wk_walk *walk, enum wk_walk_status status);

/* As wk_examinee_ask, for a caller that has set `session->escape`. */
static inline __attribute__((always_inline)) enum wk_verdict
wk_examinee_call(struct wk_moment *session, struct wk_examinee *examinee, struct wk_walk *walk)
{
    struct wk_warden *warden = session->warden;
    const struct wk_walker *walker = examinee->walker;
    walk->count = 0;
    walk->reason = NULL;
    walk->guard = WK_GUARD_NOT_RUN;
    walk->entry_count = 0;
    session->snapshot.reads_left = session->read_budget;
    warden->escape = &session->escape;
    if (!wk_warden_enter(warden, walker)) {
        session->escape.mishap = wk_warden_take_death(warden);
        return wk_examinee_recover(session, examinee, walk);
    }
    const enum wk_walk_status status = walker->walk(examinee->state, &session->snapshot, walk);
    wk_warden_leave(warden);
    if (status == WK_WALK_DONE && session->snapshot.reads_left >= 0 &&
        walk->count <= walk->capacity)
        return WK_EXACT;
    return wk_examinee_ending(session, examinee, walk, status);
}

#endif
