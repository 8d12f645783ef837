#include "check/moment.h"

#include "base/demangle.h"
#include "base/names.h"
#include "check/driver.h"
#include "check/restores.h"
#include "check/scope.h"
#include "check/scout.h"
#include "check/verdict.h"

static void visit(void *state, struct wk_session *session, const struct wk_site *from)
{
    (void)from;
    struct wk_moment *moment = state;
    const struct wk_replay *replay = moment->replay;
    bool wanted = !replay->steps && session->step >= moment->next_step;
    for (; replay->steps && moment->visited < replay->step_count &&
           replay->steps[moment->visited] <= session->step;
         moment->visited++)
        wanted |= replay->steps[moment->visited] == session->step;
    bool go_on = !replay->steps || moment->visited < replay->step_count;
    if (wanted) {
        WK_CALL_HOOKS(session, before_walks, session);
        go_on &= replay->visit(replay->context, moment);
        WK_CALL_HOOKS(session, after_walks, session);
    }
    if (!go_on)
        wk_session_stop(session);
    else
        wk_hook_sleep(session, state,
                      replay->steps ? replay->steps[moment->visited] : moment->next_step);
}

void wk_moment_skip_to(struct wk_moment *moment, uint64_t step)
{
    moment->next_step = step;
}

static bool skip_check(void *state, struct wk_session *session)
{
    (void)state, (void)session;
    return true;
}

static void clear(void *state)
{
    struct wk_moment *moment = state;
    free(moment->true_frames.items);
    free(moment->attempt_detail);
}

bool wk_job_replay(const struct wk_job *job, struct wk_worker *worker,
                   const struct wk_replay *replay, struct wk_error *error)
{
    struct wk_foresight own = {0};
    struct wk_foresight *foresight = job->foresight ? job->foresight : &own;
    wk_scout_to_end(job, foresight);
    struct wk_session *session = wk_session_create(job, worker, replay, foresight, error);
    if (!session) {
        wk_foresight_clear(&own);
        return false;
    }
    const struct wk_moment moment = {.session = session, .replay = replay};
    WK_APPEND(&session->hooks,
              (struct wk_step_hook){wk_copy(&moment, sizeof moment), .arrived = visit,
                                    .skips = skip_check, .clear = clear});
    wk_session_run(session);
    wk_session_destroy(session);
    wk_foresight_clear(&own);
    return true;
}

uint64_t wk_moment_step(const struct wk_moment *moment)
{
    return moment->session->step;
}

bool wk_moment_in_scope(const struct wk_moment *moment)
{
    return wk_is_in_scope(moment->session);
}

bool wk_moment_is_partly_judged(const struct wk_moment *moment)
{
    return moment->session->thread->mirror.summary.is_partial;
}

const struct wk_walker *wk_moment_walker(const struct wk_moment *moment, size_t config)
{
    return moment->session->job->configs[config].walker;
}

struct wk_machine *wk_moment_machine(const struct wk_moment *moment)
{
    return moment->session->machine;
}

const struct wk_annotations *wk_moment_annotations(const struct wk_moment *moment)
{
    return moment->session->annotations;
}

const struct wk_arch *wk_moment_arch(const struct wk_moment *moment)
{
    return moment->session->thread->truth.site ? moment->session->thread->truth.site->arch
                                               : moment->session->sites.arch;
}

const struct wk_convention *wk_moment_convention(const struct wk_moment *moment)
{
    return moment->session->thread->registers.convention;
}

uint64_t wk_moment_preserved(struct wk_moment *moment, int bit)
{
    return wk_read_preserved(&moment->session->thread->registers, bit);
}

void wk_moment_set_preserved(struct wk_moment *moment, int bit, uint64_t value, bool at_entry)
{
    struct wk_registers *registers = &moment->session->thread->registers;
    struct wk_call *call = wk_newest_call(moment->session->thread->truth.stack);
    wk_machine_mute(moment->session->machine);
    wk_write_preserved(registers, bit, value);
    if (!at_entry || !call)
        return;
    if (bit < WK_MAX_SAVED) {
        call->frame.saved[bit] = wk_read_preserved(registers, bit);
    } else if (call->others) {
        wk_others_release(call->others);
        call->others = wk_others_keep(wk_registers_others(registers));
    }
}

struct wk_snapshot *wk_moment_snapshot(struct wk_moment *moment)
{
    moment->session->thread->snapshot.reads_left = moment->session->scratch.read_budget;
    return &moment->session->thread->snapshot;
}

