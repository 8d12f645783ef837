#include "arch/encode.h"
#include "arch/ports.h"

enum {
    FP = 29,
    SP = 31, /* or, in most fields, the zero register */
};

static enum wk_flow flow_of(uint32_t word)
{
    if ((word & 0xfc000000) == 0x94000000)
        return WK_FLOW_CALL;
    if ((word & 0xfe1f0000) != 0xd61f0000)
        return WK_FLOW_PLAIN;
    /* Branches to a register, with or without pointer authentication. */
    switch (wk_bits(word, 23, 21)) {
    case 1:
        return WK_FLOW_CALL;
    case 2:
        return WK_FLOW_RETURN;
    default:
        return WK_FLOW_INDIRECT_JUMP;
    }
}

static uint32_t writes_of_access(uint32_t word)
{
    const uint32_t first = wk_register_bit(word, 4, 0);
    const uint32_t base = wk_register_bit(word, 9, 5);
    const uint32_t loaded = wk_bits(word, 23, 22) ? first : 0;
    if ((word & 0x3a000000) == 0x28000000) /* a pair */
        return (word >> 22 & 1 ? first | wk_register_bit(word, 14, 10) : 0) |
               (word >> 23 & 1 ? base : 0);
    if ((word & 0x3b000000) == 0x39000000 ||
        (word & 0x3b200c00) == 0x38200800) /* scaled, indexed */
        return loaded;
    if ((word & 0x3b200000) == 0x38000000) /* unscaled, or with write-back */
        return loaded | (word >> 10 & 1 ? base : 0);
    return UINT32_MAX;
}

/* The registers that it may write. Bit 31 is set for the zero register as well as sp. */
static uint32_t writes_of(uint32_t word, enum wk_flow flow)
{
    const bool is_arithmetic = wk_bits(word, 28, 26) == 4 || wk_bits(word, 27, 25) == 5;
    const bool is_direct_branch = (word & 0x5c000000) == 0x14000000 || word >> 24 == 0x54;
    if (is_arithmetic)
        return wk_register_bit(word, 4, 0);
    if (flow == WK_FLOW_CALL)
        return 1U << 30;
    const bool is_br = (word & 0xfffffc1f) == 0xd61f0000;
    if (is_direct_branch || is_br || flow == WK_FLOW_RETURN || word == 0xd503201f)
        return 0;
    return writes_of_access(word);
}

static bool jumps(uint32_t word)
{
    return word >> 26 == 5 ||                   /* b */
           (word & 0xff00001e) == 0x5400000e || /* b.al, b.nv */
           (word & 0x7d00001f) == 0x3400001f;   /* cbz and tbz on the zero register */
}

/* Only these three groups can name sp as their result. */
static bool loads_sp(uint32_t word)
{
    const uint32_t first = wk_bits(word, 9, 5);
    if (wk_bits(word, 4, 0) != SP || first == FP)
        return false;
    if ((word & 0x3f800000) == 0x11000000) /* add and sub with an immediate, and so mov */
        return first != SP;
    if ((word & 0x3fe00000) == 0x0b200000) /* the same with an extended register */
        return first != SP && wk_bits(word, 20, 16) != FP;
    return (word & 0x1f800000) == 0x12000000 && wk_bits(word, 30, 29) != 3; /* and, orr, eor */
}

static struct wk_operands operands_of(uint32_t word)
{
    const uint32_t first = wk_register_bit(word, 9, 5);
    const uint32_t both = first | wk_register_bit(word, 20, 16);
    const uint32_t zero = 1U << SP;
    if ((word & 0x1f800000) == 0x11000000) /* add and sub with an immediate */
        return wk_computed_from(first);
    if ((word & 0x1f800000) == 0x12000000) /* logic with an immediate */
        return wk_computed_from(first & ~zero);
    if ((word & 0x1f200000) == 0x0b200000) /* add and sub with an extended register */
        return wk_computed_from(first | (both & ~zero));
    if ((word & 0x1e000000) == 0x0a000000) /* logic, add and sub with a shifted one */
        return wk_computed_from(both & ~zero);
    const bool is_load = (word & 0xfec00000) == 0xf8400000 || (word & 0xfe400000) == 0xa8400000;
    return is_load ? wk_loaded_through(first) : wk_computed_from(0); /* ldr, ldp */
}

/* Whether `count` vector registers from `first` on, wrapping at 32, leave out d8 to d15. */
static bool are_caller_saved(uint32_t first, uint32_t count)
{
    return first >= 16 || first + count <= 8;
}

static bool preserves_others(uint32_t word)
{
    const uint32_t result = wk_bits(word, 4, 0);
    const bool loads = word >> 22 & 1;
    if (wk_bits(word, 27, 25) == 7) /* floating-point and vector arithmetic */
        return are_caller_saved(result, 1);
    if (word >> 25 == 0x6a) /* hints, barriers, mrs and `dc zva`, among system instructions */
        return word >> 13 == 0xd5032 >> 1 || word >> 20 == 0xd53 || word >> 5 == 0xd50b7420 >> 5;
    if (wk_bits(word, 27, 25) != 6) /* all else but SVE and SME is integer code */
        return wk_bits(word, 28, 27) != 0;
    switch (wk_bits(word, 29, 28)) {
    case 0: /* structures of up to four registers */
        return !loads || are_caller_saved(result, 4);
    case 1: /* a literal */
        return are_caller_saved(result, 1);
    case 2: /* a pair */
        return !loads ||
               (are_caller_saved(result, 1) && are_caller_saved(wk_bits(word, 14, 10), 1));
    default:
        return !loads || are_caller_saved(result, 1);
    }
}

struct wk_instruction wk_arm64_classify(const uint8_t *code, size_t available, uint32_t size)
{
    (void)size;
    const uint32_t word = available < 4 ? 0 : wk_little32(code);
    const enum wk_flow flow = flow_of(word);
    const struct wk_instruction instruction =
        wk_flagged(wk_classified(flow, 0, 4), jumps(word), loads_sp(word));
    return wk_writing(wk_reading(instruction, operands_of(word)), writes_of(word, flow),
                      preserves_others(word));
}
