/* Calls and returns on the running stack, for the files that decide on them. */
#ifndef WK_TRUTH_STACK_H
#define WK_TRUTH_STACK_H

#include "truth/truth.h"

/* `pushed` is how far the call itself has lowered sp. NULL past the depth limit. */
struct wk_call *wk_stack_call(struct wk_truth *truth, struct wk_site *from,
                              const struct wk_site *to, uint64_t return_address, uint32_t pushed);
/* `changed` is what the caller gets back different, besides callee-saved registers. */
void wk_stack_return(struct wk_truth *truth, uint64_t changed);
/* The newest call's own code leaves by a non-local jump. The call stays on the stack. */
void wk_stack_jump_out(struct wk_truth *truth, const struct wk_landing *landing, uint64_t pc);
/* Ends the calls past `depth`. */
void wk_stack_abandon(struct wk_truth *truth, struct wk_stack *stack, size_t depth);
/* The running activation goes on at this sp, wherever that is. */
void wk_stack_accept_sp(struct wk_truth *truth, uint64_t sp);
/* The callers of the running activation are no longer known. */
void wk_stack_doubt(struct wk_truth *truth);

bool wk_in_same_mapping(struct wk_truth *truth, uint64_t sp, uint64_t other);
void wk_truth_too_deep(struct wk_truth *truth, const struct wk_site *at);

static inline void wk_announce(struct wk_truth *truth, const struct wk_landing *landing,
                               uint64_t pc)
{
    const struct wk_truth_observer *observer = truth->setup.observer;
    if (observer->wants_changes)
        observer->changing(observer->context, landing, pc);
}

static inline void wk_announce_departure(struct wk_truth *truth, const struct wk_stack *stack,
                                         const struct wk_call *call, struct wk_departure departure)
{
    const struct wk_truth_observer *observer = truth->setup.observer;
    if (observer->wants_departures)
        observer->departed(observer->context, stack, call, &departure);
}

/* How far a call lowers sp. */
static inline uint32_t wk_call_push_size(const struct wk_target *target)
{
    return target->link == WK_REG_NONE ? target->word_size : 0;
}

#endif
