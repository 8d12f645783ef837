#include "tables/unwind.h"

#include "tables/expression.h"
#include "tables/others.h"

#include <elf.h>

enum {
    RA_SIGN_STATE = 34, /* arm64's column for whether the return address is signed */
    KEY_A_ERROR_BIT = 53,
};

/* -1 for a register that is not followed. */
static int32_t slot_of(const struct wk_target *target, int32_t number)
{
    if (number >= 0 && number < WK_INTEGER_COLUMNS)
        return number;
    return number >= 0 && number == target->link ? WK_INTEGER_COLUMNS : -1;
}

/* Passes quickly over integer registers. Only s390x and x64 number others among them. */
static struct wk_other_part other_part(const struct wk_target *target, int32_t column)
{
    if (column < WK_INTEGER_COLUMNS && target->elf_machine != EM_S390 &&
        target->platform != WK_PLATFORM_WINDOWS)
        return (struct wk_other_part){.index = -1};
    return wk_other_part_of(target, column);
}

static void mark(struct wk_register_masks *masks, int32_t index, enum wk_evaluation evaluation)
{
    const uint64_t bit = UINT64_C(1) << index;
    masks->live &= ~bit;
    masks->known = (masks->known & ~bit) | (evaluation == WK_EVALUATED ? bit : 0);
    masks->bad = (masks->bad & ~bit) | (evaluation == WK_UNEVALUABLE ? bit : 0);
}

static void set(struct wk_unwind_state *state, int32_t number, enum wk_evaluation evaluation,
                uint64_t value)
{
    const int32_t slot = slot_of(state->snapshot->target, number);
    if (slot < 0)
        return;
    mark(&state->integers, slot, evaluation);
    state->values[slot] = value;
}

/* Values are read only under their masks, and clearing them would take longer than a step. */
static void reset(struct wk_unwind_state *state, struct wk_snapshot *snapshot, uint64_t pc,
                  bool is_first)
{
    state->snapshot = snapshot;
    state->pc = pc;
    state->interrupted = is_first;
    state->is_under_signal = false;
    state->lacked_a_register = NULL;
    state->integers = state->others = (struct wk_register_masks){.live = is_first ? UINT64_MAX : 0};
    state->restored_others = 0;
}

void wk_unwind_start(struct wk_unwind_state *state, struct wk_snapshot *snapshot)
{
    reset(state, snapshot, snapshot->pc, true);
}

void wk_unwind_start_at(struct wk_unwind_state *state, struct wk_snapshot *snapshot,
                        const struct wk_frame *frame)
{
    const struct wk_target *target = snapshot->target;
    reset(state, snapshot, frame->pc, false);
    if (frame->flags & WK_FRAME_SP)
        set(state, target->sp, WK_EVALUATED, frame->sp);
    for (uint32_t i = 0; i < target->saved_count; i++)
        if (frame->known >> i & 1)
            set(state, target->saved[i], WK_EVALUATED, frame->saved[i]);
}

bool wk_unwind_register(const struct wk_unwind_state *state, int32_t number, uint64_t *value)
{
    struct wk_snapshot *snapshot = state->snapshot;
    const int32_t slot = slot_of(snapshot->target, number);
    if (slot >= 0 && (state->integers.known >> slot & 1)) {
        *value = state->values[slot];
        return true;
    }
    if (slot < 0 || !(state->integers.live >> slot & 1))
        return false;
    if (slot == number && (snapshot->loaded >> number & 1)) {
        *value = snapshot->registers[number];
        return true;
    }
    return snapshot->host->reg(snapshot, number, value);
}

static enum wk_evaluation undefined(const struct wk_unwind_state *state)
{
    if (state->lacked_a_register)
        *state->lacked_a_register = true;
    return WK_UNDEFINED;
}

/* One that is bad has been claimed so, and a rule that needs it is not at fault as well. */
static enum wk_evaluation read_other(const struct wk_unwind_state *state, int32_t index,
                                     uint64_t value[2])
{
    struct wk_snapshot *snapshot = state->snapshot;
    if (state->others.known >> index & 1) {
        memcpy(value, state->other_values[index], sizeof state->other_values[index]);
        return WK_EVALUATED;
    }
    const bool is_live = state->others.live >> index & 1;
    return is_live &&
                   snapshot->host->reg_wide(snapshot, snapshot->target->others[index].number, value)
               ? WK_EVALUATED
               : undefined(state);
}

