#include "base/names.h"
#include "check/session.h"

bool wk_job_replay(const struct wk_job *job, struct wk_warden *warden,
                   const struct wk_replay *replay, struct wk_error *error)
{
    struct wk_moment *session = wk_session_create(job, warden, replay, error);
    if (!session)
        return false;
    wk_session_run(session);
    wk_session_destroy(session);
    return true;
}

uint64_t wk_moment_step(const struct wk_moment *moment)
{
    return moment->step;
}

bool wk_moment_in_scope(const struct wk_moment *moment)
{
    return wk_session_in_scope(moment);
}

struct wk_machine *wk_moment_machine(const struct wk_moment *moment)
{
    return moment->machine;
}

const struct wk_arch *wk_moment_arch(const struct wk_moment *moment)
{
    return moment->truth.site ? moment->truth.site->arch : moment->sites.arch;
}

struct wk_snapshot *wk_moment_snapshot(struct wk_moment *moment)
{
    moment->snapshot.reads_left = moment->read_budget;
    return &moment->snapshot;
}

const struct wk_true_frame *wk_moment_truth(struct wk_moment *moment, size_t *count)
{
    struct wk_frames *frames = &moment->frames;
    wk_session_view_frames(moment);
    wk_registers_capture(&moment->registers, &frames->top.frame);
    moment->true_frames.count = 0;
    for (size_t i = 0; i < frames->judged; i++) {
        const struct wk_call *call = wk_frame_call(frames, i);
        WK_APPEND(&moment->true_frames,
                  (struct wk_true_frame){call->frame, call->site->address, call->interrupted});
    }
    *count = moment->true_frames.count;
    return moment->true_frames.items;
}

static char *describe(struct wk_moment *moment, enum wk_verdict ending,
                      const struct wk_diagnosis *diagnosis)
{
    if (ending == WK_DECLINED)
        return wk_strdup(moment->walk.reason);
    if (!wk_is_fault(diagnosis->verdict))
        return NULL;
    struct wk_evidence *evidence = wk_session_evidence(moment, ending, diagnosis);
    char *detail = wk_evidence_detail(evidence, &diagnosis->blames[0]);
    free(evidence);
    return detail;
}

bool wk_moment_walk(struct wk_moment *moment, size_t subject, struct wk_attempt *attempt)
{
    struct wk_examinee *examinee = &moment->examinees[subject];
    if (!examinee->is_asked)
        return false;
    moment->reads.count = 0;
    moment->traces_reads = true;
    wk_snapshot_forget_memory(moment);
    const enum wk_verdict ending = wk_examinee_ask(moment, examinee, &moment->walk);
    moment->traces_reads = false;
    wk_session_spell_out(moment);

    struct wk_diagnosis diagnosis;
    wk_session_diagnose(moment, ending, &diagnosis);
    free(moment->attempt_detail);
    moment->attempt_detail = describe(moment, ending, &diagnosis);
    if (ending == WK_DECLINED)
        moment->walk.reason = moment->attempt_detail;
    const uint32_t difference = diagnosis.blame_count ? diagnosis.blames[0].frame : 0;
    *attempt = (struct wk_attempt){
        .walk = &moment->walk,
        .verdict = diagnosis.verdict,
        .blamed_frame = difference ? difference - 1 : 0,
        .difference = difference,
        .detail = moment->attempt_detail,
        .reads = moment->reads.items,
        .read_count = moment->reads.count,
    };
    moment->guard_event = wk_session_judge_guard(moment, examinee, ending);
    attempt->guard = moment->guard_event.outcome;
    if (attempt->guard == WK_GUARD_FALSE_POSITIVE) {
        attempt->guard_location = moment->guard_event.location;
        attempt->guard_value = moment->guard_event.value;
        attempt->guard_cause = moment->guard_event.cause;
    }
    return true;
}

static char *label(struct wk_origin origin, const char *stale)
{
    if (origin.kind == WK_ORIGIN_UNWRITTEN)
        return wk_strdup("unwritten");
    if (origin.kind == WK_ORIGIN_INTERRUPT)
        return wk_strdup("overwritten by an interrupt");
    if (origin.kind == WK_ORIGIN_RETURN_ADDRESS)
        return wk_format("%sreturn address into %s", origin.live ? "" : "stale ", origin.label);
    if (!origin.live)
        return wk_strdup(stale);
    if (origin.kind == WK_ORIGIN_SAVED_REGISTER)
        return wk_format("saved %s", origin.label);
    return wk_strdup(origin.kind == WK_ORIGIN_PLANTED ? origin.label : "data");
}

char *wk_moment_label_slot(struct wk_moment *moment, uint64_t address)
{
    return moment->provenance ? label(wk_origin_of_slot(moment->provenance, address), "stale slot")
                              : wk_strdup("unknown");
}

char *wk_moment_label_register(struct wk_moment *moment, int32_t number)
{
    if (!moment->provenance)
        return wk_strdup("unknown");
    struct wk_origin origin = wk_origin_of_register(moment->provenance, number);
    origin.live |= origin.kind != WK_ORIGIN_RETURN_ADDRESS;
    return label(origin, "data");
}

uint64_t wk_moment_checks_at(const struct wk_moment *moment, uint64_t address)
{
    const struct wk_site *site = wk_map_get(&moment->sites.by_address, address);
    return site ? site->checks : 0;
}

const char *wk_moment_function_run(const struct wk_moment *moment, size_t index)
{
    return index < moment->sites.all.count ? moment->sites.all.items[index]->place.function : NULL;
}
