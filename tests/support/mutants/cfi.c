#include "base/alloc.h"
#include "base/exception_frame.h"
#include "mutants.h"
#include "tables/tables.h"
#include "tables/unwind.h"

struct walker {
    enum slip slip;
    struct wk_tables *tables;
    uint64_t stack_low;
    uint64_t stack_high;
    uint64_t first_psp; /* of the running handler; 0 in thread mode */
};

static enum wk_open_status open_walker(struct wk_setup *setup, void **state)
{
    struct walker *walker = *state = WK_NEW(struct walker);
    walker->slip = slip_of(setup);
    walker->tables = wk_tables_create(&wk_dwarf_format);
    return WK_OPEN_READY;
}

static void close_walker(void *state)
{
    wk_tables_destroy(((struct walker *)state)->tables);
    free(state);
}

static uint64_t lookup_address(enum slip slip, const struct wk_unwind_state *state)
{
    if (slip == CFI_NO_PC_MINUS_ONE)
        return state->pc;
    if (slip == CFI_ALWAYS_PC_MINUS_ONE)
        return state->pc - 1;
    return (state->pc - !state->interrupted) & (slip == CFI_COARSE_KEY ? ~UINT64_C(3) : UINT64_MAX);
}

static void misread(enum slip slip, const struct wk_target *target, const struct wk_rule *right,
                    struct wk_rule *rule)
{
    *rule = *right;
    if (slip == CFI_RESTORES_ONLY_FP) {
        rule->columns = wk_rule_location(right, target->fp);
        rule->count = rule->columns != NULL;
    }
    if (slip == CFI_NO_EXPRESSIONS && rule->cfa.kind != WK_LOCATION_REGISTER)
        rule->cfa.kind = WK_LOCATION_UNDEFINED;
    if (slip == CFI_RETURN_REGISTER_IS_LINK &&
        (rule->return_address.kind == WK_LOCATION_REGISTER ||
         rule->return_address.kind == WK_LOCATION_UNCHANGED)) {
        rule->return_address.kind = WK_LOCATION_REGISTER;
        rule->return_address.reg = target->link;
    }
    if (slip == CFI_SHORT_OFFSET && rule->cfa.kind == WK_LOCATION_REGISTER)
        rule->cfa.offset = (int16_t)rule->cfa.offset;
    if (slip == CFI_BASE_IS_SP_OR_FP && rule->cfa.kind == WK_LOCATION_REGISTER &&
        rule->cfa.reg != target->sp)
        rule->cfa.reg = target->fp;
}

static void try_chain(const struct wk_unwind_state *state, struct wk_walk *walk)
{
    struct wk_snapshot *snapshot = state->snapshot;
    uint64_t fp = 0;
    uint64_t pc = 0;
    if (wk_unwind_register(state, snapshot->target->fp, &fp) &&
        wk_read_word(snapshot, fp + snapshot->target->word_size, &pc) && pc)
        wk_add_frame(snapshot, walk, pc);
}

/* Written apart from the built-in rule, so the copy without a slip checks that. */
static bool cross_exception(struct walker *walker, struct wk_unwind_state *state)
{
    const enum slip slip = walker->slip;
    struct wk_snapshot *snapshot = state->snapshot;
    uint64_t frame = state->values[snapshot->target->sp];
    uint64_t status = 0;
    if (state->pc & WK_RETURN_PROCESS_STACK && slip != CFI_ONLY_MAIN_STACK)
        frame = slip == CFI_KEEPS_PSP ? walker->first_psp : wk_reg(snapshot, WK_REG_PSP);
    const bool is_basic = state->pc & WK_RETURN_BASIC || slip == CFI_ONLY_BASIC_FRAMES;
    if (!wk_read_word(snapshot, frame + 28, &status) ||
        !wk_read_word(snapshot, frame + 24, &state->pc) ||
        !wk_read_word(snapshot, frame + 20, &state->values[snapshot->target->link]))
        return false;
    const bool is_padded = status >> 9 & 1 && slip != CFI_IGNORES_PADDING;
    state->values[snapshot->target->sp] = frame + (is_basic ? 32 : 104) + (is_padded ? 4 : 0);
    state->integers.known |= UINT64_C(1) << snapshot->target->link;
    state->interrupted = true;
    return true;
}

static bool step(struct walker *walker, struct wk_unwind_state *state, struct wk_walk *walk)
{
    const enum slip slip = walker->slip;
    if (wk_is_exception_return(state->snapshot->target, state->pc))
        return cross_exception(walker, state);
    const struct wk_rule *right =
        wk_rule_at(walker->tables, state->snapshot, lookup_address(slip, state));
    if (!right)
        return false;
    struct wk_rule copy;
    const struct wk_rule *rule = &copy;
    misread(slip, state->snapshot->target, right, &copy);
    if (slip == CFI_CHAIN_AFTER_THE_END && rule->return_address.kind == WK_LOCATION_UNDEFINED)
        try_chain(state, walk);
    uint64_t cfa = 0;
    uint64_t stored = 0;
    if (!wk_unwind_cfa(state, rule, &cfa) ||
        !wk_unwind_value(state, rule, &rule->return_address, cfa, &stored) ||
        !wk_unwind_step(state, rule))
        return false;
    if (slip == CFI_KEEPS_SIGNATURE)
        state->pc = stored & ~UINT64_C(1);
    if (slip == CFI_KEEPS_THUMB_BIT)
        state->pc |= stored & 1;
    return true;
}

static bool gives_up(const struct walker *walker, const struct wk_unwind_state *caller,
                     const struct wk_frame *callee, const struct wk_walk *walk)
{
    uint64_t sp = 0;
    wk_unwind_register(caller, caller->snapshot->target->sp, &sp);
    switch (walker->slip) {
    case CFI_SP_MUST_RISE:
        return sp <= callee->sp;
    case CFI_PC_MUST_CHANGE:
        return caller->pc == callee->pc;
    case CFI_ONE_STACK:
        return sp < walker->stack_low || sp > walker->stack_high;
    case CFI_SMALL_BUFFER:
        return walk->count == 16;
    default:
        return false;
    }
}

static enum wk_walk_status walk_tables(void *context, struct wk_snapshot *snapshot,
                                       struct wk_walk *walk)
{
    struct walker *walker = context;
    if (!walker->stack_high)
        snapshot->host->stack_bounds(snapshot, &walker->stack_low, &walker->stack_high);
    if (!(wk_reg(snapshot, WK_REG_STATUS) & WK_XPSR_NUMBER))
        walker->first_psp = 0;
    else if (!walker->first_psp)
        walker->first_psp = wk_reg(snapshot, WK_REG_PSP);
    struct wk_unwind_state state;
    wk_unwind_start(&state, snapshot);
    while (!wk_walk_is_full(walk)) {
        struct wk_frame *frame = wk_add_frame(snapshot, walk, state.pc);
        frame->sp = 0;
        wk_unwind_claim(&state, frame);
        if (walker->slip == CFI_CFA_IS_SP && walk->count > 1)
            frame->sp += (uint64_t)snapshot->target->cfa_offset;
        if (!step(walker, &state, walk) || gives_up(walker, &state, frame, walk))
            break;
    }
    return WK_WALK_DONE;
}

/* On a wrong table any walk is luck, and a mutant's bad luck would be no catch. */
const struct wk_walker cfi_family = {
    .abi = WK_WALKER_ABI,
    .size = sizeof(struct wk_walker),
    .name = "cfi",
    .needs = WK_NEEDS_RIGHT_TABLES,
    .open = open_walker,
    .walk = walk_tables,
    .close = close_walker,
};
