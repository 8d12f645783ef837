/* Every instruction here is paid for at each of the guest's, so whatever is unusual is left to the
 * general step. */
#include "check/quick.h"

#include "check/step.h"
#include "truth/follow.h"

#define APART static __attribute__((noinline))

/* A function that sets a jump buffer keeps nothing in registers, so this one has no loop. */
APART void walk_and_judge(struct wk_session *session)
{
    const struct wk_quick *quick = &session->quick;
    if (WK_UNLIKELY(WK_SET_JUMP(&session->scratch.recovery) != 0)) {
        quick->heartbeat->walker = NULL;
        wk_judge_walk_in_full(session, session->instances, WK_WALK_ABORTED);
        return;
    }
    const enum wk_walk_status status =
        quick->walker->walk(quick->state, &session->thread->snapshot, &session->scratch.walk);
    quick->heartbeat->walker = NULL;
    if (WK_UNLIKELY(!wk_judge_walk_quickly(session, session->instances, status)))
        wk_judge_walk_in_full(session, session->instances, status);
}

WK_HOT void begin_walk(struct wk_session *session)
{
    session->instances->ledger.checked++;
    wk_walk_start(session, &session->scratch.walk);
    session->quick.heartbeat->call++;
    session->quick.heartbeat->walker = session->quick.walker;
    walk_and_judge(session);
}

APART void fetch_and_walk(struct wk_session *session, struct wk_thread *thread)
{
    wk_registers_fetch_bases(&thread->registers,
                             session->quick.asked_for & ~thread->snapshot.loaded);
    begin_walk(session);
}

WK_HOT void check(struct wk_session *session, struct wk_thread *thread, struct wk_site *site)
{
    wk_step_arrive(session, thread, site);
    site->usage.checks++;
    if (session->quick.asked_for & ~thread->snapshot.loaded)
        fetch_and_walk(session, thread);
    else
        begin_walk(session);
}

/* After a call, a return, or a branch that went another way last time. */
APART void step_after_transfer(struct wk_session *session, uint64_t address, uint32_t size)
{
    struct wk_thread *thread = session->thread;
    struct wk_truth *truth = &thread->truth;
    struct wk_site *from = truth->site;
    struct wk_site *site = wk_step_site_at(session, address, size);
    if (WK_UNLIKELY(site == from) || WK_UNLIKELY(!site->usage.selected) ||
        WK_UNLIKELY(site->arch != from->arch) || WK_UNLIKELY(wk_site_may_keep_stack(site))) {
        wk_step(session, address, size);
        return;
    }
    wk_step_leave(thread, from);
    if (from->plain) {
        from->onward = site;
        from->onward_address = site->unsettled ? WK_NO_ADDRESS : address;
        check(session, thread, site);
        return;
    }
    if (!wk_truth_follow_simply(truth, from, site))
        wk_truth_follow(truth, site);
    const bool anchored = thread->mirror.summary.anchored;
    wk_mirror_update(&thread->mirror);
    if (WK_UNLIKELY(truth->failed) || WK_UNLIKELY(truth->delayed) ||
        WK_UNLIKELY(thread->mirror.summary.is_partial) ||
        WK_UNLIKELY(anchored != thread->mirror.summary.anchored) ||
        WK_UNLIKELY(wk_walk_is_too_small(&session->scratch.walk, truth)))
        wk_step_finish(session, from, site);
    else
        check(session, thread, site);
}

void wk_on_instruction(struct wk_engine *engine, uint64_t address, uint32_t size, void *context)
{
    (void)engine;
    struct wk_session *session = context;
    struct wk_thread *thread = session->thread;
    const struct wk_site *from = thread->truth.site;
    if (WK_UNLIKELY(session->step >= session->quick.until)) {
        wk_step(session, address, size);
    } else if (WK_UNLIKELY(from->onward_address != address)) {
        step_after_transfer(session, address, size);
    } else {
        wk_step_leave(thread, from);
        check(session, thread, from->onward);
    }
}
