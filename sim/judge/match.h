/* The quick way to `exact`, where the view is the call stack. It runs at every instruction. */
#ifndef WK_JUDGE_MATCH_H
#define WK_JUDGE_MATCH_H

#include "judge/compare.h"
#include "truth/packed.h"

#define WK_HOT static inline __attribute__((always_inline))
#define WK_UNLIKELY(condition) __builtin_expect(!!(condition), 0)

/* For frames that claim sp and every register. A constant `saved_count` leaves no inner loop. */
WK_HOT bool wk_match_full(const struct wk_frame *walked, const struct wk_frame *end,
                          const struct wk_call *call, uint32_t saved_count)
{
    for (; walked < end; walked++) {
        const struct wk_frame *truth = &(--call)->frame;
        uint64_t differs = (walked->pc ^ truth->pc) | (walked->sp ^ truth->sp);
#pragma GCC unroll 20
        for (uint32_t i = 0; i < saved_count; i++)
            differs |= walked->saved[i] ^ truth->saved[i];
        if (differs)
            return false;
    }
    return true;
}

/* Equal values are right whether or not they are claimed, so the full comparison needs no look at
 * the claims. Frames that claim only some values take the last loop. */
WK_HOT bool wk_match_callers(const struct wk_frame *walked, const struct wk_frame *end,
                             const struct wk_call *call, uint32_t saved_count)
{
    if (saved_count == 6    ? wk_match_full(walked, end, call, 6)
        : saved_count == 11 ? wk_match_full(walked, end, call, 11)
                            : wk_match_full(walked, end, call, saved_count))
        return true;
    for (; walked < end; walked++)
        if (walked->pc != (--call)->frame.pc || wk_wrong_values(walked, &call->frame))
            return false;
    return true;
}

WK_HOT bool wk_matches_frames(struct wk_truth *truth, const struct wk_outline *outline,
                              const struct wk_walk *walk, uint64_t pc)
{
    const struct wk_frame *top = walk->frames;
    if (walk->count - outline->judged > outline->spare || top->pc != pc)
        return false;
    if (wk_claims(top)) {
        struct wk_frame registers;
        wk_registers_capture(truth->registers, &registers);
        if (wk_wrong_values(top, &registers))
            return false;
    }
    if (outline->judged == 1)
        return true;
    if (!wk_claims(top + 1))
        return wk_are_bare_frames_of(top + 1, wk_return_addresses(truth->stack),
                                     outline->judged - 1);
    return wk_match_callers(top + 1, top + outline->judged, outline->calls_end,
                            truth->target->saved_count);
}

/* If false, ask wk_diagnose. `pc` is the interrupted one. */
WK_HOT bool wk_matches_call_stack(struct wk_truth *truth, const struct wk_outline *outline,
                                  const struct wk_walk *walk, uint64_t pc)
{
    if (walk->count)
        return wk_matches_frames(truth, outline, walk, pc);
    return walk->pc_count - outline->judged <= outline->spare && walk->pcs[0] == pc &&
           wk_same_pcs(walk->pcs + 1, wk_return_addresses(truth->stack), outline->judged - 1);
}

/* A packed walk is right if it is the truth's own packing, word for word. */
WK_HOT bool wk_equals_packed_stack(const struct wk_registers *registers,
                                   const struct wk_outline *outline, const struct wk_walk *walk)
{
    const size_t size = (uintptr_t)walk->packed_end - (uintptr_t)walk->packed;
    return size - outline->packed_size <= outline->spare &&
           wk_packed_is_current(registers, outline->packed) &&
           memcmp(walk->packed, outline->packed, outline->packed_size) == 0;
}

/* The same, once the truth has been packed to list the registers that the walk lists. */
bool wk_equals_repacked_stack(struct wk_truth *truth, struct wk_outline *outline,
                              const struct wk_walk *walk);

#endif
