/* A verdict needs hindsight, so the guest runs more than once: to find the step, to judge it, to
 * judge its neighbours, and to be pictured. Walkers are asked only near the step. */
#include "explain/explain.h"

#include "advice/advice.h"
#include "base/names.h"
#include "check/scout.h"
#include "explain/core_file.h"
#include "result/run.h"
#include "result/text.h"

#include <inttypes.h>

enum {
    NEARBY_STEPS = 300,
    HINDSIGHT_STEPS = 5000000
};

struct inquiry {
    const struct wk_job *job;
    struct wk_worker *worker;
    struct wk_instant instant;
    const char *core_path;
    struct wk_error *error;

    bool function_exists;
    uint64_t address; /* of instant.function plus the offset */
    uint64_t generation;
    uint64_t arrivals;

    struct wk_run **runs; /* of the step alone */
    size_t config;
    WK_ARRAY(struct wk_judgement) nearby;
    bool was_reached;
    json_t *picture;
};

static bool look_for_place(void *context, struct wk_moment *moment)
{
    struct inquiry *inquiry = context;
    const struct wk_snapshot *snapshot = wk_moment_snapshot(moment);
    struct wk_function function;
    if ((wk_moment_step(moment) == 1 || snapshot->generation != inquiry->generation) &&
        wk_machine_function_named(wk_moment_machine(moment), inquiry->instant.function,
                                  &function)) {
        inquiry->function_exists = true;
        inquiry->address = function.start + inquiry->instant.offset;
    }
    inquiry->generation = snapshot->generation;
    if (inquiry->function_exists && snapshot->pc == inquiry->address &&
        wk_moment_in_scope(moment) && ++inquiry->arrivals == inquiry->instant.visit)
        inquiry->instant.step = wk_moment_step(moment);
    return !inquiry->instant.step;
}

static bool find_step(struct inquiry *inquiry)
{
    const struct wk_instant *instant = &inquiry->instant;
    struct wk_job job = *inquiry->job;
    job.config_count = 0;
    const struct wk_replay replay = {.context = inquiry, .visit = look_for_place};
    if (!wk_job_replay(&job, inquiry->worker, &replay, inquiry->error))
        return false;
    if (!inquiry->function_exists)
        return wk_fail(inquiry->error, "%s: no function is named %s", job.input, instant->function);
    if (!inquiry->arrivals)
        return wk_fail(inquiry->error, "%s: no instruction at %s+0x%" PRIx64 " runs in scope",
                       job.input, instant->function, instant->offset);
    return instant->step ||
           wk_fail(inquiry->error, "%s: %s+0x%" PRIx64 " runs only %" PRIu64 " time%s", job.input,
                   instant->function, instant->offset, inquiry->arrivals,
                   wk_plural(inquiry->arrivals));
}

static struct wk_job job_around(const struct inquiry *inquiry, uint64_t reach)
{
    const uint64_t step = inquiry->instant.step;
    struct wk_job job = *inquiry->job;
    job.settings.first_step = step > reach ? step - reach : 1;
    job.settings.last_step = step + reach;
    if (!job.settings.max_steps || job.settings.max_steps > step + HINDSIGHT_STEPS)
        job.settings.max_steps = step + HINDSIGHT_STEPS;
    job.settings.ignore_expectations = true;
    job.settings.detail = WK_DETAIL_UNEXPECTED;
    return job;
}

/* A register that a function hands back changed is found even at steps that are not checked. */
static const struct wk_finding *finding_at(const struct wk_run *run, uint64_t step)
{
    for (size_t i = 0; i < run->finding_count; i++)
        if (run->findings[i]->step == step)
            return run->findings[i];
    return NULL;
}

static uint32_t interest_of(const struct wk_run *run, uint64_t step)
{
    if (run->status == WK_RUN_NOT_APPLICABLE)
        return 0;
    return finding_at(run, step) || run->guard_finding_count ? 3
           : run->verdicts[WK_DECLINED]                      ? 2
                                                             : 1;
}

static bool judge_step(struct inquiry *inquiry)
{
    const struct wk_job job = job_around(inquiry, 0);
    if (!wk_job_run(&job, inquiry->worker, inquiry->runs, inquiry->error) ||
        !wk_advise(&job, inquiry->runs, inquiry->error))
        return false;
    for (size_t i = 1; i < job.config_count; i++)
        if (interest_of(inquiry->runs[i], inquiry->instant.step) >
            interest_of(inquiry->runs[inquiry->config], inquiry->instant.step))
            inquiry->config = i;
    const struct wk_run *run = inquiry->runs[inquiry->config];
    if (run->status == WK_RUN_NOT_APPLICABLE)
        return wk_fail(inquiry->error, "%s: %s does not apply on %s: %s", job.input, run->walker,
                       run->arch, run->reason);
    return run->steps >= inquiry->instant.step ||
           wk_fail(inquiry->error, "%s: there is no step %" PRIu64 ": the run ends at %" PRIu64,
                   job.input, inquiry->instant.step, run->steps);
}

static void note_judgement(void *context, const struct wk_judgement *judgement)
{
    struct inquiry *inquiry = context;
    WK_APPEND(&inquiry->nearby, *judgement);
}

