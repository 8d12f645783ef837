#include "arch/families/arm.h"
#include "arch/ports.h"

static void put_narrow(struct wk_code *code, uint32_t half)
{
    wk_put_little(code, half, 2);
}

static void put_wide(struct wk_code *code, uint32_t first, uint32_t second)
{
    wk_put_little(code, first | second << 16, 4);
}

static void put_halves(struct wk_code *code, uint32_t bits)
{
    put_wide(code, bits >> 16, bits & 0xffff);
}

/* An instruction with a 12-bit immediate spread over both halves. */
static void put_immediate(struct wk_code *code, uint32_t first, uint32_t to, uint32_t value)
{
    put_wide(code, first | wk_bits(value, 11, 11) << 10,
             wk_bits(value, 10, 8) << 12 | to << 8 | (value & 0xff));
}

static void put_move(struct wk_code *code, uint32_t to, uint32_t from)
{
    put_narrow(code, 0x4600 | (to & 8) << 4 | from << 3 | (to & 7));
}

static void put_move_half(struct wk_code *code, uint32_t to, uint32_t half, bool top)
{
    put_immediate(code, (top ? 0xf2c0 : 0xf240) | half >> 12, to, half);
}

static bool put_add(struct wk_code *code, uint32_t to, uint32_t from, int64_t amount)
{
    const uint32_t size = (uint32_t)llabs(amount);
    const bool words_from_sp = from == WK_ARM_SP && size % 4 == 0;
    if (words_from_sp && to == WK_ARM_SP && size < 512)
        put_narrow(code, (amount < 0 ? 0xb080 : 0xb000) | size / 4);
    else if (words_from_sp && to < 8 && amount >= 0 && size < 1024)
        put_narrow(code, 0xa800 | to << 8 | size / 4);
    else if (size <= 0xfff)
        put_immediate(code, (amount < 0 ? 0xf2a0 : 0xf200) | from, to, size);
    else
        return false;
    return true;
}

static void put_add_ip(struct wk_code *code, uint32_t to, uint32_t from)
{
    if (to == from)
        put_narrow(code, 0x4400 | (to & 8) << 4 | WK_ARM_IP << 3 | (to & 7));
    else
        put_wide(code, 0xeb00 | from, to << 8 | WK_ARM_IP);
}

static void put_clear_bits(struct wk_code *code, uint32_t reg, uint32_t mask)
{
    put_immediate(code, 0xf020 | reg, reg, mask);
}

static bool put_access(struct wk_code *code, bool load, uint32_t reg, uint32_t base, int64_t offset)
{
    const uint32_t size = (uint32_t)llabs(offset);
    const bool narrow = reg < 8 && offset >= 0 && size % 4 == 0;
    if (narrow && base == WK_ARM_SP && size < 1024)
        put_narrow(code, (load ? 0x9800 : 0x9000) | reg << 8 | size / 4);
    else if (narrow && base < 8 && size < 128)
        put_narrow(code, (load ? 0x6800 : 0x6000) | size / 4 << 6 | base << 3 | reg);
    else if (offset >= 0 && size <= 0xfff)
        put_wide(code, (load ? 0xf8d0 : 0xf8c0) | base, reg << 12 | size);
    else if (offset < 0 && size <= 0xff)
        put_wide(code, (load ? 0xf850 : 0xf840) | base, reg << 12 | 0xc00 | size);
    else
        return false;
    return true;
}

static void put_multiple(struct wk_code *code, bool load, uint32_t base, uint32_t mask)
{
    const uint32_t extra = 1U << (load ? WK_ARM_PC : WK_ARM_LR);
    if (base == WK_ARM_SP && (mask & ~extra) <= 0xff)
        put_narrow(code, (load ? 0xbc00 : 0xb400) | (mask & extra ? 0x100 : 0) | (mask & 0xff));
    else if (mask & (mask - 1))
        put_wide(code, (load ? 0xe8b0 : 0xe920) | base, mask);
    else
        put_wide(code, (load ? 0xf850 : 0xf840) | base,
                 (uint32_t)__builtin_ctz(mask) << 12 | (load ? 0xb04 : 0xd04));
}

static void put_branch(struct wk_code *code, uint32_t second, uint64_t target)
{
    const uint32_t distance = wk_reach(code, target & ~UINT64_C(1), 4, 25);
    const uint32_t sign = wk_bits(distance, 24, 24);
    const uint32_t j1 = wk_bits(~distance, 23, 23) ^ sign;
    const uint32_t j2 = wk_bits(~distance, 22, 22) ^ sign;
    put_wide(code, 0xf000 | sign << 10 | wk_bits(distance, 21, 12),
             second | j1 << 13 | j2 << 11 | wk_bits(distance, 11, 1));
}

static void emit_conditional(struct wk_code *code, uint32_t reg, bool if_zero, uint64_t target)
{
    if (reg < 8)
        put_narrow(code, 0x2800 | reg << 8);
    else
        put_wide(code, 0xf1b0 | reg, 0x0f00);
    const uint32_t distance = wk_reach(code, target & ~UINT64_C(1), 4, 21);
    put_wide(code,
             (if_zero ? 0xf000 : 0xf040) | wk_bits(distance, 20, 20) << 10 |
                 wk_bits(distance, 17, 12),
             0x8000 | wk_bits(distance, 18, 18) << 13 | wk_bits(distance, 19, 19) << 11 |
                 wk_bits(distance, 11, 1));
}

static bool emit_other(struct wk_code *code, const struct wk_op *op)
{
    const uint32_t to = (uint32_t)op->to;
    const uint32_t from = (uint32_t)op->from;
    switch (op->kind) {
    case WK_OP_NOP:
        put_narrow(code, 0xbf00);
        return true;
    case WK_OP_CALL:
        put_branch(code, 0xd000, op->address);
        return true;
    case WK_OP_JUMP:
        put_branch(code, 0x9000, op->address);
        return true;
    case WK_OP_CALL_REGISTER:
        put_narrow(code, 0x4780 | from << 3);
        return true;
    case WK_OP_JUMP_REGISTER:
        put_narrow(code, 0x4700 | from << 3);
        return true;
    case WK_OP_JUMP_IF_ZERO:
    case WK_OP_JUMP_IF_NOT_ZERO:
        emit_conditional(code, from, op->kind == WK_OP_JUMP_IF_ZERO, op->address);
        return true;
    case WK_OP_RETURN:
        put_narrow(code, 0x4700 | WK_ARM_LR << 3);
        return true;
    case WK_OP_SUBTRACT:
        put_wide(code, 0xeba0 | to, to << 8 | from);
        wk_clobbers(code, op->to);
        return true;
    case WK_OP_SHIFT_RIGHT:
        put_wide(code, 0xea4f,
                 wk_bits((uint64_t)op->amount, 4, 2) << 12 | to << 8 |
                     wk_bits((uint64_t)op->amount, 1, 0) << 6 | 0x10 | to);
        wk_clobbers(code, op->to);
        return true;
    case WK_OP_TRAP:
        put_narrow(code, 0xdeff);
        return true;
    default:
        return false;
    }
}

static const struct wk_arm_encoder encoder = {
    .move = put_move,
    .move_half = put_move_half,
    .add = put_add,
    .add_ip = put_add_ip,
    .clear_bits = put_clear_bits,
    .access = put_access,
    .multiple = put_multiple,
    .wide = put_halves,
    .other = emit_other,
};

bool wk_thumb_emit(struct wk_code *code, const struct wk_op *op)
{
    return wk_arm_family_emit(&encoder, code, op);
}
