#include "advice/advice.h"

#include "advice/experiment.h"
#include "advice/notation.h"
#include "base/names.h"
#include "result/run.h"
#include "tables/formats.h"
#include "tables/strict.h"
#include "worker/interrupt.h"

struct request {
    struct wk_finding *finding;
    const struct wk_walker *walker;
    struct wk_run *run;
    bool was_met; /* by the replay */
};

struct scheduled {
    struct wk_experiment *experiment;
    uint64_t step; /* the first that it must see */
};

struct adviser {
    WK_ARRAY(struct request) requests; /* by step */
    size_t next;
    WK_ARRAY(struct scheduled) experiments;
    WK_ARRAY(struct wk_experiment *) running;
    struct wk_formats formats;
};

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

/* Only a frame that is known to have no caller can be told to end the walk. */
static void advise_on_last_frame(struct wk_moment *moment, struct wk_finding *finding)
{
    size_t depth;
    wk_moment_truth(moment, &depth);
    if (finding->verdict == WK_EXTRA_FRAME && finding->blamed_frame + 1 == depth &&
        !wk_moment_is_partly_judged(moment))
        wk_replace(&finding->right_rule, wk_strdup("ra = undefined"));
}

static void advise_on_rule(struct adviser *adviser, struct wk_tables *tables,
                           struct wk_moment *moment, bool table_is_wrong,
                           struct wk_finding *finding)
{
    struct wk_subject subject;
    const bool has_caller = wk_subject_at(&subject, moment, tables, finding->blamed_frame);
    if (!subject.frame.snapshot)
        return;
    wk_replace(&finding->declared_rule,
               subject.rule ? wk_rule_text(subject.arch, subject.rule) : wk_strdup("no entry"));
    if (table_is_wrong && has_caller) {
        struct wk_experiment *experiment = wk_experiment_start(finding, tables, moment, &subject);
        WK_APPEND(&adviser->experiments, (struct scheduled){.experiment = experiment});
        WK_APPEND(&adviser->running, experiment);
    } else if (table_is_wrong) {
        advise_on_last_frame(moment, finding);
    }
}

/* Another format is named where it alone is wrong, and DWARF is right. */
static void advise(struct adviser *adviser, struct wk_moment *moment, const struct request *request)
{
    struct wk_finding *finding = request->finding;
    wk_replace(&finding->source, source_line(moment, finding->address));
    if (finding->at_fault)
        return;
    const size_t format = wk_format_read_by(&adviser->formats, request->walker,
                                            wk_moment_snapshot(moment), finding->address);
    const bool table_is_wrong =
        (request->walker->features & WK_IS_STRICT) || fails_too(moment, format, finding);
    const char *culprit = table_is_wrong ? "table" : "walker";
    if (table_is_wrong && format != WK_DWARF_FORMAT && !fails_too(moment, WK_DWARF_FORMAT, finding))
        culprit = wk_table_formats[format]->name;
    finding->at_fault = wk_strdup(culprit);
    advise_on_rule(adviser, adviser->formats.tables[format], moment, table_is_wrong, finding);
}

/* Whether some experiment still lacks its answer. The newest go first, since what is planted in a
 * register last must be taken out first. */
static bool follow_experiments(struct adviser *adviser, struct wk_moment *moment)
{
    struct wk_experiment **running = adviser->running.items;
    bool is_open = false;
    for (size_t i = adviser->running.count; i-- > 0;) {
        const enum wk_experiment_state state = wk_experiment_follow(running[i], moment);
        is_open |= state == WK_EXPERIMENT_OPEN;
        if (state == WK_EXPERIMENT_OVER)
            memmove(running + i, running + i + 1, (--adviser->running.count - i) * sizeof *running);
    }
    return is_open;
}