const struct wk_true_frame *wk_moment_truth(struct wk_moment *moment, size_t *count)
{
    struct wk_frames *frames = &moment->session->scratch.frames;
    wk_view_true_frames(moment->session);
    wk_registers_capture(&moment->session->thread->registers, &frames->top.frame);
    frames->top.others = wk_registers_others(&moment->session->thread->registers);
    moment->true_frames.count = 0;
    for (size_t i = 0; i < frames->judged; i++) {
        const struct wk_call *call = wk_frame_call(frames, i);
        WK_APPEND(
            &moment->true_frames,
            (struct wk_true_frame){call->frame, call->site->address, call->interrupted,
                                   call->others ? (const uint64_t(*)[2])call->others->values : NULL,
                                   i && !call->interrupted && call->serial
                                       ? call->serial / WK_SERIALS_PER_STEP + 1
                                       : 0});
    }
    *count = moment->true_frames.count;
    return moment->true_frames.items;
}

bool wk_moment_has_instruction(struct wk_moment *moment, uint64_t address)
{
    size_t depth;
    const struct wk_true_frame *frames = wk_moment_truth(moment, &depth);
    bool found = moment->session->thread->snapshot.pc == address;
    for (size_t i = 0; i < depth; i++)
        found |= frames[i].instruction == address;
    return found;
}

static char *describe(struct wk_moment *moment, const struct wk_instance *instance,
                      enum wk_verdict ending, const struct wk_diagnosis *diagnosis)
{
    if (ending == WK_DECLINED)
        return wk_strdup(moment->session->scratch.walk.reason);
    if (!wk_is_fault(diagnosis->verdict))
        return NULL;
    struct wk_evidence *evidence =
        wk_collect_evidence(moment->session, instance, ending, diagnosis);
    char *detail = wk_evidence_detail(evidence, &diagnosis->blames[0]);
    free(evidence);
    return detail;
}

bool wk_moment_walk(struct wk_moment *moment, size_t config, struct wk_attempt *attempt)
{
    struct wk_session *session = moment->session;
    struct wk_walk_scratch *scratch = &session->scratch;
    struct wk_instance *instance = &session->instances[config];
    if (!instance->is_asked)
        return false;
    scratch->reads.count = 0;
    scratch->traces_reads = true;
    wk_snapshot_forget_memory(session->thread);
    const enum wk_verdict ending = wk_instance_accept(
        session, instance, &scratch->walk, wk_instance_walk(session, instance, &scratch->walk));
    scratch->traces_reads = false;
    wk_list_frames(&scratch->walk);

    struct wk_diagnosis diagnosis;
    wk_diagnose_walk(session, instance, ending, &diagnosis);
    free(moment->attempt_detail);
    moment->attempt_detail = describe(moment, instance, ending, &diagnosis);
    if (ending == WK_DECLINED)
        scratch->walk.reason = moment->attempt_detail;
    const uint32_t difference = diagnosis.blame_count ? diagnosis.blames[0].frame : 0;
    *attempt = (struct wk_attempt){
        .walk = &scratch->walk,
        .verdict = diagnosis.verdict,
        .blamed_frame = difference ? difference - 1 : 0,
        .difference = difference,
        .detail = moment->attempt_detail,
        .reads = scratch->reads.items,
        .read_count = scratch->reads.count,
    };
    moment->guard_event = wk_judge_guard(session, instance, ending);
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
    if (origin.kind == WK_ORIGIN_RETURN_ADDRESS) {
        char *name = wk_demangled(origin.label);
        char *text = wk_format("%sreturn address into %s", origin.live ? "" : "stale ", name);
        free(name);
        return text;
    }
    if (!origin.live)
        return wk_strdup(stale);
    if (origin.kind == WK_ORIGIN_SAVED_REGISTER)
        return wk_format("saved %s", origin.label);
    return wk_strdup(origin.kind == WK_ORIGIN_PLANTED ? origin.label : "data");
}

char *wk_moment_label_slot(struct wk_moment *moment, uint64_t address)
{
    const struct wk_driver *driver = moment->session->job->launch.driver;
    uint64_t value;
    if (driver && wk_machine_read_word(moment->session->machine, address, &value))
        return driver->label(driver->context, value);
    return moment->session->provenance
               ? label(wk_origin_of_slot(moment->session->provenance, address), "stale slot")
               : wk_strdup("unknown");
}

char *wk_moment_label_register(struct wk_moment *moment, int32_t number)
{
    const struct wk_driver *driver = moment->session->job->launch.driver;
    if (driver)
        return driver->label(driver->context, wk_machine_get(moment->session->machine, number));
    if (!moment->session->provenance)
        return wk_strdup("unknown");
    struct wk_origin origin = wk_origin_of_register(moment->session->provenance, number);
    origin.live |= origin.kind != WK_ORIGIN_RETURN_ADDRESS;
    return label(origin, "data");
}

uint64_t wk_moment_checks_at(const struct wk_moment *moment, uint64_t address)
{
    const struct wk_site *site = wk_map_get(&moment->session->sites.by_address, address);
    return site ? site->usage.checks - site->usage.partly_judged : 0;
}

const char *wk_moment_function_run(const struct wk_moment *moment, size_t index)
{
    return index < moment->session->sites.all.count
               ? moment->session->sites.all.items[index]->place.function
               : NULL;
}
