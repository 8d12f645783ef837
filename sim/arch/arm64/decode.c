#include "arch/decode.h"

enum {
    LINK = 30,
    SP = 31,
    FIRST_VECTOR = 64,
};

static int64_t distance(uint32_t word, uint32_t high, uint32_t low)
{
    return 4 * wk_sign_extend(wk_bits(word, high, low), high - low + 1);
}

static void read_transfer(uint32_t word, uint64_t address, struct wk_course *decoded)
{
    if ((word & 0x7c000000) == 0x14000000) { /* b, bl */
        wk_leads_to(decoded, word >> 31 ? WK_CONTROL_CALL : WK_CONTROL_JUMP, address,
                    distance(word, 25, 0));
    } else if (word >> 24 == 0x54 || (word & 0x7c000000) == 0x34000000) { /* b.cond, cbz, tbz */
        wk_leads_to(decoded, WK_CONTROL_JUMP, address, distance(word, word >> 25 & 1 ? 18 : 23, 5));
        decoded->is_conditional = true;
    } else if ((word & 0xfe1f0000) == 0xd61f0000) {
        decoded->control = wk_control_of(wk_arm64_classify((const uint8_t *)&word, 4, 4).flow);
        decoded->through = wk_bits(word, 9, 5) == SP ? LINK : (int32_t)wk_bits(word, 9, 5);
    } else if (word >> 16 == 0 || word >> 21 == 0x6a1 || word >> 21 == 0x6a2) { /* udf, brk, hlt */
        decoded->control = WK_CONTROL_TRAP;
    }
    decoded->link = decoded->control == WK_CONTROL_CALL ? LINK : WK_REG_NONE;
}

static bool is_sve_prefetch(uint32_t word)
{
    return (word & 0xbfa08000) == 0x84200000 || (word & 0xffc08000) == 0x85c00000 ||
           (word & 0xfe60c000) == 0x8400c000 || (word & 0xffe08000) == 0xc4608000 ||
           (word & 0xfe60e000) == 0xc400e000;
}

/* Whether the low five bits name a vector result, and not a predicate or a general register. */
static bool writes_vector(uint32_t word)
{
    const uint32_t form = (word >> 21 & 1) << 3 | wk_bits(word, 15, 13);
    switch (word >> 24) {
    case 0x04:
        return form != 15;
    case 0x05: /* permutations, but for those of predicates; lasta and its kin */
        return form != 10 && (form != 13 || wk_bits(word, 20, 16) == 8);
    case 0x25: /* with an immediate; incp and its kin */
        return form >= 14 || (word & 0x38f800) == 0x288000;
    case 0x45: /* all but match */
        return form != 12;
    case 0x65: /* floating point, but for comparisons */
        return form >= 8 || !((form & 2) || (form == 1 && wk_bits(word, 20, 19) == 2));
    case 0x84 ... 0x85: /* gathers, but for the load of a predicate */
    case 0xc4 ... 0xc5:
        return !is_sve_prefetch(word) && (word & 0xffc0e000) != 0x85800000;
    default:
        return word >> 24 == 0x44 || word >> 24 == 0x64 || word >> 25 == 0xa4 >> 1;
    }
}

static void describe_sve(uint32_t word, struct wk_stand_in *stand_in)
{
    const int32_t result = (int32_t)wk_bits(word, 4, 0);
    const int64_t lengths = WK_VECTOR_LENGTH * wk_sign_extend(wk_bits(word, 10, 5), 6);
    const int64_t elements =
        (int64_t)(WK_VECTOR_LENGTH >> wk_bits(word, 23, 22)) * (wk_bits(word, 19, 16) + 1);
    if ((word & 0xffa0f000) == 0x04205000) { /* addvl, addpl, and their streaming forms */
        wk_stands_in(stand_in, WK_EFFECT_SET, result, (int32_t)wk_bits(word, 20, 16),
                     word >> 22 & 1 ? lengths / 8 : lengths);
    } else if ((word & 0xfffff000) == 0x04bf5000 && result != SP) { /* rdvl */
        wk_stands_in(stand_in, WK_EFFECT_SET, result, WK_REG_NONE, lengths);
    } else if ((word & 0xff20f800) == 0x0420e000 && result != SP) { /* cntb, incb, decb, ... */
        wk_stands_in(stand_in, WK_EFFECT_SET, result, word >> 20 & 1 ? result : WK_REG_NONE,
                     word >> 10 & 1 ? -elements : elements);
    } else if ((word & 0x9fc0e000) == 0x85804000 && (word >> 29 == 4 || word >> 29 == 7)) {
        const uint32_t index = wk_bits(word, 21, 16) << 3 | wk_bits(word, 12, 10); /* ldr, str */
        wk_stands_in(stand_in, word >> 29 == 7 ? WK_EFFECT_STORE : WK_EFFECT_LOAD,
                     FIRST_VECTOR + result, (int32_t)wk_bits(word, 9, 5),
                     WK_VECTOR_LENGTH * wk_sign_extend(index, 9));
    } else if (writes_vector(word)) {
        stand_in->clobbered_wide = UINT64_C(1) << result;
    }
}

struct wk_course wk_arm64_decode(const uint8_t *code, uint64_t address,
                                 struct wk_stand_in *stand_in)
{
    const uint32_t word = wk_little32(code);
    const bool is_sve = wk_bits(word, 28, 25) == 2;
    const bool is_system = word >> 22 == 0x354 && (word & 0xfffff01f) != 0xd503201f;
    struct wk_course decoded = wk_plain(4);
    read_transfer(word, address, &decoded);
    /* dsb and isb, or sb, may follow a jump, to stop speculation. */
    decoded.is_filler = word == 0xd503201f || word == 0 || word == 0xd5033f9f ||
                        word == 0xd5033fdf || word == 0xd50330ff;
    decoded.is_skipped = is_sve || is_system;
    decoded.is_at_sp = wk_bits(word, 9, 5) == SP && (word & 0x3b200c00) != 0x38200800;
    if ((word & 0x3fe00800) == 0x1a800000) /* csel, and its kin */
        decoded.selected = (int32_t)wk_bits(word, 4, 0);
    else if ((word & 0xff200c00) == 0x1e200c00) /* fcsel */
        decoded.selected = FIRST_VECTOR + (int32_t)wk_bits(word, 4, 0);
    if ((word & 0xbb000000) == 0x18000000 || word >> 24 == 0x9c) /* ldr */
        decoded.literal = (struct wk_literal){address + (uint64_t)distance(word, 23, 5),
                                              4U << (word >> 30), false};
    if (!stand_in)
        return decoded;
    stand_in->first_wide = FIRST_VECTOR;
    if (is_sve)
        describe_sve(word, stand_in);
    else if (!is_system)
        wk_arm64_micro_code(word, address, &stand_in->micro);
    else if (word >> 21 & 1) /* mrs */
        stand_in->clobbered = wk_register_bit(word, 4, 0) & ~(1U << SP);
    return decoded;
}
