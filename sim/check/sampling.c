/* Which instructions in scope are passed over, for slow walkers. */
#include "check/session.h"

/* Call paths can be as many as steps. Past this many, which take 32 MB, the counts start afresh:
 * that repeats some checks, and loses none. */
#define MAX_COUNTS 1000000

struct sampling {
    uint64_t steps_in_scope;
    struct wk_map visits;
    bool has_skipped;
};

static bool has_visits_left(struct sampling *sampling, const struct wk_truth *truth,
                            uint32_t max_visits)
{
    const struct wk_call *newest = wk_newest_call(truth->stack);
    const uint64_t key = wk_hash(newest ? newest->path : 0, truth->site->address);
    const uintptr_t visits = (uintptr_t)wk_map_get(&sampling->visits, key);
    if (!visits && sampling->visits.count == MAX_COUNTS)
        wk_map_clear(&sampling->visits, NULL);
    if (visits < max_visits)
        wk_map_put(&sampling->visits, key, (void *)(visits + 1));
    return visits < max_visits;
}

static bool skips(void *state, struct wk_session *session)
{
    struct sampling *sampling = state;
    const struct wk_settings *settings = &session->job->settings;
    const bool in_window = session->step >= settings->first_step &&
                           (!settings->last_step || session->step <= settings->last_step);
    const bool taken =
        in_window && (settings->every <= 1 || sampling->steps_in_scope++ % settings->every == 0) &&
        (!settings->max_visits ||
         has_visits_left(sampling, &session->thread->truth, settings->max_visits));
    sampling->has_skipped |= !taken;
    return !taken;
}

static void report(const void *state, struct wk_run *run)
{
    run->sampled = ((const struct sampling *)state)->has_skipped;
}

static void clear(void *state)
{
    wk_map_clear(&((struct sampling *)state)->visits, NULL);
}

void wk_add_sampling_hook(struct wk_session *session)
{
    const struct wk_settings *settings = &session->job->settings;
    if (settings->every > 1 || settings->max_visits || settings->first_step || settings->last_step)
        WK_APPEND(&session->hooks, (struct wk_step_hook){WK_NEW(struct sampling), .skips = skips,
                                                         .report = report, .clear = clear});
}
