/* Judges the decisions of an entry-stub guard. */
#ifndef WK_JUDGE_GUARD_H
#define WK_JUDGE_GUARD_H

#include "judge/ledger.h"
#include "truth/provenance.h"

struct wk_guard_context {
    const struct wk_truth *truth;
    const struct wk_provenance *provenance;
    const struct wk_annotations *annotations; /* may be NULL */
};

/* Whether the walk should have recognised an entry frame, and did not. */
bool wk_missed_entry_frame(const struct wk_guard_context *context, const struct wk_walk *walk);

/* For a walk whose guard fired. False if that was on a live return address into an entry stub;
 * otherwise fills in the event's location, value and cause. */
bool wk_is_false_positive(const struct wk_guard_context *context, const struct wk_walk *walk,
                          struct wk_guard_event *event);

#endif
