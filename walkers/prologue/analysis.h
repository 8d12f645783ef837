/* A recipe for each instruction of a function, from following every path through it. */
#ifndef WK_WALKERS_PROLOGUE_ANALYSIS_H
#define WK_WALKERS_PROLOGUE_ANALYSIS_H

#include "../common/cache.h"
#include "tracker.h"

/* What is known of the code in one instruction set. */
struct wk_analysis {
    struct wk_prologue_abi convention;
    wk_decoder *decode;
    size_t capstone;
    struct wk_cache functions;    /* by start */
    struct wk_cache instructions; /* recipes by address */
    struct wk_cache calls;        /* recipes by return address */
};

/* These two give NULL where no function is known. */
const struct wk_recipe *wk_recipe_at(struct wk_analysis *analysis, struct wk_snapshot *snapshot,
                                     uint64_t pc);
const struct wk_recipe *wk_recipe_after_call(struct wk_analysis *analysis,
                                             struct wk_snapshot *snapshot, uint64_t return_address);

void wk_analysis_clear(struct wk_analysis *analysis);

#endif
