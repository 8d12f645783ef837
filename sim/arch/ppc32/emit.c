/* The link register is no general register here: its value travels through r0. */
#include "arch/encode.h"
#include "arch/ports.h"

enum {
    SCRATCH = 0, /* as a base, the same number means zero */
    SP = 1,
    F0 = 32,
    LR = 65,
    CTR = 66,
};

#define ADDI 0x38000000U
#define ADDIS 0x3c000000U
#define ORI 0x60000000U
#define LWZ 0x80000000U
#define STW 0x90000000U
#define STWU 0x94000000U
#define LFD 0xc8000000U
#define STFD 0xd8000000U
#define CMPWI 0x2c000000U
#define RLWINM 0x54000000U
#define ADD 0x7c000214U
#define SUBF 0x7c000050U
#define OR 0x7c000378U
#define LWZX 0x7c00002eU
#define STWX 0x7c00012eU
#define STWUX 0x7c00016eU
#define LFDX 0x7c0004aeU
#define STFDX 0x7c0005aeU
#define MFLR 0x7c0802a6U
#define MTLR 0x7c0803a6U
#define MTCTR 0x7c0903a6U

static void put(struct wk_code *code, uint32_t word)
{
    wk_put_big(code, word, 4);
}

static void put_fields(struct wk_code *code, uint32_t opcode, int32_t first, int32_t second,
                       int64_t rest)
{
    put(code, opcode | (uint32_t)first << 21 | (uint32_t)second << 16 | (uint16_t)rest);
}

static void emit_move(struct wk_code *code, int32_t to, int32_t from)
{
    if (to == LR && from == LR)
        put(code, ORI);
    else if (to == LR)
        put_fields(code, MTLR, from, 0, 0);
    else if (from == LR)
        put_fields(code, MFLR, to, 0, 0);
    else
        put_fields(code, OR, from, to, from << 11);
    wk_sets(code, to, from, 0);
}

/* A general register that holds the value of `reg`. */
static int32_t fetch(struct wk_code *code, int32_t reg)
{
    if (reg != LR)
        return reg;
    emit_move(code, SCRATCH, LR);
    return SCRATCH;
}

/* With `both_halves` the size does not depend on the value. */
static void emit_constant(struct wk_code *code, int32_t to, int32_t value, bool both_halves)
{
    const int32_t reg = to == LR || to == SP ? SCRATCH : to;
    if (both_halves || !wk_fits(value, 16)) {
        put_fields(code, ADDIS, reg, 0, value >> 16);
        wk_clobbers(code, reg);
        put_fields(code, ORI, reg, reg, value);
    } else {
        put_fields(code, ADDI, reg, 0, value);
    }
    wk_clobbers(code, reg);
    if (reg != to)
        emit_move(code, to, reg);
}

static bool emit_add(struct wk_code *code, int32_t to, int32_t from, int64_t amount)
{
    if (amount == 0) {
        emit_move(code, to, from);
        return true;
    }
    if (from == LR)
        return false;
    const int32_t reg = to == LR ? SCRATCH : to;
    if (wk_fits(amount, 16)) {
        put_fields(code, ADDI, reg, from, amount);
    } else {
        emit_constant(code, SCRATCH, (int32_t)amount, false);
        put_fields(code, ADD, reg, from, SCRATCH << 11);
    }
    wk_sets(code, reg, from, amount);
    if (reg != to)
        emit_move(code, to, reg);
    return true;
}

static void put_access(struct wk_code *code, uint32_t opcode, uint32_t indexed_opcode, int32_t reg,
                       int32_t base, int64_t offset)
{
    if (wk_fits(offset, 16)) {
        put_fields(code, opcode, reg, base, offset);
    } else {
        emit_constant(code, SCRATCH, (int32_t)offset, false);
        put_fields(code, indexed_opcode, reg, base, SCRATCH << 11);
    }
}

static void emit_load(struct wk_code *code, int32_t to, int32_t base, int64_t offset)
{
    put_access(code, LWZ, LWZX, to == LR ? SCRATCH : to, base, offset);
    if (to == LR) {
        wk_clobbers(code, SCRATCH);
        put_fields(code, MTLR, SCRATCH, 0, 0);
    }
    wk_loads(code, to, base, offset);
}

