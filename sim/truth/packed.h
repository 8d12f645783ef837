/* The call stack in the words of a packed walk, so that checking one is a comparison of bytes.
 *
 * A run must list each register that differs from the callee's, and may list any other. Which
 * others is all that is taken from a walker: every value is the truth's. */
#ifndef WK_TRUTH_PACKED_H
#define WK_TRUTH_PACKED_H

#include "truth/truth.h"

/* To suit the capacity of `calls`. */
void wk_packed_make_room(struct wk_stack *stack);

/* Packs the newest call again, for the registers as they are now, and with those in `mask`. */
void wk_repack_newest(struct wk_truth *truth, uint64_t mask);
/* The same for the newest `count` calls, with the masks of the walk's runs. Does nothing if the
 * walk has too few. */
void wk_repack_as(struct wk_truth *truth, size_t count, const struct wk_walk *walk);

/* Older runs always hold. The newest does for as long as it lists all that may have changed. */
static inline bool wk_packed_is_current(const struct wk_registers *registers,
                                        const uint64_t *newest)
{
    return !(registers->doubtful & ~(uint32_t)newest[WK_PACKED_MASK]);
}

/* Completes the call's run below its `values`, and makes it the newest. */
static inline void wk_packed_put_head(struct wk_truth *truth, uint64_t *values,
                                      const struct wk_call *call, uint32_t mask)
{
    uint64_t *run = truth->stack->packed.newest = values - WK_PACKED_VALUES;
    run[WK_PACKED_PC] = call->frame.pc;
    run[WK_PACKED_SP] = call->frame.sp;
    run[WK_PACKED_FP] = call->frame.saved[truth->registers->fp_index];
    run[WK_PACKED_MASK] = mask;
}

/* `call` has just been made, so the registers are as in its frame. */
static inline void wk_packed_push(struct wk_truth *truth, struct wk_call *call)
{
    const struct wk_packed_stack *packed = &truth->stack->packed;
    call->older_words = (size_t)(packed->end - packed->newest);
    call->doubtful = truth->registers->doubtful;
    truth->registers->doubtful = 0;
    *wk_return_addresses(truth->stack) = call->frame.pc;
    wk_packed_put_head(truth, packed->newest, call, 0);
}

#endif
