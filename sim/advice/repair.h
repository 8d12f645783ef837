/* Finding a rule that would have been right, by looking for the caller's true values. */
#ifndef WK_ADVICE_REPAIR_H
#define WK_ADVICE_REPAIR_H

#include "check/moment.h"
#include "tables/unwind.h"

struct wk_repair {
    char *declared; /* the clauses that give wrong values; NULL without a rule */
    char *right;    /* the same clauses, mended; NULL if nothing is wrong */
};

/* `frame` holds the registers that `rule` applies to. Without a rule, the repair is a whole one.
 * `caller` is the truth, or NULL for the outermost frame. The caller frees both strings. */
struct wk_repair wk_repair_rule(struct wk_moment *moment, const struct wk_unwind_state *frame,
                                const struct wk_rule *rule, const struct wk_frame *caller);

#endif