static bool visit_first(void *context, struct wk_moment *moment)
{
    struct adviser *adviser = context;
    for (; adviser->next < adviser->requests.count; adviser->next++) {
        struct request *request = &adviser->requests.items[adviser->next];
        if (request->finding->step > wk_moment_step(moment))
            break;
        request->was_met = request->finding->step == wk_moment_step(moment) &&
                           wk_moment_has_instruction(moment, request->finding->address);
        if (request->was_met)
            advise(adviser, moment, request);
    }
    const bool is_open = follow_experiments(adviser, moment);
    const bool has_more = adviser->next < adviser->requests.count;
    if (has_more && !adviser->running.count)
        wk_moment_skip_to(moment, adviser->requests.items[adviser->next].finding->step);
    return is_open || has_more;
}

static bool visit_again(void *context, struct wk_moment *moment)
{
    struct adviser *adviser = context;
    for (; adviser->next < adviser->experiments.count; adviser->next++) {
        const struct scheduled *scheduled = &adviser->experiments.items[adviser->next];
        if (scheduled->step > wk_moment_step(moment))
            break;
        if (scheduled->step == wk_moment_step(moment)) {
            wk_experiment_enter(scheduled->experiment, moment);
            WK_APPEND(&adviser->running, scheduled->experiment);
        }
    }
    const bool is_open = follow_experiments(adviser, moment);
    const bool has_more = adviser->next < adviser->experiments.count;
    if (has_more && !adviser->running.count)
        wk_moment_skip_to(moment, adviser->experiments.items[adviser->next].step);
    return is_open || has_more;
}

static int by_first_step(const void *one, const void *other)
{
    return WK_ORDER(((const struct scheduled *)one)->step, ((const struct scheduled *)other)->step);
}

/* Whether any experiment needs the second replay. */
static bool rewind_experiments(struct adviser *adviser)
{
    WK_EACH (scheduled, &adviser->experiments)
        scheduled->step = wk_experiment_rewind(scheduled->experiment);
    WK_SORT(&adviser->experiments, by_first_step);
    adviser->next = adviser->running.count = 0;
    return adviser->experiments.count &&
           adviser->experiments.items[adviser->experiments.count - 1].step;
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
                WK_APPEND(&adviser->requests,
                          (struct request){runs[i]->findings[j], walker, runs[i], false});
    }
    WK_SORT(&adviser->requests, by_step);
}

static void note_unmet(const struct adviser *adviser)
{
    WK_EACH (request, &adviser->requests) {
        if (request->was_met || wk_run_has_note(request->run, "replay-differs"))
            continue;
        struct wk_note note = {
            .kind = (char *)"replay-differs",
            .text = (char *)"some findings have no advice, since a replay did not come back to "
                            "them: a file that the guest reads has changed during the check",
            .step = request->finding->step,
        };
        WK_EACH (other, &adviser->requests)
            note.count += other->run == request->run && !other->was_met;
        wk_run_add_note(request->run, &note);
    }
}

bool wk_advise(const struct wk_job *job, struct wk_run **runs, struct wk_error *error)
{
    struct adviser adviser = {.formats = wk_formats_open()};
    if (!wk_judges_only_survival(&job->settings))
        collect(&adviser, job, runs);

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
                                 .config_count = WK_TABLE_FORMATS,
                                 .foresight = job->foresight};
    const struct wk_replay first = {.context = &adviser, .visit = visit_first};
    const struct wk_replay second = {.context = &adviser, .visit = visit_again};
    /* An audit needs no second replay, since each register has had a value of its own. */
    const bool done =
        !adviser.requests.count || (wk_job_replay(&again, NULL, &first, error) &&
                                    (job->launch.driver || !rewind_experiments(&adviser) ||
                                     wk_job_replay(&again, NULL, &second, error)));
    WK_EACH (scheduled, &adviser.experiments)
        wk_experiment_conclude(scheduled->experiment);
    if (!wk_is_interrupted())
        note_unmet(&adviser);
    wk_formats_close(&adviser.formats);
    free(adviser.requests.items);
    free(adviser.experiments.items);
    free(adviser.running.items);
    return done;
}
