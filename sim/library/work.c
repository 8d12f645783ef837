/* A task in its worker. It sends a message for each run, as JSON, or else one error, as a JSON
 * array that holds its text. */
#include "advice/advice.h"
#include "advice/coverage.h"
#include "advice/wrong_rules.h"
#include "explain/picture.h"
#include "library/check.h"
#include "result/run.h"
#include "result/text.h"
#include "worker/pool.h"

void wk_send_json(struct wk_worker *worker, json_t *json)
{
    char *text = json_dumps(json, JSON_COMPACT);
    wk_worker_send(worker, text, strlen(text));
    free(text);
    json_decref(json);
}

struct finishing {
    const struct wk_options *options;
    const struct wk_prepared *prepared;
};

static void finish(void *context, struct wk_moment *moment, struct wk_run **runs)
{
    const struct finishing *finishing = context;
    const struct wk_options *options = finishing->options;
    const struct wk_job *job = &finishing->prepared->job;
    wk_list_unmatched(job, moment, runs);
    if (finishing->prepared->audit)
        wk_audit_report(finishing->prepared->audit, moment, runs, options->suggest);
    else if (options->coverage || options->limits.min_coverage > 0)
        wk_measure_coverage(job, moment, runs);
}

/* A report names the file itself. */
static const char *without_name(const char *message, const char *name)
{
    const size_t length = strlen(name);
    const bool has_name = !strncmp(message, name, length) && !strncmp(message + length, ": ", 2);
    return has_name ? message + length + 2 : message;
}

static bool refuse(const struct wk_task *task, const char *message, struct wk_run **runs)
{
    for (size_t i = 0; i < task->configs.count; i++)
        runs[i] =
            wk_task_empty_run(task, i, WK_RUN_INCOMPLETE, without_name(message, task->input->name));
    return true;
}

static bool run_prepared(const struct wk_options *options, const struct wk_task *task,
                         struct wk_prepared *prepared, struct wk_worker *worker,
                         struct wk_run **runs, struct wk_error *error)
{
    if (prepared->not_applicable) {
        for (size_t i = 0; i < task->configs.count; i++)
            runs[i] = wk_task_empty_run(task, i, WK_RUN_NOT_APPLICABLE, prepared->not_applicable);
        return true;
    }
    struct wk_job *job = &prepared->job;
    if (task->input->refusal)
        return refuse(task, task->input->refusal, runs);
    job->context = &(struct finishing){options, prepared};
    job->finished = finish;
    if (!wk_job_run(job, worker, runs, error))
        return prepared->audit && refuse(task, error->message, runs);
    job->finished = NULL;
    if (prepared->audit)
        wk_audit_narrow_to_findings(prepared->audit, runs);
    const bool wants_pictures =
        options->format == WK_FORMAT_HTML || options->settings.detail == WK_DETAIL_ALL;
    if (job->settings.detail != WK_DETAIL_NONE && !wk_advise(job, runs, error))
        return false;
    for (size_t i = 0; i < task->configs.count; i++) {
        if (!wk_input_scenario_name(task->input))
            wk_group_by_rule(task->arch, runs[i]);
        wk_leave_out_ignored(options, runs[i]);
    }
    return !wants_pictures || wk_illustrate(job, worker, runs, error);
}

void wk_task_work(const struct wk_check *check, const struct wk_task *task,
                  struct wk_worker *worker)
{
    struct wk_run **runs = wk_zalloc(task->configs.count, sizeof *runs);
    struct wk_error error;
    struct wk_prepared prepared;
    bool sound = wk_task_prepare(check, task, &prepared, &error);
    if (sound) {
        prepared.job.foresight = wk_foresight_create();
        sound = run_prepared(&check->options, task, &prepared, worker, runs, &error);
        wk_foresight_destroy(prepared.job.foresight);
        wk_prepared_release(&prepared);
    }
    if (!sound)
        wk_send_json(worker, json_pack("[o]", wk_json_text(error.message)));
    for (size_t i = 0; i < task->configs.count; i++) {
        if (sound)
            wk_send_json(worker, wk_run_to_json(runs[i]));
        wk_run_destroy(runs[i]);
    }
    free(runs);
}
