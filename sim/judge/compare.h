/* Sets one walk beside the truth. */
#ifndef WK_JUDGE_COMPARE_H
#define WK_JUDGE_COMPARE_H

#include "judge/view.h"

#define WK_MAX_BLAMES 4

/* A frame came out wrong, and the instruction that answers for it. */
struct wk_blame {
    struct wk_site *site;
    uint32_t frame;     /* index of the wrong frame */
    uint64_t wrong;     /* mask of its wrong values */
    uint64_t passed_on; /* those of them that are simply the callee's, for want of a rule */
    uint64_t pc;        /* a wrong return address, if the call may yet return there; else 0 */
    size_t depth;       /* of the call whose end may yet excuse them; 0 if nothing can */
};

struct wk_diagnosis {
    enum wk_verdict verdict;
    uint32_t blame_count;
    /* Innermost first. The first that is not excused is the one to blame. */
    struct wk_blame blames[WK_MAX_BLAMES];
};

/* Gives a walk of frames its `pcs` too. Diagnosis and hindsight read those, and look at `frames`,
 * if there are any, only for the other claims. */
void wk_list_pcs(struct wk_walk *walk);

/* Gives a walk of bare pcs its `frames` too. */
void wk_list_frames(struct wk_walk *walk);

/* `ending` is WK_EXACT for a walk that finished, or else the verdict for how it ended. With
 * `recovers`, the walker has WK_RECOVERS_OTHERS. */
void wk_diagnose(const struct wk_truth *truth, struct wk_frames *frames, const struct wk_walk *walk,
                 bool recovers, enum wk_verdict ending, struct wk_diagnosis *diagnosis);

/* Zero if a frame holds nothing but its pc. Its two masks are read as one word. */
static inline uint64_t wk_claims(const struct wk_frame *frame)
{
    _Static_assert(offsetof(struct wk_frame, known) == offsetof(struct wk_frame, flags) + 4, "");
    uint64_t claims;
    memcpy(&claims, (const uint8_t *)frame + offsetof(struct wk_frame, flags), sizeof claims);
    return claims;
}

/* A walker has just stored these one by one, and memcmp's wide loads would wait for the stores. */
static inline bool wk_same_pcs(const uint64_t *one, const uint64_t *other, size_t count)
{
    const size_t few = 12;
    if (count > few)
        return memcmp(one, other, count * sizeof *one) == 0;
    uint64_t differs = 0;
    for (size_t i = 0; i < count; i++)
        differs |= one[i] ^ other[i];
    return !differs;
}

/* Whether the frames have these pcs, and claim nothing else. */
static inline bool wk_are_bare_frames_of(const struct wk_frame *frame, const uint64_t *pcs,
                                         size_t count)
{
    for (const uint64_t *end = pcs + count; pcs < end; pcs++, frame++)
        if ((frame->pc ^ *pcs) | wk_claims(frame))
            return false;
    return true;
}

/* The values that `walked` claims, other than pc, and that differ from `true_frame`'s. */
static inline uint64_t wk_wrong_values(const struct wk_frame *walked,
                                       const struct wk_frame *true_frame)
{
    uint64_t wrong = 0;
    if ((walked->flags & true_frame->flags & WK_FRAME_SP) && walked->sp != true_frame->sp)
        wrong = WK_BIT_SP;
    for (uint32_t claims = walked->known & true_frame->known; claims; claims &= claims - 1) {
        const int i = __builtin_ctz(claims);
        if (walked->saved[i] != true_frame->saved[i])
            wrong |= 1U << i;
    }
    return wrong;
}

#endif
