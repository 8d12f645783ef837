/* Big-endian MIPS32, up to release 2. */
#include "decode.h"

enum {
    RA = 31,
};

static int32_t or_zero(int32_t number)
{
    return number ? number : WK_REG_NONE;
}

static void decode_special(uint32_t word, struct wk_decoded *out)
{
    const int32_t rs = or_zero(wk_field(word, 25, 21));
    const int32_t rt = or_zero(wk_field(word, 20, 16));
    const int32_t rd = or_zero(wk_field(word, 15, 11));
    const int32_t function = wk_field(word, 5, 0);
    out->delay_slot = function == 8 || function == 9;
    if (out->delay_slot && rd != WK_REG_NONE)
        out->exit = WK_EXIT_CALL;
    else if (out->delay_slot)
        out->exit = rs == RA ? WK_EXIT_RETURN : WK_EXIT_INDIRECT;
    else if (function == 13)
        out->exit = WK_EXIT_TRAP;
    else if (function == 0x21 || function == 0x23 || (function == 0x25 && rt == WK_REG_NONE))
        wk_act_sum(out, rd, rs, rt, function == 0x23 ? -1 : 1);
    else if (function < 0x30)
        wk_act_clobber(out, rd);
}

static void decode_branch(uint32_t word, struct wk_decoded *out)
{
    const int32_t opcode = wk_field(word, 31, 26);
    const int64_t distance = 4 + 4 * wk_signed_field(word, 15, 0);
    const bool links = opcode == 3 || (opcode == 1 && (word >> 20 & 1));
    const bool always = word >> 16 == 0x1000 || word >> 16 == 0x0401;
    out->delay_slot = true;
    if (links && opcode == 1 && distance == 8) {
        wk_act_clobber(out, RA);
        out->delay_slot = false;
    } else if (links) {
        out->exit = WK_EXIT_CALL;
    } else if (opcode == 2) {
        out->exit = WK_EXIT_JUMP;
        out->target = ((out->address + 4) & 0xf0000000) | (uint64_t)wk_field(word, 25, 0) << 2;
    } else {
        wk_act_jump(out, distance, !always);
    }
}

void wk_decode_mips(const struct wk_decoder_input *input, struct wk_decoded *out)
{
    const uint32_t word = (uint32_t)wk_fetch(input, 4, true);
    const int32_t opcode = wk_field(word, 31, 26);
    const int32_t rs = or_zero(wk_field(word, 25, 21));
    const int32_t rt = or_zero(wk_field(word, 20, 16));
    const int64_t immediate = wk_signed_field(word, 15, 0);
    out->size = 4;
    if (opcode == 0)
        decode_special(word, out);
    else if (opcode <= 7 || (opcode >= 20 && opcode <= 23) || (opcode == 17 && rs == 8))
        decode_branch(word, out);
    else if (opcode == 8 || opcode == 9) /* addi, addiu */
        wk_act_set(out, rt, rs, immediate);
    else if (opcode == 13) /* ori */
        wk_act_insert(out, rt, rs, -1, immediate & 0xffff);
    else if (opcode == 15) /* lui */
        wk_act_set(out, rt, WK_REG_NONE, immediate * 0x10000);
    else if (opcode == 35 || opcode == 43) /* lw, sw */
        wk_act_access(out, opcode == 35, rt, rs, immediate);
    else if (opcode <= 14 || (opcode >= 32 && opcode <= 38))
        wk_act_clobber(out, rt);
    else if (opcode == 28) /* mul, clz */
        wk_act_clobber(out, or_zero(wk_field(word, 15, 11)));
}
