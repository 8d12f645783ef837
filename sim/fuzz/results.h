/* A campaign's results, as docs/fuzzing.md describes them. Adding to them gives the same whatever
 * the order, which is why jobs and shards change nothing. */
#ifndef WK_FUZZ_RESULTS_H
#define WK_FUZZ_RESULTS_H

#include "fuzz/plan.h"

/* The sum of a lane's runs. */
struct wk_fuzz_target {
    const char *walker;
    const char *runtime;
    const char *arch;
    const char *not_applicable; /* the reason, or NULL */
    uint64_t programs;
    uint64_t incomplete;
    uint64_t instructions;
    uint64_t checked;
    uint64_t verdicts[WK_VERDICT_COUNT];
    uint64_t partly_judged;
    uint64_t excused;
    WK_ARRAY(struct wk_note *) notes; /* one of each kind, in the order of kinds */
    bool has_guard;
    uint64_t guard[WK_GUARD_OUTCOME_COUNT];
};

struct wk_fuzz_finding {
    const char *walker;
    const char *runtime;
    const char *arch;
    const char *symptom;
    wk_strings function_shapes; /* in their vocabulary's order */
    wk_strings shapes;
    struct wk_symptom seen; /* in the reproducer; `cause` may be NULL */
    const char *reason;     /* why an incomplete program ended; otherwise NULL */
    uint64_t instructions;
    uint64_t functions;
    uint64_t program;
    bool shrunk;
    bool is_by_shapes; /* not so in a report of walkcheck 0.1.0, where each symptom is a cause */
    char *reproducer;
    char *replay;
    char *text;
    bool made_file; /* this campaign created the reproducer, and so may remove it */
};

typedef WK_ARRAY(struct wk_fuzz_finding *) wk_fuzz_findings;

/* Owns all that it points to. Free it with wk_record_destroy. */
struct wk_fuzz_results {
    uint32_t format;
    const char *version;
    enum wk_status status;
    struct wk_shard shard;
    bool has_seed;
    bool corrupt;
    uint64_t seed;
    uint64_t programs;
    double max_declined;
    wk_fuzz_findings findings;
    wk_fuzz_findings incomplete;
    wk_strings interruptions; /* why the campaign did less than it was asked to */
    wk_strings shortfalls;
    WK_ARRAY(struct wk_fuzz_target *) targets;
};

/* From a worker: its counts since the last message, and perhaps a finding or an error. */
struct wk_fuzz_message {
    struct wk_fuzz_target target;
    wk_fuzz_findings findings;
    const char *error;
};

extern const struct wk_record wk_fuzz_target_record;
extern const struct wk_record wk_fuzz_results_record;
extern const struct wk_record wk_fuzz_message_record;

/* With no counts. Its strings are the lane's. */
struct wk_fuzz_target wk_fuzz_target_of(const struct wk_lane *lane);

/* Adds to the target's note of that kind. The target owns its notes. */
void wk_fuzz_add_note(struct wk_fuzz_target *target, const struct wk_note *note);

struct wk_fuzz_results *wk_fuzz_results_create(const struct wk_fuzz_plan *plan);
void wk_fuzz_add_target(struct wk_fuzz_results *results, const struct wk_fuzz_target *target);
/* Keeps a copy of a new cause or of a smaller reproducer, and returns it; otherwise NULL. The
 * findings that it replaces move to `replaced`. */
struct wk_fuzz_finding *wk_fuzz_add_finding(struct wk_fuzz_results *results,
                                            const struct wk_fuzz_finding *finding,
                                            wk_fuzz_findings *replaced);
void wk_fuzz_findings_clear(wk_fuzz_findings *findings);

/* Sorts the findings, and works out `shortfalls` and `status`. */
void wk_fuzz_conclude(struct wk_fuzz_results *results);
/* `shards` is from wk_load_shards. The result is concluded; NULL on failure. */
struct wk_fuzz_results *wk_fuzz_merge(const json_t *shards, struct wk_error *error);

/* By walker, runtime, symptom and shapes: 0 for one cause, on whichever architectures. */
int32_t wk_fuzz_compare_causes(const struct wk_fuzz_finding *a, const struct wk_fuzz_finding *b);

/* The text report of concluded results. The caller frees it. */
char *wk_fuzz_text(const struct wk_fuzz_results *results, const struct wk_style *style);

#endif
