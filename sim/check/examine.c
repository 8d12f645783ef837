/* What follows a walk that is not plainly exact. */
#include "base/names.h"
#include "check/step.h"

void wk_session_diagnose(struct wk_moment *session, enum wk_verdict ending,
                         struct wk_diagnosis *diagnosis)
{
    diagnosis->blame_count = 0;
    diagnosis->verdict = ending;
    const bool only_survival_counts = session->job->settings.corruption != 0;
    if (ending == WK_DECLINED || (only_survival_counts && ending == WK_EXACT))
        return;
    /* A job that hears of every verdict comes here with its exact walks too. */
    if (session->job->judged && ending == WK_EXACT && session->view_is_plain &&
        wk_matches_call_stack(&session->truth, &session->outline, &session->walk,
                              session->truth.site->address))
        return;
    wk_list_pcs(&session->walk);
    wk_session_view_frames(session);
    if (only_survival_counts) {
        diagnosis->blames[diagnosis->blame_count++] =
            (struct wk_blame){.site = session->truth.site, .wrong = WK_BIT_PC};
        return;
    }
    wk_diagnose(&session->truth, &session->frames, &session->walk, ending, diagnosis);
}

void wk_session_spell_out(struct wk_moment *session)
{
    if (!session->walk.count)
        wk_unpack_pcs(&session->walk);
    wk_list_pcs(&session->walk);
}

struct wk_evidence *wk_session_evidence(struct wk_moment *session, enum wk_verdict ending,
                                        const struct wk_diagnosis *diagnosis)
{
    wk_session_spell_out(session);
    return wk_evidence_collect(&session->frames, &session->walk, diagnosis,
                               diagnosis->verdict == ending ? session->escape.mishap.detail : NULL);
}

static bool misses_unguarded(struct wk_moment *session, struct wk_examinee *examinee,
                             const struct wk_guard_context *context)
{
    wk_snapshot_provide(session, &session->unguarded);
    session->snapshot.flags |= WK_GUARD_OFF;
    wk_examinee_ask(session, examinee, &session->unguarded);
    session->snapshot.flags &= ~(uint32_t)WK_GUARD_OFF;
    return wk_missed_entry_frame(context, &session->unguarded);
}

struct wk_guard_event wk_session_judge_guard(struct wk_moment *session,
                                             struct wk_examinee *examinee, enum wk_verdict ending)
{
    const struct wk_walk *walk = &session->walk;
    const struct wk_guard_context context = {&session->truth, session->provenance, session->notes};
    struct wk_guard_event event = {.outcome = WK_GUARD_NONE, .count = 1, .step = session->step};
    if (!(examinee->walker->features & WK_HAS_GUARD) || session->job->settings.corruption ||
        walk->guard == WK_GUARD_NOT_RUN)
        return event;
    if (walk->guard == WK_GUARD_SILENT) {
        if (ending != WK_DECLINED && wk_missed_entry_frame(&context, walk))
            event.outcome = WK_GUARD_MISSED;
    } else if (wk_is_false_positive(&context, walk, &event)) {
        event.outcome = WK_GUARD_FALSE_POSITIVE;
    } else if (examinee->is_asked) {
        event.outcome =
            misses_unguarded(session, examinee, &context) ? WK_GUARD_NEEDED : WK_GUARD_NEEDLESS;
    }
    return event;
}

void wk_session_settled(void *context, const struct wk_ledger *ledger, const struct wk_fault *fault)
{
    const struct wk_moment *session = context;
    const struct wk_judgement judgement = {
        .subject = (size_t)((const struct wk_examinee *)ledger - session->examinees),
        .step = fault->step,
        .pc = fault->at->address,
        .verdict = fault->diagnosis.verdict,
        .guard = fault->guard,
    };
    session->job->judged(session->job->context, &judgement);
}

static bool lacks_example(const struct wk_moment *session, const struct wk_ledger *ledger,
                          const struct wk_diagnosis *diagnosis)
{
    const struct wk_tally *tally = wk_ledger_tally(ledger, diagnosis->blames[0].site);
    return session->job->settings.detail != WK_DETAIL_NONE &&
           !(tally && tally->blamed[diagnosis->verdict]);
}

void wk_session_record(struct wk_moment *session, struct wk_examinee *examinee,
                       enum wk_verdict ending)
{
    struct wk_ledger *ledger = &examinee->ledger;
    struct wk_fault fault = {
        .at = session->truth.site, .guard = WK_GUARD_NONE, .step = session->step, .count = 1};
    wk_session_diagnose(session, ending, &fault.diagnosis);
    const enum wk_verdict verdict = fault.diagnosis.verdict;
    if (verdict == WK_DECLINED)
        wk_ledger_add_decline(ledger, fault.at, session->walk.reason);
    if (wk_is_fault(verdict) && lacks_example(session, ledger, &fault.diagnosis))
        fault.evidence = wk_session_evidence(session, ending, &fault.diagnosis);
    if (session->walk.guard != WK_GUARD_NOT_RUN) {
        const struct wk_guard_event event = wk_session_judge_guard(session, examinee, ending);
        fault.guard = event.outcome;
        if (event.outcome != WK_GUARD_NONE)
            wk_ledger_add_guard(ledger, fault.at, &event);
    }
    if (wk_is_fault(verdict))
        wk_hindsight_hold(&session->hindsight, ledger, &fault, &session->walk);
    else if (session->job->judged)
        wk_session_settled(session, ledger, &fault);
}

static bool is_packed_and_exact(struct wk_moment *session, enum wk_walk_status status)
{
    struct wk_parts *parts = &session->parts;
    struct wk_walk *walk = &session->walk;
    if (status != WK_WALK_PACKED || session->snapshot.reads_left < 0 ||
        walk->guard != WK_GUARD_NOT_RUN || !wk_session_compares_packed(session))
        return false;
    if (parts->taken && wk_parts_take(parts, &session->truth, &session->outline, walk) &&
        wk_parts_are_exact(parts, &session->outline))
        return true;
    wk_parts_give_back(parts, &session->outline, walk);
    return wk_equals_repacked_stack(&session->truth, &session->outline, walk);
}

void wk_session_conclude(struct wk_moment *session, struct wk_examinee *examinee,
                         enum wk_walk_status status)
{
    if (is_packed_and_exact(session, status)) {
        if (session->job->judged)
            wk_session_settled(session, &examinee->ledger,
                               &(struct wk_fault){.diagnosis.verdict = WK_EXACT,
                                                  .at = session->truth.site,
                                                  .guard = WK_GUARD_NONE,
                                                  .step = session->step});
        return;
    }
    const enum wk_verdict ending = wk_examinee_ending(session, examinee, &session->walk, status);
    if (ending != WK_EXACT || session->has_extras || !wk_session_settles_quickly(session, examinee))
        wk_session_record(session, examinee, ending);
}
