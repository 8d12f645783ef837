/* What a walk may give past the first function of a stack that the guest made. */
#ifndef WK_JUDGE_TAIL_H
#define WK_JUDGE_TAIL_H

#include "judge/search.h"
#include "truth/truth.h"

/* Whether `tail` is the return address that was planted there, or live frames of the stack that
 * started or last resumed it, or the one and then the other. */
bool wk_tail_is_allowed(const struct wk_truth *truth, struct wk_pcs tail);

#endif
