/* The parts of a step that step.c and quick.c share. */
#ifndef WK_CHECK_STEP_H
#define WK_CHECK_STEP_H

#include "check/session.h"
#include "judge/match.h"

/* step.c. A whole step, and what remains of one once the truth has followed the guest to `site`. */
void wk_session_step(struct wk_moment *session, uint64_t address, uint32_t size);
void wk_session_finish_step(struct wk_moment *session, struct wk_site *site);
struct wk_site *wk_session_look_up_site(struct wk_moment *session, uint64_t address, uint32_t size);

/* quick.c. Unicorn's code hook. */
void wk_session_on_instruction(uc_engine *engine, uint64_t address, uint32_t size, void *context);
/* After a step that was checked: opens the quick path if nothing needs the general one. */
void wk_session_allow_quick_steps(struct wk_moment *session, uint64_t until);

WK_HOT struct wk_site *wk_session_site_at(struct wk_moment *session, uint64_t address,
                                          uint32_t size)
{
    const struct wk_site *from = session->truth.site;
    if (from) {
        struct wk_site *guess = from->successors[0];
        if (guess->address != address)
            guess = from->successors[1];
        if (guess->address == address && !guess->unsettled)
            return guess;
    }
    return wk_session_look_up_site(session, address, size);
}

WK_HOT void wk_session_leave(struct wk_moment *session, const struct wk_site *from)
{
    session->snapshot.loaded &= from->instruction.keeps;
    session->registers.doubtful |= from->doubts;
}

WK_HOT void wk_session_arrive(struct wk_moment *session, struct wk_site *site)
{
    session->step++;
    session->truth.site = site;
    session->snapshot.pc = site->address;
}

WK_HOT bool wk_session_is_short_of_frames(const struct wk_moment *session)
{
    const struct wk_truth *truth = &session->truth;
    return session->walk.capacity <= 2 * (truth->stack->calls.count + truth->logical.count);
}

/* Whether a finished walk of frames needs no more than counting. */
WK_HOT bool wk_session_settles_quickly(struct wk_moment *session,
                                       const struct wk_examinee *examinee)
{
    const struct wk_site *site = session->truth.site;
    const struct wk_outline *outline = &session->outline;
    struct wk_repeat *repeat =
        site->has_repeats
            ? wk_find_repeat(examinee->ledger.repeats, wk_situation(outline, site), &session->walk)
            : NULL;
    if (!repeat)
        return wk_matches_call_stack(&session->truth, outline, &session->walk, site->address);
    wk_hindsight_hold_repeat(&session->hindsight, repeat);
    return true;
}

#endif
