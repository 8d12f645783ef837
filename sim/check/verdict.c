#include "check/verdict.h"

#include "base/names.h"
#include "check/cause.h"
#include "check/described.h"
#include "judge/exception_returns.h"

void wk_view_true_frames(struct wk_session *session)
{
    wk_view_frames(&session->thread->mirror, session->view_is_plain ? NULL : session->annotations,
                   &session->scratch.frames);
    if (session->described)
        wk_described_cut_view(session);
}

void wk_diagnose_walk(struct wk_session *session, const struct wk_instance *instance,
                      enum wk_verdict ending, struct wk_diagnosis *diagnosis)
{
    const struct wk_truth *truth = &session->thread->truth;
    diagnosis->blame_count = 0;
    diagnosis->verdict = ending;
    const bool only_survival_counts = wk_judges_only_survival(&session->job->settings);
    if (ending == WK_DECLINED || (only_survival_counts && ending == WK_EXACT))
        return;
    wk_view_true_frames(session);
    if (only_survival_counts) {
        diagnosis->blames[diagnosis->blame_count++] =
            (struct wk_blame){.site = truth->site, .wrong = WK_BIT_PC};
        return;
    }
    if (session->described)
        wk_described_fit_view(session, instance);
    if (session->sites.arch->runs_firmware && !(instance->walker->features & WK_IS_STRICT))
        wk_supply_exception_returns(truth, &session->scratch.frames, &session->scratch.walk);
    wk_diagnose(truth, &session->scratch.frames, &session->scratch.walk, instance->recovers_others,
                ending, diagnosis);
    wk_blame_cause(session, instance->walker, diagnosis);
}

struct wk_evidence *wk_collect_evidence(struct wk_session *session,
                                        const struct wk_instance *instance, enum wk_verdict ending,
                                        const struct wk_diagnosis *diagnosis)
{
    struct wk_walk_scratch *scratch = &session->scratch;
    wk_list_frames(&scratch->walk);
    struct wk_claimed claimed;
    wk_claimed_start(&claimed, &session->thread->registers, &scratch->walk,
                     instance->recovers_others);
    return wk_evidence_collect(&scratch->frames, &scratch->walk, &claimed, diagnosis,
                               diagnosis->verdict == ending ? scratch->recovery.crash.detail
                                                            : NULL);
}

static bool misses_unguarded(struct wk_session *session, struct wk_instance *instance,
                             const struct wk_guard_context *context)
{
    struct wk_walk *walk = &session->scratch.unguarded;
    wk_walk_provide(session, walk);
    session->thread->snapshot.flags |= WK_GUARD_OFF;
    wk_instance_accept(session, instance, walk, wk_instance_walk(session, instance, walk));
    session->thread->snapshot.flags &= ~(uint32_t)WK_GUARD_OFF;
    return wk_missed_entry_frame(context, walk);
}

struct wk_guard_event wk_judge_guard(struct wk_session *session, struct wk_instance *instance,
                                     enum wk_verdict ending)
{
    const struct wk_walk *walk = &session->scratch.walk;
    const struct wk_guard_context context = {&session->thread->truth, session->provenance,
                                             session->annotations};
    struct wk_guard_event event = {.outcome = WK_GUARD_NONE, .count = 1, .step = session->step};
    if (!(instance->walker->features & WK_HAS_GUARD) ||
        wk_judges_only_survival(&session->job->settings) || walk->guard == WK_GUARD_NOT_RUN)
        return event;
    if (walk->guard == WK_GUARD_SILENT) {
        if (ending != WK_DECLINED && wk_missed_entry_frame(&context, walk))
            event.outcome = WK_GUARD_MISSED;
    } else if (wk_is_false_positive(&context, walk, &event)) {
        event.outcome = WK_GUARD_FALSE_POSITIVE;
    } else if (instance->is_asked) {
        event.outcome =
            misses_unguarded(session, instance, &context) ? WK_GUARD_NEEDED : WK_GUARD_NEEDLESS;
    }
    return event;
}

