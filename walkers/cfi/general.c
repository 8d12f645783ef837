#include "walk.h"

/* Signals and stack switches may move sp down, but only a wrong table does so again and again. */
enum {
    MAX_FALLING_STEPS = 128,
};

static bool reads_memory(const struct wk_cfi_rule *rule)
{
    for (uint32_t i = 0; i < rule->count; i++)
        if (rule->changed[i].kind == WK_CFI_AT_CFA || rule->changed[i].ops)
            return true;
    return rule->return_address.kind == WK_CFI_AT_CFA || rule->return_address.ops;
}

/* Whether the rule, having led back to its own pc, would do so for ever. */
static bool is_stuck(const struct wk_cfi_rule *rule, const struct wk_frame *frame,
                     const struct wk_cfi_state *caller, uint64_t caller_sp)
{
    return caller->pc == frame->pc && (caller_sp == frame->sp || !reads_memory(rule));
}

void wk_cfi_walk_general(struct wk_cfi_sites *sites, struct wk_cfi_state *state,
                         struct wk_walk *walk)
{
    struct wk_snapshot *snapshot = state->snapshot;
    uint32_t falling_steps = 0;
    while (!wk_walk_is_full(walk) && falling_steps < MAX_FALLING_STEPS) {
        struct wk_frame *frame = wk_add_frame(snapshot, walk, state->pc);
        frame->sp = 0;
        /* The first frame's registers are simply the snapshot's, so they are not claimed. */
        if (walk->count > 1)
            wk_cfi_claim(state, frame);
        const bool was_interrupted = state->interrupted;
        const struct wk_cfi_site *site =
            wk_cfi_site_at(sites, snapshot, wk_cfi_lookup_address(state));
        if (!site || !site->rule || !wk_cfi_step(state, site->rule))
            return;
        uint64_t sp = 0;
        wk_cfi_register(state, snapshot->target->sp, &sp);
        /* In an interrupted frame the same pc is honest: it is where a recursive call returns. */
        if (!was_interrupted && is_stuck(site->rule, frame, state, sp))
            return;
        falling_steps += sp <= frame->sp;
    }
}

/* The compact way follows no scratch register. If a later rule wants one, all starts again. */
enum wk_walk_status wk_cfi_finish(struct wk_cfi_sites *sites, struct wk_snapshot *snapshot,
                                  struct wk_walk *walk)
{
    struct wk_cfi_state state;
    wk_unpack_walk(snapshot, walk);
    bool start_again = --walk->count == 0;
    if (!start_again) {
        wk_cfi_start_at(&state, snapshot, &walk->frames[walk->count]);
        state.hit_a_gap = &start_again;
        wk_cfi_walk_general(sites, &state, walk);
    }
    if (start_again) {
        walk->count = 0;
        wk_cfi_start(&state, snapshot);
        wk_cfi_walk_general(sites, &state, walk);
    }
    return state.blocked ? wk_decline(walk, "a rule needs a floating-point or vector register")
                         : WK_WALK_DONE;
}
