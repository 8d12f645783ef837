/* Sets one walk beside the truth. */
#ifndef WK_JUDGE_COMPARE_H
#define WK_JUDGE_COMPARE_H

#include "truth/view.h"

#define WK_MAX_BLAMES 4

/* A frame came out wrong, and the instruction that answers for it. */
struct wk_blame {
    struct wk_site *site;
    uint32_t frame; /* index of the wrong frame */
    uint32_t wrong; /* mask of its wrong values */
    size_t depth;   /* of the call whose end may yet excuse them; 0 if nothing can */
};

struct wk_diagnosis {
    enum wk_verdict verdict;
    uint32_t blame_count;
    /* Innermost first. The first that is not excused is the one to blame. */
    struct wk_blame blames[WK_MAX_BLAMES];
};

/* `ending` is WK_EXACT for a walk that finished, or the mishap that cut it short. */
void wk_diagnose(struct wk_truth *truth, struct wk_frames *frames, const struct wk_walk *walk,
                 enum wk_verdict ending, struct wk_diagnosis *diagnosis);

/* The values that `walked` claims, other than pc, and that differ from `true_frame`'s. */
static inline uint32_t wk_wrong_values(const struct wk_frame *walked,
                                       const struct wk_frame *true_frame)
{
    uint32_t wrong = 0;
    if ((walked->flags & true_frame->flags & WK_FRAME_SP) && walked->sp != true_frame->sp)
        wrong = WK_BIT_SP;
    for (uint32_t claims = walked->known & true_frame->known; claims; claims &= claims - 1) {
        const int i = __builtin_ctz(claims);
        if (walked->saved[i] != true_frame->saved[i])
            wrong |= 1U << i;
    }
    return wrong;
}

static inline bool wk_top_frame_is_right(struct wk_truth *truth, const struct wk_frame *walked)
{
    if (walked->pc != truth->site->address)
        return false;
    if (!(walked->flags | walked->known))
        return true;
    struct wk_frame top;
    wk_registers_capture(truth->registers, &top);
    return !wk_wrong_values(walked, &top);
}

/* The quick way to `exact` where the view is the call stack. If false, ask wk_diagnose. */
static inline bool wk_matches_call_stack(struct wk_truth *truth, const struct wk_walk *walk)
{
    const struct wk_stack *stack = truth->stack;
    bool open;
    const size_t judged = wk_judged_frames(stack, stack->calls.count, &open);
    if (walk->count != judged && (walk->count < judged || !open))
        return false;
    const struct wk_frame *walked = walk->frames;
    for (size_t i = 1; i < judged; i++) {
        const struct wk_frame *true_frame = &stack->calls.items[stack->calls.count - i].frame;
        if (walked[i].pc != true_frame->pc ||
            ((walked[i].flags | walked[i].known) && wk_wrong_values(&walked[i], true_frame)))
            return false;
    }
    return wk_top_frame_is_right(truth, walked);
}

#endif
