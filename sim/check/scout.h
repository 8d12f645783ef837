/* Further runs of the guest, without walkers, that find out what lies ahead. */
#ifndef WK_CHECK_SCOUT_H
#define WK_CHECK_SCOUT_H

#include "check/session.h"

/* What such runs have shown of one job's guest. All zeros is nothing yet. */
struct wk_foresight {
    bool has_seen_end; /* a whole run has gone by what is here */
    bool has_decisions;
    uint64_t furthest_step; /* that any run has reached; after an interruption none goes further */
    struct wk_decisions decisions;
    struct wk_map never_restores; /* by a function's address: a mask of a frame's values */
};

void wk_foresight_clear(struct wk_foresight *foresight);

/* For wk_truth_setup.look_ahead. If the decisions reach back before this step, the session stops
 * with `was_misled`, and a new one will do better. */
void wk_scout_transfers(void *context);
/* Makes sure of `foresight` for a session that may stop early, or cannot be made twice. */
void wk_scout_to_end(const struct wk_job *job, struct wk_foresight *foresight);

/* Fails the truth now if the guest is about to pass the depth limit. */
void wk_scout_depth(struct wk_session *session);

/* A session of the same guest, with no walker. NULL if it cannot be made. */
struct wk_session *wk_scout_create(struct wk_job *copy, const struct wk_job *job,
                                   struct wk_foresight *foresight);

#endif
