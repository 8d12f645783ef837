/* Changes to the shadow stack, for the files that decide on them. */
#ifndef WK_TRUTH_STACK_H
#define WK_TRUTH_STACK_H

#include "truth/truth.h"

/* `pushed` is how far the call itself has lowered sp. NULL past the depth limit. */
struct wk_call *wk_stack_call(struct wk_truth *truth, struct wk_site *from, uint64_t return_address,
                              uint32_t pushed);
/* `changed` is what the caller gets back different, besides callee-saved registers. */
void wk_stack_return(struct wk_truth *truth, uint32_t changed);
void wk_stack_land(struct wk_truth *truth, struct wk_landing landing, uint64_t pc);
void wk_stack_start_new(struct wk_truth *truth, bool open, uint64_t pc);

void wk_truth_lose(struct wk_truth *truth, const struct wk_site *from, const struct wk_site *to);
void wk_truth_too_deep(struct wk_truth *truth, const struct wk_site *at);

/* How far a call lowers sp. */
static inline uint32_t wk_call_push_size(const struct wk_target *target)
{
    return target->link == WK_REG_NONE ? target->word_size : 0;
}

#endif
