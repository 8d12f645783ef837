/* Stacks that are copied elsewhere while their frames live, as Go's and OCaml's are. */
#ifndef WK_TRUTH_MOVES_H
#define WK_TRUTH_MOVES_H

#include "truth/truth.h"

/* The activation at `at` was at `old_sp`, and goes on at `new_sp`. Whether its return address, and
 * so its frame, has been copied by as much. */
bool wk_stack_was_copied(struct wk_truth *truth, struct wk_landing at, uint64_t old_sp,
                         uint64_t new_sp);

/* Takes the running activation, and its callers in the same memory, to the copy. */
void wk_stack_move(struct wk_truth *truth, uint64_t old_sp, uint64_t new_sp);

#endif
