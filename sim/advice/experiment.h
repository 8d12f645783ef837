/* The repair for one finding, tried against what the guest does before and after its first step.
 *
 * A first replay finds the repair, and tries it at the finding's later steps. A second does so
 * again with a value of its own planted in each register at issue, from the function's entry to its
 * return, so that no equal value passes for the saved one. It also watches the slot that the rule
 * names. */
#ifndef WK_ADVICE_EXPERIMENT_H
#define WK_ADVICE_EXPERIMENT_H

#include "advice/repair.h"

struct wk_experiment;

/* At the finding's step in the first replay. `finding` and `tables` outlive the experiment. */
struct wk_experiment *wk_experiment_start(struct wk_finding *finding, struct wk_tables *tables,
                                          struct wk_moment *moment,
                                          const struct wk_subject *subject);
/* Readies it for the second replay, and gives the first step that it must see; 0 for none. */
uint64_t wk_experiment_rewind(struct wk_experiment *experiment);
/* At that step. */
void wk_experiment_enter(struct wk_experiment *experiment, struct wk_moment *moment);

enum wk_experiment_state {
    WK_EXPERIMENT_OPEN,
    WK_EXPERIMENT_TIDYING, /* it has its answer, but must see its function return if the guest goes
                              on */
    WK_EXPERIMENT_OVER,
};

enum wk_experiment_state wk_experiment_follow(struct wk_experiment *experiment,
                                              struct wk_moment *moment);
/* Writes the advice into the finding, and destroys the experiment. */
void wk_experiment_conclude(struct wk_experiment *experiment);

#endif
