#include "arch/families/arm.h"
#include "arch/ports.h"

static void put(struct wk_code *code, uint32_t word)
{
    wk_put_little(code, word, 4);
}

static void put_move(struct wk_code *code, uint32_t to, uint32_t from)
{
    put(code, 0xe1a00000 | to << 12 | from);
}

static void put_move_half(struct wk_code *code, uint32_t to, uint32_t half, bool top)
{
    put(code, (top ? 0xe3400000 : 0xe3000000) | half >> 12 << 16 | to << 12 | (half & 0xfff));
}

/* An immediate is eight bits, rotated right by an even count. */
static bool put_add(struct wk_code *code, uint32_t to, uint32_t from, int64_t amount)
{
    uint32_t bits = (uint32_t)llabs(amount);
    for (uint32_t rotation = 0; rotation < 16; rotation++, bits = bits << 2 | bits >> 30) {
        if (bits <= 0xff) {
            put(code, (amount < 0 ? 0xe2400000 : 0xe2800000) | from << 16 | to << 12 |
                          rotation << 8 | bits);
            return true;
        }
    }
    return false;
}

static void put_add_ip(struct wk_code *code, uint32_t to, uint32_t from)
{
    put(code, 0xe0800000 | from << 16 | to << 12 | WK_ARM_IP);
}

static void put_clear_bits(struct wk_code *code, uint32_t reg, uint32_t mask)
{
    put(code, 0xe3c00000 | reg << 16 | reg << 12 | mask);
}

static bool put_access(struct wk_code *code, bool load, uint32_t reg, uint32_t base, int64_t offset)
{
    const uint32_t size = (uint32_t)llabs(offset);
    if (size > 0xfff)
        return false;
    put(code, (load ? 0xe5100000 : 0xe5000000) | (offset >= 0 ? 1U << 23 : 0) | base << 16 |
                  reg << 12 | size);
    return true;
}

static void put_multiple(struct wk_code *code, bool load, uint32_t base, uint32_t mask)
{
    if (mask & (mask - 1))
        put(code, (load ? 0xe8b00000 : 0xe9200000) | base << 16 | mask);
    else
        put(code,
            (load ? 0xe4900004 : 0xe5200004) | base << 16 | (uint32_t)__builtin_ctz(mask) << 12);
}

static void put_branch(struct wk_code *code, uint32_t opcode, uint64_t target)
{
    put(code, opcode | wk_bits(wk_reach(code, target, 8, 26), 25, 2));
}

static bool emit_other(struct wk_code *code, const struct wk_op *op)
{
    const uint32_t to = (uint32_t)op->to;
    const uint32_t from = (uint32_t)op->from;
    switch (op->kind) {
    case WK_OP_NOP:
        put(code, 0xe320f000);
        return true;
    case WK_OP_CALL:
        put_branch(code, 0xeb000000, op->address);
        return true;
    case WK_OP_JUMP:
        put_branch(code, 0xea000000, op->address);
        return true;
    case WK_OP_CALL_REGISTER:
        put(code, 0xe12fff30 | from);
        return true;
    case WK_OP_JUMP_REGISTER:
        put(code, 0xe12fff10 | from);
        return true;
    case WK_OP_JUMP_IF_ZERO:
    case WK_OP_JUMP_IF_NOT_ZERO:
        put(code, 0xe3500000 | from << 16);
        put_branch(code, op->kind == WK_OP_JUMP_IF_ZERO ? 0x0a000000 : 0x1a000000, op->address);
        return true;
    case WK_OP_RETURN:
        put(code, 0xe12fff10 | WK_ARM_LR);
        return true;
    case WK_OP_SUBTRACT:
        put(code, 0xe0400000 | to << 16 | to << 12 | from);
        wk_clobbers(code, op->to);
        return true;
    case WK_OP_SHIFT_RIGHT:
        put(code, 0xe1a00020 | to << 12 | (uint32_t)op->amount << 7 | to);
        wk_clobbers(code, op->to);
        return true;
    case WK_OP_TRAP:
        put(code, 0xe7f000f0);
        return true;
    default:
        return false;
    }
}

static const struct wk_arm_encoder encoder = {
    .computes_into_sp = true,
    .move = put_move,
    .move_half = put_move_half,
    .add = put_add,
    .add_ip = put_add_ip,
    .clear_bits = put_clear_bits,
    .access = put_access,
    .multiple = put_multiple,
    .wide = put,
    .other = emit_other,
};

bool wk_arm_emit(struct wk_code *code, const struct wk_op *op)
{
    return wk_arm_family_emit(&encoder, code, op);
}