/* A register that is neither an integer one nor callee-saved. Signal frames' tables do not restore
 * those, so under a handler no rule could give it. No exception changes psp, though. */
static enum wk_evaluation read_scratch(const struct wk_unwind_state *state, int32_t number,
                                       uint64_t value[2])
{
    if (!state->snapshot->host->reg_wide(state->snapshot, number, value))
        return WK_UNEVALUABLE;
    return state->is_under_signal && number != WK_REG_PSP ? WK_UNDEFINED : WK_EVALUATED;
}

static enum wk_evaluation read_register(const struct wk_unwind_state *state, int32_t number,
                                        uint64_t value[2])
{
    const struct wk_target *target = state->snapshot->target;
    value[1] = 0;
    const struct wk_other_part part = other_part(target, number);
    if (part.index >= 0) {
        const enum wk_evaluation evaluation = read_other(state, part.index, value);
        if (evaluation == WK_EVALUATED)
            value[0] = (value[0] & part.bits) >> part.shift;
        return evaluation;
    }
    if (wk_unwind_register(state, number, value))
        return WK_EVALUATED;
    const int32_t slot = slot_of(target, number);
    if (slot < 0 || (state->integers.live >> slot & 1))
        return read_scratch(state, number, value);
    const bool is_claimed = number == target->sp || wk_saved_index(target, number) >= 0;
    return (state->integers.bad >> slot & 1) && !is_claimed ? WK_UNEVALUABLE : undefined(state);
}

int32_t wk_pc_column(const struct wk_target *target)
{
    const uint32_t machine = target->elf_machine;
    return machine == EM_386 ? 8 : machine == EM_X86_64 ? 16 : machine == EM_ARM ? 15 : WK_REG_PC;
}

enum wk_evaluation wk_unwind_operand(const struct wk_unwind_state *state, int32_t number,
                                     uint64_t value[2])
{
    if (number != wk_pc_column(state->snapshot->target))
        return read_register(state, number, value);
    value[0] = state->pc;
    value[1] = 0;
    return WK_EVALUATED;
}

static bool load(struct wk_snapshot *snapshot, uint64_t address, uint32_t size, uint64_t value[2])
{
    if (size == snapshot->target->word_size)
        return wk_read_word(snapshot, address, value);
    uint8_t bytes[16];
    if (!snapshot->host->read(snapshot, address, bytes, size))
        return false;
    wk_other_from(bytes, size, snapshot->target->big_endian, value);
    return true;
}

/* A value of `size` bytes. */
static enum wk_evaluation evaluate(const struct wk_unwind_state *state, const struct wk_rule *rule,
                                   const struct wk_location *location, uint64_t cfa, uint32_t size,
                                   uint64_t value[2])
{
    const enum wk_location_kind kind = location->kind;
    enum wk_evaluation evaluation = WK_EVALUATED;
    value[0] = cfa;
    value[1] = 0;
    if (kind == WK_LOCATION_UNDEFINED)
        return WK_UNDEFINED;
    if (kind == WK_LOCATION_UNCHANGED)
        evaluation = read_register(state, location->column, value);
    else if (kind == WK_LOCATION_REGISTER || kind == WK_LOCATION_AT_REGISTER)
        evaluation = wk_unwind_operand(state, location->reg, value);
    else if (kind == WK_LOCATION_AT_EXPRESSION || kind == WK_LOCATION_IS_EXPRESSION)
        evaluation = wk_evaluate_expression(state, rule, location, cfa, value);
    if (evaluation != WK_EVALUATED)
        return evaluation;
    const uint64_t sum = value[0] + (uint64_t)location->offset;
    value[0] = size == 4 ? (uint32_t)sum : sum;
    value[1] = size > 8 ? value[1] : 0;
    const bool is_slot = kind == WK_LOCATION_AT_CFA || kind == WK_LOCATION_AT_REGISTER ||
                         kind == WK_LOCATION_AT_EXPRESSION;
    return !is_slot ||
                   load(state->snapshot, sum & wk_word_mask(state->snapshot->target), size, value)
               ? WK_EVALUATED
               : WK_UNEVALUABLE;
}

bool wk_unwind_value(const struct wk_unwind_state *state, const struct wk_rule *rule,
                     const struct wk_location *location, uint64_t cfa, uint64_t *value)
{
    uint64_t wide[2];
    const enum wk_evaluation evaluation =
        evaluate(state, rule, location, cfa, state->snapshot->target->word_size, wide);
    *value = wide[0];
    return evaluation == WK_EVALUATED;
}

