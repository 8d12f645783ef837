#include "expression.h"

#include "../common/words.h"

#include <dwarf.h>

enum {
    MAX_DEPTH = 64,
    MAX_OPERATIONS = 1000,
    BRANCH_SIZE = 3,
};

struct machine {
    const struct wk_cfi_state *state;
    const struct wk_cfi_rule *rule;
    uint64_t cfa;
    bool failed;
    uint32_t depth;
    uint64_t stack[MAX_DEPTH];
};

static void push(struct machine *machine, uint64_t value)
{
    if (machine->depth == MAX_DEPTH)
        machine->failed = true;
    else
        machine->stack[machine->depth++] = value & wk_word_mask(machine->state->snapshot->target);
}

static uint64_t peek(struct machine *machine, uint64_t below_top)
{
    if (below_top < machine->depth)
        return machine->stack[machine->depth - 1 - below_top];
    machine->failed = true;
    return 0;
}

static uint64_t pop(struct machine *machine)
{
    const uint64_t value = peek(machine, 0);
    machine->depth -= machine->depth > 0;
    return value;
}

static int64_t as_signed(const struct machine *machine, uint64_t value)
{
    return wk_sign_extend(value, machine->state->snapshot->target->word_size * 8);
}

static void push_register(struct machine *machine, uint64_t number, uint64_t offset)
{
    uint64_t value = machine->state->pc;
    if (number > INT32_MAX || ((int32_t)number != machine->rule->pc_column &&
                               !wk_cfi_register(machine->state, (int32_t)number, &value)))
        machine->failed = true;
    push(machine, value + offset);
}

static void dereference(struct machine *machine, uint64_t size)
{
    uint64_t value = 0;
    const uint64_t address = pop(machine);
    if (machine->failed || !wk_read_number(machine->state->snapshot, address, size, &value))
        machine->failed = true;
    push(machine, value);
}

/* The top of the stack goes under the next `count - 1` values. */
static void rotate(struct machine *machine, uint32_t count)
{
    const uint64_t top = peek(machine, 0);
    if (machine->depth < count) {
        machine->failed = true;
        return;
    }
    uint64_t *lowest = &machine->stack[machine->depth - count];
    memmove(lowest + 1, lowest, (count - 1) * sizeof *lowest);
    *lowest = top;
}

static uint64_t combine(struct machine *machine, uint8_t atom, uint64_t left, uint64_t right)
{
    const int64_t signed_left = as_signed(machine, left);
    const int64_t signed_right = as_signed(machine, right);
    switch (atom) {
    case DW_OP_plus:
        return left + right;
    case DW_OP_minus:
        return left - right;
    case DW_OP_mul:
        return left * right;
    case DW_OP_div:
        if (right == 0)
            break;
        return signed_right == -1 ? -left : (uint64_t)(signed_left / signed_right);
    case DW_OP_mod:
        if (right == 0)
            break;
        return left % right;
    case DW_OP_and:
        return left & right;
    case DW_OP_or:
        return left | right;
    case DW_OP_xor:
        return left ^ right;
    case DW_OP_shl:
        return right < 64 ? left << right : 0;
    case DW_OP_shr:
        return right < 64 ? left >> right : 0;
    case DW_OP_shra:
        return (uint64_t)(signed_left >> (right < 64 ? right : 63));
    case DW_OP_eq:
        return left == right;
    case DW_OP_ne:
        return left != right;
    case DW_OP_lt:
        return signed_left < signed_right;
    case DW_OP_le:
        return signed_left <= signed_right;
    case DW_OP_gt:
        return signed_left > signed_right;
    case DW_OP_ge:
        return signed_left >= signed_right;
    default:
        break;
    }
    machine->failed = true;
    return 0;
}

/* False if the operation is not one that only pushes a value. */
static bool push_operand(struct machine *machine, const Dwarf_Op *op)
{
    if (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31)
        push(machine, (uint64_t)(op->atom - DW_OP_lit0));
    else if (op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts)
        push(machine, op->number);
    else if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31)
        push_register(machine, (uint64_t)(op->atom - DW_OP_breg0), op->number);
    else if (op->atom == DW_OP_bregx)
        push_register(machine, op->number, op->number2);
    else if (op->atom >= DW_OP_reg0 && op->atom <= DW_OP_reg31)
        push_register(machine, (uint64_t)(op->atom - DW_OP_reg0), 0);
    else if (op->atom == DW_OP_regx)
        push_register(machine, op->number, 0);
    else if (op->atom == DW_OP_addr)
        push(machine, op->number + machine->rule->bias);
    else if (op->atom == DW_OP_call_frame_cfa)
        push(machine, machine->cfa);
    else
        return false;
    return true;
}

