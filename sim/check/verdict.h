/* From the walk in the session's scratch to its entry in a ledger. */
#ifndef WK_CHECK_VERDICT_H
#define WK_CHECK_VERDICT_H

#include "check/snapshot.h"
#include "judge/pretest.h"

/* Judges and counts a walk that ended with `status`. */
void wk_judge_walk(struct wk_session *session, struct wk_instance *instance,
                   enum wk_walk_status status);
/* The same without the short cuts. */
void wk_judge_walk_in_full(struct wk_session *session, struct wk_instance *instance,
                           enum wk_walk_status status);

/* The parts of that, for a replay. `ending` is wk_instance_accept's. */
void wk_view_true_frames(struct wk_session *session);
void wk_diagnose_walk(struct wk_session *session, const struct wk_instance *instance,
                      enum wk_verdict ending, struct wk_diagnosis *diagnosis);
struct wk_evidence *wk_collect_evidence(struct wk_session *session,
                                        const struct wk_instance *instance, enum wk_verdict ending,
                                        const struct wk_diagnosis *diagnosis);
/* It may take a second walk. */
struct wk_guard_event wk_judge_guard(struct wk_session *session, struct wk_instance *instance,
                                     enum wk_verdict ending);

/* For wk_hindsight.settled: keeps a verdict for wk_job.judged. */
void wk_keep_judgement(void *context, const struct wk_ledger *ledger, const struct wk_fault *fault);

/* Whether a walk is exact, or is a known fault and has been counted. For a session without hooks.
 */
WK_HOT bool wk_judge_walk_quickly(struct wk_session *session, const struct wk_instance *instance,
                                  enum wk_walk_status status)
{
    struct wk_thread *thread = session->thread;
    const struct wk_walk *walk = &session->scratch.walk;
    const struct wk_site *site = thread->truth.site;
    if (WK_UNLIKELY(!wk_walk_is_sound(session, walk, status)))
        return false;
    struct wk_repeat *repeat =
        status == WK_WALK_DONE && site->usage.has_repeats &&
                !(thread->registers.maybe_written & WK_LOADED_SP)
            ? wk_find_repeat(instance->ledger.repeats,
                             wk_call_path_hash(&thread->mirror.summary, site), walk)
            : NULL;
    if (!repeat)
        return wk_is_plainly_exact(&thread->mirror, status, walk, instance->recovers_others);
    wk_hindsight_hold_repeat(&thread->hindsight, repeat);
    return true;
}

#endif
