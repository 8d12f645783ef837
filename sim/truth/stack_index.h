/* Finds suspended stacks by address, so that a switch does not cost more with each coroutine. */
#ifndef WK_TRUTH_STACK_INDEX_H
#define WK_TRUTH_STACK_INDEX_H

#include "truth/stack.h"

void wk_stack_index_add(struct wk_truth *truth, struct wk_stack *stack);
void wk_stack_index_remove(struct wk_truth *truth, struct wk_stack *stack);
void wk_stack_index_clear(struct wk_truth *truth);

/* The stacks that may have a frame at `sp`: the running one, and then from the one that ran last.
 * The list lasts until the next call. */
const wk_stack_list *wk_stacks_near(struct wk_truth *truth, uint64_t sp);

#endif
