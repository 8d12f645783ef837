/* Which steps --within and --only take in. */
#ifndef WK_CHECK_SCOPE_H
#define WK_CHECK_SCOPE_H

#include "check/session.h"

/* Fills in what the options say of a new site. */
void wk_scope_describe(const struct wk_session *session, struct wk_site *site);

/* The function of --within stays in force until its activation ends, on whichever stack it is. */
static inline void wk_scope_enter(struct wk_stack *stack, const struct wk_site *site)
{
    if (site->usage.in_anchor && stack->bookmark == WK_NO_BOOKMARK)
        stack->bookmark = stack->calls.count;
}

static inline bool wk_is_in_scope(const struct wk_session *session)
{
    const struct wk_thread *thread = session->thread;
    return thread->truth.site->usage.selected &&
           (!session->job->settings.within || thread->mirror.summary.anchored);
}

#endif
