/* The compact way to walk. It gives the strict walker's frames as a packed walk, and leaves the
 * rest of the stack to that walker at the first rule that has no compact form. */
#ifndef WK_WALKERS_CFI_WALK_H
#define WK_WALKERS_CFI_WALK_H

#include "sites.h"

/* The frame that a compact walk has reached. */
struct wk_cfi_cursor {
    uint64_t *run; /* where its caller's goes */
    uint64_t key;  /* of its site */
    uint64_t sp;
    uint64_t fp;
};

struct wk_cfi_unwinder;

/* The compact way's loop, for one word size and byte order. */
struct wk_cfi_loop {
    /* A whole walk. */
    enum wk_walk_status (*start)(struct wk_cfi_unwinder *walker, struct wk_snapshot *snapshot,
                                 struct wk_walk *walk);
    /* As far as the loop gets from a frame other than the first, starting runs only below `limit`.
     * True if that is the end. */
    bool (*resume)(struct wk_cfi_sites *sites, struct wk_cfi_cursor *at, const uint64_t *limit,
                   const struct wk_section *stack);
};

struct wk_cfi_unwinder {
    struct wk_cfi_loop loop;
    uint64_t generation;
    struct wk_cfi_cursor stopped;
    struct wk_cfi_sites sites;
};

/* compact.c */
struct wk_cfi_loop wk_cfi_loop_for(const struct wk_target *target);

/* slow_steps.c. Goes on to the end of the walk, from where the loop stopped. */
enum wk_walk_status wk_cfi_step_slowly(struct wk_cfi_unwinder *walker, struct wk_snapshot *snapshot,
                                       struct wk_walk *walk);

/* Writes the run for the frame that the cursor now describes, up to its values. */
static inline void wk_cfi_start_run(struct wk_cfi_cursor *at, uint64_t mask)
{
    volatile uint64_t *run = at->run; /* or gcc pairs the stores in vectors, which is slower */
    run[WK_PACKED_PC] = at->key;
    run[WK_PACKED_SP] = at->sp;
    run[WK_PACKED_FP] = at->fp;
    run[WK_PACKED_MASK] = mask;
    at->run += WK_PACKED_VALUES;
}

#endif
