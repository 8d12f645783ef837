/* 32-bit PowerPC. */
#include "decode.h"

enum {
    LR = 65,
    ALWAYS = 0x14, /* in a branch's BO field */
};

static int32_t or_zero(int32_t number)
{
    return number ? number : WK_REG_NONE;
}

static void decode_branch(uint32_t word, struct wk_decoded *out)
{
    const int32_t opcode = wk_field(word, 31, 26);
    const bool conditional = opcode != 18 && (wk_field(word, 25, 21) & ALWAYS) != ALWAYS;
    const int64_t distance = 4 * wk_signed_field(word, opcode == 18 ? 25 : 15, 2);
    const int32_t through = wk_field(word, 10, 1);
    if (opcode == 19 && through != 16 && through != 528)
        return;
    if ((word & 1) && opcode != 19 && distance == 4)
        wk_act_clobber(out, LR);
    else if (word & 1)
        out->exit = WK_EXIT_CALL;
    else if (opcode == 19)
        out->exit = through == 16 ? WK_EXIT_RETURN : WK_EXIT_INDIRECT;
    else
        wk_act_jump(out, distance, conditional);
    out->conditional = conditional;
}

static void store_with_update(int32_t reg, int32_t base, int32_t index, struct wk_decoded *out)
{
    wk_act(out, (struct wk_action){WK_ACTION_STORE, reg, base, index, 1, 0});
    wk_act_sum(out, base, base, index, 1);
}

/* Logical operations and shifts name their result second, and arithmetic first. */
static void decode_extended(uint32_t word, struct wk_decoded *out)
{
    const int32_t rt = wk_field(word, 25, 21);
    const int32_t ra = wk_field(word, 20, 16);
    const int32_t rb = wk_field(word, 15, 11);
    const int32_t function = wk_field(word, 10, 1);
    const int32_t family = function & 31;
    if ((word & 0xfc1fffff) == 0x7c0802a6) /* mflr */
        wk_act_set(out, rt, LR, 0);
    else if ((word & 0xfc1fffff) == 0x7c0803a6) /* mtlr */
        wk_act_set(out, LR, rt, 0);
    else if (function == 444 && rt == rb) /* mr */
        wk_act_set(out, ra, rt, 0);
    else if (function == 266) /* add */
        wk_act_sum(out, rt, ra, rb, 1);
    else if (function == 183) /* stwux */
        store_with_update(rt, ra, rb, out);
    else if (word == 0x7fe00008)
        out->exit = WK_EXIT_TRAP;
    else if (family == 24 || family == 26 || family == 28)
        wk_act_clobber(out, ra);
    else if ((family >= 8 && family <= 11) || function == 19 || function == 339 ||
             (family == 23 && !(function & 0x280)))
        wk_act_clobber(out, rt);
}

void wk_decode_ppc(const struct wk_decoder_input *input, struct wk_decoded *out)
{
    const uint32_t word = (uint32_t)wk_fetch(input, 4, true);
    const int32_t opcode = wk_field(word, 31, 26);
    const int32_t rt = wk_field(word, 25, 21);
    const int32_t ra = wk_field(word, 20, 16);
    const int64_t immediate = wk_signed_field(word, 15, 0);
    out->size = 4;
    if (opcode == 16 || opcode == 18 || opcode == 19) {
        decode_branch(word, out);
    } else if (opcode == 31) {
        decode_extended(word, out);
    } else if (opcode == 14 || opcode == 15) { /* addi, addis */
        wk_act_set(out, rt, or_zero(ra), opcode == 14 ? immediate : immediate * 0x10000);
    } else if (opcode == 24 && immediate == 0) { /* nop, or a move */
        wk_act_set(out, ra, rt, 0);
    } else if (opcode == 24) { /* ori */
        wk_act_insert(out, ra, rt, -1, immediate & 0xffff);
    } else if (opcode == 32 || opcode == 33 || opcode == 36 || opcode == 37) { /* lwz, stw */
        wk_act_access(out, opcode < 36, rt, or_zero(ra), immediate);
        if (opcode & 1)
            wk_act_set(out, ra, ra, immediate);
    } else if (opcode >= 20 && opcode <= 29) {
        wk_act_clobber(out, ra);
    } else if (opcode == 7 || opcode == 8 || opcode == 12 || opcode == 13 || opcode == 34 ||
               opcode == 35 || (opcode >= 40 && opcode <= 43)) {
        wk_act_clobber(out, rt);
    } else if (opcode == 0) {
        out->exit = WK_EXIT_TRAP;
    }
}
