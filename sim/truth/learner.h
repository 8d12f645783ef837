/* Rides along with the truth in a run without walkers, and lets later returns settle what each
 * unclear transfer was. */
#ifndef WK_TRUTH_LEARNER_H
#define WK_TRUTH_LEARNER_H

#include "truth/jumps.h"

/* Becomes the truth's learner and its observer. */
struct wk_learner *wk_learner_create(struct wk_truth *truth, struct wk_sites *sites);
/* After wk_truth_finish. The caller clears the result. */
struct wk_decisions wk_learner_finish(struct wk_learner *learner);

/* `from` has run, and the truth has yet to follow it. */
void wk_learn_step(struct wk_learner *learner, struct wk_site *from, bool has_loaded_sp);
/* Before a call to `to`, or a signal if that is NULL. */
void wk_learn_call(struct wk_learner *learner, struct wk_site *to);
/* Before an ordinary return. */
void wk_learn_return(struct wk_learner *learner);
/* The Cortex-M handler at this depth returns, though newer calls seem to be running. */
void wk_learn_exception_return(struct wk_learner *learner, size_t depth, const struct wk_site *to);
/* The registers are already the new thread's, and the stack is still the old one's. */
void wk_learn_switch(struct wk_learner *learner, const struct wk_thread_switch *change);
/* The kernel has set sp, for a signal's handler or after one. */
void wk_learn_context(struct wk_learner *learner);
/* True, and followed, if a function that was called by a jump makes a tail call with this one. */
bool wk_learn_tail_call(struct wk_learner *learner, const struct wk_jump *jump);
/* Follows any other transfer. */
void wk_learn_jump(struct wk_learner *learner, const struct wk_jump *seen);

#endif
