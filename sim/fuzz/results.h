/* A campaign's results, kept as the JSON report itself. Adding to them gives the same whatever the
 * order, which is why jobs and shards change nothing. docs/fuzzing.md lists the keys. */
#ifndef WK_FUZZ_RESULTS_H
#define WK_FUZZ_RESULTS_H

#include "fuzz/plan.h"

struct wk_fuzz_counts {
    uint64_t programs;
    uint64_t incomplete;
    uint64_t instructions;
    uint64_t checked;
    uint64_t verdicts[WK_VERDICT_COUNT];
    uint64_t guard[WK_GUARD_OUTCOME_COUNT];
};

/* An item of "targets". `not_applicable` may be NULL. */
json_t *wk_fuzz_target_to_json(const struct wk_lane *lane, const struct wk_fuzz_counts *counts,
                               const char *not_applicable);

json_t *wk_fuzz_results_create(const struct wk_fuzz_plan *plan);
void wk_fuzz_add_target(json_t *results, const json_t *target);
/* Whether the finding is kept, as a new cause or a smaller reproducer. Those that it replaces are
 * appended to `dropped`, which may be NULL. */
bool wk_fuzz_add_finding(json_t *results, json_t *finding, json_t *dropped);
/* Takes over the text: a reason why the campaign did less than it was asked to. */
void wk_fuzz_add_interruption(json_t *results, json_t *text);

/* For a campaign that was never meant to reach every lane. */
void wk_fuzz_drop_idle_targets(json_t *results);

/* Sorts the findings, and works out "shortfalls" and "exit". */
enum wk_status wk_fuzz_conclude(json_t *results);

/* `shards` is from wk_load_shards. The result is not yet concluded; NULL on failure. */
json_t *wk_fuzz_merge(const json_t *shards, struct wk_error *error);

/* Of a member; 0 or "" if it is missing. */
uint64_t wk_json_count(const json_t *object, const char *key);
const char *wk_json_string(const json_t *object, const char *key);

/* By walker, runtime, symptom and shapes: 0 for one cause, on whichever architectures. */
int32_t wk_fuzz_compare_causes(const json_t *a, const json_t *b);

/* The text report of concluded results. The caller frees it. */
char *wk_fuzz_text(const json_t *results, const struct wk_style *style);

#endif
