/* The usual step: one walker, no extras, in scope. Every instruction here is paid for at each of
 * the guest's, so whatever is unusual is left to step.c. */
#include "check/ask.h"
#include "check/step.h"
#include "truth/follow.h"

#define APART static __attribute__((noinline))

void wk_session_allow_quick_steps(struct wk_moment *session, uint64_t until)
{
    const struct wk_examinee *examinee = session->examinees;
    if (session->examinee_count != 1 || !examinee->is_asked || session->warden->next_death ||
        session->truth.delayed)
        return;
    struct wk_quick *quick = &session->quick;
    quick->until = until;
    quick->walker = examinee->walker;
    quick->state = examinee->state;
    quick->pulse = session->warden->pulse;
}

APART void judge_frames(struct wk_moment *session)
{
    if (WK_UNLIKELY(!wk_session_settles_quickly(session, session->examinees)))
        wk_session_record(session, session->examinees, WK_EXACT);
}

/* A function that sets an escape keeps nothing in registers, so this one has no loop. */
APART void examine(struct wk_moment *session)
{
    if (WK_UNLIKELY(WK_SET_ESCAPE(&session->escape) != 0)) {
        wk_session_record(session, session->examinees,
                          wk_examinee_recover(session, session->examinees, &session->walk));
        return;
    }
    const struct wk_quick *quick = &session->quick;
    const enum wk_walk_status status =
        quick->walker->walk(quick->state, &session->snapshot, &session->walk);
    quick->pulse->walker = NULL;
    const bool in_budget = session->snapshot.reads_left >= 0;
    if (status == WK_WALK_PACKED && in_budget && !session->parts.taken &&
        wk_equals_packed_stack(&session->registers, &session->outline, &session->walk))
        return;
    if (status == WK_WALK_DONE && in_budget && wk_walk_is_sound(&session->walk))
        judge_frames(session);
    else
        wk_session_conclude(session, session->examinees, status);
}

WK_HOT void begin_walk(struct wk_moment *session)
{
    session->examinees->ledger.checked++;
    wk_session_empty_walk(session, &session->walk);
    session->quick.pulse->call++;
    session->quick.pulse->walker = session->quick.walker;
    examine(session);
}

APART void fetch_and_walk(struct wk_moment *session)
{
    wk_registers_fetch_bases(&session->registers,
                             session->quick.asked_for & ~session->snapshot.loaded);
    begin_walk(session);
}

WK_HOT void check(struct wk_moment *session, struct wk_site *site)
{
    wk_session_arrive(session, site);
    site->checks++;
    if (session->quick.asked_for & ~session->snapshot.loaded)
        fetch_and_walk(session);
    else
        begin_walk(session);
}

/* After a call, a return, or a branch that went another way last time. */
APART void step_after_transfer(struct wk_moment *session, uint64_t address, uint32_t size)
{
    struct wk_truth *truth = &session->truth;
    struct wk_site *from = truth->site;
    struct wk_site *site = wk_session_site_at(session, address, size);
    if (WK_UNLIKELY(site == from) || WK_UNLIKELY(!site->selected) ||
        WK_UNLIKELY(site->arch != from->arch)) {
        wk_session_step(session, address, size);
        return;
    }
    wk_session_leave(session, from);
    if (from->plain) {
        from->onward = site;
        from->onward_address = site->unsettled ? WK_NO_ADDRESS : address;
        check(session, site);
        return;
    }
    if (!wk_truth_follow_simply(truth, from, site))
        wk_truth_follow(truth, site);
    const bool anchored = session->outline.anchored;
    session->outline = wk_outline_of(truth->stack);
    if (WK_UNLIKELY(truth->failed) || WK_UNLIKELY(truth->delayed) ||
        WK_UNLIKELY(anchored != session->outline.anchored) ||
        WK_UNLIKELY(wk_session_is_short_of_frames(session)))
        wk_session_finish_step(session, site);
    else
        check(session, site);
}

void wk_session_on_instruction(uc_engine *engine, uint64_t address, uint32_t size, void *context)
{
    (void)engine;
    struct wk_moment *session = context;
    const struct wk_site *from = session->truth.site;
    if (WK_UNLIKELY(session->step >= session->quick.until)) {
        wk_session_step(session, address, size);
    } else if (WK_UNLIKELY(from->onward_address != address)) {
        step_after_transfer(session, address, size);
    } else {
        wk_session_leave(session, from);
        check(session, from->onward);
    }
}