static bool judge_neighbours(struct inquiry *inquiry)
{
    struct wk_job job = job_around(inquiry, NEARBY_STEPS);
    job.configs += inquiry->config;
    job.config_count = 1;
    job.context = inquiry;
    job.judged = note_judgement;
    struct wk_run *run = NULL;
    const bool sound = wk_job_run(&job, inquiry->worker, &run, inquiry->error);
    wk_run_destroy(run);
    return sound;
}

/* The verdicts at `address`, from the visit to it that is nearest in time. */
static uint32_t nearest_verdict(const void *context, uint64_t address)
{
    const struct inquiry *inquiry = context;
    const uint64_t step = inquiry->instant.step;
    uint64_t least = UINT64_MAX;
    uint32_t verdicts = 0;
    WK_EACH (judgement, &inquiry->nearby) {
        const uint64_t distance = WK_MAX(judgement->step, step) - WK_MIN(judgement->step, step);
        if (judgement->pc == address && distance < least) {
            least = distance;
            verdicts = 1U << judgement->verdict;
        }
    }
    return verdicts;
}

static json_t *other_verdicts(const struct inquiry *inquiry)
{
    json_t *others = json_array();
    for (size_t i = 0; i < inquiry->job->config_count; i++)
        for (size_t verdict = 0; i != inquiry->config && verdict < WK_VERDICT_COUNT; verdict++)
            if (inquiry->runs[i]->verdicts[verdict])
                json_array_append_new(others, json_pack("{so ss}", "walker",
                                                        wk_json_text(inquiry->runs[i]->walker),
                                                        "verdict", wk_verdict_names[verdict]));
    return others;
}

/* The guest's files and input are the user's, and may have changed since the finding was made. */
static bool is_as_reported(const struct inquiry *inquiry, struct wk_moment *moment)
{
    const uint64_t blamed = inquiry->instant.blamed;
    const struct wk_run *run = inquiry->runs[inquiry->config];
    bool is_there = !blamed || blamed == wk_moment_snapshot(moment)->pc;
    for (size_t i = 0; i < run->finding_count; i++)
        is_there |= run->findings[i]->address == blamed;
    return is_there ||
           wk_fail(inquiry->error,
                   "%s: step %" PRIu64 " is no longer the finding at 0x%" PRIx64
                   ": the program, a file that it reads, or its input has changed. Check it again, "
                   "with --stdin FILE in place of any pipe",
                   run->input, inquiry->instant.step, blamed);
}

static bool paint_step(void *context, struct wk_moment *moment)
{
    struct inquiry *inquiry = context;
    const struct wk_run *run = inquiry->runs[inquiry->config];
    const struct wk_review review = {.config = inquiry->config,
                                     .walker = run->walker,
                                     .finding = finding_at(run, inquiry->instant.step),
                                     .is_faultless = run->verdicts[WK_EXACT] != 0,
                                     .is_survival_only =
                                         wk_judges_only_survival(&inquiry->job->settings),
                                     .verdicts_at = nearest_verdict,
                                     .context = inquiry};
    inquiry->was_reached = true;
    if (!is_as_reported(inquiry, moment))
        return false;
    if (inquiry->core_path && !wk_write_core(moment, inquiry->core_path, inquiry->error))
        return false;
    struct wk_painter *painter = wk_painter_create();
    inquiry->picture = wk_paint(painter, moment, &review);
    wk_painter_destroy(painter);
    if (!inquiry->picture)
        return wk_fail(inquiry->error, "%s: %s could not be asked", run->input, run->walker);
    json_object_set_new(inquiry->picture, "others", other_verdicts(inquiry));
    if (review.is_survival_only)
        json_object_set_new(inquiry->picture, "survival-only", json_true());
    json_object_set_new(inquiry->picture, "in-scope", json_boolean(wk_moment_in_scope(moment)));
    return false;
}

json_t *wk_explain(const struct wk_job *job, struct wk_worker *worker,
                   const struct wk_instant *instant, const char *core_path, struct wk_error *error)
{
    /* The runs around the step stop early, but must go by the same future as a whole one. */
    struct wk_foresight foresight = {0};
    struct wk_job foreseen = *job;
    foreseen.foresight = &foresight;
    wk_scout_to_end(job, &foresight);
    struct inquiry inquiry = {.job = &foreseen,
                              .worker = worker,
                              .instant = *instant,
                              .core_path = core_path,
                              .error = error,
                              .runs = wk_zalloc(job->config_count, sizeof(struct wk_run *))};
    const struct wk_replay replay = {&inquiry.instant.step, 1, true, &inquiry, paint_step};
    if ((instant->step || find_step(&inquiry)) && judge_step(&inquiry) &&
        judge_neighbours(&inquiry) && wk_job_replay(&foreseen, worker, &replay, error) &&
        !inquiry.was_reached)
        wk_fail(error, "%s: step %" PRIu64 " is past the limit (raise it with --max-steps)",
                job->input, inquiry.instant.step);
    for (size_t i = 0; i < job->config_count; i++)
        wk_run_destroy(inquiry.runs[i]);
    wk_foresight_clear(&foresight);
    free(inquiry.runs);
    free(inquiry.nearby.items);
    return inquiry.picture;
}
