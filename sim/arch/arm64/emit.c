#include "arch/encode.h"
#include "arch/ports.h"

enum {
    SCRATCH = 16,
    LR = 30,
    SP = 31, /* in some fields the same number means the zero register */
    D0 = 64,
};

enum indexing {
    OFFSET,
    PRE_INDEX,
    POST_INDEX,
};

static void put(struct wk_code *code, uint32_t word)
{
    wk_put_little(code, word, 4);
}

static uint32_t rd(int32_t reg)
{
    return (uint32_t)reg;
}

static uint32_t rn(int32_t reg)
{
    return (uint32_t)reg << 5;
}

static uint32_t rm(int32_t reg)
{
    return (uint32_t)reg << 16;
}

static void emit_move(struct wk_code *code, int32_t to, int32_t from)
{
    put(code, (to == SP || from == SP ? 0x91000000 | rn(from) : 0xaa0003e0 | rm(from)) | rd(to));
    wk_sets(code, to, from, 0);
}

/* Always sets the first `halves` 16-bit parts, so that an address has one size. */
static void emit_constant(struct wk_code *code, int32_t to, uint64_t value, uint32_t halves)
{
    const int32_t reg = to == SP ? SCRATCH : to;
    const bool inverted = (int64_t)value < 0;
    put(code, (inverted ? 0x92800000 : 0xd2800000) |
                  wk_bits(inverted ? ~value : value, 15, 0) << 5 | rd(reg));
    wk_clobbers(code, reg);
    for (uint32_t i = 1; i < 4; i++) {
        const uint32_t half = wk_bits(value, 16 * i + 15, 16 * i);
        if (i >= halves && half == (inverted ? 0xffff : 0))
            continue;
        put(code, 0xf2800000 | i << 21 | half << 5 | rd(reg));
        wk_clobbers(code, reg);
    }
    if (reg != to)
        emit_move(code, to, reg);
}

static void emit_add(struct wk_code *code, int32_t to, int32_t from, int64_t amount)
{
    const uint32_t size = (uint32_t)llabs(amount);
    const uint32_t operands = (amount < 0 ? 0x40000000 : 0) | rn(from) | rd(to);
    if (size < 0x1000) {
        put(code, 0x91000000 | size << 10 | operands);
    } else if ((size & ~0xfff000U) == 0) {
        put(code, 0x91400000 | size >> 12 << 10 | operands);
    } else {
        emit_constant(code, SCRATCH, size, 1);
        put(code, 0x8b206000 | rm(SCRATCH) | operands);
    }
    wk_sets(code, to, from, amount);
}

static void emit_align_down(struct wk_code *code, int32_t to, int64_t alignment)
{
    const uint32_t zeros = (uint32_t)__builtin_ctzll((uint64_t)alignment);
    if (zeros == 0)
        return;
    if (to == SP)
        emit_move(code, SCRATCH, SP);
    put(code, 0x92400000 | (64 - zeros) << 16 | (63 - zeros) << 10 | rn(to == SP ? SCRATCH : to) |
                  rd(to));
    wk_clobbers(code, to);
}

static void put_access(struct wk_code *code, bool load, int32_t reg, int32_t base, int64_t offset)
{
    const uint32_t moved = reg >= D0 ? 0x04000000 | rd(reg - D0) : rd(reg);
    const uint32_t operands = (load ? 0x00400000 : 0) | rn(base) | moved;
    if (offset >= 0 && offset < 0x8000 && offset % 8 == 0) {
        put(code, 0xf9000000 | (uint32_t)offset / 8 << 10 | operands);
    } else if (wk_fits(offset, 9)) {
        put(code, 0xf8000000 | wk_bits((uint64_t)offset, 8, 0) << 12 | operands);
    } else {
        emit_constant(code, SCRATCH, (uint64_t)offset, 1);
        put(code, 0xf8206800 | rm(SCRATCH) | operands);
    }
}

static void emit_load(struct wk_code *code, int32_t to, int32_t base, int64_t offset)
{
    const int32_t reg = to == SP ? SCRATCH : to;
    put_access(code, true, reg, base, offset);
    wk_loads(code, reg, base, offset);
    if (reg != to)
        emit_move(code, to, reg);
}

static bool emit_store(struct wk_code *code, int32_t from, int32_t base, int64_t offset)
{
    if (from == SP) {
        /* The scratch register holds the value, so it cannot hold the offset too. */
        if (!wk_fits(offset, 9) && (offset < 0 || offset >= 0x8000 || offset % 8))
            return false;
        emit_move(code, SCRATCH, SP);
    }
    put_access(code, false, from == SP ? SCRATCH : from, base, offset);
    wk_stores(code, from, base, offset);
    return true;
}

/* Moves the one or two registers that start at list[first], with the effects of doing so. */
static void emit_group(struct wk_code *code, const struct wk_op *op, uint32_t first,
                       enum indexing indexing, int64_t offset)
{
    static const uint32_t pair_opcodes[] = {0xa9000000, 0xa9800000, 0xa8800000};
    const bool load = op->kind == WK_OP_POP;
    const uint32_t count = WK_MIN(2, op->count - first);
    const int32_t *regs = &op->list[first];
    const uint32_t operands = (load ? 0x00400000 : 0) | rn(op->base) | rd(regs[0]);
    if (count == 2)
        put(code, pair_opcodes[indexing] | wk_bits((uint64_t)offset, 9, 3) << 15 |
                      (uint32_t)regs[1] << 10 | operands);
    else if (indexing == OFFSET)
        put_access(code, load, regs[0], op->base, offset);
    else
        put(code, (indexing == PRE_INDEX ? 0xf8000c00 : 0xf8000400) |
                      wk_bits((uint64_t)offset, 8, 0) << 12 | operands);