static void operate(struct machine *machine, const Dwarf_Op *op)
{
    switch (op->atom) {
    case DW_OP_nop:
        break;
    case DW_OP_dup:
    case DW_OP_over:
        push(machine, peek(machine, op->atom == DW_OP_over));
        break;
    case DW_OP_pick:
        push(machine, peek(machine, op->number));
        break;
    case DW_OP_drop:
        pop(machine);
        break;
    case DW_OP_swap:
    case DW_OP_rot:
        rotate(machine, op->atom == DW_OP_swap ? 2 : 3);
        break;
    case DW_OP_deref:
        dereference(machine, machine->state->snapshot->target->word_size);
        break;
    case DW_OP_deref_size:
        dereference(machine, op->number);
        break;
    case DW_OP_plus_uconst:
        push(machine, pop(machine) + op->number);
        break;
    case DW_OP_neg:
        push(machine, -pop(machine));
        break;
    case DW_OP_not:
        push(machine, ~pop(machine));
        break;
    case DW_OP_abs: {
        const uint64_t value = pop(machine);
        push(machine, as_signed(machine, value) < 0 ? -value : value);
        break;
    }
    default: {
        const uint64_t right = pop(machine);
        push(machine, combine(machine, op->atom, pop(machine), right));
    }
    }
}

/* The index of the operation that a branch goes to, which is op_count for the end. */
static uint32_t branch_target(struct machine *machine, const struct wk_cfi_location *location,
                              const Dwarf_Op *branch)
{
    const uint64_t offset =
        branch->offset + BRANCH_SIZE + (uint64_t)wk_sign_extend(branch->number, 16);
    for (uint32_t i = 0; i < location->op_count; i++)
        if (location->ops[i].offset == offset)
            return i;
    if ((int64_t)offset < (int64_t)location->ops[location->op_count - 1].offset)
        machine->failed = true;
    return location->op_count;
}

/* A register plus an offset, perhaps dereferenced, is all that compilers write for realigned
 * frames. Returns that operation, or NULL for any other expression. */
static const Dwarf_Op *only_a_base(const struct wk_cfi_location *location, int32_t pc_column)
{
    const Dwarf_Op *op = location->ops;
    const Dwarf_Op *const end = op + location->op_count;
    op += op < end && op->atom == DW_OP_call_frame_cfa;
    if (op == end || op->atom < DW_OP_breg0 || op->atom > DW_OP_breg31 ||
        op->atom - DW_OP_breg0 == pc_column)
        return NULL;
    return op + 1 == end || (op + 2 == end && op[1].atom == DW_OP_deref) ? op : NULL;
}

static bool run(const struct wk_cfi_state *state, const struct wk_cfi_rule *rule,
                const struct wk_cfi_location *location, uint64_t cfa, uint64_t *result)
{
    struct machine machine = {.state = state, .rule = rule, .cfa = cfa};
    uint32_t operations = 0;
    for (uint32_t next = 0; next < location->op_count && !machine.failed;) {
        const Dwarf_Op *op = &location->ops[next++];
        if (++operations > MAX_OPERATIONS)
            return false;
        if (op->atom == DW_OP_skip || op->atom == DW_OP_bra) {
            if (op->atom == DW_OP_skip || pop(&machine) != 0)
                next = branch_target(&machine, location, op);
        } else if (!push_operand(&machine, op)) {
            operate(&machine, op);
        }
    }
    *result = pop(&machine);
    return !machine.failed;
}

bool wk_cfi_evaluate(const struct wk_cfi_state *state, const struct wk_cfi_rule *rule,
                     const struct wk_cfi_location *location, uint64_t cfa, uint64_t *result)
{
    const Dwarf_Op *base = only_a_base(location, rule->pc_column);
    if (!base)
        return run(state, rule, location, cfa, result);
    if (!wk_cfi_register(state, base->atom - DW_OP_breg0, result))
        return false;
    *result = (*result + base->number) & wk_word_mask(state->snapshot->target);
    return base + 1 == location->ops + location->op_count ||
           wk_read_word(state->snapshot, *result, result);
}
