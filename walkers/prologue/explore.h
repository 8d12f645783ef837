/* The search through a function's control flow. */
#ifndef WK_WALKERS_PROLOGUE_EXPLORE_H
#define WK_WALKERS_PROLOGUE_EXPLORE_H

#include "analysis.h"

struct wk_explored_function {
    struct wk_function parts[2]; /* the second is its cold fragment, or empty */
    struct wk_tracker body;      /* the best guess for code that no direct path reaches */
    uint32_t body_rank;
};

/* Adds recipes for the instructions that can be reached from `start` and have none yet. */
void wk_explore(struct wk_analysis *analysis, struct wk_snapshot *snapshot,
                struct wk_explored_function *function, uint64_t start,
                const struct wk_tracker *tracker);

#endif
