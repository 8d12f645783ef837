/* A check costs time in proportion to the depth, so a runaway recursion would take minutes to reach
 * the depth limit. A second run, without walkers, gets there in a moment. */
#include "check/scout.h"

enum {
    SUSPICIOUS_DEPTH = 2000,
    STEPS_AHEAD = 20000000,
};

void wk_scout_depth(struct wk_session *session)
{
    if (session->has_scouted || session->thread->truth.stack->calls.count < SUSPICIOUS_DEPTH)
        return;
    session->has_scouted = true;
    struct wk_job job = {.input = session->job->input,
                         .launch = session->job->launch,
                         .settings = session->job->settings};
    job.settings.max_steps = WK_MIN(session->max_steps, session->step + STEPS_AHEAD);
    job.settings.corruption = 0;
    struct wk_error error;
    struct wk_session *scout = wk_session_create(&job, NULL, NULL, &error);
    if (!scout)
        return;
    wk_session_run(scout);
    if (scout->thread->truth.failed && !scout->thread->truth.lost) {
        session->thread->truth.failed = true;
        session->thread->truth.failure = scout->thread->truth.failure;
    }
    wk_session_destroy(scout);
}
