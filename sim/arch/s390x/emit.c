/* As a base or a branch target, register 0 means none: its value travels through the scratch. */
#include "arch/encode.h"
#include "arch/ports.h"

enum {
    SCRATCH = 1,
    LINK = 14,
    SP = 15,
};

/* Opcodes as the manual writes them, grouped by format. */
enum {
    BCR = 0x07,
    BASR = 0x0d,

    LTGR = 0xb902,
    LGR = 0xb904,
    SGR = 0xb909,

    NILL = 0xa57,
    BRC = 0xa74,
    LGHI = 0xa79,
    AGHI = 0xa7b,

    LGFI = 0xc01,
    BRCL = 0xc04,
    BRASL = 0xc05,
    IILF = 0xc09,
    LLIHF = 0xc0e,
    LLILF = 0xc0f,
    AGFI = 0xc28,

    LG = 0xe304,
    STG = 0xe324,
    LAY = 0xe371,
    LMG = 0xeb04,
    SRLG = 0xeb0c,
    STMG = 0xeb24,
    LDY = 0xed65,
    STDY = 0xed67,
};

/* Branch masks. */
enum {
    NEVER = 0,
    IF_NOT_ZERO = 7,
    IF_ZERO = 8,
    ALWAYS = 15,
};

static void put_rr(struct wk_code *code, uint32_t opcode, int32_t first, int32_t second)
{
    wk_put_big(code, opcode << 8 | (uint32_t)(first << 4 | second), 2);
}

static void put_rre(struct wk_code *code, uint32_t opcode, int32_t first, int32_t second)
{
    wk_put_big(code, opcode << 16 | (uint32_t)(first << 4 | second), 4);
}

/* The register stands between the opcode's first byte and its last digit. */
static uint64_t head(uint32_t opcode, int32_t reg)
{
    return (opcode & 0xff0) << 4 | (uint32_t)reg << 4 | (opcode & 15);
}

static void put_ri(struct wk_code *code, uint32_t opcode, int32_t reg, int64_t value)
{
    wk_put_big(code, head(opcode, reg) << 16 | (uint16_t)value, 4);
}

static void put_ril(struct wk_code *code, uint32_t opcode, int32_t reg, int64_t value)
{
    wk_put_big(code, head(opcode, reg) << 32 | (uint32_t)value, 6);
}

/* `second` is an index register, or the last of several registers. */
static void put_long_displacement(struct wk_code *code, uint64_t opcode, int32_t first,
                                  int32_t second, int32_t base, int64_t offset)
{
    const uint64_t registers = (uint32_t)(first << 8 | second << 4 | base);
    const uint64_t low = wk_bits((uint64_t)offset, 11, 0);
    const uint64_t high = wk_bits((uint64_t)offset, 19, 12);
    wk_put_big(code, opcode >> 8 << 40 | registers << 28 | low << 16 | high << 8 | (opcode & 0xff),
               6);
}

static void emit_move(struct wk_code *code, int32_t to, int32_t from)
{
    put_rre(code, LGR, to, from);
    wk_sets(code, to, from, 0);
}

static void add_in_place(struct wk_code *code, int32_t reg, int64_t amount)
{
    if (wk_fits(amount, 16))
        put_ri(code, AGHI, reg, amount);
    else
        put_ril(code, AGFI, reg, amount);
    wk_sets(code, reg, reg, amount);
}

static void put_access(struct wk_code *code, uint32_t opcode, int32_t first, int32_t second,
                       int32_t base, int64_t offset)
{
    if (base != 0 && wk_fits(offset, 20)) {
        put_long_displacement(code, opcode, first, second, base, offset);
        return;
    }
    emit_move(code, SCRATCH, base);
    add_in_place(code, SCRATCH, offset);
    put_long_displacement(code, opcode, first, second, SCRATCH, 0);
}

static void emit_add(struct wk_code *code, int32_t to, int32_t from, int64_t amount)
{
    if (amount == 0) {
        emit_move(code, to, from);
    } else if (to == from) {
        add_in_place(code, to, amount);
    } else {
        put_access(code, LAY, to, 0, from, amount);
        wk_sets(code, to, from, amount);
    }
}

static void emit_constant(struct wk_code *code, int32_t to, int64_t value)
{
    const int32_t reg = to == SP && !wk_fits(value, 32) ? SCRATCH : to;
    if (wk_fits(value, 16)) {
        put_ri(code, LGHI, reg, value);
    } else if (wk_fits(value, 32)) {
        put_ril(code, LGFI, reg, value);
    } else {
        put_ril(code, LLIHF, reg, value >> 32);
        wk_clobbers(code, reg);
        put_ril(code, IILF, reg, value);
    }
    wk_clobbers(code, reg);
    if (reg != to)
        emit_move(code, to, reg);
}

