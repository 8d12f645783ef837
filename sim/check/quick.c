/* Every instruction here is paid for at each of the guest's, so whatever is unusual is left to the
 * general step. */
#include "check/quick.h"

#include "check/scope.h"
#include "check/step.h"
#include "truth/follow.h"

#define APART static __attribute__((noinline))

/* A function that sets a jump buffer keeps nothing in registers, so this one has no loop. */
APART void walk_and_judge(struct wk_session *session, struct wk_instance *instance)
{
    const struct wk_quick *quick = &session->quick;
    if (WK_UNLIKELY(WK_SET_JUMP(&session->scratch.recovery) != 0)) {
        quick->heartbeat->walker = NULL;
        wk_judge_walk_in_full(session, instance, WK_WALK_ABORTED);
        return;
    }
    const enum wk_walk_status status =
        instance->walker->walk(instance->state, &session->thread->snapshot, &session->scratch.walk);
    quick->heartbeat->walker = NULL;
    if (WK_UNLIKELY(!wk_judge_walk_quickly(session, instance, status)))
        wk_judge_walk_in_full(session, instance, status);
}

/* A walk that is spared has its number too, or a replay after a crash would count otherwise. */
WK_HOT void count_walk(struct wk_session *session, struct wk_instance *instance)
{
    instance->ledger.checked++;
    session->quick.heartbeat->call++;
}

APART void check_each(struct wk_session *session, struct wk_thread *thread, bool stands)
{
    const struct wk_quick *quick = &session->quick;
    for (size_t i = 0; i < session->instance_count; i++) {
        struct wk_instance *instance = &session->instances[i];
        if (!instance->is_asked)
            continue;
        count_walk(session, instance);
        if (instance == quick->strict &&
            (stands || wk_incremental_check(session->incremental, &thread->mirror)))
            continue;
        if (quick->asked_for & ~thread->snapshot.loaded)
            wk_registers_fetch_bases(&thread->registers,
                                     quick->asked_for & ~thread->snapshot.loaded);
        wk_walk_start(session, &session->scratch.walk);
        quick->heartbeat->walker = instance->walker;
        walk_and_judge(session, instance);
    }
}

/* `from` is NULL unless it is plain. */
WK_HOT void arrive(struct wk_session *session, struct wk_thread *thread, const struct wk_site *from,
                   struct wk_site *site)
{
    const struct wk_quick *quick = &session->quick;
    wk_step_arrive(session, thread, site);
    if (quick->is_idle)
        return;
    site->usage.checks++;
    const bool stands =
        from && quick->strict && wk_incremental_stands(session->incremental, from, site);
    if (stands && quick->is_alone)
        count_walk(session, quick->strict);
    else
        check_each(session, thread, stands);
}

WK_HOT bool is_like(const struct wk_site *site, const struct wk_site *from)
{
    return site != from && site->arch == from->arch && !wk_site_may_keep_stack(site) &&
           site->usage.selected == from->usage.selected && !site->usage.is_announcement;
}

/* Whether what was settled at the last general step still holds, now that the stack has changed. */
WK_HOT bool can_go_on(struct wk_session *session, struct wk_thread *thread,
                      const struct wk_stack *old_stack, bool was_anchored)
{
    const struct wk_truth *truth = &thread->truth;
    if (truth->failed || was_anchored != (truth->stack->bookmark != WK_NO_BOOKMARK))
        return false;
    /* wk_count_elsewhere must see each switch. */
    if (WK_UNLIKELY(truth->stack != old_stack) && session->job->settings.within)
        return false;
    if (session->quick.is_idle)
        return true;
    wk_mirror_update(&thread->mirror);
    return !thread->mirror.summary.is_partial &&
           !wk_walk_is_too_small(&session->scratch.walk, truth);
}

/* After a call, a return, or a branch that went another way last time. */
APART void step_after_transfer(struct wk_session *session, uint64_t address, uint32_t size)
{
    struct wk_thread *thread = session->thread;
    struct wk_truth *truth = &thread->truth;
    struct wk_site *from = truth->site;
    struct wk_site *site = wk_step_site_at(session, address, size);
    const bool was_anchored = truth->stack->bookmark != WK_NO_BOOKMARK;
    if (WK_UNLIKELY(!is_like(site, from)) || WK_UNLIKELY(site->usage.in_anchor && !was_anchored)) {
        wk_step(session, address, size);
        return;
    }
    wk_step_leave(thread, from);
    if (from->plain && !truth->delayed) {
        const bool is_lasting = !site->unsettled && site->usage.in_anchor == from->usage.in_anchor;
        from->onward = site;
        wk_site_lead_to(&session->sites, from, is_lasting ? address : WK_NO_ADDRESS);
        arrive(session, thread, from, site);
        return;
    }
    if (from->hides_store)
        wk_incremental_forget(session->incremental);
    const struct wk_stack *stack = truth->stack;
    if (truth->delayed || !wk_truth_follow_simply(truth, from, site))
        wk_truth_follow(truth, site);
    if (truth->delayed)
        site->onward_address = WK_NO_ADDRESS;
    if (WK_UNLIKELY(!can_go_on(session, thread, stack, was_anchored)))
        wk_step_finish(session, from, site);
    else
        arrive(session, thread, NULL, site);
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
        arrive(session, thread, from, from->onward);
    }
}
