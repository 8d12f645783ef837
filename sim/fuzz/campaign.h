/* Runs a plan's blocks in worker processes, and keeps its folder of reproducers up to date. */
#ifndef WK_FUZZ_CAMPAIGN_H
#define WK_FUZZ_CAMPAIGN_H

#include "fuzz/results.h"

struct wk_fuzz_progress {
    double seconds;
    uint64_t programs;
    uint64_t checks;
    size_t findings;
};

struct wk_campaign {
    const struct wk_fuzz_plan *plan;
    /* If not NULL, a coverage-guided fuzzer's input, whose one program is the whole campaign. */
    const uint8_t *input;
    size_t input_size;
    bool stops_at_a_finding;
    bool delays_folder; /* makes it only for a first reproducer */
    /* Optional: about ten times a second. False interrupts the campaign. */
    bool (*watch)(void *context, const struct wk_fuzz_progress *progress);
    void *context;
};

/* Returns concluded results; NULL on bad input, or if a reproducer cannot be written. */
struct wk_fuzz_results *wk_run_campaign(const struct wk_campaign *campaign, struct wk_error *error);

#endif
