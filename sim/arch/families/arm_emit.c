#include "arch/families/arm.h"

#define DWARF_D0 256

struct arm_writer {
    const struct wk_arm_encoder *encoder;
    struct wk_code *code;
};

static void emit_move(struct arm_writer out, int32_t to, int32_t from)
{
    out.encoder->move(out.code, (uint32_t)to, (uint32_t)from);
    wk_sets(out.code, to, from, 0);
}

/* With `both_halves` the size does not depend on the value. */
static void emit_constant(struct arm_writer out, int32_t to, uint32_t value, bool both_halves)
{
    const int32_t reg = to == WK_ARM_SP ? WK_ARM_IP : to;
    out.encoder->move_half(out.code, (uint32_t)reg, value & 0xffff, false);
    wk_clobbers(out.code, reg);
    if (both_halves || value >> 16) {
        out.encoder->move_half(out.code, (uint32_t)reg, value >> 16, true);
        wk_clobbers(out.code, reg);
    }
    if (reg != to)
        emit_move(out, to, reg);
}

static void emit_add(struct arm_writer out, int32_t to, int32_t from, int64_t amount)
{
    const struct wk_arm_encoder *encoder = out.encoder;
    if (amount == 0) {
        encoder->move(out.code, (uint32_t)to, (uint32_t)from);
    } else if (to == WK_ARM_SP && from != WK_ARM_SP && !encoder->computes_into_sp) {
        emit_add(out, WK_ARM_IP, from, amount);
        encoder->move(out.code, WK_ARM_SP, WK_ARM_IP);
    } else if (!encoder->add(out.code, (uint32_t)to, (uint32_t)from, amount)) {
        emit_constant(out, WK_ARM_IP, (uint32_t)amount, false);
        encoder->add_ip(out.code, (uint32_t)to, (uint32_t)from);
    }
    wk_sets(out.code, to, from, amount);
}

static void emit_align_down(struct arm_writer out, int32_t to, int64_t alignment)
{
    const bool indirect = to == WK_ARM_SP && !out.encoder->computes_into_sp;
    const int32_t reg = indirect ? WK_ARM_IP : to;
    if (indirect)
        emit_move(out, reg, to);
    out.encoder->clear_bits(out.code, (uint32_t)reg, (uint32_t)alignment - 1);
    wk_clobbers(out.code, reg);
    if (indirect) {
        out.encoder->move(out.code, WK_ARM_SP, WK_ARM_IP);
        wk_clobbers(out.code, to);
    }
}

static void emit_access(struct arm_writer out, bool load, int32_t reg, int32_t base, int64_t offset)
{
    if (!out.encoder->access(out.code, load, (uint32_t)reg, (uint32_t)base, offset)) {
        emit_add(out, WK_ARM_IP, base, offset);
        out.encoder->access(out.code, load, (uint32_t)reg, WK_ARM_IP, 0);
    }
    wk_code_effect(out.code, load ? WK_EFFECT_LOAD : WK_EFFECT_STORE, reg, base, offset);
}

/* vldr and vstr have the same bits in both instruction sets, and reach 1020 bytes. */
static void emit_float_access(struct arm_writer out, const struct wk_op *op)
{
    const bool is_near = op->amount >= 0 && op->amount <= 1020;
    if (!is_near)
        emit_add(out, WK_ARM_IP, op->base, op->amount);
    const uint32_t address =
        is_near ? (uint32_t)op->base << 16 | (uint32_t)op->amount / 4 : WK_ARM_IP << 16;
    out.encoder->wide(out.code, (op->kind == WK_OP_LOAD_FLOAT ? 0xed900b00 : 0xed800b00) |
                                    (uint32_t)(wk_float_operand(op) - DWARF_D0) << 12 | address);
    wk_code_float_effect(out.code, op);
}

static uint32_t mask_of(const int32_t *regs, uint32_t count)
{
    uint32_t mask = 0;
    for (uint32_t i = 0; i < count; i++)
        mask |= 1U << regs[i];
    return mask;
}

/* One instruction moves registers in ascending order only, so a list goes run by run. */
static void emit_push(struct arm_writer out, const struct wk_op *op)
{
    for (uint32_t end = op->count, start; end > 0; end = start) {
        start = end - 1;
        while (start > 0 && op->list[start - 1] < op->list[start])
            start--;
        out.encoder->multiple(out.code, false, (uint32_t)op->base,
                              mask_of(op->list + start, end - start));
        wk_sets(out.code, op->base, op->base, -4 * (int64_t)(end - start));
        for (uint32_t i = start; i < end; i++)
            wk_stores(out.code, op->list[i], op->base, 4 * (i - start));
    }
}

static bool emit_pop(struct arm_writer out, const struct wk_op *op)
{
    const bool returns = op->kind == WK_OP_POP_RETURN;
    if (returns && (op->count == 0 || op->list[op->count - 1] != WK_ARM_LR))
        return false;
    for (uint32_t start = 0, end; start < op->count; start = end) {
        end = start + 1;
        while (end < op->count && op->list[end - 1] < op->list[end])
            end++;
        const uint32_t mask = mask_of(op->list + start, end - start);
        if (returns && end == op->count) {
            out.encoder->multiple(out.code, true, (uint32_t)op->base,
                                  mask ^ (1U << WK_ARM_LR | 1U << WK_ARM_PC));
            break;
        }
        out.encoder->multiple(out.code, true, (uint32_t)op->base, mask);
        for (uint32_t i = start; i < end; i++)
            wk_loads(out.code, op->list[i], op->base, 4 * (i - start));
        wk_sets(out.code, op->base, op->base, 4 * (end - start));
    }
    return true;
}

static void emit_read_pc(struct arm_writer out, int32_t to)
{
    const struct wk_op call = {.kind = WK_OP_CALL, .address = wk_code_here(out.code) + 4};
    out.encoder->other(out.code, &call);
    wk_clobbers(out.code, WK_ARM_LR);
    if (to != WK_ARM_LR)
        emit_move(out, to, WK_ARM_LR);
}

bool wk_arm_family_emit(const struct wk_arm_encoder *encoder, struct wk_code *code,
                        const struct wk_op *op)
{
    const struct arm_writer out = {encoder, code};
    switch (op->kind) {
    case WK_OP_MOVE:
        emit_move(out, op->to, op->from);
        return true;
    case WK_OP_CONSTANT:
        emit_constant(out, op->to, (uint32_t)op->amount, false);
        return true;
    case WK_OP_ADDRESS:
        emit_constant(out, op->to, (uint32_t)op->address, true);
        return true;
    case WK_OP_ADD:
        emit_add(out, op->to, op->from, op->amount);
        return true;
    case WK_OP_ALIGN_DOWN:
        emit_align_down(out, op->to, op->amount);
        return true;
    case WK_OP_LOAD_FLOAT:
    case WK_OP_STORE_FLOAT:
        emit_float_access(out, op);
        return true;
    case WK_OP_LOAD:
        emit_access(out, true, op->to, op->base, op->amount);
        return true;
    case WK_OP_STORE:
        emit_access(out, false, op->from, op->base, op->amount);
        return true;
    case WK_OP_PUSH:
        emit_push(out, op);
        return true;
    case WK_OP_POP:
    case WK_OP_POP_RETURN:
        return emit_pop(out, op);
    case WK_OP_READ_PC:
        emit_read_pc(out, op->to);
        return true;
    default:
        return encoder->other(code, op);
    }
}
