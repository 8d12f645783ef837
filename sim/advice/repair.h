/* The clauses of a rule that give wrong values, and what would be right. */
#ifndef WK_ADVICE_REPAIR_H
#define WK_ADVICE_REPAIR_H

#include "advice/places.h"

struct wk_clause {
    int value;
    struct wk_location declared;
    struct wk_places right; /* none if the value was not found */
};

struct wk_repair {
    const struct wk_arch *arch;
    uint64_t values;                    /* those with a clause */
    WK_ARRAY(struct wk_clause) clauses; /* the CFA, the return address, then registers */
    bool mistakes_signing;              /* of the return address, on arm64 */
    bool is_signed;                     /* truly */
    bool is_on_another_stack;           /* than its caller, so that nothing was looked for */
    bool has_rule;
    int64_t frame_size; /* from sp to the CFA */
};

/* `failed` is what the judge found wrong. Without a rule, the repair is a whole one. */
struct wk_repair wk_repair_rule(const struct wk_subject *subject, uint64_t failed);
/* Keeps the places that are right for this subject too. If some clause would be left with none, it
 * keeps all, and is false. */
bool wk_repair_narrow(struct wk_repair *repair, const struct wk_subject *subject);
void wk_repair_drop(struct wk_repair *repair, int value);
/* The wrong clauses as they stand; NULL if there are none. The caller frees it. */
char *wk_repair_declared(const struct wk_repair *repair);
/* NULL if nothing is wrong, or no rule would do. The caller frees it. */
char *wk_repair_text(const struct wk_repair *repair);
void wk_repair_clear(struct wk_repair *repair);

#endif
