/* Uses a compressed form wherever an assembler would, except where an address decides. */
#include "arch/families/riscv.h"

enum opcode {
    ADDI = 0x0013,
    SLLI = 0x1013,
    SRLI = 0x5013,
    ANDI = 0x7013,
    ADDIW = 0x001b,
    LOAD = 0x0003,
    STORE = 0x0023,
    ADD = 0x0033,
    SUB = 0x40000033,
    LUI = 0x0037,
    BEQ = 0x0063,
    BNE = 0x1063,
    JAL = 0x006f,
};

#define DWARF_F0 32
#define DOUBLE 0x3004 /* makes fld of LOAD, and fsd of STORE */

struct riscv_writer {
    struct wk_code *code;
    uint32_t word_size;
};

static void put(struct riscv_writer out, uint32_t word)
{
    wk_put_little(out.code, word, 4);
}

static void put_compressed(struct riscv_writer out, uint32_t half)
{
    wk_put_little(out.code, half, 2);
}

static uint32_t rd(int32_t reg)
{
    return (uint32_t)reg << 7;
}

static uint32_t rs1(int32_t reg)
{
    return (uint32_t)reg << 15;
}

static uint32_t rs2(int32_t reg)
{
    return (uint32_t)reg << 20;
}

static void put_immediate(struct riscv_writer out, uint32_t opcode, int32_t to, int32_t from,
                          int64_t value)
{
    put(out, opcode | rd(to) | rs1(from) | (uint32_t)value << 20);
}

static void put_addi(struct riscv_writer out, int32_t to, int32_t from, int64_t amount)
{
    const uint64_t bits = (uint64_t)amount;
    const uint32_t small = wk_bits(bits, 5, 5) << 12 | rd(to) | wk_bits(bits, 4, 0) << 2;
    const bool from_sp = from == WK_RISCV_SP;
    if (from == WK_RISCV_ZERO && wk_fits(amount, 6))
        put_compressed(out, 0x4001 | small);
    else if (amount == 0)
        put_compressed(out, 0x8002 | rd(to) | (uint32_t)from << 2);
    else if (to == from && wk_fits(amount, 6))
        put_compressed(out, 0x0001 | small);
    else if (to == from && from_sp && amount % 16 == 0 && wk_fits(amount, 10))
        put_compressed(out, 0x6101 | wk_bits(bits, 9, 9) << 12 | wk_bits(bits, 4, 4) << 6 |
                                wk_bits(bits, 6, 6) << 5 | wk_bits(bits, 8, 7) << 3 |
                                wk_bits(bits, 5, 5) << 2);
    else if (from_sp && to >= 8 && to < 16 && (bits & ~UINT64_C(0x3fc)) == 0)
        put_compressed(out, wk_bits(bits, 5, 4) << 11 | wk_bits(bits, 9, 6) << 7 |
                                wk_bits(bits, 2, 2) << 6 | wk_bits(bits, 3, 3) << 5 |
                                (uint32_t)(to - 8) << 2);
    else
        put_immediate(out, ADDI, to, from, amount);
}

static void emit_addi(struct riscv_writer out, int32_t to, int32_t from, int64_t amount)
{
    put_addi(out, to, from, amount);
    wk_sets(out.code, to, from, amount);
}

static int64_t low_part(int64_t value)
{
    return ((value & 0xfff) ^ 0x800) - 0x800;
}

/* Always two instructions. */
static void emit_word(struct riscv_writer out, int32_t to, int32_t value)
{
    put(out, LUI | rd(to) | (((uint32_t)value + 0x800) & 0xfffff000));
    wk_clobbers(out.code, to);
    put_immediate(out, out.word_size == 8 ? ADDIW : ADDI, to, to, low_part(value));
    wk_clobbers(out.code, to);
}

static void emit_constant(struct riscv_writer out, int32_t to, int64_t value)
{
    if (wk_fits(value, 12)) {
        put_addi(out, to, WK_RISCV_ZERO, value);
        wk_clobbers(out.code, to);
    } else if (wk_fits(value, 32)) {
        emit_word(out, to, (int32_t)value);
    } else {
        const int64_t low = low_part(value);
        emit_constant(out, to, (int64_t)((uint64_t)value - (uint64_t)low) >> 12);
        put_immediate(out, SLLI, to, to, 12);
        wk_clobbers(out.code, to);
        if (low)
            emit_addi(out, to, to, low);
    }
}

static void emit_value(struct riscv_writer out, const struct wk_op *op)
{
    const int32_t reg = op->to == WK_RISCV_SP ? WK_RISCV_T6 : op->to;
    if (op->kind == WK_OP_ADDRESS)
        emit_word(out, reg, (int32_t)op->address);
    else
        emit_constant(out, reg, out.word_size == 4 ? (int32_t)op->amount : op->amount);
    if (reg != op->to)
        emit_addi(out, op->to, reg, 0);
}

static void emit_add(struct riscv_writer out, int32_t to, int32_t from, int64_t amount)
{
    if (wk_fits(amount, 12)) {
        put_addi(out, to, from, amount);
    } else {
        emit_constant(out, WK_RISCV_T6, amount);
        put(out, ADD | rd(to) | rs1(from) | rs2(WK_RISCV_T6));
    }
    wk_sets(out.code, to, from, amount);
}

/* c.lwsp, c.ldsp, c.swsp, c.sdsp: the offset's high bits take the place of its zero low bits. */
static void put_stack_access(struct riscv_writer out, bool load, int32_t reg, uint32_t offset)
{
    const uint32_t field = (offset & 63) | offset >> 6;
    const uint32_t wide = out.word_size == 8 ? 0x2000 : 0;
    if (load)
        put_compressed(out, 0x4002 | wide | field >> 5 << 12 | rd(reg) | (field & 31) << 2);
    else
        put_compressed(out, 0xc002 | wide | field << 7 | (uint32_t)reg << 2);
}