static bool emit_store(struct wk_code *code, int32_t from, int32_t base, int64_t offset)
{
    if (from == LR && !wk_fits(offset, 16))
        return false;
    put_access(code, STW, STWX, fetch(code, from), base, offset);
    wk_stores(code, from, base, offset);
    return true;
}

static void emit_float_access(struct wk_code *code, const struct wk_op *op)
{
    const bool load = op->kind == WK_OP_LOAD_FLOAT;
    put_access(code, load ? LFD : STFD, load ? LFDX : STFDX, wk_float_operand(op) - F0, op->base,
               op->amount);
    wk_code_float_effect(code, op);
}

static void emit_push(struct wk_code *code, const struct wk_op *op)
{
    if (op->count == 0)
        return;
    const int64_t size = 4 * op->count;
    put_fields(code, STWU, fetch(code, op->list[0]), op->base, -size);
    wk_sets(code, op->base, op->base, -size);
    wk_stores(code, op->list[0], op->base, 0);
    for (uint32_t i = 1; i < op->count; i++)
        emit_store(code, op->list[i], op->base, 4 * i);
}

static void emit_pop(struct wk_code *code, const struct wk_op *op)
{
    for (uint32_t i = 0; i < op->count; i++)
        emit_load(code, op->list[i], op->base, 4 * i);
    if (op->count)
        emit_add(code, op->base, op->base, 4 * op->count);
}

static bool emit_transfer(struct wk_code *code, const struct wk_op *op)
{
    switch (op->kind) {
    case WK_OP_CALL:
    case WK_OP_JUMP:
        put(code, (op->kind == WK_OP_CALL ? 0x48000001 : 0x48000000) |
                      (wk_reach(code, op->address, 0, 26) & 0x3fffffc));
        return true;
    case WK_OP_CALL_REGISTER:
    case WK_OP_JUMP_REGISTER:
        put_fields(code, MTCTR, fetch(code, op->from), 0, 0);
        wk_clobbers(code, CTR);
        put(code, op->kind == WK_OP_CALL_REGISTER ? 0x4e800421 : 0x4e800420);
        return true;
    case WK_OP_JUMP_IF_ZERO:
    case WK_OP_JUMP_IF_NOT_ZERO:
        put_fields(code, CMPWI, 0, fetch(code, op->from), 0);
        put(code, (op->kind == WK_OP_JUMP_IF_ZERO ? 0x41820000 : 0x40820000) |
                      (wk_reach(code, op->address, 0, 16) & 0xfffc));
        return true;
    case WK_OP_RETURN:
        put(code, 0x4e800020);
        return true;
    case WK_OP_READ_PC:
        put(code, 0x429f0005); /* bcl 20, 31, next */
        wk_clobbers(code, LR);
        if (op->to != LR)
            emit_move(code, op->to, LR);
        return true;
    case WK_OP_TRAP:
        put(code, 0x7fe00008);
        return true;
    default:
        return false;
    }
}

bool wk_ppc32_emit(struct wk_code *code, const struct wk_op *op)
{
    switch (op->kind) {
    case WK_OP_NOP:
        put(code, ORI);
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
        return emit_add(code, op->to, op->from, op->amount);
    case WK_OP_ALIGN_DOWN:
        put_fields(code, RLWINM, op->to, op->to, (31 - __builtin_ctzll((uint64_t)op->amount)) << 1);
        wk_clobbers(code, op->to);
        return true;
    case WK_OP_SUBTRACT:
        put_fields(code, SUBF, op->to, op->from, op->to << 11);
        wk_clobbers(code, op->to);
        return true;
    case WK_OP_SHIFT_RIGHT:
        put_fields(code, RLWINM, op->to, op->to,
                   (32 - op->amount) << 11 | op->amount << 6 | 31 << 1);
        wk_clobbers(code, op->to);
        return true;
    case WK_OP_LOAD_FLOAT:
    case WK_OP_STORE_FLOAT:
        emit_float_access(code, op);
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
        emit_pop(code, op);
        return true;
    case WK_OP_PUSH_FRAME:
        put_access(code, STWU, STWUX, op->base, op->base, -op->amount);
        wk_stores(code, op->base, op->base, -op->amount);
        wk_sets(code, op->base, op->base, -op->amount);
        return true;
    default:
        return emit_transfer(code, op);
    }
}
