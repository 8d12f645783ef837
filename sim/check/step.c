#include "check/step.h"

#include "check/scope.h"
#include "check/scout.h"
#include "machine/jit/announcements.h"
#include "worker/interrupt.h"

enum {
    /* A prime, so that a guest's loop does not meet it at the same depth each time. */
    STEPS_BETWEEN_QUICKENING = 1021,
};

struct wk_site *wk_step_look_up_site(struct wk_session *session, uint64_t address, uint32_t size)
{
    struct wk_site *from = session->thread->truth.site;
    struct wk_site *site = wk_sites_at(&session->sites, from, address, size ? size : UINT32_MAX);
    if (from) {
        from->successors[1] = from->successors[0];
        from->successors[0] = site;
    }
    return site;
}

void wk_hook_sleep(struct wk_session *session, const void *state, uint64_t next_step)
{
    WK_EACH (hook, &session->hooks)
        if (hook->state == state)
            hook->next_step = next_step;
}

static void check(struct wk_session *session)
{
    WK_EACH (hook, &session->hooks)
        if (hook->skips && hook->skips(hook->state, session))
            return;
    WK_CALL_HOOKS(session, before_walks, session);
    const bool is_partial = session->thread->mirror.summary.is_partial &&
                            !wk_judges_only_survival(&session->job->settings);
    session->thread->truth.site->usage.checks++;
    session->thread->truth.site->usage.partly_judged += is_partial;
    if (is_partial)
        wk_remark_doubt(session);
    for (size_t i = 0; i < session->instance_count; i++) {
        struct wk_instance *instance = &session->instances[i];
        if (!instance->is_asked)
            continue;
        instance->ledger.checked++;
        instance->ledger.partly_judged += is_partial;
        if (instance == session->quick.strict && !is_partial &&
            wk_incremental_check(session->incremental, &session->thread->mirror))
            session->worker->heartbeat->call++;
        else
            wk_judge_walk(session, instance,
                          wk_instance_walk(session, instance, &session->scratch.walk));
    }
    WK_CALL_HOOKS(session, after_walks, session);
}

static void allow_quick_steps(struct wk_session *session)
{
    const struct wk_thread *thread = session->thread;
    struct wk_quick *quick = &session->quick;
    const uint64_t period = STEPS_BETWEEN_QUICKENING;
    size_t asked = 0;
    for (size_t i = 0; !session->is_replay && i < session->instance_count; i++)
        asked += session->instances[i].is_asked;
    quick->is_idle = !asked || !wk_is_in_scope(session);
    quick->is_alone = asked == 1 && quick->strict && quick->strict->is_asked;
    if (session->state != WK_SESSION_RUNNING || thread->truth.delayed ||
        (!quick->is_idle && (session->worker->next_death || thread->mirror.summary.is_partial)))
        return;
    quick->until = WK_MIN(session->max_steps, (session->step + period - 1) / period * period);
    quick->until = WK_MIN(quick->until, session->pause_step);
    quick->heartbeat = session->worker->heartbeat;
    WK_EACH (hook, &session->hooks)
        quick->until = WK_MIN(quick->until, hook->next_step ? hook->next_step - 1 : 0);
}

void wk_step_finish(struct wk_session *session, const struct wk_site *from, struct wk_site *site)
{
    struct wk_thread *thread = session->thread;
    struct wk_truth *truth = &thread->truth;
    session->quick.until = 0;
    if (session->incremental)
        wk_incremental_interrupt(session->incremental);
    if (wk_walk_is_too_small(&session->scratch.walk, truth) && !truth->failed) {
        wk_walk_provide(session, &session->scratch.walk);
        wk_scout_depth(session);
    }
    if (truth->failed || session->step == session->max_steps) {
        wk_session_stop(session);
        session->state = truth->failed ? WK_SESSION_STOPPED : WK_SESSION_OUT_OF_STEPS;
        return;
    }
    if (site->usage.is_announcement)
        wk_machine_hear(session->machine, &site->place);
    wk_scope_enter(truth->stack, site);
    /* Nothing is judged in a run that only looks ahead. */
    if (!session->instance_count && !session->hooks.count) {
        wk_step_arrive(session, thread, site);
        allow_quick_steps(session);
        return;
    }
    wk_mirror_update(&thread->mirror);
    thread->snapshot.target = &site->arch->target;
    wk_step_arrive(session, thread, site);
    WK_CALL_HOOKS(session, arrived, session, from);
    if (session->job->settings.within)
        wk_count_elsewhere(session);
    if (wk_is_in_scope(session))
        check(session);
    allow_quick_steps(session);
}

/* Ground that was covered before is covered again, since the findings there need their replays. */
static bool must_stop(const struct wk_session *session)
{
    const enum wk_urgency urgency = wk_urgency();
    return urgency > WK_WIND_UP ||
           (urgency == WK_WIND_UP && session->step >= session->foresight->furthest_step);
}

/* The pages that a guest stores to most are those that its registers point into. */
static void quicken_stores(struct wk_session *session)
{
    uint64_t values[WK_CACHED_REGISTERS] = {0};
    const uint64_t existing = session->thread->registers.existing;
    wk_emulator_get_general(wk_machine_emulator(session->machine), existing, values);
    for (uint64_t left = existing; left; left &= left - 1)
        wk_machine_quicken_stores(session->machine, values[__builtin_ctzll(left)]);
}

void wk_step(struct wk_session *session, uint64_t address, uint32_t size)
{
    struct wk_thread *thread = session->thread;
    const struct wk_site *from = thread->truth.site;
    if (session->state != WK_SESSION_RUNNING)
        return;
    if (must_stop(session)) {
        wk_session_stop(session);
        session->state = WK_SESSION_INTERRUPTED;
        return;
    }
    if (session->step >= session->pause_step && wk_offer_pause(session, address))
        return;
    if (session->step % STEPS_BETWEEN_QUICKENING == 0 && session->step)
        quicken_stores(session);
    struct wk_site *site = wk_step_site_at(session, address, size);
    WK_EACH (hook, &session->hooks)
        if (hook->diverts && hook->diverts(hook->state, session, site))
            return;
    if (from)
        wk_step_leave(thread, from);
    else
        wk_registers_forget(&thread->registers);
    if (from && from->hides_store)
        wk_incremental_forget(session->incremental);
    if (site == from && (site->instruction.flags & WK_INSN_REPEATS))
        return;
    wk_truth_follow(&thread->truth, site);
    wk_step_finish(session, from, site);
}
