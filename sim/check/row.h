/* A table's rule, prepared for holding one frame to its caller's true values. */
#ifndef WK_CHECK_ROW_H
#define WK_CHECK_ROW_H

#include "tables/rule.h"
#include "truth/truth.h"

/* Stands in `wk_row_slot.value` beside the indexes of wk_target.saved. */
enum {
    WK_ROW_PC = WK_MAX_SAVED,
    WK_ROW_SP,
};

struct wk_row_slot {
    int32_t offset; /* from `low` */
    uint32_t value;
};

struct wk_row {
    /* Bit n: it reads register n, or says that the caller has the same. All ones if it may read
     * what no instruction's `preserved` speaks of. */
    uint64_t reads;
    /* A flat rule is a register plus an offset, with each word at a fixed distance from that. Only
     * the return address may be in a register instead. The rest of this describes a flat one. */
    bool is_flat;
    bool restores_sp;
    int32_t base;
    int32_t return_register; /* or WK_REG_NONE */
    uint32_t restored;       /* by index in wk_target.saved */
    uint32_t slot_count;
    uint64_t span;
    int64_t low;       /* from the base to the lowest slot... */
    int64_t sp_offset; /* ...and to the caller's sp */
    uint64_t pc_mask;
    struct wk_row_slot slots[WK_MAX_SAVED + 2];

    const struct wk_rule *rule; /* NULL where a walk ends */
    struct wk_row *next;        /* with the same hash */
};

/* `rule` may be NULL, and outlives the row. */
void wk_row_init(struct wk_row *row, const struct wk_arch *arch, const struct wk_rule *rule);

/* Whether the rule leads from `callee`'s frame to exactly that of `caller`. A NULL `callee` is the
 * interrupted frame. If so, `read` covers the memory that this rests on; it may be empty. */
bool wk_row_leads_to(const struct wk_row *row, struct wk_registers *registers,
                     const struct wk_call *callee, const struct wk_call *caller,
                     struct wk_range *read);

#endif
