/* The two ways in which `cfi` walks. They give the same frames; the compact one is quicker. */
#ifndef WK_WALKERS_CFI_WALK_H
#define WK_WALKERS_CFI_WALK_H

#include "sites.h"
#include "step.h"

/* Fills an empty walk for as long as the rules are compact and the stack rises. False if the walk
 * is not over, and its last frame is left for the general way. */
typedef bool wk_cfi_compact_walk(struct wk_cfi_sites *sites, struct wk_snapshot *snapshot,
                                 struct wk_walk *walk);
wk_cfi_compact_walk *wk_cfi_compact_walk_for(const struct wk_target *target);

/* Adds the frame in `state` and all of its callers. */
void wk_cfi_walk_general(struct wk_cfi_sites *sites, struct wk_cfi_state *state,
                         struct wk_walk *walk);

#endif
