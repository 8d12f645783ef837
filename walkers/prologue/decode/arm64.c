/* Decoded here, since capstone 4 does not know pointer authentication. */
#include "decode.h"

enum {
    LR = 30,
    SP = 31,
};

/* For the fields in which 31 is the zero register. */
static int32_t or_zero(int32_t number)
{
    return number == SP ? WK_REG_NONE : number;
}

static void decode_immediate(uint32_t word, struct wk_decoded *out)
{
    const int32_t rd = wk_field(word, 4, 0);
    const uint32_t shift = 16 * (uint32_t)wk_field(word, 22, 21);
    const uint64_t half = (uint64_t)wk_field(word, 20, 5) << shift;
    if ((word & 0xbf800000) == 0x91000000) { /* add, sub */
        const int64_t amount = wk_field(word, 21, 10) << 12 * wk_field(word, 22, 22);
        wk_act_set(out, rd, wk_field(word, 9, 5), word >> 30 & 1 ? -amount : amount);
    } else if ((word & 0x7f800000) == 0x52800000) { /* movz */
        wk_act_set(out, or_zero(rd), WK_REG_NONE, (int64_t)half);
    } else if ((word & 0xff800000) == 0x92800000) { /* movn */
        wk_act_set(out, or_zero(rd), WK_REG_NONE, (int64_t)~half);
    } else if ((word & 0x7f800000) == 0x72800000) { /* movk */
        wk_act_insert(out, or_zero(rd), or_zero(rd), (int64_t) ~(UINT64_C(0xffff) << shift),
                      (int64_t)half);
    } else { /* of the rest, only and, orr and eor can write sp */
        const bool logical = (word & 0x1f800000) == 0x12000000 && wk_field(word, 30, 29) != 3;
        wk_act_clobber(out, logical ? rd : or_zero(rd));
    }
}

static void decode_register(uint32_t word, struct wk_decoded *out)
{
    const int32_t rd = wk_field(word, 4, 0);
    const int32_t rn = wk_field(word, 9, 5);
    const int32_t rm = or_zero(wk_field(word, 20, 16));
    const int64_t sign = word >> 30 & 1 ? -1 : 1;
    if ((word & 0xffe0ffe0) == 0xaa0003e0) /* mov */
        wk_act_set(out, or_zero(rd), rm, 0);
    else if ((word & 0xbfe00000) == 0x8b200000) /* add, sub with an extended register */
        wk_act_sum(out, rd, rn, rm, sign * (1 << wk_field(word, 12, 10)));
    else if ((word & 0x1fe00000) != 0x1a400000) /* not ccmp */
        wk_act_clobber(out, or_zero(rd));
}

static void decode_branch(uint32_t word, struct wk_decoded *out)
{
    if (word == 0x94000001) { /* bl to the next instruction */
        wk_act_clobber(out, LR);
    } else if ((word & 0xfc000000) == 0x94000000 || (word & 0xfee00000) == 0xd6200000) {
        out->exit = WK_EXIT_CALL;
    } else if ((word & 0xfc000000) == 0x14000000) {
        wk_act_jump(out, 4 * wk_signed_field(word, 25, 0), false);
    } else if ((word & 0xff000000) == 0x54000000 || (word & 0x7e000000) == 0x34000000) {
        wk_act_jump(out, 4 * wk_signed_field(word, 23, 5), true);
    } else if ((word & 0x7e000000) == 0x36000000) {
        wk_act_jump(out, 4 * wk_signed_field(word, 18, 5), true);
    } else if ((word & 0xfe000000) == 0xd6000000) {
        const bool through_link = wk_field(word, 9, 5) == LR || wk_field(word, 11, 5) == 0x5f ||
                                  wk_field(word, 11, 5) == 0x7f; /* or retaa, retab */
        out->exit = through_link ? WK_EXIT_RETURN : WK_EXIT_INDIRECT;
    } else if ((word & 0xffe00000) == 0xd4200000) {
        out->exit = WK_EXIT_TRAP;
    } else if ((word & 0xfff00000) == 0xd5300000) { /* mrs */
        wk_act_clobber(out, or_zero(wk_field(word, 4, 0)));
    }
}

struct access {
    bool load;
    bool whole_words; /* of integer registers */
    bool post_index;
    bool writeback;
    int64_t offset;
    uint32_t count;
};

static void transfer(uint32_t word, struct access access, struct wk_decoded *out)
{
    const bool vector = word >> 26 & 1;
    const int32_t base = wk_field(word, 9, 5);
    for (uint32_t i = 0; i < access.count && !vector; i++) {
        const int32_t reg = or_zero(i ? wk_field(word, 14, 10) : wk_field(word, 4, 0));
        if (access.whole_words)
            wk_act_access(out, access.load, reg, base,
                          (access.post_index ? 0 : access.offset) + 8 * i);
        else if (access.load)
            wk_act_clobber(out, reg);
    }
    if (access.writeback)
        wk_act_set(out, base, base, access.offset);
}

static void decode_memory(uint32_t word, struct wk_decoded *out)
{
    const int32_t size = wk_field(word, 31, 30);
    const int32_t operation = wk_field(word, 23, 22);
    struct access access = {.load = operation != 0, .count = 1};
    if ((word & 0x38000000) == 0x28000000) { /* a pair */
        const int32_t scale = word >> 26 & 1 ? 4 << size : 4 << (size >> 1);
        access = (struct access){.load = operation & 1,
                                 .whole_words = size == 2,
                                 .post_index = wk_field(word, 24, 23) == 1,
                                 .writeback = word >> 23 & 1,
                                 .offset = wk_signed_field(word, 21, 15) * scale,
                                 .count = 2};
    } else if (size == 3 && operation == 2) { /* a prefetch */
        return;
    } else if ((word & 0x3b000000) == 0x39000000) {
        access.whole_words = size == 3;
        access.offset = wk_field(word, 21, 10) << size;
    } else if ((word & 0x3b200000) == 0x38000000) {
        access.whole_words = size == 3;
        access.post_index = wk_field(word, 11, 10) == 1;
        access.writeback = word >> 10 & 1;
        access.offset = wk_signed_field(word, 20, 12);
    }
    transfer(word, access, out);
}

void wk_decode_arm64(const struct wk_decoder_input *input, struct wk_decoded *out)
{
    const uint32_t word = (uint32_t)wk_fetch(input, 4, false);
    out->size = 4;
    if ((word & 0x1c000000) == 0x10000000)
        decode_immediate(word, out);
    else if ((word & 0x1c000000) == 0x14000000)
        decode_branch(word, out);
    else if ((word & 0x0a000000) == 0x08000000)
        decode_memory(word, out);
    else if ((word & 0x0e000000) == 0x0a000000)
        decode_register(word, out);
    else if (word >> 16 == 0)
        out->exit = WK_EXIT_TRAP;
}
