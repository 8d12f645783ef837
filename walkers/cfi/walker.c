/* `cfi`: .eh_frame and .debug_frame to the letter, with no fallback. */
#include "walk.h"

#include <stdlib.h>

static enum wk_open_status open_cfi(struct wk_setup *setup, void **state)
{
    struct wk_cfi_unwinder *walker = wk_walker_alloc(1, sizeof *walker);
    walker->loop = wk_cfi_loop_for(setup->target);
    wk_cfi_sites_prepare(&walker->sites, setup->target);
    *state = walker;
    return WK_OPEN_READY;
}

static void close_cfi(void *state)
{
    struct wk_cfi_unwinder *walker = state;
    wk_cfi_sites_clear(&walker->sites);
    free(walker);
}

static __attribute__((noinline)) enum wk_walk_status
walk_afresh(struct wk_cfi_unwinder *walker, struct wk_snapshot *snapshot, struct wk_walk *walk)
{
    wk_cfi_sites_clear(&walker->sites);
    walker->generation = snapshot->generation;
    return walker->loop.start(walker, snapshot, walk);
}

static enum wk_walk_status walk_cfi(void *state, struct wk_snapshot *snapshot, struct wk_walk *walk)
{
    struct wk_cfi_unwinder *walker = state;
    if (walker->generation != snapshot->generation)
        return walk_afresh(walker, snapshot, walk);
    return walker->loop.start(walker, snapshot, walk);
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
