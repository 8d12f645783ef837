/* Hands a plan to the workers, and gathers what they send into a report. */
#include "result/run.h"
#include "library/check.h"
#include "report/baseline.h"
#include "walkers/builtin.h"
#include "worker/pool.h"

#include <inttypes.h>
#include <sys/stat.h>

struct collector {
    struct wk_check *check;
    const struct wk_plan *plan;
    struct wk_report *report;
    size_t *received; /* runs so far, for each task */
    struct wk_progress progress;
};

static void work(void *context, size_t task, struct wk_worker *worker)
{
    const struct collector *collector = context;
    wk_task_work(collector->check, &collector->plan->tasks.items[task], worker);
}

static void add_run(struct collector *collector, size_t index, struct wk_run *run)
{
    const struct wk_task *task = &collector->plan->tasks.items[index];
    const size_t config = collector->received[index]++;
    run->order = task->order + config;
    run->scenario = wk_strdup(wk_input_scenario_name(task->input));
    if (!run->scenario)
        run->binary = wk_format("%016" PRIx64, task->input->hash);
    if (run->finding_count || run->guard_finding_count)
        run->replay = wk_replay_arguments(collector->check, task, config);
    WK_APPEND(&collector->report->runs, run);
}

static bool receive(void *context, size_t task, const char *message, size_t size)
{
    struct collector *collector = context;
    struct wk_check *check = collector->check;
    json_t *json = json_loadb(message, size, 0, NULL);
    const char *refusal = json_string_value(json_array_get(json, 0));
    struct wk_run *run = refusal ? NULL : wk_record_from_json(&wk_run_record, json, &check->error);
    if (run)
        add_run(collector, task, run);
    else if (refusal)
        wk_fail(&check->error, "%s", refusal);
    else
        wk_fail(&check->error, "a worker sent a damaged result: %s", check->error.message);
    json_decref(json);
    check->failed = !run;
    return run;
}

static void done(void *context, size_t index, const char *failure)
{
    struct collector *collector = context;
    const struct wk_task *task = &collector->plan->tasks.items[index];
    while (collector->received[index] < task->configs.count)
        add_run(collector, index,
                wk_task_empty_run(task, collector->received[index], WK_RUN_INCOMPLETE,
                                  failure ? failure : "its worker sent no result"));
    collector->progress.programs_done++;
}

static bool tick(void *context, uint64_t walks)
{
    struct collector *collector = context;
    struct wk_check *check = collector->check;
    collector->progress.walks = walks;
    if (!check->watch || check->watch(check->watch_context, &collector->progress))
        return true;
    check->failed = true;
    return wk_fail(&check->error, "the run was stopped");
}

static struct wk_report *start_report(const struct wk_check *check, const struct wk_plan *plan)
{
    struct wk_report *report = WK_NEW(struct wk_report);
    report->shard = check->options.shard;
    report->shard.plan = plan->hash;
    report->limits = check->options.limits;
    WK_EACH (config, &check->configs)
        WK_APPEND(&report->named_walkers, wk_strdup(config->name));
    WK_EACH (note, &plan->notes)
        WK_APPEND(&report->notes, wk_strdup(*note));
    return report;
}

static bool gather(struct wk_check *check, const struct wk_plan *plan, struct wk_report *report)
{
    struct collector collector = {.check = check,
                                  .plan = plan,
                                  .report = report,
                                  .received = wk_zalloc(plan->tasks.count, sizeof(size_t)),
                                  .progress.programs = plan->tasks.count};
    const struct wk_pool pool = {.task_count = plan->tasks.count,
                                 .workers = check->options.jobs,
                                 .timeout_ms = check->options.walk_timeout_ms,
                                 .context = &collector,
                                 .work = work,
                                 .receive = receive,
                                 .done = done,
                                 .tick = tick};
    const bool gathered = wk_pool_run(&pool, &check->error) && !check->failed;
    free(collector.received);
    wk_report_sort(report);
    if (gathered && check->options.audit)
        wk_add_up_parts(plan, report);
    return gathered;
}

static bool baseline_is_readable(const char *path, struct wk_error *error)
{
    struct wk_baseline *baseline = path ? wk_baseline_load(path, error) : NULL;
    const bool readable = baseline || !path;
    wk_baseline_destroy(baseline);
    return readable;
}

static bool baseline_is_replaceable(const char *path, struct wk_error *error)
{
    struct stat file;
    const bool has_contents =
        path && stat(path, &file) == 0 && S_ISREG(file.st_mode) && file.st_size;
    return !has_contents || baseline_is_readable(path, error) ||
           wk_fail(error,
                   "--write-baseline replaces only a baseline; remove the file or name another: %s",
                   error->message);
}

/* An incomplete check would drop the entries for all that it did not reach. */
static bool write_baseline(struct wk_baseline *baseline, const char *path, struct wk_report *report,
                           struct wk_error *error)
{
    if (!baseline_is_replaceable(path, error))
        return false;
    if (wk_report_is_incomplete(report)) {
        WK_APPEND(&report->notes,
                  wk_format("%s was not written, since the check is incomplete", path));
        return true;
    }
    wk_baseline_update(baseline, report);
    wk_report_assess(report);
    return wk_baseline_save(baseline, path, error);
}

bool wk_conclude(const struct wk_options *options, struct wk_report *report, struct wk_error *error)
{
    struct wk_baseline *baseline =
        options->baseline ? wk_baseline_load(options->baseline, error) : wk_baseline_create();
    if (!baseline)
        return false;
    for (size_t i = 0; i < wk_builtin_count(); i++)
        WK_APPEND(&report->walker_order, wk_strdup(wk_builtin_at(i)->name));
    wk_baseline_apply(baseline, report);
    wk_report_assess(report);
    const bool sound = !options->write_baseline ||
                       write_baseline(baseline, options->write_baseline, report, error);
    wk_baseline_destroy(baseline);
    return sound;
}

struct wk_report *wk_check_run(struct wk_check *check)
{
    if (check->failed)
        return NULL;
    struct wk_plan *plan = wk_plan_create(check, &check->error);
    struct wk_report *report = plan ? start_report(check, plan) : NULL;
    /* A bad baseline should not have to wait for a long run to end. */
    check->failed = !plan || !baseline_is_readable(check->options.baseline, &check->error) ||
                    !baseline_is_replaceable(check->options.write_baseline, &check->error) ||
                    !gather(check, plan, report) ||
                    !wk_conclude(&check->options, report, &check->error);
    wk_plan_destroy(plan);
    if (!check->failed)
        return report;
    wk_report_destroy(report);
    return NULL;
}