bool wk_unwind_cfa(const struct wk_unwind_state *state, const struct wk_rule *rule, uint64_t *cfa)
{
    return wk_unwind_value(state, rule, &rule->cfa, 0, cfa);
}

/* A register's value, gathered from the columns that describe its parts. */
struct gathered {
    enum wk_evaluation evaluation;
    uint64_t bits;
    uint64_t value[2];
};

static void gather(const struct wk_unwind_state *state, const struct wk_rule *rule,
                   const struct wk_location *location, struct wk_other_part part, uint64_t cfa,
                   struct gathered *sum)
{
    uint64_t value[2];
    const enum wk_evaluation evaluation = evaluate(state, rule, location, cfa, part.size, value);
    sum->evaluation = evaluation > sum->evaluation ? evaluation : sum->evaluation;
    sum->bits |= part.bits;
    sum->value[0] = (sum->value[0] & ~part.bits) | (value[0] << part.shift & part.bits);
    sum->value[1] = value[1];
}

/* The parts that no column describes keep their values. */
static void complete(const struct wk_unwind_state *state, int32_t index, struct gathered *sum)
{
    uint64_t kept[2] = {0};
    if (sum->evaluation != WK_EVALUATED || sum->bits == UINT64_MAX)
        return;
    sum->evaluation = read_other(state, index, kept);
    sum->value[0] |= kept[0] & ~sum->bits;
    sum->value[1] = kept[1];
}

enum wk_evaluation wk_unwind_other(const struct wk_unwind_state *state, const struct wk_rule *rule,
                                   uint32_t index, uint64_t cfa, uint64_t value[2])
{
    struct gathered sum = {0};
    for (uint32_t i = 0; i < rule->count; i++) {
        const struct wk_location *location = &rule->columns[i];
        const struct wk_other_part part =
            wk_other_part_of(state->snapshot->target, location->column);
        if (part.index == (int32_t)index)
            gather(state, rule, location, part, cfa, &sum);
    }
    complete(state, (int32_t)index, &sum);
    memcpy(value, sum.value, sizeof sum.value);
    return sum.evaluation;
}

uint64_t wk_return_pc(struct wk_snapshot *snapshot, const struct wk_rule *rule, bool is_signed,
                      uint64_t return_address, uint64_t cfa)
{
    const uint64_t pc = return_address & snapshot->target->code_mask;
    if (snapshot->target->elf_machine != EM_AARCH64 || !pc)
        return pc;
    if (!is_signed)
        return return_address;
    /* One signature in 128 is all zeros. */
    if (pc != return_address || snapshot->host->authenticates(snapshot, pc, cfa, rule->uses_b_key))
        return pc;
    return pc | UINT64_C(1) << (KEY_A_ERROR_BIT + rule->uses_b_key);
}

bool wk_unwind_caller_pc(const struct wk_unwind_state *state, const struct wk_rule *rule,
                         uint64_t cfa, uint64_t *pc)
{
    const struct wk_location *sign_state = state->snapshot->target->elf_machine == EM_AARCH64
                                               ? wk_rule_location(rule, RA_SIGN_STATE)
                                               : NULL;
    uint64_t is_signed = rule->is_signed;
    if ((sign_state && !wk_unwind_value(state, rule, sign_state, cfa, &is_signed)) ||
        !wk_unwind_value(state, rule, &rule->return_address, cfa, pc))
        return false;
    *pc = wk_return_pc(state->snapshot, rule, is_signed & 1, *pc, cfa);
    return true;
}

/* What a step changes. Every rule speaks of the callee's registers, so none changes until all are
 * worked out. */
struct changes {
    uint64_t integers;
    uint64_t others;
    enum wk_evaluation evaluations[WK_INTEGER_COLUMNS + 1];
    uint64_t values[WK_INTEGER_COLUMNS + 1];
    struct gathered gathered[WK_MAX_OTHERS];
};

/* No claim can show that a scratch register's rule is unevaluable. It kills an exception in libgcc
 * all the same, so it ends the walk. */
static bool ends_walk(const struct wk_unwind_state *state, const struct wk_rule *rule,
                      int32_t column)
{
    const struct wk_target *target = state->snapshot->target;
    uint64_t unused;
    return rule->is_program || (column != target->sp && wk_saved_index(target, column) < 0 &&
                                state->snapshot->host->reg(state->snapshot, column, &unused));
}