static void put_access(struct riscv_writer out, bool load, int32_t reg, int32_t base,
                       int64_t offset)
{
    const bool is_float = reg >= DWARF_F0;
    const uint32_t width = is_float ? DOUBLE : out.word_size == 8 ? 0x3000 : 0x2000;
    reg %= DWARF_F0;
    if (!is_float && base == WK_RISCV_SP && offset >= 0 && offset < 64 * out.word_size &&
        offset % out.word_size == 0)
        put_stack_access(out, load, reg, (uint32_t)offset);
    else if (load)
        put_immediate(out, LOAD | width, reg, base, offset);
    else
        put(out, STORE | width | wk_bits((uint64_t)offset, 11, 5) << 25 | rs2(reg) | rs1(base) |
                     wk_bits((uint64_t)offset, 4, 0) << 7);
}

static void emit_access(struct riscv_writer out, bool load, int32_t reg, int32_t base,
                        int64_t offset)
{
    if (wk_fits(offset, 12)) {
        put_access(out, load, reg, base, offset);
    } else {
        emit_add(out, WK_RISCV_T6, base, offset);
        put_access(out, load, reg, WK_RISCV_T6, 0);
    }
    wk_code_effect(out.code, load ? WK_EFFECT_LOAD : WK_EFFECT_STORE, reg, base, offset);
}

static void emit_list(struct riscv_writer out, const struct wk_op *op)
{
    const bool load = op->kind == WK_OP_POP;
    const int64_t size = (int64_t)out.word_size * op->count;
    if (!load && size)
        emit_addi(out, op->base, op->base, -size);
    for (uint32_t i = op->count; i-- > 0;)
        emit_access(out, load, op->list[i], op->base, out.word_size * i);
    if (load && size)
        emit_addi(out, op->base, op->base, size);
}

static void put_jal(struct riscv_writer out, int32_t link, uint64_t target)
{
    const uint32_t distance = wk_reach(out.code, target, 0, 21);
    put(out, JAL | rd(link) | wk_bits(distance, 20, 20) << 31 | wk_bits(distance, 10, 1) << 21 |
                 wk_bits(distance, 11, 11) << 20 | wk_bits(distance, 19, 12) << 12);
}

static bool emit_transfer(struct riscv_writer out, const struct wk_op *op)
{
    switch (op->kind) {
    case WK_OP_CALL:
    case WK_OP_JUMP:
        put_jal(out, op->kind == WK_OP_CALL ? WK_RISCV_RA : WK_RISCV_ZERO, op->address);
        return true;
    case WK_OP_MILLICALL:
        if (op->to != WK_RISCV_T0)
            return false;
        put_jal(out, op->to, op->address);
        return true;
    case WK_OP_CALL_REGISTER:
        put_compressed(out, 0x9002 | rd(op->from));
        return true;
    case WK_OP_JUMP_REGISTER:
        put_compressed(out, 0x8002 | rd(op->from));
        return true;
    case WK_OP_JUMP_IF_ZERO:
    case WK_OP_JUMP_IF_NOT_ZERO:
        /* A branch reaches only 4 KB, so the opposite one hops over a jump. */
        put(out, (op->kind == WK_OP_JUMP_IF_ZERO ? BNE : BEQ) | rs1(op->from) | 8 << 7);
        put_jal(out, WK_RISCV_ZERO, op->address);
        return true;
    case WK_OP_RETURN:
        put_compressed(out, 0x8002 | rd(WK_RISCV_RA));
        return true;
    case WK_OP_READ_PC:
        put_jal(out, WK_RISCV_RA, wk_code_here(out.code) + 4);
        wk_clobbers(out.code, WK_RISCV_RA);
        if (op->to != WK_RISCV_RA)
            emit_addi(out, op->to, WK_RISCV_RA, 0);
        return true;
    case WK_OP_TRAP:
        put_compressed(out, 0x9002);
        return true;
    default:
        return false;
    }
}

bool wk_riscv_emit(uint32_t word_size, struct wk_code *code, const struct wk_op *op)
{
    const struct riscv_writer out = {code, word_size};
    switch (op->kind) {
    case WK_OP_NOP:
        put_compressed(out, 0x0001);
        return true;
    case WK_OP_MOVE:
        emit_addi(out, op->to, op->from, 0);
        return true;
    case WK_OP_CONSTANT:
    case WK_OP_ADDRESS:
        emit_value(out, op);
        return true;
    case WK_OP_ADD:
        emit_add(out, op->to, op->from, op->amount);
        return true;
    case WK_OP_ALIGN_DOWN:
        put_immediate(out, ANDI, op->to, op->to, -op->amount);
        wk_clobbers(code, op->to);
        return true;
    case WK_OP_SUBTRACT:
        put(out, SUB | rd(op->to) | rs1(op->to) | rs2(op->from));
        wk_clobbers(code, op->to);
        return true;
    case WK_OP_SHIFT_RIGHT:
        put_immediate(out, SRLI, op->to, op->to, op->amount);
        wk_clobbers(code, op->to);
        return true;
    case WK_OP_LOAD_FLOAT:
    case WK_OP_STORE_FLOAT:
        emit_access(out, op->kind == WK_OP_LOAD_FLOAT, wk_float_operand(op), op->base, op->amount);
        return true;
    case WK_OP_LOAD:
        emit_access(out, true, op->to, op->base, op->amount);
        return true;
    case WK_OP_STORE:
        emit_access(out, false, op->from, op->base, op->amount);
        return true;
    case WK_OP_PUSH:
    case WK_OP_POP:
        emit_list(out, op);
        return true;
    default:
        return emit_transfer(out, op);
    }
}
