/* RV32 and RV64, with compressed instructions. */
#include "decode.h"

enum {
    RA = 1,
    SP = 2,
    T0 = 5,
};

static int32_t or_zero(int32_t number)
{
    return number ? number : WK_REG_NONE;
}

/* Gathers a scattered immediate: `positions` says where bits `high`, `high - 1`, ... belong. */
static int64_t gather(uint32_t word, uint32_t high, const char *positions)
{
    int64_t value = 0;
    for (; *positions; positions++, high--) {
        const int32_t position = *positions >= 'a' ? *positions - 'a' + 10 : *positions - '0';
        value |= (int64_t)(word >> high & 1) << position;
    }
    return value;
}

/* Linking through t0 calls a helper that builds the frame, and leaves ra alone. */
static void link_through(int32_t link, struct wk_decoded *out)
{
    if (link == T0)
        wk_act_clobber(out, SP);
    else
        out->exit = WK_EXIT_CALL;
}

static void jump(int32_t link, int64_t distance, struct wk_decoded *out)
{
    if (link == 0)
        wk_act_jump(out, distance, false);
    else if (distance == out->size)
        wk_act_clobber(out, link);
    else
        link_through(link, out);
}

static void jump_register(int32_t link, int32_t from, struct wk_decoded *out)
{
    if (link == 0)
        out->exit = from == RA ? WK_EXIT_RETURN : WK_EXIT_INDIRECT;
    else
        link_through(link, out);
}

static void decode_full(uint32_t word, uint32_t word_size, struct wk_decoded *out)
{
    const int32_t opcode = wk_field(word, 6, 0);
    const int32_t rd = wk_field(word, 11, 7);
    const int32_t function = wk_field(word, 14, 12);
    const int32_t rs1 = or_zero(wk_field(word, 19, 15));
    const int32_t rs2 = or_zero(wk_field(word, 24, 20));
    const int64_t immediate = wk_signed_field(word, 31, 20);
    const bool whole_word = function == (word_size == 8 ? 3 : 2);
    if (opcode == 0x6f)
        jump(rd, wk_sign_extend((uint64_t)gather(word, 31, "ka987654321bjihgfedc"), 21), out);
    else if (opcode == 0x67)
        jump_register(rd, rs1, out);
    else if (opcode == 0x63)
        wk_act_jump(
            out,
            wk_sign_extend((uint64_t)(gather(word, 31, "ca98765") | gather(word, 11, "4321b")), 13),
            true);
    else if (word == 0x00100073 || word == 0xc0001073)
        out->exit = WK_EXIT_TRAP;
    else if ((opcode == 0x13 || opcode == 0x1b) && function == 0)
        wk_act_set(out, or_zero(rd), rs1, immediate);
    else if (opcode == 0x37)
        wk_act_set(out, or_zero(rd), WK_REG_NONE, (int32_t)(word & 0xfffff000));
    else if ((word & 0xbe00707f) == 0x33)
        wk_act_sum(out, or_zero(rd), rs1, rs2, word >> 30 ? -1 : 1);
    else if (opcode == 0x03 && whole_word)
        wk_act_access(out, true, or_zero(rd), rs1, immediate);
    else if (opcode == 0x23 && whole_word)
        wk_act_access(out, false, rs2, rs1, (immediate & ~31) | rd);
    else if (opcode != 0x23 && opcode != 0x27 && opcode != 0x07 && (opcode & 0x60) != 0x40)
        wk_act_clobber(out, or_zero(rd)); /* neither a store nor floating point */
}

static void decode_quadrant_0(uint32_t half, bool wide, struct wk_decoded *out)
{
    const int32_t function = wk_field(half, 15, 13);
    const int32_t reg = 8 + wk_field(half, 4, 2);
    const int64_t offset = gather(half, 12, "543") | gather(half, 6, wide ? "76" : "26");
    if (half == 0)
        out->exit = WK_EXIT_TRAP;
    else if (function == 0)
        wk_act_set(out, reg, SP, gather(half, 12, "54987623"));
    else if ((function & 3) == (wide ? 3 : 2))
        wk_act_access(out, function < 4, reg, 8 + wk_field(half, 9, 7), offset);
    else if (function == 2)
        wk_act_clobber(out, reg);
}

static void decode_quadrant_1(uint32_t half, bool wide, struct wk_decoded *out)
{
    const int32_t function = wk_field(half, 15, 13);
    const int32_t rd = or_zero(wk_field(half, 11, 7));
    const uint64_t upper = (uint64_t)wk_field(half, 12, 12);
    const int64_t small = wk_sign_extend(upper << 5 | (uint64_t)wk_field(half, 6, 2), 6);
    if (function == 0 || (function == 1 && wide))
        wk_act_set(out, rd, rd, small);
    else if (function == 1 || function == 5)
        jump(function == 1, wk_sign_extend((uint64_t)gather(half, 12, "b498a673215"), 12), out);
    else if (function == 2)
        wk_act_set(out, rd, WK_REG_NONE, small);
    else if (function == 3 && rd == SP)
        wk_act_set(out, SP, SP,
                   wk_sign_extend(upper << 9 | (uint64_t)gather(half, 6, "46875"), 10));
    else if (function == 3)
        wk_act_set(out, rd, WK_REG_NONE, small * 4096);
    else if (function == 4)
        wk_act_clobber(out, 8 + wk_field(half, 9, 7));
    else
        wk_act_jump(
            out, wk_sign_extend((uint64_t)(gather(half, 12, "843") | gather(half, 6, "76215")), 9),
            true);
}

static void decode_quadrant_2(uint32_t half, bool wide, struct wk_decoded *out)
{
    const int32_t function = wk_field(half, 15, 13);
    const int32_t rd = or_zero(wk_field(half, 11, 7));
    const int32_t rs2 = or_zero(wk_field(half, 6, 2));
    const int32_t upper = wk_field(half, 12, 12);
    if (function == (wide ? 3 : 2))
        wk_act_access(out, true, rd, SP, upper << 5 | gather(half, 6, wide ? "43876" : "43276"));
    else if (function == (wide ? 7 : 6))
        wk_act_access(out, false, rs2, SP, gather(half, 12, wide ? "543876" : "543276"));
    else if (function == 0 || function == 2)
        wk_act_clobber(out, rd);
    else if (function == 4 && rs2 != WK_REG_NONE)
        wk_act_sum(out, rd, upper ? rd : WK_REG_NONE, rs2, 1);
    else if (function == 4 && rd != WK_REG_NONE)
        jump_register(upper ? RA : 0, rd, out);
    else if (function == 4)
        out->exit = WK_EXIT_TRAP;
}

void wk_decode_riscv(const struct wk_decoder_input *input, struct wk_decoded *out)
{
    const int32_t quadrant = input->bytes[0] & 3;
    const bool wide = input->word_size == 8;
    out->size = quadrant == 3 ? 4 : 2;
    const uint32_t word = (uint32_t)wk_fetch(input, out->size, false);
    if (quadrant == 0)
        decode_quadrant_0(word, wide, out);
    else if (quadrant == 1)
        decode_quadrant_1(word, wide, out);
    else if (quadrant == 2)
        decode_quadrant_2(word, wide, out);
    else
        decode_full(word, input->word_size, out);
}
