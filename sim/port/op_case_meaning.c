/* emit.h's comments, as code. */
#include "port/op_case.h"

#include <inttypes.h>

static char *describe_list(const struct wk_op_case *trial, const char *verb)
{
    const struct wk_op *op = &trial->op;
    char *text = wk_format("%s on %s:", verb, wk_register_name(trial->arch, op->base));
    for (uint32_t i = 0; i < op->count; i++) {
        char *longer = wk_format("%s %s", text, wk_register_name(trial->arch, op->list[i]));
        free(text);
        text = longer;
    }
    return text;
}

char *wk_op_case_describe(const struct wk_op_case *trial)
{
    static const char *const names[WK_OP_KIND_COUNT] = {
        [WK_OP_NOP] = "NOP",
        [WK_OP_PUSH] = "PUSH",
        [WK_OP_POP] = "POP",
        [WK_OP_CALL] = "CALL",
        [WK_OP_CALL_REGISTER] = "CALL_REGISTER",
        [WK_OP_JUMP] = "JUMP",
        [WK_OP_JUMP_REGISTER] = "JUMP_REGISTER",
        [WK_OP_JUMP_IF_ZERO] = "JUMP_IF_ZERO",
        [WK_OP_JUMP_IF_NOT_ZERO] = "JUMP_IF_NOT_ZERO",
        [WK_OP_RETURN] = "RETURN",
        [WK_OP_TRAP] = "TRAP",
        [WK_OP_POP_RETURN] = "POP_RETURN",
        [WK_OP_MILLICALL] = "MILLICALL",
        [WK_OP_SIGN] = "SIGN",
        [WK_OP_AUTHENTICATE] = "AUTHENTICATE",
    };
    const struct wk_op *op = &trial->op;
    const char *to = wk_register_name(trial->arch, op->to);
    const char *from = wk_register_name(trial->arch, op->from);
    const char *base = wk_register_name(trial->arch, op->base);
    switch (op->kind) {
    case WK_OP_MOVE:
        return wk_format("MOVE %s = %s", to, from);
    case WK_OP_CONSTANT:
        return wk_format("CONSTANT %s = %" PRId64, to, op->amount);
    case WK_OP_ADDRESS:
        return wk_format("ADDRESS %s = 0x%" PRIx64, to, op->address);
    case WK_OP_ADD:
        return wk_format("ADD %s = %s%+" PRId64, to, from, op->amount);
    case WK_OP_SUBTRACT:
        return wk_format("SUBTRACT %s from %s", from, to);
    case WK_OP_SHIFT_RIGHT:
        return wk_format("SHIFT_RIGHT %s by %" PRId64, to, op->amount);
    case WK_OP_ALIGN_DOWN:
        return wk_format("ALIGN_DOWN %s to %" PRId64, to, op->amount);
    case WK_OP_LOAD:
    case WK_OP_LOAD_FLOAT:
        return wk_format("LOAD %s = [%s%+" PRId64 "]", to, base, op->amount);
    case WK_OP_STORE:
    case WK_OP_STORE_FLOAT:
        return wk_format("STORE [%s%+" PRId64 "] = %s", base, op->amount, from);
    case WK_OP_READ_PC:
        return wk_format("READ_PC into %s", to);
    case WK_OP_PUSH_FRAME:
        return wk_format("PUSH_FRAME of %" PRId64 " on %s", op->amount, base);
    case WK_OP_PUSH:
    case WK_OP_POP:
    case WK_OP_POP_RETURN:
        return describe_list(trial, names[op->kind]);
    case WK_OP_CALL_REGISTER:
    case WK_OP_JUMP_REGISTER:
    case WK_OP_JUMP_IF_ZERO:
    case WK_OP_JUMP_IF_NOT_ZERO:
        return wk_format("%s with %s", names[op->kind], from);
    default:
        return wk_strdup(names[op->kind]);
    }
}

enum wk_flow wk_op_case_flow(const struct wk_op_case *trial)
{
    switch (trial->op.kind) {
    case WK_OP_CALL:
    case WK_OP_MILLICALL:
    case WK_OP_CALL_REGISTER:
        return WK_FLOW_CALL;
    case WK_OP_RETURN:
    case WK_OP_POP_RETURN:
        return WK_FLOW_RETURN;
    case WK_OP_JUMP_REGISTER:
        return WK_FLOW_INDIRECT_JUMP;
    default:
        return WK_FLOW_PLAIN;
    }
}

