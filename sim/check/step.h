/* The general step: what happens before an instruction. quick.c stands in for it where it can. */
#ifndef WK_CHECK_STEP_H
#define WK_CHECK_STEP_H

#include "check/verdict.h"

void wk_step(struct wk_session *session, uint64_t address, uint32_t size);
/* What remains of it once the truth has followed the guest from `from` to `site`. */
void wk_step_finish(struct wk_session *session, const struct wk_site *from, struct wk_site *site);

struct wk_site *wk_step_look_up_site(struct wk_session *session, uint64_t address, uint32_t size);

WK_HOT struct wk_site *wk_step_site_at(struct wk_session *session, uint64_t address, uint32_t size)
{
    const struct wk_site *from = session->thread->truth.site;
    if (from) {
        struct wk_site *guess = from->successors[0];
        if (guess->address != address)
            guess = from->successors[1];
        if (guess->address == address && !guess->unsettled)
            return guess;
    }
    return wk_step_look_up_site(session, address, size);
}

WK_HOT void wk_step_leave(struct wk_thread *thread, const struct wk_site *from)
{
    thread->snapshot.loaded &= from->preserved;
    thread->registers.maybe_written |= from->maybe_writes;
}

WK_HOT void wk_step_arrive(struct wk_session *session, struct wk_thread *thread,
                           struct wk_site *site)
{
    session->step++;
    thread->truth.site = site;
    thread->snapshot.pc = site->address;
}

#endif
