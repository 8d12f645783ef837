#include "tables/expression.h"

#include "tables/cursor.h"
#include "tables/words.h"

#include <dwarf.h>

enum {
    MAX_DEPTH = 64,
    MAX_OPERATIONS = 1000,
};

struct evaluator {
    const struct wk_unwind_state *state;
    const struct wk_rule *rule;
    struct wk_cursor code; /* its `failed` stands for any failure */
    bool needs_undefined;
    uint32_t depth;
    uint64_t stack[MAX_DEPTH];
};

static void push(struct evaluator *machine, uint64_t value)
{
    if (machine->depth == MAX_DEPTH)
        machine->code.failed = true;
    else
        machine->stack[machine->depth++] = value & wk_word_mask(machine->state->snapshot->target);
}

static uint64_t peek(struct evaluator *machine, uint64_t below_top)
{
    if (below_top < machine->depth)
        return machine->stack[machine->depth - 1 - below_top];
    machine->code.failed = true;
    return 0;
}

static uint64_t pop(struct evaluator *machine)
{
    const uint64_t value = peek(machine, 0);
    machine->depth -= machine->depth > 0;
    return value;
}

static int64_t as_signed(const struct evaluator *machine, uint64_t value)
{
    return wk_sign_extend(value, machine->state->snapshot->target->word_size * 8);
}

static void push_register(struct evaluator *machine, int32_t number, bool has_offset)
{
    const int64_t offset = has_offset ? wk_take_sleb(&machine->code) : 0;
    uint64_t value[2] = {0};
    const enum wk_evaluation evaluation = wk_unwind_operand(machine->state, number, value);
    machine->needs_undefined = evaluation == WK_UNDEFINED && !machine->code.failed;
    machine->code.failed |= evaluation != WK_EVALUATED;
    push(machine, value[0] + (uint64_t)offset);
}

static void dereference(struct evaluator *machine, uint64_t size)
{
    uint64_t value = 0;
    const uint64_t address = pop(machine);
    if (machine->code.failed || !wk_read_number(machine->state->snapshot, address, size, &value))
        machine->code.failed = true;
    push(machine, value);
}

/* The top of the stack goes under the next `count - 1` values. */
static void rotate(struct evaluator *machine, uint32_t count)
{
    const uint64_t top = peek(machine, 0);
    if (machine->depth < count) {
        machine->code.failed = true;
        return;
    }
    uint64_t *lowest = &machine->stack[machine->depth - count];
    memmove(lowest + 1, lowest, (count - 1) * sizeof *lowest);
    *lowest = top;
}

static uint64_t combine(struct evaluator *machine, uint8_t atom, uint64_t left, uint64_t right)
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
    machine->code.failed = true;
    return 0;
}

/* False if the operation is not one that only pushes a value. */
static bool push_operand(struct evaluator *machine, uint8_t atom)
{
    struct wk_cursor *code = &machine->code;
    if (atom >= DW_OP_lit0 && atom <= DW_OP_lit31) {
        push(machine, (uint64_t)(atom - DW_OP_lit0));
    } else if (atom >= DW_OP_const1u && atom <= DW_OP_const8s) {
        /* Unsigned and signed alternate, for 1, 2, 4 and 8 bytes. */
        const uint32_t size = 1U << (atom - DW_OP_const1u) / 2;
        const bool is_signed = (atom - DW_OP_const1u) % 2;
        push(machine,
             is_signed ? (uint64_t)wk_take_signed(code, size) : wk_take_unsigned(code, size));
    } else if (atom == DW_OP_constu || atom == DW_OP_consts) {
        push(machine, atom == DW_OP_constu ? wk_take_uleb(code) : (uint64_t)wk_take_sleb(code));
    } else if (atom >= DW_OP_reg0 && atom <= DW_OP_breg31) {
        push_register(machine, (atom - DW_OP_reg0) % 32, atom >= DW_OP_breg0);
    } else if (atom == DW_OP_regx || atom == DW_OP_bregx) {
        push_register(machine, wk_take_column(code), atom == DW_OP_bregx);
    } else if (atom == DW_OP_addr || atom == DW_OP_GNU_encoded_addr) {
        const uint64_t encoding = atom == DW_OP_addr ? DW_EH_PE_absptr : wk_take_unsigned(code, 1);
        push(machine, wk_take_address(code, (uint8_t)encoding, machine->rule->bias));
    } else {
        return false;
    }
    return true;
}

static void branch(struct evaluator *machine, bool is_taken)
{
    const int64_t distance = wk_take_signed(&machine->code, 2);
    machine->code.offset += is_taken ? (uint64_t)distance : 0;
    machine->code.failed |= (int64_t)machine->code.offset < 0;
}

static void operate(struct evaluator *machine, uint8_t atom)
{
    switch (atom) {
    case DW_OP_skip:
    case DW_OP_bra:
        branch(machine, atom == DW_OP_skip || pop(machine) != 0);
        break;
    case DW_OP_nop:
        break;
    case DW_OP_dup:
    case DW_OP_over:
        push(machine, peek(machine, atom == DW_OP_over));
        break;
    case DW_OP_pick:
        push(machine, peek(machine, wk_take_unsigned(&machine->code, 1)));
        break;
    case DW_OP_drop:
        pop(machine);
        break;
    case DW_OP_swap:
    case DW_OP_rot:
        rotate(machine, atom == DW_OP_swap ? 2 : 3);
        break;
    case DW_OP_deref:
        dereference(machine, machine->state->snapshot->target->word_size);
        break;
    case DW_OP_deref_size:
        dereference(machine, wk_take_unsigned(&machine->code, 1));
        break;
    case DW_OP_plus_uconst:
        push(machine, pop(machine) + wk_take_uleb(&machine->code));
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
        push(machine, combine(machine, atom, pop(machine), right));
    }
    }
}

enum wk_evaluation wk_evaluate_expression(const struct wk_unwind_state *state,
                                          const struct wk_rule *rule,
                                          const struct wk_location *location, uint64_t cfa,
                                          uint64_t *result)
{
    struct evaluator machine = {
        .state = state,
        .rule = rule,
        .code = {.target = state->snapshot->target, .data = location->expression}};
    if (location->column != WK_CFA_COLUMN)
        push(&machine, cfa);
    for (uint32_t operations = 0; wk_cursor_has_more(&machine.code); operations++) {
        if (operations == MAX_OPERATIONS)
            return WK_UNEVALUABLE;
        const uint8_t atom = (uint8_t)wk_take_unsigned(&machine.code, 1);
        if (!push_operand(&machine, atom))
            operate(&machine, atom);
    }
    *result = pop(&machine);
    return machine.needs_undefined ? WK_UNDEFINED
           : machine.code.failed   ? WK_UNEVALUABLE
                                   : WK_EVALUATED;
}
