/* Applying a rule of any kind to the registers of one frame. */
#ifndef WK_TABLES_UNWIND_H
#define WK_TABLES_UNWIND_H

#include "tables/rule.h"

/* Every target numbers its integer registers below this, except for PowerPC's link register. */
#define WK_INTEGER_COLUMNS 32

/* From best to worst. */
enum wk_evaluation {
    WK_EVALUATED,
    WK_UNDEFINED,   /* the table says so, of this value or of one that it needs */
    WK_UNEVALUABLE, /* an unreadable slot, a malformed expression, no such register: a wrong rule */
};

/* What is known of a set of registers, a bit for each. One that is in no mask is undefined. */
struct wk_register_masks {
    uint64_t known;
    uint64_t live; /* not yet read, and still as in the snapshot */
    uint64_t bad;  /* unevaluable */
};

/* One frame. */
struct wk_unwind_state {
    struct wk_snapshot *snapshot;
    uint64_t pc;
    bool interrupted;        /* otherwise pc is a return address */
    bool is_under_signal;    /* a handler has run since this frame did */
    bool *lacked_a_register; /* if not NULL, set when a rule asks for an undefined register */

    /* By DWARF number; a link register beyond those comes last. */
    struct wk_register_masks integers;
    uint64_t values[WK_INTEGER_COLUMNS + 1];

    /* In the order of wk_target.others. */
    struct wk_register_masks others;
    uint64_t restored_others; /* by the step that led here */
    uint64_t other_values[WK_MAX_OTHERS][2];
};

/* The interrupted frame. */
void wk_unwind_start(struct wk_unwind_state *state, struct wk_snapshot *snapshot);
/* A frame with only the registers that `frame` claims. */
void wk_unwind_start_at(struct wk_unwind_state *state, struct wk_snapshot *snapshot,
                        const struct wk_frame *frame);

/* The number by which DWARF expressions name the pc; WK_REG_PC where they have none. */
int32_t wk_pc_column(const struct wk_target *target);
/* A register of any kind that a rule names, or the pc. */
enum wk_evaluation wk_unwind_operand(const struct wk_unwind_state *state, int32_t number,
                                     uint64_t value[2]);
/* The caller's value of wk_target.others[index], from all the columns that describe it. */
enum wk_evaluation wk_unwind_other(const struct wk_unwind_state *state, const struct wk_rule *rule,
                                   uint32_t index, uint64_t cfa, uint64_t value[2]);

/* These four are false if the value cannot be known. */
bool wk_unwind_register(const struct wk_unwind_state *state, int32_t number, uint64_t *value);
bool wk_unwind_cfa(const struct wk_unwind_state *state, const struct wk_rule *rule, uint64_t *cfa);
bool wk_unwind_value(const struct wk_unwind_state *state, const struct wk_rule *rule,
                     const struct wk_location *location, uint64_t cfa, uint64_t *value);
bool wk_unwind_caller_pc(const struct wk_unwind_state *state, const struct wk_rule *rule,
                         uint64_t cfa, uint64_t *pc);

/* The pc that libgcc would make of a return address. If the table is wrong about its being signed,
 * that is no address: either the signature stays, or authenticating it sets an error bit. */
uint64_t wk_return_pc(struct wk_snapshot *snapshot, const struct wk_rule *rule, bool is_signed,
                      uint64_t return_address, uint64_t cfa);

/* Moves to the caller. False if there is none, or it cannot be found. */
bool wk_unwind_step(struct wk_unwind_state *state, const struct wk_rule *rule);

/* Claims sp and the callee-saved integer registers, unless they are undefined. */
void wk_unwind_claim(const struct wk_unwind_state *state, struct wk_frame *frame);
/* Claims, for the walk's last frame, the other registers that the last step restored. */
void wk_unwind_claim_others(const struct wk_unwind_state *state, struct wk_walk *walk);

#endif
