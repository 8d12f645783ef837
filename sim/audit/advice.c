#include "audit/advice.h"

#include "audit/notation.h"
#include "audit/repair.h"
#include "base/names.h"
#include "walkers/builtin.h"
#include "walkers/cfi/tables.h"

struct request {
    struct wk_finding *finding;
    const struct wk_walker *walker;
};

struct adviser {
    WK_ARRAY(struct request) requests; /* by step */
    size_t next;
    struct wk_cfi_tables tables;
};

static void replace(char **field, char *text)
{
    free(*field);
    *field = text;
}

static char *source_line(struct wk_moment *moment, uint64_t address)
{
    const struct wk_loaded *loaded = wk_machine_module_at(wk_moment_machine(moment), address);
    return loaded ? wk_image_source_line(loaded->image, address - loaded->module.bias) : NULL;
}

/* Whether `cfi` goes wrong no further out than the finding. Without hindsight a changed register
 * may yet be excused, so that alone explains only a finding of the same kind. */
static bool cfi_fails_too(struct wk_moment *moment, const struct wk_finding *finding)
{
    struct wk_attempt attempt;
    if (!wk_moment_walk(moment, 0, &attempt) || !wk_is_fault(attempt.verdict))
        return false;
    return attempt.blamed_frame <= finding->blamed_frame &&
           (attempt.verdict != WK_WRONG_REGISTER || finding->verdict == WK_WRONG_REGISTER);
}

/* The tables give scratch registers too, if they get that far; otherwise the truth must do. */
static void reach_frame(struct adviser *adviser, struct wk_snapshot *snapshot,
                        const struct wk_true_frame *truth, uint32_t index,
                        struct wk_cfi_state *state)
{
    wk_cfi_start(state, snapshot);
    for (uint32_t i = 1; i <= index; i++) {
        const struct wk_cfi_rule *rule =
            wk_cfi_rule_at(&adviser->tables, snapshot, wk_cfi_lookup_address(state));
        if (!rule || !wk_cfi_step(state, rule) || state->pc != truth[i].frame.pc) {
            wk_cfi_start_at(state, snapshot, &truth[index].frame);
            break;
        }
    }
    state->interrupted = index == 0 || truth[index].interrupted;
}

static void advise_on_exidx(struct wk_moment *moment, const struct wk_cfi_state *frame,
                            const struct wk_frame *caller, struct wk_finding *finding)
{
    struct wk_exidx_entry entry;
    const bool found = wk_exidx_entry_at(frame->snapshot, wk_cfi_lookup_address(frame), &entry);
    replace(&finding->declared_rule,
            found ? wk_exidx_entry_text(wk_moment_arch(moment), &entry) : wk_strdup("no entry"));
    replace(&finding->right_rule, wk_repair_rule(moment, frame, NULL, caller).right);
}

static void advise_on_cfi(struct adviser *adviser, struct wk_moment *moment,
                          const struct wk_cfi_state *frame, const struct wk_frame *caller,
                          bool table_is_wrong, struct wk_finding *finding)
{
    const struct wk_cfi_rule *rule =
        wk_cfi_rule_at(&adviser->tables, frame->snapshot, wk_cfi_lookup_address(frame));
    struct wk_repair repair = {0};
    if (table_is_wrong)
        repair = wk_repair_rule(moment, frame, rule, caller);
    if (!repair.declared)
        repair.declared =
            rule ? wk_cfi_rule_text(wk_moment_arch(moment), rule) : wk_strdup("no entry");
    replace(&finding->declared_rule, repair.declared);
    replace(&finding->right_rule, repair.right);
}

static void advise(struct adviser *adviser, struct wk_moment *moment, const struct request *request)
{
    struct wk_finding *finding = request->finding;
    const bool is_exidx = request->walker == wk_builtin_named("exidx");
    const bool table_is_wrong =
        request->walker == wk_builtin_named("cfi") || cfi_fails_too(moment, finding);
    replace(&finding->at_fault, wk_strdup(table_is_wrong ? "table"
                                          : is_exidx     ? "exidx"
                                                         : "walker"));
    replace(&finding->source, source_line(moment, finding->address));

    size_t depth;
    const struct wk_true_frame *truth = wk_moment_truth(moment, &depth);
    const uint32_t index = finding->blamed_frame;
    if (index >= depth)
        return;
    const struct wk_frame *caller = index + 1 < depth ? &truth[index + 1].frame : NULL;
    struct wk_cfi_state frame;
    reach_frame(adviser, wk_moment_snapshot(moment), truth, index, &frame);
    if (is_exidx)
        advise_on_exidx(moment, &frame, caller, finding);
    else
        advise_on_cfi(adviser, moment, &frame, caller, table_is_wrong, finding);
}

static bool visit(void *context, struct wk_moment *moment)
{
    struct adviser *adviser = context;
    for (; adviser->next < adviser->requests.count; adviser->next++) {
        const struct request *request = &adviser->requests.items[adviser->next];
        if (request->finding->step > wk_moment_step(moment))
            break;
        if (request->finding->step == wk_moment_step(moment))
            advise(adviser, moment, request);
    }
    return true;
}

static int by_step(const void *one, const void *other)
{
    return WK_ORDER(((const struct request *)one)->finding->step,
                    ((const struct request *)other)->finding->step);
}

static void collect(struct adviser *adviser, const struct wk_job *job, struct wk_run **runs)
{
    for (size_t i = 0; i < job->subject_count; i++) {
        const struct wk_walker *walker = job->subjects[i].walker;
        for (size_t j = 0; (walker->features & WK_READS_TABLES) && j < runs[i]->finding_count; j++)
            if (!runs[i]->findings[j]->expected || job->settings.detail == WK_DETAIL_ALL)
                WK_APPEND(&adviser->requests, (struct request){runs[i]->findings[j], walker});
    }
    WK_SORT(&adviser->requests, by_step);
}

bool wk_advise(const struct wk_job *job, struct wk_run **runs, struct wk_error *error)
{
    struct adviser adviser = {0};
    if (!job->settings.corruption)
        collect(&adviser, job, runs);
    WK_ARRAY(uint64_t) steps = {0};
    WK_EACH (request, &adviser.requests)
        if (!steps.count || steps.items[steps.count - 1] != request->finding->step)
            WK_APPEND(&steps, request->finding->step);

    const struct wk_subject cfi = {.walker = wk_builtin_named("cfi"), .name = "cfi"};
    const struct wk_job again = {.input = job->input,
                                 .launch = job->launch,
                                 .settings = job->settings,
                                 .subjects = &cfi,
                                 .subject_count = 1};
    const struct wk_replay replay = {
        .steps = steps.items, .step_count = steps.count, .context = &adviser, .visit = visit};
    const bool done = steps.count == 0 || wk_job_replay(&again, NULL, &replay, error);
    wk_cfi_tables_clear(&adviser.tables);
    free(adviser.requests.items);
    free(steps.items);
    return done;
}
