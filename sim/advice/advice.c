#include "advice/advice.h"

#include "advice/notation.h"
#include "advice/repair.h"
#include "base/names.h"
#include "tables/formats.h"
#include "tables/strict.h"

struct request {
    struct wk_finding *finding;
    const struct wk_walker *walker;
};

struct adviser {
    WK_ARRAY(struct request) requests; /* by step */
    size_t next;
    struct wk_formats formats;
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

/* Whether the format's strict walker goes wrong no further out than the finding. Without hindsight
 * a changed register may yet be excused, so that alone explains only a finding of the same kind. */
static bool fails_too(struct wk_moment *moment, size_t format, const struct wk_finding *finding)
{
    struct wk_attempt attempt;
    if (!wk_moment_walk(moment, format, &attempt) || !wk_is_fault(attempt.verdict))
        return false;
    return attempt.blamed_frame <= finding->blamed_frame &&
           (attempt.verdict != WK_WRONG_REGISTER || finding->verdict == WK_WRONG_REGISTER);
}

/* The tables give scratch registers too, if they get that far; otherwise the truth must do. */
static void reach_frame(struct wk_tables *tables, struct wk_snapshot *snapshot,
                        const struct wk_true_frame *truth, uint32_t index,
                        struct wk_unwind_state *state)
{
    wk_unwind_start(state, snapshot);
    for (uint32_t i = 1; i <= index; i++) {
        const struct wk_rule *rule = wk_rule_at(tables, snapshot, wk_unwind_lookup_address(state));
        if (!rule || !wk_unwind_step(state, rule) || state->pc != truth[i].frame.pc) {
            wk_unwind_start_at(state, snapshot, &truth[index].frame);
            break;
        }
    }
    state->interrupted = index == 0 || truth[index].interrupted;
}

/* A rule in another notation than DWARF's is shown whole, beside a whole right one. */
static void advise_on_rule(struct wk_tables *tables, struct wk_moment *moment,
                           const struct wk_unwind_state *frame, const struct wk_frame *caller,
                           bool table_is_wrong, struct wk_finding *finding)
{
    const struct wk_rule *rule =
        wk_rule_at(tables, frame->snapshot, wk_unwind_lookup_address(frame));
    struct wk_repair repair = {0};
    if (table_is_wrong)
        repair = wk_repair_rule(moment, frame, rule && !rule->text ? rule : NULL, caller);
    if (!repair.declared)
        repair.declared = rule ? wk_rule_text(wk_moment_arch(moment), rule) : wk_strdup("no entry");
    replace(&finding->declared_rule, repair.declared);
    replace(&finding->right_rule, repair.right);
}

/* Another format is named where it alone is wrong, and DWARF is right. */
static void advise(struct adviser *adviser, struct wk_moment *moment, const struct request *request)
{
    struct wk_finding *finding = request->finding;
    const size_t format = wk_format_read_by(&adviser->formats, request->walker,
                                            wk_moment_snapshot(moment), finding->address);
    const bool table_is_wrong =
        (request->walker->features & WK_IS_STRICT) || fails_too(moment, format, finding);
    const char *culprit = table_is_wrong ? "table" : "walker";
    if (table_is_wrong && format != WK_DWARF_FORMAT && !fails_too(moment, WK_DWARF_FORMAT, finding))
        culprit = wk_table_formats[format]->name;
    replace(&finding->at_fault, wk_strdup(culprit));
    replace(&finding->source, source_line(moment, finding->address));

    size_t depth;
    const struct wk_true_frame *truth = wk_moment_truth(moment, &depth);
    const uint32_t index = finding->blamed_frame;
    if (index >= depth)
        return;
    const struct wk_frame *caller = index + 1 < depth ? &truth[index + 1].frame : NULL;
    struct wk_tables *tables = adviser->formats.tables[format];
    struct wk_unwind_state frame;
    reach_frame(tables, wk_moment_snapshot(moment), truth, index, &frame);
    advise_on_rule(tables, moment, &frame, caller, table_is_wrong, finding);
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
    for (size_t i = 0; i < job->config_count; i++) {
        const struct wk_walker *walker = job->configs[i].walker;
        for (size_t j = 0; (walker->features & WK_READS_TABLES) && j < runs[i]->finding_count; j++)
            if (!runs[i]->findings[j]->expected || job->settings.detail == WK_DETAIL_ALL)
                WK_APPEND(&adviser->requests, (struct request){runs[i]->findings[j], walker});
    }
    WK_SORT(&adviser->requests, by_step);
}

bool wk_advise(const struct wk_job *job, struct wk_run **runs, struct wk_error *error)
{
    struct adviser adviser = {.formats = wk_formats_open()};
    if (!job->settings.corruption)
        collect(&adviser, job, runs);
    WK_ARRAY(uint64_t) steps = {0};
    WK_EACH (request, &adviser.requests)
        if (!steps.count || steps.items[steps.count - 1] != request->finding->step)
            WK_APPEND(&steps, request->finding->step);

    struct wk_walker walkers[WK_TABLE_FORMATS];
    struct wk_walker_config strict[WK_TABLE_FORMATS];
    for (size_t i = 0; i < WK_TABLE_FORMATS; i++) {
        walkers[i] = wk_strict_walker(wk_table_formats[i]);
        strict[i] = (struct wk_walker_config){.walker = &walkers[i], .name = walkers[i].name};
    }
    const struct wk_job again = {.input = job->input,
                                 .launch = job->launch,
                                 .settings = job->settings,
                                 .configs = strict,
                                 .config_count = WK_TABLE_FORMATS};
    const struct wk_replay replay = {
        .steps = steps.items, .step_count = steps.count, .context = &adviser, .visit = visit};
    const bool done = steps.count == 0 || wk_job_replay(&again, NULL, &replay, error);
    wk_formats_close(&adviser.formats);
    free(adviser.requests.items);
    free(steps.items);
    return done;
}
