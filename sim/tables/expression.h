#ifndef WK_TABLES_EXPRESSION_H
#define WK_TABLES_EXPRESSION_H

#include "tables/unwind.h"

/* Runs the DWARF expression of one of the rule's locations. */
enum wk_evaluation wk_evaluate_expression(const struct wk_unwind_state *state,
                                          const struct wk_rule *rule,
                                          const struct wk_location *location, uint64_t cfa,
                                          uint64_t *result);

#endif
