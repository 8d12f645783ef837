/* Which steps the options of scope take in. */
#ifndef WK_CHECK_SCOPE_H
#define WK_CHECK_SCOPE_H

#include "check/session.h"
#include "judge/findings.h"

/* Fills in what the options say of a new site. */
void wk_scope_describe(const struct wk_session *session, struct wk_site *site);

/* Removes the findings that are blamed on code which --own-code, --module or --except leave out,
 * and says in notes how much that is. */
void wk_scope_leave_out(const struct wk_session *session, const struct wk_sorted_sites *sorted,
                        struct wk_run *run);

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
