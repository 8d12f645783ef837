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

struct campaign_state {
    const struct wk_campaign *campaign;
    const struct wk_fuzz_plan *plan;
    WK_ARRAY(const struct wk_lane *) lanes; /* the applicable ones */
    struct wk_fuzz_results *results;
    struct wk_fuzz_progress progress;
    uint64_t started_ms;
    struct wk_error *error;
    bool failed;
};

/* Units go round the lanes, so that all of them advance together. */
static uint64_t unit_of(const struct campaign_state *state, size_t task)
{
    const struct wk_shard *shard = &state->plan->check->options.shard;
    return (uint64_t)task * shard->count + shard->index - 1;
}

static size_t count_tasks(const struct campaign_state *state)
{
    const struct wk_shard *shard = &state->plan->check->options.shard;
    const uint64_t programs = state->plan->options.programs;
    const uint64_t blocks = programs ? (programs - 1) / WK_BLOCK_PROGRAMS + 1 : ENDLESS_BLOCKS;
    const uint64_t units = state->campaign->input ? 1 : blocks * state->lanes.count;
    return (units + shard->count - shard->index) / shard->count;
}

static void work(void *context, size_t task, struct wk_worker *worker)
{
    const struct campaign_state *state = context;
    const struct wk_campaign *campaign = state->campaign;
    const uint64_t unit = unit_of(state, task);
    if (campaign->input)
        wk_fuzz_input(state->plan, campaign->input, campaign->input_size, worker);
    else
        wk_fuzz_block(state->plan, state->lanes.items[unit % state->lanes.count],
                      unit / state->lanes.count, worker);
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

/* A reproducer is removed only once a better one is there, and only if this campaign made it. */
static bool take_finding(struct campaign_state *state, const struct wk_fuzz_finding *finding)
{
    const char *folder = state->plan->options.out;
    wk_fuzz_findings replaced = {0};
    struct wk_fuzz_finding *kept = wk_fuzz_add_finding(state->results, finding, &replaced);
    bool sound = true;
    if (kept && folder) {
        kept->made_file = access(kept->reproducer, F_OK) != 0;
        sound = make_folder(folder, state->error) &&
                wk_write_file(kept->reproducer, kept->text, strlen(kept->text), 0666, state->error);
        WK_EACH (old, &replaced) {
            if (strcmp((*old)->reproducer, kept->reproducer) == 0)
                kept->made_file |= (*old)->made_file;
            else if (sound && (*old)->made_file)
                unlink((*old)->reproducer);
        }
    }
    wk_fuzz_findings_clear(&replaced);
    return sound;
}

static bool any_lane_applies(const struct wk_fuzz_results *results)
{
    WK_EACH (target, &results->targets)
        if (!(*target)->not_applicable)
            return true;
    return false;
}

static bool receive(void *context, size_t task, const char *text, size_t size)
{
    (void)task;
    struct campaign_state *state = context;
    json_t *json = json_loadb(text, size, 0, NULL);
    struct wk_fuzz_message *message =
        wk_record_from_json(&wk_fuzz_message_record, json, state->error);
    json_decref(json);
    if (!message || message->error) {
        wk_fail(state->error, "%s", message ? message->error : "a worker's message was garbled");
        state->failed = true;
    } else {
        wk_fuzz_add_target(state->results, &message->target);
        WK_EACH (finding, &message->findings)
            state->failed |= !take_finding(state, *finding);
        state->progress.programs = state->results->programs;
        state->progress.checks += message->target.checked;
        state->progress.findings = state->results->findings.count;
    }
    wk_record_destroy(&wk_fuzz_message_record, message);
    return !state->failed && any_lane_applies(state->results) &&
           !(state->campaign->stops_at_a_finding && state->progress.findings);
}

static void done(void *context, size_t task, const char *failure)
{
    const struct campaign_state *state = context;
    if (!failure)
        return;
    const uint64_t unit = unit_of(state, task);
    const struct wk_lane *lane = state->lanes.items[unit % state->lanes.count];
    WK_APPEND(&state->results->interruptions,
              wk_format("block %" PRIu64 " of %s programs on %s: %s", unit / state->lanes.count,
                        lane->runtime, lane->arch->target.name, failure));
}

static bool tick(void *context, uint64_t walks)
{
    (void)walks;
    struct campaign_state *state = context;
    const struct wk_campaign *campaign = state->campaign;
    const uint64_t seconds = state->plan->options.seconds;
    state->progress.seconds = (double)(wk_now_ms() - state->started_ms) / 1000;
    if (campaign->watch && !campaign->watch(campaign->context, &state->progress)) {
        WK_APPEND(&state->results->interruptions, wk_strdup("the run was interrupted"));
        return false;
    }
    return !seconds || state->progress.seconds < (double)seconds;
}

/* The one program of an input was never meant to reach every lane. */
static void drop_idle_targets(struct wk_fuzz_results *results)
{
    size_t kept = 0;
    WK_EACH (target, &results->targets) {
        if ((*target)->programs || (*target)->not_applicable)
            results->targets.items[kept++] = *target;
        else
            wk_record_destroy(&wk_fuzz_target_record, *target);
    }
    results->targets.count = kept;
}

struct wk_fuzz_results *wk_run_campaign(const struct wk_campaign *campaign, struct wk_error *error)
{
    const struct wk_fuzz_plan *plan = campaign->plan;
    if (plan->options.out && !campaign->delays_folder && !make_folder(plan->options.out, error))
        return NULL;
    struct campaign_state state = {.campaign = campaign,
                                   .plan = plan,
                                   .results = wk_fuzz_results_create(plan),
                                   .started_ms = wk_now_ms(),
                                   .error = error};
    WK_EACH (lane, &plan->lanes)
        if (lane->generator)
            WK_APPEND(&state.lanes, lane);
    const struct wk_pool pool = {
        .task_count = state.lanes.count ? count_tasks(&state) : 0,
        .workers = plan->check->options.jobs,
        .timeout_ms = plan->check->options.walk_timeout_ms,
        .context = &state,
        .work = work,
        .receive = receive,
        .done = done,
        .tick = tick,
    };
    const bool sound = wk_pool_run(&pool, error) && !state.failed;
    free(state.lanes.items);
    if (!sound) {
        wk_record_destroy(&wk_fuzz_results_record, state.results);
        return NULL;
    }
    state.results->has_seed = !campaign->input;
    if (campaign->input)
        drop_idle_targets(state.results);
    wk_fuzz_conclude(state.results);
    return state.results;
}
