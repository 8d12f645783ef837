#include "fuzz/campaign.h"

#include "base/file.h"
#include "fuzz/block.h"
#include "worker/pool.h"
#include "worker/watchdog.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

/* For a campaign that only the clock ends. */
#define ENDLESS_BLOCKS ((uint64_t)1 << 40)

struct foreman {
    const struct wk_campaign *campaign;
    const struct wk_fuzz_plan *plan;
    WK_ARRAY(const struct wk_lane *) lanes; /* the applicable ones */
    json_t *results;
    json_t *created; /* paths that were not there before, as keys */
    struct wk_fuzz_progress progress;
    uint64_t started_ms;
    struct wk_error *error;
    bool failed;
};

/* Units go round the lanes, so that all of them advance together. */
static uint64_t unit_of(const struct foreman *foreman, size_t task)
{
    const struct wk_shard *shard = &foreman->plan->check->options.shard;
    return (uint64_t)task * shard->count + shard->index - 1;
}

static size_t count_tasks(const struct foreman *foreman)
{
    const struct wk_shard *shard = &foreman->plan->check->options.shard;
    const uint64_t programs = foreman->plan->options.programs;
    const uint64_t blocks = programs ? (programs - 1) / WK_BLOCK_PROGRAMS + 1 : ENDLESS_BLOCKS;
    const uint64_t units = foreman->campaign->input ? 1 : blocks * foreman->lanes.count;
    return (units + shard->count - shard->index) / shard->count;
}

static void work(void *context, size_t task, struct wk_warden *warden)
{
    const struct foreman *foreman = context;
    const struct wk_campaign *campaign = foreman->campaign;
    const uint64_t unit = unit_of(foreman, task);
    if (campaign->input)
        wk_fuzz_input(foreman->plan, campaign->input, campaign->input_size, warden);
    else
        wk_fuzz_block(foreman->plan, foreman->lanes.items[unit % foreman->lanes.count],
                      unit / foreman->lanes.count, warden);
}

static bool make_folder(const char *path, struct wk_error *error)
{
    char *partial = wk_strdup(path);
    for (char *slash = partial; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(partial, 0777);
    }
    free(partial);
    char *inside = wk_format("%s/.", path);
    const bool usable =
        ((mkdir(path, 0777) == 0 || errno == EEXIST) && access(inside, W_OK) == 0) ||
        wk_fail(error, "--out: %s: %s", path, strerror(errno));
    free(inside);
    return usable;
}

static bool write_reproducer(struct foreman *foreman, const json_t *finding)
{
    const char *path = wk_json_string(finding, "reproducer");
    const char *text = wk_json_string(finding, "text");
    if (access(path, F_OK) != 0)
        json_object_set_new(foreman->created, path, json_true());
    return make_folder(foreman->plan->options.out, foreman->error) &&
           wk_write_file(path, text, strlen(text), 0666, foreman->error);
}

/* A reproducer goes only once a better one is there, and only if this campaign made it. */
static bool take_finding(struct foreman *foreman, json_t *finding)
{
    json_t *dropped = json_array();
    bool sound = true;
    if (wk_fuzz_add_finding(foreman->results, finding, dropped) && foreman->plan->options.out)
        sound = write_reproducer(foreman, finding);
    for (size_t i = 0; sound && i < json_array_size(dropped); i++) {
        const char *path = wk_json_string(json_array_get(dropped, i), "reproducer");
        if (strcmp(path, wk_json_string(finding, "reproducer")) != 0 &&
            json_object_del(foreman->created, path) == 0)
            unlink(path);
    }
    json_decref(dropped);
    foreman->progress.findings = json_array_size(json_object_get(foreman->results, "findings"));
    return sound;
}

static bool any_lane_applies(const json_t *results)
{
    const json_t *targets = json_object_get(results, "targets");
    for (size_t i = 0; i < json_array_size(targets); i++)
        if (!json_object_get(json_array_get(targets, i), "not-applicable"))
            return true;
    return false;
}

static bool receive(void *context, size_t task, const char *text, size_t size)
{
    (void)task;
    struct foreman *foreman = context;
    json_t *message = json_loadb(text, size, 0, NULL);
    const json_t *target = json_object_get(message, "target");
    json_t *finding = json_object_get(message, "finding");
    if (target) {
        wk_fuzz_add_target(foreman->results, target);
        foreman->progress.programs += wk_json_count(target, "programs");
        foreman->progress.checks += wk_json_count(target, "checked");
    } else if (finding) {
        foreman->failed = !take_finding(foreman, finding);
    } else {
        wk_fail(foreman->error, "%s",
                message ? wk_json_string(message, "error") : "a worker's message was garbled");
        foreman->failed = true;
    }
    json_decref(message);
    return !foreman->failed && any_lane_applies(foreman->results) &&
           !(foreman->campaign->stops_at_a_finding && foreman->progress.findings);
}

static void done(void *context, size_t task, const char *failure)
{
    const struct foreman *foreman = context;
    if (!failure)
        return;
    const uint64_t unit = unit_of(foreman, task);
    const struct wk_lane *lane = foreman->lanes.items[unit % foreman->lanes.count];
    wk_fuzz_add_interruption(foreman->results,
                             json_sprintf("block %" PRIu64 " of %s programs on %s: %s",
                                          unit / foreman->lanes.count, lane->runtime,
                                          lane->arch->target.name, failure));
}

static bool tick(void *context, uint64_t walks)
{
    (void)walks;
    struct foreman *foreman = context;
    const struct wk_campaign *campaign = foreman->campaign;
    const uint64_t seconds = foreman->plan->options.seconds;
    foreman->progress.seconds = (double)(wk_now_ms() - foreman->started_ms) / 1000;
    if (campaign->watch && !campaign->watch(campaign->context, &foreman->progress)) {
        wk_fuzz_add_interruption(foreman->results, json_string("the run was interrupted"));
        return false;
    }
    return !seconds || foreman->progress.seconds < (double)seconds;
}

json_t *wk_campaign_run(const struct wk_campaign *campaign, struct wk_error *error)
{
    const struct wk_fuzz_plan *plan = campaign->plan;
    if (plan->options.out && !campaign->delays_folder && !make_folder(plan->options.out, error))
        return NULL;
    struct foreman foreman = {.campaign = campaign,
                              .plan = plan,
                              .results = wk_fuzz_results_create(plan),
                              .created = json_object(),
                              .started_ms = wk_now_ms(),
                              .error = error};
    WK_EACH (lane, &plan->lanes)
        if (lane->generator)
            WK_APPEND(&foreman.lanes, lane);
    const struct wk_pool pool = {
        .task_count = foreman.lanes.count ? count_tasks(&foreman) : 0,
        .workers = plan->check->options.jobs,
        .timeout_ms = plan->check->options.walk_timeout_ms,
        .context = &foreman,
        .work = work,
        .receive = receive,
        .done = done,
        .tick = tick,
    };
    const bool sound = wk_pool_run(&pool, error) && !foreman.failed;
    free(foreman.lanes.items);
    json_decref(foreman.created);
    if (!sound) {
        json_decref(foreman.results);
        return NULL;
    }
    if (campaign->input) {
        json_object_del(foreman.results, "seed");
        wk_fuzz_drop_idle_targets(foreman.results);
    }
    wk_fuzz_conclude(foreman.results);
    return foreman.results;
}
