#include "check/scout.h"

#include "truth/learner.h"

enum {
    SUSPICIOUS_DEPTH = 2000,
    STEPS_AHEAD = 20000000,
};

struct wk_foresight *wk_foresight_create(void)
{
    return WK_NEW(struct wk_foresight);
}

void wk_foresight_clear(struct wk_foresight *foresight)
{
    wk_decisions_clear(&foresight->decisions);
    wk_map_clear(&foresight->never_restores, NULL);
}

void wk_foresight_destroy(struct wk_foresight *foresight)
{
    wk_foresight_clear(foresight);
    free(foresight);
}

/* Of the settings, only those that change what the guest executes. */
struct wk_session *wk_scout_create(struct wk_job *copy, const struct wk_job *job,
                                   struct wk_foresight *foresight)
{
    const struct wk_settings *settings = &job->settings;
    *copy = (struct wk_job){.input = job->input,
                            .launch = job->launch,
                            .settings = {.max_steps = settings->max_steps,
                                         .max_depth = settings->max_depth,
                                         .clobber_below_sp = settings->clobber_below_sp,
                                         .signal = settings->signal,
                                         .signal_step = settings->signal_step,
                                         .signal_in = settings->signal_in,
                                         .signal_offset = settings->signal_offset}};
    struct wk_error error;
    return wk_session_create(copy, NULL, NULL, foresight, &error);
}

static bool learn(const struct wk_job *job, struct wk_foresight *foresight)
{
    struct wk_job copy;
    struct wk_session *scout = wk_scout_create(&copy, job, foresight);
    if (!scout)
        return false;
    struct wk_learner *learner = wk_learner_create(&scout->thread->truth, &scout->sites);
    wk_session_run(scout);
    foresight->decisions = wk_learner_finish(learner);
    wk_session_destroy(scout);
    foresight->has_decisions = foresight->has_seen_end = true;
    return true;
}

void wk_scout_transfers(void *context)
{
    struct wk_session *session = context;
    struct wk_truth *truth = &session->thread->truth;
    const struct wk_decisions *decisions = &session->foresight->decisions;
    if (!learn(session->job, session->foresight)) {
        truth->failed = true;
        wk_fail(&truth->failure, "the program could not be started again, to see what a jump was");
        return;
    }
    const bool is_too_late = decisions->list.count && decisions->list.items[0].step < session->step;
    session->was_misled = truth->failed = is_too_late || session->is_scouting_to_end;
    wk_truth_adopt(truth, &session->sites, decisions);
}

void wk_scout_to_end(const struct wk_job *job, struct wk_foresight *foresight)
{
    struct wk_job copy;
    struct wk_session *scout = foresight->has_seen_end || job->launch.driver
                                   ? NULL
                                   : wk_scout_create(&copy, job, foresight);
    if (!scout)
        return;
    scout->is_scouting_to_end = true;
    wk_session_run(scout);
    wk_session_destroy(scout);
    foresight->has_seen_end = true;
}

/* A check costs time in proportion to the depth, so a runaway recursion would take minutes to reach
 * the depth limit. A run without walkers gets there in a moment. */
void wk_scout_depth(struct wk_session *session)
{
    struct wk_truth *truth = &session->thread->truth;
    if (session->has_scouted_depth || truth->stack->calls.count < SUSPICIOUS_DEPTH)
        return;
    session->has_scouted_depth = true;
    struct wk_foresight own = {0};
    struct wk_job copy;
    struct wk_session *scout = wk_scout_create(
        &copy, session->job, session->foresight->has_decisions ? session->foresight : &own);
    if (scout) {
        copy.settings.max_steps = scout->max_steps =
            WK_MIN(session->max_steps, session->step + STEPS_AHEAD);
        wk_session_run(scout);
        if (scout->thread->truth.failed && !scout->was_misled) {
            truth->failed = true;
            truth->failure = scout->thread->truth.failure;
        }
        wk_session_destroy(scout);
    }
    wk_foresight_clear(&own);
}