    if (indexing == PRE_INDEX)
        wk_sets(code, op->base, op->base, offset);
    for (uint32_t i = 0; i < count; i++)
        wk_code_effect(code, load ? WK_EFFECT_LOAD : WK_EFFECT_STORE, regs[i], op->base,
                       8 * (first + i));
    if (indexing == POST_INDEX)
        wk_sets(code, op->base, op->base, offset);
}

static void emit_push(struct wk_code *code, const struct wk_op *op)
{
    if (op->count)
        emit_group(code, op, 0, PRE_INDEX, -8 * (int64_t)op->count);
    for (uint32_t i = 2; i < op->count; i += 2)
        emit_group(code, op, i, OFFSET, 8 * i);
}

static bool emit_pop(struct wk_code *code, const struct wk_op *op)
{
    for (uint32_t i = 0; i + 1 < op->count; i += 2) {
        if (op->list[i] == op->list[i + 1]) /* ldp leaves this undefined */
            return false;
    }
    for (uint32_t i = 2; i < op->count; i += 2)
        emit_group(code, op, i, OFFSET, 8 * i);
    if (op->count)
        emit_group(code, op, 0, POST_INDEX, 8 * op->count);
    return true;
}

static bool emit_transfer(struct wk_code *code, const struct wk_op *op)
{
    switch (op->kind) {
    case WK_OP_CALL:
    case WK_OP_JUMP:
        put(code, (op->kind == WK_OP_CALL ? 0x94000000 : 0x14000000) |
                      wk_bits(wk_reach(code, op->address, 0, 28), 27, 2));
        return true;
    case WK_OP_CALL_REGISTER:
        put(code, 0xd63f0000 | rn(op->from));
        return true;
    case WK_OP_JUMP_REGISTER:
        put(code, 0xd61f0000 | rn(op->from));
        return true;
    case WK_OP_JUMP_IF_ZERO:
    case WK_OP_JUMP_IF_NOT_ZERO:
        put(code, (op->kind == WK_OP_JUMP_IF_ZERO ? 0xb4000000 : 0xb5000000) |
                      wk_bits(wk_reach(code, op->address, 0, 21), 20, 2) << 5 | rd(op->from));
        return true;
    case WK_OP_RETURN:
        put(code, 0xd65f0000 | rn(LR));
        return true;
    case WK_OP_READ_PC:
        put(code, 0x94000001);
        wk_clobbers(code, LR);
        if (op->to != LR)
            emit_move(code, op->to, LR);
        return true;
    case WK_OP_TRAP:
        put(code, 0xd4200000);
        return true;
    default:
        return false;
    }
}

bool wk_arm64_emit(struct wk_code *code, const struct wk_op *op)
{
    switch (op->kind) {
    case WK_OP_NOP:
        put(code, 0xd503201f);
        return true;
    case WK_OP_MOVE:
        emit_move(code, op->to, op->from);
        return true;
    case WK_OP_CONSTANT:
        emit_constant(code, op->to, (uint64_t)op->amount, 1);
        return true;
    case WK_OP_ADDRESS:
        emit_constant(code, op->to, (uint32_t)op->address, 2);
        return true;
    case WK_OP_ADD:
        if (op->amount == 0)
            emit_move(code, op->to, op->from);
        else
            emit_add(code, op->to, op->from, op->amount);
        return true;
    case WK_OP_ALIGN_DOWN:
        emit_align_down(code, op->to, op->amount);
        return true;
    case WK_OP_SUBTRACT:
        put(code, 0xcb000000 | rm(op->from) | rn(op->to) | rd(op->to));
        wk_clobbers(code, op->to);
        return true;
    case WK_OP_SHIFT_RIGHT:
        put(code, 0xd340fc00 | (uint32_t)op->amount << 16 | rn(op->to) | rd(op->to));
        wk_clobbers(code, op->to);
        return true;
    case WK_OP_LOAD_FLOAT:
    case WK_OP_STORE_FLOAT:
        put_access(code, op->kind == WK_OP_LOAD_FLOAT, wk_float_operand(op), op->base, op->amount);
        wk_code_float_effect(code, op);
        return true;
    case WK_OP_LOAD:
        emit_load(code, op->to, op->base, op->amount);
        return true;
    case WK_OP_STORE:
        return emit_store(code, op->from, op->base, op->amount);
    case WK_OP_PUSH:
        emit_push(code, op);
        return true;
    case WK_OP_POP:
        return emit_pop(code, op);
    case WK_OP_SIGN:
    case WK_OP_AUTHENTICATE:
        put(code, op->kind == WK_OP_SIGN ? 0xd503233f : 0xd50323bf);
        wk_code_effect(code, WK_EFFECT_TOGGLE_SIGNATURE, LR, WK_REG_NONE, 0);
        return true;
    default:
        return emit_transfer(code, op);
    }
}