static bool work_out(const struct wk_unwind_state *state, const struct wk_rule *rule, uint64_t cfa,
                     struct changes *changes)
{
    const struct wk_target *target = state->snapshot->target;
    changes->integers = changes->others = 0;
    for (uint32_t i = 0; i < rule->count; i++) {
        const struct wk_location *location = &rule->columns[i];
        const struct wk_other_part part = other_part(target, location->column);
        const int32_t slot = slot_of(target, location->column);
        if (part.index >= 0) {
            if (!(changes->others >> part.index & 1))
                changes->gathered[part.index] = (struct gathered){0};
            changes->others |= UINT64_C(1) << part.index;
            gather(state, rule, location, part, cfa, &changes->gathered[part.index]);
        } else if (slot >= 0) {
            uint64_t value[2];
            changes->integers |= UINT64_C(1) << slot;
            changes->evaluations[slot] =
                evaluate(state, rule, location, cfa, target->word_size, value);
            changes->values[slot] = value[0];
            if (changes->evaluations[slot] == WK_UNEVALUABLE &&
                ends_walk(state, rule, location->column))
                return false;
        }
    }
    for (uint64_t rest = changes->others; rest; rest &= rest - 1)
        complete(state, __builtin_ctzll(rest), &changes->gathered[__builtin_ctzll(rest)]);
    return true;
}

/* A return address of 0 marks the end of the stack, but a signal can interrupt a call of NULL. */
bool wk_unwind_step(struct wk_unwind_state *state, const struct wk_rule *rule)
{
    const struct wk_target *target = state->snapshot->target;
    uint64_t cfa;
    uint64_t pc;
    struct changes changes;
    if (rule->return_address.kind == WK_LOCATION_UNDEFINED || !wk_unwind_cfa(state, rule, &cfa) ||
        !wk_unwind_caller_pc(state, rule, cfa, &pc) || (!pc && !rule->signal_frame) ||
        !work_out(state, rule, cfa, &changes))
        return false;

    set(state, target->sp, WK_EVALUATED,
        (cfa - (uint64_t)target->cfa_offset) & wk_word_mask(target));
    for (uint64_t rest = changes.integers; rest; rest &= rest - 1) {
        const int32_t slot = __builtin_ctzll(rest);
        mark(&state->integers, slot, changes.evaluations[slot]);
        state->values[slot] = changes.values[slot];
    }
    for (uint64_t rest = changes.others; rest; rest &= rest - 1) {
        const int32_t index = __builtin_ctzll(rest);
        mark(&state->others, index, changes.gathered[index].evaluation);
        memcpy(state->other_values[index], changes.gathered[index].value, sizeof(uint64_t[2]));
    }
    /* The call overwrote whatever the caller had in the link register, so a rule that reads it is
     * wrong. */
    const bool is_lost = !rule->signal_frame && rule->return_address.column == target->link;
    set(state, rule->return_address.column, is_lost ? WK_UNEVALUABLE : WK_UNDEFINED, 0);
    state->restored_others = changes.others;
    state->pc = pc;
    state->interrupted = rule->signal_frame;
    state->is_under_signal |= rule->signal_frame;
    return true;
}

static bool claimed_value(const struct wk_unwind_state *state, int32_t number, uint64_t *value)
{
    *value = WK_BAD_RULE;
    return (state->integers.bad >> number & 1) || wk_unwind_register(state, number, value);
}

void wk_unwind_claim(const struct wk_unwind_state *state, struct wk_frame *frame)
{
    const struct wk_target *target = state->snapshot->target;
    uint64_t sp;
    if (claimed_value(state, target->sp, &sp))
        wk_claim_sp(frame, sp);
    for (uint32_t i = 0; i < target->saved_count; i++)
        if (claimed_value(state, target->saved[i], &frame->saved[i]))
            frame->known |= 1U << i;
}

void wk_unwind_claim_others(const struct wk_unwind_state *state, struct wk_walk *walk)
{
    static const uint64_t bad_rule[2] = {WK_BAD_RULE};
    for (uint64_t rest = state->restored_others; rest; rest &= rest - 1) {
        const int32_t index = __builtin_ctzll(rest);
        const uint64_t *value = state->others.known >> index & 1 ? state->other_values[index]
                                : state->others.bad >> index & 1 ? bad_rule
                                                                 : NULL;
        wk_claim_other(state->snapshot, walk, walk->count - 1,
                       state->snapshot->target->others[index].number, value);
    }
}
