#include "tables/unwind.h"

#include "tables/expression.h"
#include "tables/words.h"

#include <elf.h>

/* -1 for a register that is not followed. */
static int32_t slot_of(const struct wk_target *target, int32_t number)
{
    if (number >= 0 && number < WK_INTEGER_COLUMNS)
        return number;
    return number >= 0 && number == target->link ? WK_INTEGER_COLUMNS : -1;
}

static void set(struct wk_unwind_state *state, int32_t number, bool known, uint64_t value)
{
    const int32_t slot = slot_of(state->snapshot->target, number);
    if (slot < 0)
        return;
    const uint64_t bit = UINT64_C(1) << slot;
    state->live &= ~bit;
    state->hidden &= ~bit;
    state->known = known ? state->known | bit : state->known & ~bit;
    state->values[slot] = value;
}

void wk_unwind_start(struct wk_unwind_state *state, struct wk_snapshot *snapshot)
{
    *state = (struct wk_unwind_state){
        .snapshot = snapshot, .pc = snapshot->pc, .interrupted = true, .live = UINT64_MAX};
}

void wk_unwind_start_at(struct wk_unwind_state *state, struct wk_snapshot *snapshot,
                        const struct wk_frame *frame)
{
    const struct wk_target *target = snapshot->target;
    *state = (struct wk_unwind_state){.snapshot = snapshot, .pc = frame->pc};
    set(state, target->sp, frame->flags & WK_FRAME_SP, frame->sp);
    for (uint32_t i = 0; i < target->saved_count; i++)
        set(state, target->saved[i], frame->known >> i & 1, frame->saved[i]);
}

bool wk_unwind_register(const struct wk_unwind_state *state, int32_t number, uint64_t *value)
{
    const int32_t slot = slot_of(state->snapshot->target, number);
    if (slot >= 0 && (state->known >> slot & 1)) {
        *value = state->values[slot];
        return true;
    }
    if (slot >= 0 && (state->live >> slot & 1))
        return state->snapshot->host->reg(state->snapshot, number, value);
    if (state->lacked_a_register)
        *state->lacked_a_register = true;
    return false;
}

static int32_t pc_column(const struct wk_target *target)
{
    const uint32_t machine = target->elf_machine;
    return machine == EM_386 ? 8 : machine == EM_X86_64 ? 16 : machine == EM_ARM ? 15 : WK_REG_PC;
}

bool wk_unwind_operand(const struct wk_unwind_state *state, int32_t number, uint64_t *value)
{
    *value = state->pc;
    return number == pc_column(state->snapshot->target) || wk_unwind_register(state, number, value);
}

bool wk_unwind_cfa(const struct wk_unwind_state *state, const struct wk_rule *rule, uint64_t *cfa)
{
    return wk_unwind_value(state, rule, &rule->cfa, 0, cfa);
}

bool wk_unwind_value(const struct wk_unwind_state *state, const struct wk_rule *rule,
                     const struct wk_location *location, uint64_t cfa, uint64_t *value)
{
    uint64_t base = cfa;
    switch (location->kind) {
    case WK_LOCATION_UNDEFINED:
        return false;
    case WK_LOCATION_UNCHANGED:
        return wk_unwind_register(state, location->column, value);
    case WK_LOCATION_REGISTER:
    case WK_LOCATION_AT_REGISTER:
        if (!wk_unwind_operand(state, location->reg, &base))
            return false;
        break;
    case WK_LOCATION_AT_EXPRESSION:
    case WK_LOCATION_IS_EXPRESSION:
        if (!wk_unwind_evaluate(state, rule, location, cfa, &base))
            return false;
        break;
    case WK_LOCATION_AT_CFA:
    case WK_LOCATION_IS_CFA:
        break;
    }
    *value = (base + (uint64_t)location->offset) & wk_word_mask(state->snapshot->target);
    if (location->kind == WK_LOCATION_AT_CFA || location->kind == WK_LOCATION_AT_REGISTER ||
        location->kind == WK_LOCATION_AT_EXPRESSION)
        return wk_read_word(state->snapshot, *value, value);
    return true;
}

/* A snapshot has only integer registers, but gcc for s390x saves those in floating-point ones. */
static bool is_hidden(const struct wk_unwind_state *state, const struct wk_location *location)
{
    if (location->kind != WK_LOCATION_REGISTER)
        return false;
    const int32_t slot = slot_of(state->snapshot->target, location->reg);
    if (slot >= 0 && (state->hidden >> slot & 1))
        return true;
    uint64_t value;
    return location->column != WK_CFA_COLUMN && location->reg != location->column &&
           !state->snapshot->host->reg(state->snapshot, location->reg, &value);
}

bool wk_unwind_step(struct wk_unwind_state *state, const struct wk_rule *rule)
{
    const struct wk_target *target = state->snapshot->target;
    uint64_t cfa;
    uint64_t return_address;
    if (rule->return_address.kind == WK_LOCATION_UNDEFINED || !wk_unwind_cfa(state, rule, &cfa) ||
        !wk_unwind_value(state, rule, &rule->return_address, cfa, &return_address) ||
        (return_address & target->code_mask) == 0) {
        state->blocked = is_hidden(state, &rule->cfa) || is_hidden(state, &rule->return_address);
        return false;
    }

    /* Every rule speaks of the callee's registers, so none changes until all are worked out. */
    uint64_t changed = 0;
    uint64_t known = 0;
    uint64_t hidden = 0;
    uint64_t values[WK_INTEGER_COLUMNS + 1];
    for (uint32_t i = 0; i < rule->count; i++) {
        const int32_t slot = slot_of(target, rule->columns[i].column);
        if (slot < 0)
            continue;
        const uint64_t bit = UINT64_C(1) << slot;
        changed |= bit;
        if (wk_unwind_value(state, rule, &rule->columns[i], cfa, &values[slot]))
            known |= bit;
        else if (rule->is_program)
            return false;
        else if (is_hidden(state, &rule->columns[i]))
            hidden |= bit;
    }
    set(state, target->sp, true, (cfa - (uint64_t)target->cfa_offset) & wk_word_mask(target));
    state->live &= ~changed;
    state->hidden &= ~changed;
    state->known = (state->known & ~changed) | known;
    for (; known; known &= known - 1)
        state->values[__builtin_ctzll(known)] = values[__builtin_ctzll(known)];
    state->hidden |= hidden;
    /* The call overwrote whatever the caller had in this register. */
    set(state, rule->return_address.column, false, 0);
    state->pc = return_address & target->code_mask;
    state->interrupted = rule->signal_frame;
    return true;
}

void wk_unwind_claim(const struct wk_unwind_state *state, struct wk_frame *frame)
{
    const struct wk_target *target = state->snapshot->target;
    uint64_t sp;
    if (wk_unwind_register(state, target->sp, &sp))
        wk_claim_sp(frame, sp);
    for (uint32_t i = 0; i < target->saved_count; i++)
        if (wk_unwind_register(state, target->saved[i], &frame->saved[i]))
            frame->known |= 1U << i;
}
