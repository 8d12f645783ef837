/* Which instructions in scope are passed over, for slow walkers. */
#include "check/session.h"

static bool has_visits_left(struct wk_moment *session, uint32_t max_visits)
{
    const struct wk_call *newest = wk_newest_call(session->truth.stack);
    const uint64_t key = wk_hash(newest ? newest->path : 0, session->truth.site->address);
    const uintptr_t visits = (uintptr_t)wk_map_get(&session->visits, key);
    if (visits < max_visits)
        wk_map_put(&session->visits, key, (void *)(visits + 1));
    return visits < max_visits;
}

bool wk_session_samples(struct wk_moment *session)
{
    const struct wk_settings *settings = &session->job->settings;
    const bool in_window = session->step >= settings->first_step &&
                           (!settings->last_step || session->step <= settings->last_step);
    const bool taken = in_window &&
                       (settings->every <= 1 || session->steps_in_scope++ % settings->every == 0) &&
                       (!settings->max_visits || has_visits_left(session, settings->max_visits));
    session->sampled |= !taken;
    return taken;
}