static void emit_float_access(struct wk_code *code, const struct wk_op *op)
{
    /* DWARF's numbers from 16 on. */
    static const int32_t floats[] = {0, 2, 4, 6, 1, 3, 5, 7, 8, 10, 12, 14, 9, 11, 13, 15};
    put_access(code, op->kind == WK_OP_LOAD_FLOAT ? LDY : STDY, floats[wk_float_operand(op) & 15],
               0, op->base, op->amount);
    wk_code_float_effect(code, op);
}

/* Moves each run of consecutive registers with one instruction. */
static void transfer_list(struct wk_code *code, const struct wk_op *op, bool stores)
{
    const int32_t *list = op->list;
    for (uint32_t first = 0, last = 0; first < op->count; first = ++last) {
        while (last + 1 < op->count && list[last + 1] == list[last] + 1)
            last++;
        if (last == first)
            put_access(code, stores ? STG : LG, list[first], 0, op->base, 8 * first);
        else
            put_access(code, stores ? STMG : LMG, list[first], list[last], op->base, 8 * first);
        for (uint32_t i = first; i <= last; i++)
            wk_code_effect(code, stores ? WK_EFFECT_STORE : WK_EFFECT_LOAD, list[i], op->base,
                           8 * i);
    }
}

static int32_t branch_register(struct wk_code *code, int32_t reg)
{
    if (reg != 0)
        return reg;
    emit_move(code, SCRATCH, reg);
    return SCRATCH;
}

static int64_t halfwords_to(struct wk_code *code, uint64_t address, uint32_t width)
{
    return (int32_t)wk_reach(code, address, 0, width) / 2;
}

static bool emit_transfer(struct wk_code *code, const struct wk_op *op)
{
    switch (op->kind) {
    case WK_OP_CALL:
        put_ril(code, BRASL, LINK, halfwords_to(code, op->address, 32));
        return true;
    case WK_OP_JUMP:
        put_ril(code, BRCL, ALWAYS, halfwords_to(code, op->address, 32));
        return true;
    case WK_OP_CALL_REGISTER:
        put_rr(code, BASR, LINK, branch_register(code, op->from));
        return true;
    case WK_OP_JUMP_REGISTER:
        put_rr(code, BCR, ALWAYS, branch_register(code, op->from));
        return true;
    case WK_OP_JUMP_IF_ZERO:
    case WK_OP_JUMP_IF_NOT_ZERO:
        put_rre(code, LTGR, op->from, op->from);
        put_ri(code, BRC, op->kind == WK_OP_JUMP_IF_ZERO ? IF_ZERO : IF_NOT_ZERO,
               halfwords_to(code, op->address, 17));
        return true;
    case WK_OP_RETURN:
        put_rr(code, BCR, ALWAYS, LINK);
        return true;
    case WK_OP_READ_PC:
        put_rr(code, BASR, op->to, 0);
        wk_clobbers(code, op->to);
        return true;
    case WK_OP_TRAP:
        wk_put_big(code, 0xb9608000, 4); /* cgrte %r0, %r0: trap if r0 equals itself */
        return true;
    default:
        return false;
    }
}

bool wk_s390x_emit(struct wk_code *code, const struct wk_op *op)
{
    switch (op->kind) {
    case WK_OP_NOP:
        put_rr(code, BCR, NEVER, 0);
        return true;
    case WK_OP_MOVE:
        emit_move(code, op->to, op->from);
        return true;
    case WK_OP_CONSTANT:
        emit_constant(code, op->to, op->amount);
        return true;
    case WK_OP_ADDRESS: /* not larl, which cannot make an odd address */
        put_ril(code, LLILF, op->to, (int64_t)op->address);
        wk_clobbers(code, op->to);
        return true;
    case WK_OP_ADD:
        emit_add(code, op->to, op->from, op->amount);
        return true;
    case WK_OP_ALIGN_DOWN:
        put_ri(code, NILL, op->to, -op->amount);
        wk_clobbers(code, op->to);
        return true;
    case WK_OP_SUBTRACT:
        put_rre(code, SGR, op->to, op->from);
        wk_clobbers(code, op->to);
        return true;
    case WK_OP_SHIFT_RIGHT:
        put_long_displacement(code, SRLG, op->to, op->to, 0, op->amount);
        wk_clobbers(code, op->to);
        return true;
    case WK_OP_LOAD_FLOAT:
    case WK_OP_STORE_FLOAT:
        emit_float_access(code, op);
        return true;
    case WK_OP_LOAD:
        put_access(code, LG, op->to, 0, op->base, op->amount);
        wk_loads(code, op->to, op->base, op->amount);
        return true;
    case WK_OP_STORE:
        put_access(code, STG, op->from, 0, op->base, op->amount);
        wk_stores(code, op->from, op->base, op->amount);
        return true;
    case WK_OP_PUSH:
        if (op->count)
            add_in_place(code, op->base, -8 * (int64_t)op->count);
        transfer_list(code, op, true);
        return true;
    case WK_OP_POP:
        transfer_list(code, op, false);
        if (op->count)
            add_in_place(code, op->base, 8 * (int64_t)op->count);
        return true;
    default:
        return emit_transfer(code, op);
    }
}
