/* Every branch comes with its delay slot, which holds a nop. */
#include "arch/encode.h"
#include "arch/ports.h"

enum {
    ZERO = 0,
    SCRATCH = 1,
    SP = 29,
    RA = 31,
    F0 = 32,
};

#define NOP 0x00000000U
#define SRL 0x00000002U
#define JR 0x00000008U
#define JALR 0x00000009U
#define BREAK 0x0000000dU
#define ADDU 0x00000021U
#define SUBU 0x00000023U
#define AND 0x00000024U
#define OR 0x00000025U
#define BAL 0x04110000U
#define J 0x08000000U
#define JAL 0x0c000000U
#define BEQ 0x10000000U
#define BNE 0x14000000U
#define ADDIU 0x24000000U
#define ORI 0x34000000U
#define LUI 0x3c000000U
#define LW 0x8c000000U
#define SW 0xac000000U
#define LDC1 0xd4000000U
#define SDC1 0xf4000000U

static void put(struct wk_code *code, uint32_t word)
{
    wk_put_big(code, word, 4);
}

static void put_immediate(struct wk_code *code, uint32_t opcode, int32_t rt, int32_t rs,
                          int64_t value)
{
    put(code, opcode | (uint32_t)rs << 21 | (uint32_t)rt << 16 | (uint16_t)value);
}

static void put_registers(struct wk_code *code, uint32_t function, int32_t rd, int32_t rs,
                          int32_t rt)
{
    put_immediate(code, function, rt, rs, rd << 11);
}

static void emit_move(struct wk_code *code, int32_t to, int32_t from)
{
    put_registers(code, OR, to, from, ZERO);
    wk_sets(code, to, from, 0);
}

/* With `both_halves` the size does not depend on the value. */
static void emit_constant(struct wk_code *code, int32_t to, int32_t value, bool both_halves)
{
    const int32_t reg = to == SP ? SCRATCH : to;
    if (both_halves || !wk_fits(value, 16)) {
        put_immediate(code, LUI, reg, ZERO, value >> 16);
        wk_clobbers(code, reg);
        put_immediate(code, ORI, reg, reg, value);
    } else {
        put_immediate(code, ADDIU, reg, ZERO, value);
    }
    wk_clobbers(code, reg);
    if (reg != to)
        emit_move(code, to, reg);
}

static void emit_add(struct wk_code *code, int32_t to, int32_t from, int64_t amount)
{
    if (amount == 0) {
        put_registers(code, OR, to, from, ZERO);
    } else if (wk_fits(amount, 16)) {
        put_immediate(code, ADDIU, to, from, amount);
    } else {
        emit_constant(code, SCRATCH, (int32_t)amount, false);
        put_registers(code, ADDU, to, from, SCRATCH);
    }
    wk_sets(code, to, from, amount);
}

static void emit_access(struct wk_code *code, bool load, int32_t reg, int32_t base, int64_t offset)
{
    const uint32_t opcode = reg >= F0 ? (load ? LDC1 : SDC1) : (load ? LW : SW);
    if (wk_fits(offset, 16)) {
        put_immediate(code, opcode, reg % F0, base, offset);
    } else {
        emit_add(code, SCRATCH, base, offset);
        put_immediate(code, opcode, reg % F0, SCRATCH, 0);
    }
    const enum wk_effect_kind effect = load ? WK_EFFECT_LOAD : WK_EFFECT_STORE;
    /* The odd register of a pair is the high word, which comes first. */
    if (reg >= F0)
        wk_code_effect(code, effect, reg + 1, base, offset);
    wk_code_effect(code, effect, reg, base, reg >= F0 ? offset + 4 : offset);
}

static void emit_list(struct wk_code *code, const struct wk_op *op)
{
    const bool load = op->kind == WK_OP_POP;
    const int64_t size = 4 * op->count;
    if (!load && size)
        emit_add(code, op->base, op->base, -size);
    for (uint32_t i = op->count; i-- > 0;)
        emit_access(code, load, op->list[i], op->base, 4 * i);
    if (load && size)
        emit_add(code, op->base, op->base, size);
}

static void emit_read_pc(struct wk_code *code, int32_t to)
{
    put(code, BAL | 1);
    wk_clobbers(code, RA);
    put(code, NOP);
    if (to != RA)
        emit_move(code, to, RA);
}

static bool emit_branch(struct wk_code *code, const struct wk_op *op)
{
    switch (op->kind) {
    case WK_OP_CALL:
    case WK_OP_JUMP:
        /* The target is absolute within the delay slot's 256 MB. */
        code->out_of_reach |= (op->address ^ (wk_code_here(code) + 4)) >> 28 != 0;
        put(code, (op->kind == WK_OP_CALL ? JAL : J) | wk_bits(op->address, 27, 2));
        break;
    case WK_OP_CALL_REGISTER:
        if (op->from == RA) /* `jalr ra, ra` is undefined */
            emit_move(code, SCRATCH, RA);
        put_registers(code, JALR, RA, op->from == RA ? SCRATCH : op->from, ZERO);
        break;
    case WK_OP_JUMP_REGISTER:
        put_registers(code, JR, ZERO, op->from, ZERO);
        break;
    case WK_OP_JUMP_IF_ZERO:
    case WK_OP_JUMP_IF_NOT_ZERO:
        put_immediate(code, op->kind == WK_OP_JUMP_IF_ZERO ? BEQ : BNE, ZERO, op->from,
                      wk_reach(code, op->address, 4, 18) >> 2);
        break;
    case WK_OP_RETURN:
        put_registers(code, JR, ZERO, RA, ZERO);
        break;
    default:
        return false;
    }
    put(code, NOP);
    return true;
}

bool wk_mips32_emit(struct wk_code *code, const struct wk_op *op)
{
    switch (op->kind) {
    case WK_OP_NOP:
        put(code, NOP);
        return true;
    case WK_OP_MOVE:
        emit_move(code, op->to, op->from);
        return true;
    case WK_OP_CONSTANT:
        emit_constant(code, op->to, (int32_t)op->amount, false);
        return true;
    case WK_OP_ADDRESS:
        emit_constant(code, op->to, (int32_t)op->address, true);
        return true;
    case WK_OP_ADD:
        emit_add(code, op->to, op->from, op->amount);
        return true;
    case WK_OP_ALIGN_DOWN:
        emit_constant(code, SCRATCH, (int32_t)-op->amount, false);
        put_registers(code, AND, op->to, op->to, SCRATCH);
        wk_clobbers(code, op->to);
        return true;
    case WK_OP_SUBTRACT:
        put_registers(code, SUBU, op->to, op->to, op->from);
        wk_clobbers(code, op->to);
        return true;
    case WK_OP_SHIFT_RIGHT:
        put_registers(code, SRL | (uint32_t)op->amount << 6, op->to, ZERO, op->to);
        wk_clobbers(code, op->to);
        return true;
    case WK_OP_LOAD_FLOAT:
    case WK_OP_STORE_FLOAT:
        emit_access(code, op->kind == WK_OP_LOAD_FLOAT, wk_float_operand(op), op->base, op->amount);
        return true;
    case WK_OP_LOAD:
        emit_access(code, true, op->to, op->base, op->amount);
        return true;
    case WK_OP_STORE:
        emit_access(code, false, op->from, op->base, op->amount);
        return true;
    case WK_OP_PUSH:
    case WK_OP_POP:
        emit_list(code, op);
        return true;
    case WK_OP_READ_PC:
        emit_read_pc(code, op->to);
        return true;
    case WK_OP_TRAP:
        put(code, BREAK);
        return true;
    default:
        return emit_branch(code, op);
    }
}
