/* `cfi`: .eh_frame and .debug_frame to the letter, with no fallback. */
#include "walk.h"

#include <stdlib.h>

struct cfi_walker {
    struct wk_cfi_sites sites;
    uint64_t generation;
    wk_cfi_compact_walk *walk_compact;
};

static enum wk_open_status open_cfi(struct wk_setup *setup, void **state)
{
    struct cfi_walker *walker = wk_walker_alloc(1, sizeof *walker);
    walker->walk_compact = wk_cfi_compact_walk_for(setup->target);
    wk_cfi_sites_prepare(&walker->sites, setup->target);
    *state = walker;
    return WK_OPEN_READY;
}

static void close_cfi(void *state)
{
    struct cfi_walker *walker = state;
    wk_cfi_sites_clear(&walker->sites);
    free(walker);
}

/* The compact way follows no scratch register. If a later rule wants one, all starts again. */
static __attribute__((noinline)) enum wk_walk_status
finish(struct wk_cfi_sites *sites, struct wk_snapshot *snapshot, struct wk_walk *walk)
{
    struct wk_cfi_state state;
    bool start_again = --walk->count == 0;
    if (!start_again) {
        wk_cfi_start_at(&state, snapshot, &walk->frames[walk->count]);
        state.hit_a_gap = &start_again;
        wk_cfi_walk_general(sites, &state, walk);
    }
    if (start_again) {
        walk->count = 0;
        wk_cfi_start(&state, snapshot);
        wk_cfi_walk_general(sites, &state, walk);
    }
    return state.blocked ? wk_decline(walk, "a rule needs a floating-point or vector register")
                         : WK_WALK_DONE;
}

static enum wk_walk_status walk_cfi(void *state, struct wk_snapshot *snapshot, struct wk_walk *walk)
{
    struct cfi_walker *walker = state;
    if (walker->generation != snapshot->generation) {
        wk_cfi_sites_clear(&walker->sites);
        walker->generation = snapshot->generation;
    }
    if (!walker->walk_compact(&walker->sites, snapshot, walk))
        return finish(&walker->sites, snapshot, walk);
    return WK_WALK_DONE;
}

const struct wk_walker wk_cfi_walker = {
    .abi = WK_WALKER_ABI,
    .size = sizeof(struct wk_walker),
    .name = "cfi",
    .summary = "follows .eh_frame and .debug_frame strictly, with no fallback",
    .features = WK_READS_TABLES,
    .open = open_cfi,
    .walk = walk_cfi,
    .close = close_cfi,
};
