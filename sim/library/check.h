/* Inside a wk_check: how options and inputs become jobs. Other subcommands use it too. */
#ifndef WK_LIBRARY_CHECK_H
#define WK_LIBRARY_CHECK_H

#include "library/input.h"
#include "plugin/adapter.h"
#include "runtime/runtime.h"

typedef WK_ARRAY(struct wk_walker_config) wk_walker_configs;

struct wk_check {
    struct wk_options options;
    wk_inputs inputs;
    wk_walker_configs configs; /* one for each of options.walkers, after wk_check_resolve */
    WK_ARRAY(struct wk_adapter *) adapters;
    bool (*watch)(void *context, const struct wk_progress *progress);
    void *watch_context;
    bool has_whole_corpus; /* for want of other inputs */
    bool only_replays;     /* so no expectation is checked */
    bool failed;
    struct wk_error error;
};

/* Validates the options, and finds or loads each walker that was asked for. */
bool wk_check_resolve(struct wk_check *check, struct wk_error *error);

/* Finds or loads one more walker, which lasts as long as the check and is not among its walkers.
 */
bool wk_check_find_walker(struct wk_check *check, const struct wk_walker_request *request,
                          struct wk_walker_config *config, struct wk_error *error);

/* Appends the built-in walkers that a scenario of this runtime gets by default. */
void wk_add_usual_walkers(wk_walker_configs *configs, const char *runtime);

/* Compiles a valid scenario, and opens the result as a file called `name`. */
enum wk_build_status wk_build_named_image(const char *name, const struct wk_scenario *scenario,
                                          const struct wk_arch *arch, struct wk_image **image,
                                          struct wk_error *error);

/* One input on one architecture. */
struct wk_task {
    const struct wk_input *input;
    const struct wk_arch *arch;
    wk_walker_configs configs;
    uint64_t order; /* of its first run */
    size_t part;    /* of an audit */
};

struct wk_plan {
    WK_ARRAY(struct wk_task) tasks; /* this shard's */
    uint64_t hash;
    wk_strings notes;
};

/* Resolves the check, and takes the corpus if it has no input. The check must outlive the plan. */
struct wk_plan *wk_plan_create(struct wk_check *check, struct wk_error *error);
void wk_plan_destroy(struct wk_plan *plan);

/* A task, ready for wk_job_run or wk_job_replay. */
struct wk_prepared {
    struct wk_job job;
    struct wk_image *built;
    struct wk_audit *audit; /* may be NULL */
    struct wk_runtime_file *runtime_file;
    char *not_applicable; /* why the scenario cannot run on this architecture; or NULL */
};

/* Reads the runtime file that the task runs under; `*file` is NULL if there is none. */
bool wk_task_runtime_file(const struct wk_options *options, const struct wk_task *task,
                          struct wk_runtime_file **file, struct wk_error *error);

/* Builds the scenario, if it is one. False on bad input, with nothing to release. */
bool wk_task_prepare(const struct wk_check *check, const struct wk_task *task,
                     struct wk_prepared *prepared, struct wk_error *error);
void wk_prepared_release(struct wk_prepared *prepared);

/* The report has the runs of every task, in order. Those of one file's audit become one. */
void wk_add_up_parts(const struct wk_plan *plan, struct wk_report *report);

/* From a worker to its parent. Takes over `json`. */
void wk_send_json(struct wk_worker *worker, json_t *json);
/* Runs a task in a worker, and sends its messages: see sim/library/work.c. */
void wk_task_work(const struct wk_check *check, const struct wk_task *task,
                  struct wk_worker *worker);
/* For wk_job.finished: fills in `unmatched` of each run. */
void wk_list_unmatched(const struct wk_job *job, struct wk_moment *moment, struct wk_run **runs);
/* After wk_group_by_rule: removes the findings that --ignore names, and counts them in a note. */
void wk_leave_out_ignored(const struct wk_options *options, struct wk_run *run);
/* A run with no results, for a walker that could not be checked. */
struct wk_run *wk_task_empty_run(const struct wk_task *task, size_t config,
                                 enum wk_run_status status, const char *reason);

/* For wk_run.replay, which the caller frees; NULL if input or walker exist only in memory. */
char *wk_replay_arguments(const struct wk_check *check, const struct wk_task *task, size_t config);

/* Applies the options "baseline" and "write-baseline", and assesses the report. */
bool wk_conclude(const struct wk_options *options, struct wk_report *report,
                 struct wk_error *error);

#endif
