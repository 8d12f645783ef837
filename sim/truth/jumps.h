/* Returns and indirect jumps that do not simply undo the newest call. */
#ifndef WK_TRUTH_JUMPS_H
#define WK_TRUTH_JUMPS_H

#include "truth/truth.h"

/* Accounts for the transfer, or loses the truth. */
void wk_account_for_jump(struct wk_truth *truth, const struct wk_site *from,
                         const struct wk_site *to);

/* Cuts or switches the stack if control has arrived in an older activation. */
bool wk_land_in_older_activation(struct wk_truth *truth, const struct wk_site *to);

/* A function's `.cold` part counts as the function. False if either has no symbol. */
bool wk_in_same_function(const struct wk_site *a, const struct wk_site *b);

#endif