void wk_keep_judgement(void *context, const struct wk_ledger *ledger, const struct wk_fault *fault)
{
    struct wk_session *session = context;
    const struct wk_judgement judgement = {
        .config = (size_t)((const struct wk_instance *)ledger - session->instances),
        .step = fault->step,
        .pc = fault->at->address,
        .verdict = fault->diagnosis.verdict,
        .guard = fault->guard,
    };
    WK_APPEND(&session->judgements, judgement);
}

static bool lacks_example(const struct wk_session *session, const struct wk_ledger *ledger,
                          const struct wk_diagnosis *diagnosis)
{
    const struct wk_tally *tally = wk_ledger_tally(ledger, diagnosis->blames[0].site);
    return session->job->settings.detail != WK_DETAIL_NONE &&
           !(tally && tally->blamed[diagnosis->verdict]);
}

/* `fault` has its diagnosis, which may be that there is none. */
static void record(struct wk_session *session, struct wk_instance *instance, enum wk_verdict ending,
                   struct wk_fault *fault)
{
    struct wk_ledger *ledger = &instance->ledger;
    const struct wk_walk *walk = &session->scratch.walk;
    fault->at = session->thread->truth.site;
    fault->step = session->step;
    fault->thread = session->thread->snapshot.thread_id;
    const char *limit =
        wk_is_fault(fault->diagnosis.verdict) ? wk_format_limit(session, instance, fault) : NULL;
    if (limit)
        fault->diagnosis = (struct wk_diagnosis){.verdict = WK_DECLINED};
    const enum wk_verdict verdict = fault->diagnosis.verdict;
    if (verdict == WK_DECLINED)
        wk_ledger_add_decline(ledger, fault->at, limit ? limit : walk->reason);
    if (wk_is_fault(verdict) && lacks_example(session, ledger, &fault->diagnosis))
        fault->evidence = wk_collect_evidence(session, instance, ending, &fault->diagnosis);
    fault->guard = WK_GUARD_NONE;
    if (instance->walker->features & WK_HAS_GUARD) {
        const struct wk_guard_event event = wk_judge_guard(session, instance, ending);
        fault->guard = event.outcome;
        if (event.outcome != WK_GUARD_NONE)
            wk_ledger_add_guard(ledger, fault->at, &event);
    }
    if (wk_is_fault(verdict))
        wk_hindsight_hold(&session->thread->hindsight, ledger, fault, walk);
    else if (session->job->judged)
        wk_keep_judgement(session, ledger, fault);
}

void wk_judge_walk_in_full(struct wk_session *session, struct wk_instance *instance,
                           enum wk_walk_status status)
{
    const enum wk_verdict ending =
        wk_instance_accept(session, instance, &session->scratch.walk, status);
    /* Clearing all of it would cost a twentieth of a faulty walk's time. */
    struct wk_fault fault;
    fault.count = 1;
    fault.cause.site = NULL;
    fault.evidence = NULL;
    wk_diagnose_walk(session, instance, ending, &fault.diagnosis);
    if (fault.diagnosis.verdict >= WK_MISSING_FRAME && fault.diagnosis.verdict <= WK_TRUNCATED &&
        !(instance->walker->features & WK_IS_STRICT) &&
        !(session->described && session->annotations->view.logical))
        wk_look_for_conventions(&instance->signs, session->thread->truth.site,
                                &session->scratch.frames, &session->scratch.walk);
    record(session, instance, ending, &fault);
}

void wk_judge_walk(struct wk_session *session, struct wk_instance *instance,
                   enum wk_walk_status status)
{
    const struct wk_settings *settings = &session->job->settings;
    const struct wk_walk *walk = &session->scratch.walk;
    if (!session->hooks.count) {
        if (wk_judge_walk_quickly(session, instance, status))
            return;
    } else if (session->view_is_plain && !wk_judges_only_survival(settings) &&
               !settings->general_step && !instance->config->conventions &&
               wk_walk_is_sound(session, walk, status) &&
               wk_is_plainly_exact(&session->thread->mirror, status, walk,
                                   instance->recovers_others)) {
        record(session, instance, WK_EXACT, &(struct wk_fault){.diagnosis.verdict = WK_EXACT});
        return;
    }
    wk_judge_walk_in_full(session, instance, status);
}
