/* z/Architecture: what builds frames, and the common families that write a register. */
#include "decode.h"

enum {
    LINK = 14,
    ALWAYS = 15,
};

static int32_t or_zero(int32_t number)
{
    return number ? number : WK_REG_NONE;
}

static void branch(int32_t mask, int64_t halfwords, struct wk_decoded *out)
{
    if (mask)
        wk_act_jump(out, 2 * halfwords, mask != ALWAYS);
}

static void call(int32_t link, int64_t halfwords, struct wk_decoded *out)
{
    if (link == LINK && 2 * halfwords != out->size)
        out->exit = WK_EXIT_CALL;
    else if (link == LINK)
        wk_act_clobber(out, link);
    else
        wk_act_jump(out, 2 * halfwords, false);
}

static void decode_2(uint64_t word, struct wk_decoded *out)
{
    const int32_t opcode = wk_field(word, 15, 8);
    const int32_t r1 = wk_field(word, 7, 4);
    const int32_t r2 = wk_field(word, 3, 0);
    if (opcode == 0x07 && r1 && r2) { /* bcr */
        out->exit = r2 == LINK ? WK_EXIT_RETURN : WK_EXIT_INDIRECT;
        out->conditional = r1 != ALWAYS;
    } else if (opcode == 0x0d && r2) { /* basr */
        out->exit = WK_EXIT_CALL;
    } else if (opcode == 0x0d || (opcode >> 4 == 1 && opcode != 0x15 && opcode != 0x19)) {
        wk_act_clobber(out, r1);
    } else if (opcode == 0) {
        out->exit = WK_EXIT_TRAP;
    }
}

static void decode_4(uint64_t word, struct wk_decoded *out)
{
    const int32_t r1 = wk_field(word, 23, 20);
    const int64_t immediate = wk_signed_field(word, 15, 0);
    const uint64_t form = word >> 16 & 0xff0f;
    if (form == 0xa704) /* brc */
        branch(r1, immediate, out);
    else if (form == 0xa705) /* bras */
        call(r1, immediate, out);
    else if (form == 0xa706 || form == 0xa707) /* brct */
        wk_act_jump(out, 2 * immediate, true);
    else if (form == 0xa709 || form == 0xa70b) /* lghi, aghi */
        wk_act_set(out, r1, form == 0xa70b ? r1 : WK_REG_NONE, immediate);
    else if (word >> 24 == 0xa5 || form == 0xa708 || form == 0xa70a ||
             form == 0x5800) /* nill, lhi, ahi, l */
        wk_act_clobber(out, r1);
    else if (form == 0x4100) /* la */
        wk_act_set(out, r1, or_zero(wk_field(word, 15, 12)), wk_field(word, 11, 0));
    else if (word >> 16 == 0xb904) /* lgr */
        wk_act_set(out, wk_field(word, 7, 4), wk_field(word, 3, 0), 0);
    else if (word >> 16 == 0xb908 || word >> 16 == 0xb909) /* agr, sgr */
        wk_act_sum(out, wk_field(word, 7, 4), wk_field(word, 7, 4), wk_field(word, 3, 0),
                   word >> 16 == 0xb908 ? 1 : -1);
    else if (word >> 16 == 0xb3cd ||
             (word >> 24 == 0xb9 &&
              (word >> 16 & 0xee) != 0x20)) /* lgdr, and arithmetic but for comparisons */
        wk_act_clobber(out, wk_field(word, 7, 4));
}

/* The base is loaded last, so that the others still come from its old value. */
static void transfer_range(bool load, int32_t first, int32_t last, int32_t base, int64_t offset,
                           struct wk_decoded *out)
{
    const int32_t count = ((last - first) & 15) + 1;
    for (int32_t i = 0; i < count; i++)
        if (((first + i) & 15) != base)
            wk_act_access(out, load, (first + i) & 15, base, offset + 8 * i);
    if (((base - first) & 15) < count)
        wk_act_access(out, load, base, base, offset + 8 * ((base - first) & 15));
}

/* risbg, aghik, shifts and loads. */
static bool writes_first_operand(uint64_t opcode)
{
    return opcode == 0xec55 || opcode == 0xec59 || opcode == 0xecd9 ||
           (opcode >= 0xeb0a && opcode <= 0xeb0d) || opcode == 0xe304 || opcode == 0xe314 ||
           opcode == 0xe316 || opcode == 0xe371;
}

static void decode_6(uint64_t word, struct wk_decoded *out)
{
    const int32_t r1 = wk_field(word, 39, 36);
    const int32_t second = wk_field(word, 35, 32);
    const int32_t base = or_zero(wk_field(word, 31, 28));
    const int64_t offset = wk_signed_field(word, 15, 8) * 4096 + wk_field(word, 27, 16);
    const int64_t immediate = wk_signed_field(word, 31, 0);
    const uint64_t form = word >> 32 & 0xff0f;
    const uint64_t split = (word >> 32 & 0xff00) | (word & 0xff);
    if (form == 0xc004) /* brcl */
        branch(r1, immediate, out);
    else if (form == 0xc005) /* brasl */
        call(r1, immediate, out);
    else if (form == 0xc001 || form == 0xc208) /* lgfi, agfi */
        wk_act_set(out, r1, form == 0xc208 ? r1 : WK_REG_NONE, immediate);
    else if (split == 0xe371 && !second) /* lay */
        wk_act_set(out, r1, base, offset);
    else if ((split == 0xe304 || split == 0xe324) && !second) /* lg, stg */
        wk_act_access(out, split == 0xe304, r1, base, offset);
    else if (split == 0xeb04 || split == 0xeb24) /* lmg, stmg */
        transfer_range(split == 0xeb04, r1, second, base, offset, out);
    else if (split == 0xec64 || split == 0xec65 || split == 0xec76 || split == 0xec77 ||
             (split >= 0xec7c && split <= 0xec7f)) /* compare and branch */
        wk_act_jump(out, 2 * wk_signed_field(word, 31, 16), true);
    else if (word >> 40 == 0xc0 || writes_first_operand(split))
        wk_act_clobber(out, r1);
}

void wk_decode_s390x(const struct wk_decoder_input *input, struct wk_decoded *out)
{
    out->size = input->bytes[0] < 0x40 ? 2 : input->bytes[0] < 0xc0 ? 4 : 6;
    const uint64_t word = wk_fetch(input, out->size, true);
    if (out->size == 2)
        decode_2(word, out);
    else if (out->size == 4)
        decode_4(word, out);
    else
        decode_6(word, out);
}
