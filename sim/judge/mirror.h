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
    size_t packed_size;             /* in bytes, of the calls that are judged */
    uint64_t path;                  /* a hash of the call sites, and of how far they are judged */
    const struct wk_others *others; /* if all the judged calls share them; else NULL */
    bool is_partial;                /* the frames past the judged ones are in doubt */
    bool anchored;                  /* under the function that --within names */
};

struct wk_mirrored_call {
    uint64_t serial;
    uint32_t words;       /* packed, of this call and all older ones */
    uint32_t others_from; /* the depth from which the calls share this one's `others` */
    uint32_t mask;        /* the registers that its run lists */
};

/* All zeros, but for `truth` and `registers`, is an empty one. */
struct wk_mirror {
    struct wk_stack_summary summary;
    const struct wk_truth *truth;
    struct wk_registers *registers;
    struct wk_mirrored_call *calls; /* by depth; the first stands for no call */
    size_t depth;
    size_t capacity;
    uint64_t layout;
    /* Both lists have the newest call first, so they grow downwards from these. */
    uint64_t *pcs_end;
    uint64_t *packed_end;
    uint64_t *room;

    /* Claims on the other registers that were right for this stack and that version of them. */
    uint64_t verified_version; /* 0 if there are none */
    WK_ARRAY(struct wk_other_claim) verified;
};

/* Call this whenever the stack or its bookmark has changed. */
void wk_mirror_update(struct wk_mirror *mirror);
void wk_mirror_clear(struct wk_mirror *mirror);

/* Packs the newest `count` calls again, listing the registers that the walk's runs list. */
void wk_mirror_repack(struct wk_mirror *mirror, size_t count, const struct wk_walk *walk);

/* Where judging ends. */
enum wk_stack_end {
    WK_END_OUTERMOST,
    WK_END_BOOKMARK, /* at the caller of the function of --within */
    WK_END_IN_DOUBT,
};

/* Of the call stack `depth` calls deep, with the interrupted frame: how many frames are judged. */
static inline size_t wk_judged_frames(const struct wk_stack *stack, size_t depth,
                                      uint32_t unsure_depth, enum wk_stack_end *end)
{
    const bool is_bookmarked = stack->bookmark && stack->bookmark <= depth;
    const size_t outermost = is_bookmarked ? stack->bookmark - 1 : 0;
    if (unsure_depth != WK_SURE && (!is_bookmarked || unsure_depth > outermost)) {
        *end = WK_END_IN_DOUBT;
        return depth - unsure_depth + 1;
    }
    *end = is_bookmarked ? WK_END_BOOKMARK : WK_END_OUTERMOST;
    return depth - outermost + 1;
}

#endif
