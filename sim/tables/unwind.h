/* Applying a rule of any kind to the registers of one frame. */
#ifndef WK_TABLES_UNWIND_H
#define WK_TABLES_UNWIND_H

#include "tables/rule.h"

/* Every target numbers its integer registers below this, except for PowerPC's link register. */
#define WK_INTEGER_COLUMNS 32

/* One frame. Bits and values go by DWARF number; a link register beyond those comes last. */
struct wk_unwind_state {
    struct wk_snapshot *snapshot;
    uint64_t pc;
    bool interrupted; /* otherwise pc is a return address */
    uint64_t known;
    uint64_t live;           /* not yet read, and still as in the snapshot */
    bool *lacked_a_register; /* if not NULL, set when a rule asks for a register that is neither */
    uint64_t hidden; /* unknown, but only because it was saved where a snapshot does not reach */
    bool blocked;    /* a step failed for want of such a value */
    uint64_t values[WK_INTEGER_COLUMNS + 1];
};

/* The interrupted frame. */
void wk_unwind_start(struct wk_unwind_state *state, struct wk_snapshot *snapshot);
/* A frame with only the registers that `frame` claims. */
void wk_unwind_start_at(struct wk_unwind_state *state, struct wk_snapshot *snapshot,
                        const struct wk_frame *frame);

/* A return address may already be in the next function, or under the next rule. */
static inline uint64_t wk_unwind_lookup_address(const struct wk_unwind_state *state)
{
    return state->interrupted ? state->pc : state->pc - 1;
}

/* These four are false if the value cannot be known. The second also takes the number that some
 * targets' tables give the pc. */
bool wk_unwind_register(const struct wk_unwind_state *state, int32_t number, uint64_t *value);
bool wk_unwind_operand(const struct wk_unwind_state *state, int32_t number, uint64_t *value);
bool wk_unwind_cfa(const struct wk_unwind_state *state, const struct wk_rule *rule, uint64_t *cfa);
bool wk_unwind_value(const struct wk_unwind_state *state, const struct wk_rule *rule,
                     const struct wk_location *location, uint64_t cfa, uint64_t *value);

/* Moves to the caller. False if there is none, or it cannot be found. */
bool wk_unwind_step(struct wk_unwind_state *state, const struct wk_rule *rule);

/* Claims sp and the callee-saved registers that are known. */
void wk_unwind_claim(const struct wk_unwind_state *state, struct wk_frame *frame);

#endif
