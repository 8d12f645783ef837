/* The judge's copy of the call stack, laid out as walkers lay out their walks, so that a right walk
 * can be recognised by comparing bytes.
 *
 * A packed run must list each register that differs from the callee's, and may list any other.
 * Which others is all that the copy takes from a walker: every value is the truth's. */
#ifndef WK_JUDGE_MIRROR_H
#define WK_JUDGE_MIRROR_H

#include "truth/truth.h"

/* What each check needs to know of the call stack. It holds until the stack changes. */
struct wk_stack_summary {
    uint32_t judged; /* frames, with the interrupted one */
    uint32_t spare;  /* by how much a walk may be longer than is judged: 0, or in effect no limit */
    uint64_t *pcs;   /* return addresses, newest first, with a free word before them */
    const uint64_t *packed;
    size_t packed_size; /* in bytes, of the calls that are judged */
    uint64_t path;      /* a hash of the call sites, and of how far they are judged */
    bool anchored;      /* under the function that --within names */
};

struct wk_mirrored_call {
    uint64_t serial;
    uint32_t words; /* packed, of this call and all older ones */
    uint32_t mask;  /* the registers that its run lists */
};

/* All zeros, but for `truth` and `registers`, is an empty one. */
struct wk_mirror {
    struct wk_stack_summary summary;
    const struct wk_truth *truth;
    struct wk_registers *registers;
    struct wk_mirrored_call *calls; /* by depth; the first stands for no call */
    size_t depth;
    size_t capacity;
    /* Both lists have the newest call first, so they grow downwards from these. */
    uint64_t *pcs_end;
    uint64_t *packed_end;
    uint64_t *room;
};

/* Call this whenever the stack or its bookmark has changed. */
void wk_mirror_update(struct wk_mirror *mirror);
void wk_mirror_clear(struct wk_mirror *mirror);

/* Packs the newest `count` calls again, listing the registers that the walk's runs list. */
void wk_mirror_repack(struct wk_mirror *mirror, size_t count, const struct wk_walk *walk);

/* Of the call stack `depth` calls deep, with the interrupted frame: how many frames are judged.
 * The stack's bookmark is the function of --within, and judging ends at its caller. */
static inline size_t wk_judged_frames(const struct wk_stack *stack, size_t depth, bool *open)
{
    const bool anchored = stack->bookmark && stack->bookmark <= depth;
    *open = anchored || stack->open;
    return anchored ? depth - stack->bookmark + 2 : depth + 1;
}

#endif
