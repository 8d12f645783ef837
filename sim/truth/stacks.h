/* All of the guest's stacks: the running one, and those that it may go back to. */
#ifndef WK_TRUTH_STACKS_H
#define WK_TRUTH_STACKS_H

#include "truth/stack_index.h"

/* Goes on at `pc` in that activation. What it cuts off is kept if it lies in other memory. */
void wk_stacks_land(struct wk_truth *truth, struct wk_landing landing, uint64_t pc);
/* Suspends the running stack for an empty one, whose first function starts at `pc` with this sp. */
struct wk_stack *wk_stacks_start(struct wk_truth *truth, uint64_t step, uint64_t pc, uint64_t sp);
/* An empty suspended stack, whose first function has this sp. */
struct wk_stack *wk_stacks_add(struct wk_truth *truth, uint64_t serial, uint64_t base_sp);
/* Suspends the running stack for another, which goes on where it was. */
void wk_stacks_exchange(struct wk_truth *truth, struct wk_stack *stack);
/* If the stack with this serial is suspended, it counts as the one that ran last. */
void wk_stacks_put_first(struct wk_truth *truth, uint64_t serial);
/* Of a suspended stack. */
void wk_stacks_discard(struct wk_truth *truth, struct wk_stack *stack);

/* The running stack comes first, and then the others from the one that ran last. */
static inline struct wk_stack *wk_stacks_after(const struct wk_truth *truth,
                                               const struct wk_stack *stack)
{
    return stack == truth->stack ? truth->suspended : stack->older;
}

/* The activation that made a call which returns to `point`, or once did. With `live`, only the
 * former. */
bool wk_stacks_find_return(struct wk_truth *truth, struct wk_return point, bool live,
                           struct wk_landing *landing);
bool wk_stacks_find_activation(const struct wk_truth *truth, uint64_t serial,
                               struct wk_landing *landing);

#endif
