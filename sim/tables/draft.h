/* A rule in the making, for formats whose entries undo a prologue step by step. */
#ifndef WK_TABLES_DRAFT_H
#define WK_TABLES_DRAFT_H

#include "tables/reader.h"

/* More than any of these formats has registers. */
#define WK_DRAFT_COLUMNS 64

/* Until the draft is kept, `rule.cfa` is sp as the steps so far have left it. */
struct wk_draft {
    struct wk_rule rule;
    struct wk_location columns[WK_DRAFT_COLUMNS];
};

/* Nothing is undone yet, and the return address is in its column. */
void wk_draft_start(struct wk_draft *draft, const struct wk_target *target);

static inline struct wk_location wk_register_plus(int32_t reg, int64_t offset)
{
    return (struct wk_location){.kind = WK_LOCATION_REGISTER, .reg = reg, .offset = offset};
}

/* The column may be the return address's. A later place replaces an earlier one. */
void wk_draft_place(struct wk_draft *draft, int32_t column, struct wk_location place);
/* The place is [base + offset], where `base` is a register plus an offset. */
void wk_draft_load(struct wk_draft *draft, int32_t column, struct wk_location base, int64_t offset);
/* Loads from sp, and moves that up by eight. */
void wk_draft_pop(struct wk_draft *draft, int32_t column);

/* The table owns the result, and keeps equal rules once. */
const struct wk_rule *wk_draft_keep(struct wk_draft *draft, struct wk_table *table);

#endif
