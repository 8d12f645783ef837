/* Where a frame's caller has its values, found by looking for them. */
#ifndef WK_ADVICE_PLACES_H
#define WK_ADVICE_PLACES_H

#include "check/moment.h"
#include "tables/tables.h"
#include "tables/unwind.h"

#define WK_MAX_PLACES 4

/* Values go by their bit in a mask of a frame's values. The CFA takes sp's. */
enum {
    WK_VALUE_CFA = 62,
    WK_VALUE_RA = 63,
};

int32_t wk_column_of_value(const struct wk_target *target, int value);

/* One true frame at one moment, with its rule. */
struct wk_subject {
    struct wk_machine *machine;
    const struct wk_arch *arch;
    const struct wk_convention *convention;
    struct wk_unwind_state frame;
    const struct wk_rule *rule; /* may be NULL */
    struct wk_true_frame caller;
    uint64_t sp;
    uint64_t cfa; /* the true one */
    bool has_right_cfa;
    bool has_only_fp; /* as its table's format */
};

struct wk_places {
    struct wk_location items[WK_MAX_PLACES];
    uint32_t count;
};

/* Fills in `frame` and `rule` if the truth has a frame at `index`. False unless it has the sp of
 * that frame's caller too. */
bool wk_subject_at(struct wk_subject *subject, struct wk_moment *moment, struct wk_tables *tables,
                   uint32_t index);
/* The callee-saved registers whose true values are known. */
uint64_t wk_subject_registers(const struct wk_subject *subject);

/* What the rule says of a value; for a register in parts, of the first. */
struct wk_location wk_declared_place(const struct wk_subject *subject, int value);
/* These two go by the true CFA, so that one slip is one wrong clause. */
bool wk_rule_gives(const struct wk_subject *subject, int value);
bool wk_place_gives(const struct wk_subject *subject, int value, const struct wk_location *place);

/* Likeliest first. One moment cannot tell a saved value from a chance copy. */
struct wk_places wk_find_places(const struct wk_subject *subject, int value);

#endif