static void predict_list(const struct wk_op_case *trial, struct wk_state *state)
{
    const struct wk_arch *arch = trial->arch;
    const struct wk_op *op = &trial->op;
    const uint64_t word = arch->target.word_size;
    const uint64_t base = wk_state_get(arch, state, op->base);
    if (op->kind == WK_OP_PUSH) {
        for (uint32_t i = 0; i < op->count; i++)
            wk_state_store(arch, state, base - word * (op->count - i),
                           wk_state_get(arch, state, op->list[i]));
        wk_state_set(arch, state, op->base, base - word * op->count);
        return;
    }
    const bool returns = op->kind == WK_OP_POP_RETURN;
    for (uint32_t i = 0; i + returns < op->count; i++)
        wk_state_set(arch, state, op->list[i], wk_state_load(arch, state, base + word * i));
    wk_state_set(arch, state, op->base, base + word * op->count);
    if (returns)
        state->pc = trial->landing;
}

static void predict_transfer(const struct wk_op_case *trial, uint64_t next, struct wk_state *state)
{
    const struct wk_arch *arch = trial->arch;
    const struct wk_target *target = &arch->target;
    const struct wk_op *op = &trial->op;
    const uint64_t sp = wk_state_get(arch, state, target->sp);
    const bool is_zero = wk_state_get(arch, state, op->from) == 0;
    if (op->kind != (is_zero ? WK_OP_JUMP_IF_NOT_ZERO : WK_OP_JUMP_IF_ZERO))
        state->pc = trial->landing;

    const bool calls = wk_op_case_flow(trial) == WK_FLOW_CALL;
    if (calls && target->link != WK_REG_NONE) {
        wk_state_set(arch, state, op->kind == WK_OP_MILLICALL ? op->to : target->link,
                     next | arch->mode_bit);
    } else if (calls) {
        wk_state_store(arch, state, sp - target->word_size, next);
        wk_state_set(arch, state, target->sp, sp - target->word_size);
    } else if (op->kind == WK_OP_RETURN && target->link == WK_REG_NONE) {
        wk_state_set(arch, state, target->sp, sp + target->word_size + (uint64_t)op->amount);
    }
}

static void predict_operation(const struct wk_op_case *trial, uint64_t next, struct wk_state *state)
{
    const struct wk_arch *arch = trial->arch;
    const struct wk_op *op = &trial->op;
    const uint64_t amount = (uint64_t)op->amount;
    const uint64_t from = wk_state_get(arch, state, op->from);
    const uint64_t base = wk_state_get(arch, state, op->base);
    switch (op->kind) {
    case WK_OP_NOP:
    case WK_OP_TRAP:
    case WK_OP_AUTHENTICATE: /* is tried after WK_OP_SIGN */
        break;
    case WK_OP_MOVE:
    case WK_OP_ADD:
        wk_state_set(arch, state, op->to, from + amount);
        break;
    case WK_OP_CONSTANT:
    case WK_OP_ADDRESS:
        wk_state_set(arch, state, op->to, op->kind == WK_OP_ADDRESS ? op->address : amount);
        break;
    case WK_OP_SUBTRACT:
        wk_state_set(arch, state, op->to, wk_state_get(arch, state, op->to) - from);
        break;
    case WK_OP_SHIFT_RIGHT:
        wk_state_set(arch, state, op->to, wk_state_get(arch, state, op->to) >> amount);
        break;
    case WK_OP_ALIGN_DOWN:
        wk_state_set(arch, state, op->to, wk_state_get(arch, state, op->to) & -amount);
        break;
    case WK_OP_LOAD:
        wk_state_set(arch, state, op->to, wk_state_load(arch, state, base + amount));
        break;
    case WK_OP_STORE:
        wk_state_store(arch, state, base + amount, from);
        break;
    case WK_OP_LOAD_FLOAT:
    case WK_OP_STORE_FLOAT:
        wk_state_access_float(arch, state, op->kind == WK_OP_LOAD_FLOAT, wk_float_operand(op),
                              base + amount);
        break;
    case WK_OP_PUSH_FRAME:
        wk_state_store(arch, state, base - amount, base);
        wk_state_set(arch, state, op->base, base - amount);
        break;
    case WK_OP_PUSH:
    case WK_OP_POP:
    case WK_OP_POP_RETURN:
        predict_list(trial, state);
        break;
    case WK_OP_READ_PC: /* the value depends on the code, and is checked apart */
        wk_state_forget(arch, state, op->to);
        wk_state_forget(arch, state, arch->target.link);
        break;
    case WK_OP_SIGN:
        wk_state_forget(arch, state, arch->target.link);
        break;
    default:
        predict_transfer(trial, next, state);
    }
}

void wk_op_case_predict(const struct wk_op_case *trial, uint64_t next, struct wk_state *state)
{
    const struct wk_arch *arch = trial->arch;
    const struct wk_register_list general = wk_general_registers(arch);
    *state = trial->start;
    state->pc = next;
    /* Runtimes keep nothing in the other registers. Stated effects still have to cover them. */
    for (uint32_t i = 0; i < arch->register_count; i++) {
        const int32_t number = arch->registers[i].dwarf;
        if (!wk_is_listed(&general, number) && number != arch->target.sp &&
            number != arch->target.link)
            wk_state_forget(arch, state, number);
    }
    predict_operation(trial, next, state);
}
