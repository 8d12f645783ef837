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
    uint32_t frame; /* its index; the loop counts only on targets that have other registers */
};

struct wk_cfi_unwinder;

/* The compact way's loop, for one word size and byte order. */
struct wk_cfi_loop {
    /* A whole walk. */
    enum wk_walk_status (*start)(struct wk_cfi_unwinder *walker, struct wk_snapshot *snapshot,
                                 struct wk_walk *walk);
    /* As far as the loop gets from a frame other than the first.
     * True if that is the end. */
    bool (*resume)(struct wk_cfi_sites *sites, struct wk_cfi_cursor *at, struct wk_walk *walk,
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

/* Whether the site's other registers lie in the stack, and the walk has room to claim them. */
static inline bool wk_cfi_can_claim_others(const struct wk_cfi_site *site, uint64_t lowest,
                                           const struct wk_section *stack,
                                           const struct wk_walk *walk)
{
    const uint64_t offset = lowest + site->others_offset - stack->address;
    return offset < stack->size && offset + site->others_span <= stack->size &&
           walk->claim_count + site->other_count <= walk->claim_capacity;
}

static inline __attribute__((always_inline)) void
wk_cfi_claim_others(const struct wk_cfi_site *site, const uint8_t *slots, uint32_t frame,
                    bool big_endian, struct wk_walk *walk)
{
    struct wk_other_claim *claim = walk->claims + walk->claim_count;
    walk->claim_count += site->other_count;
    for (const struct wk_cfi_other_slot *slot = site->others, *end = slot + site->other_count;
         slot != end; slot++, claim++) {
        claim->frame = frame;
        claim->index = slot->index;
        claim->known = true;
        wk_other_from(slots + slot->offset, slot->size, big_endian, claim->value);
    }
}

#endif
