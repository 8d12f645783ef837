#ifndef WK_WALKERS_CFI_EXPRESSION_H
#define WK_WALKERS_CFI_EXPRESSION_H

#include "step.h"

/* Runs the DWARF expression of one of the rule's locations. False if it is malformed, does not
 * end, or needs a value that cannot be known. */
bool wk_cfi_evaluate(const struct wk_cfi_state *state, const struct wk_cfi_rule *rule,
                     const struct wk_cfi_location *location, uint64_t cfa, uint64_t *result);

#endif
