/* Applying a rule of any kind to the registers of one frame. */
#ifndef WK_WALKERS_CFI_STEP_H
#define WK_WALKERS_CFI_STEP_H

#include "rule.h"

/* One frame. Bits and values go by DWARF number; a link register beyond those comes last. */
struct wk_cfi_state {
    struct wk_snapshot *snapshot;
    uint64_t pc;
    bool interrupted; /* otherwise pc is a return address */
    uint64_t known;
    uint64_t live;   /* not yet read, and still as in the snapshot */
    bool *hit_a_gap; /* if not NULL, set when a rule asks for a register that is neither */
    uint64_t hidden; /* unknown, but only because it was saved where a snapshot does not reach */
    bool blocked;    /* a step failed for want of such a value */
    uint64_t values[WK_CFI_COLUMNS + 1];
};

/* The interrupted frame. */
void wk_cfi_start(struct wk_cfi_state *state, struct wk_snapshot *snapshot);
/* A frame with only the registers that `frame` claims. */
void wk_cfi_start_at(struct wk_cfi_state *state, struct wk_snapshot *snapshot,
                     const struct wk_frame *frame);

/* A return address may already be in the next function, or under the next rule. */
static inline uint64_t wk_cfi_lookup_address(const struct wk_cfi_state *state)
{
    return state->interrupted ? state->pc : state->pc - 1;
}

/* These three are false if the value cannot be known. */
bool wk_cfi_register(const struct wk_cfi_state *state, int32_t number, uint64_t *value);
bool wk_cfi_cfa(const struct wk_cfi_state *state, const struct wk_cfi_rule *rule, uint64_t *cfa);
bool wk_cfi_value(const struct wk_cfi_state *state, const struct wk_cfi_rule *rule,
                  const struct wk_cfi_location *location, uint64_t cfa, uint64_t *value);

/* Moves to the caller. False if there is none, or it cannot be found. */
bool wk_cfi_step(struct wk_cfi_state *state, const struct wk_cfi_rule *rule);

/* Claims sp and the callee-saved registers that are known. */
void wk_cfi_claim(const struct wk_cfi_state *state, struct wk_frame *frame);

#endif
