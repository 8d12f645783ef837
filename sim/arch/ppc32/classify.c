#include "arch/encode.h"
#include "arch/ports.h"

enum {
    SP = 1,
    FP = 31,
    FIRST_SAVED_FLOAT = 14,
    FIRST_SAVED_VECTOR = 20,
};

static enum wk_flow flow_of(uint32_t word)
{
    const bool links = word & 1;
    switch (word >> 26) {
    case 16: /* bc; `bcl 20,31` is the architecture's way of reading pc without calling */
        return links && word >> 16 != 0x429f ? WK_FLOW_CALL : WK_FLOW_PLAIN;
    case 18: /* b */
        return links ? WK_FLOW_CALL : WK_FLOW_PLAIN;
    case 19:
        if (wk_bits(word, 10, 1) == 16) /* bclr */
            return links ? WK_FLOW_CALL : WK_FLOW_RETURN;
        if (wk_bits(word, 10, 1) == 528) /* bcctr */
            return links ? WK_FLOW_CALL : WK_FLOW_INDIRECT_JUMP;
        return WK_FLOW_PLAIN;
    default:
        return WK_FLOW_PLAIN;
    }
}

/* For mfspr and mtspr, which hold the number's low half first. These two are 8 and 9. */
static bool names_lr_or_ctr(uint32_t word)
{
    return (wk_bits(word, 20, 11) & ~0x20U) == 8 << 5;
}

/* Opcode 31: accesses to system and VSX registers, and what is privileged. */
static bool is_for_the_system(uint32_t word)
{
    const uint32_t extended = wk_bits(word, 10, 1);
    if (extended == 339 || extended == 467) /* mfspr, mtspr; number 1 is xer */
        return !names_lr_or_ctr(word) && wk_bits(word, 20, 11) != 1 << 5;
    return (extended & 14) == 2 && extended != 19; /* but for mfcr */
}

/* The general registers that it may write. */
static uint32_t writes_of(uint32_t word, enum wk_flow flow)
{
    const uint32_t opcode = word >> 26;
    const uint32_t target = wk_register_bit(word, 25, 21);
    const uint32_t base = wk_register_bit(word, 20, 16);
    if (flow != WK_FLOW_PLAIN || opcode == 10 || opcode == 11 || opcode == 16 || opcode == 18)
        return 0;
    if (opcode == 7 || opcode == 8 || (opcode >= 12 && opcode <= 15)) /* arithmetic */
        return target;
    if (opcode >= 20 && opcode <= 29) /* rotates and logic */
        return base;
    if (opcode >= 32 && opcode <= 55 && opcode != 46) { /* loads and stores, but for lmw */
        const bool loads_general = opcode < 44 && !(opcode & 4);
        return (loads_general ? target : 0) | (opcode & 1 ? base : 0);
    }
    const uint32_t extended = wk_bits(word, 10, 1);
    const bool is_lswx_or_lswi = extended == 533 || extended == 597;
    return opcode == 31 && !is_lswx_or_lswi && !is_for_the_system(word) ? target | base
                                                                        : UINT32_MAX;
}

/* b, or bc with both of its tests turned off; neither with a link. */
static bool jumps(uint32_t word)
{
    return (word & 0xfc000001) == 0x48000000 || (word & 0xfe800001) == 0x42800000;
}

/* Opcode 31. `first` and `second` are its first two register fields, as bits. */
static uint32_t extended_sources_of_sp(uint32_t word, uint32_t first, uint32_t second)
{
    const uint32_t third = wk_register_bit(word, 15, 11);
    const uint32_t extended = wk_bits(word, 10, 1);
    const bool first_is_sp = first == 1U << SP;
    if ((extended & 31) == 28 || (extended & 31) == 24) /* logic and shifts; 824 is srawi */
        return second == 1U << SP ? first | (extended == 824 ? 0 : third) : WK_SAME_STACK;
    if (!first_is_sp)
        return WK_SAME_STACK;
    if (extended == 339) /* mflr, mfctr */
        return names_lr_or_ctr(word) ? 0 : WK_SAME_STACK;
    switch (extended & 31) {
    case 8: /* subtractions and additions; bit 6 leaves out the third operand */
    case 10:
        return second | (extended & 64 ? 0 : third);
    case 11: /* multiplications and divisions; isel */
    case 15:
        return second | third;
    default: /* lwarx, lwzx, lwzux */
        return extended == 20 || extended == 23 || extended == 55 ? second | third : WK_SAME_STACK;
    }
}

static uint32_t sources_of_sp(uint32_t word)
{
    const uint32_t first = wk_register_bit(word, 25, 21);
    const uint32_t second = wk_register_bit(word, 20, 16);
    switch (word >> 26) {
    case 7 ... 8: /* arithmetic and loads, whose result comes first */
    case 12 ... 15:
    case 32 ... 35:
    case 40 ... 43:
        return first == 1U << SP ? second : WK_SAME_STACK;
    case 46: /* lmw */
        return first <= 1U << SP ? second : WK_SAME_STACK;
    case 21: /* rotates and logic, whose result comes second */
    case 24 ... 29:
        return second == 1U << SP ? first : WK_SAME_STACK;
    case 23:
        return second == 1U << SP ? first | wk_register_bit(word, 15, 11) : WK_SAME_STACK;
    case 31:
        return extended_sources_of_sp(word, first, second);
    default:
        return WK_SAME_STACK;
    }
}

static struct wk_operands operands_of(uint32_t word)
{
    const uint32_t first = wk_register_bit(word, 25, 21);
    const uint32_t second = wk_register_bit(word, 20, 16);
    const uint32_t third = wk_register_bit(word, 15, 11);
    const uint32_t extended = wk_bits(word, 10, 1);
    switch (word >> 26) {
    case 14 ... 15: /* addi and addis, in which r0 stands for zero */
        return wk_computed_from(second & ~1U);
    case 21: /* rlwinm */
        return wk_computed_from(first);
    case 31: /* and, or; subf, add */
        if (extended == 28 || extended == 444)
            return wk_computed_from(first | third);
        return wk_computed_from(extended == 40 || extended == 266 ? second | third : 0);
    case 32: /* lwz */
        return wk_loaded_through(second & ~1U);
    default:
        return wk_computed_from(0);
    }
}

/* For an instruction whose result is a field of cr, or a bit of one. cr2 to cr4 are callee-saved.
 */
static bool spares_saved_fields(uint32_t word)
{
    return wk_bits(word, 25, 23) < 2 || wk_bits(word, 25, 23) > 4;
}

/* Opcode 31, whose instructions fall into kinds by the low five bits of the extended opcode. */
static bool extended_preserves_others(uint32_t word)
{
    const uint32_t result = wk_bits(word, 25, 21);
    const uint32_t extended = wk_bits(word, 10, 1);
    switch (extended & 31) {
    case 0: /* comparisons */
        return spares_saved_fields(word);
    case 6 ... 7: /* vector accesses */
        return result < FIRST_SAVED_VECTOR;
    case 12 ... 13: /* VSX accesses */
        return false;
    case 16: /* mtcrf */
        return !(wk_bits(word, 19, 12) & 0x38);
    case 23: /* indexed accesses: from 512 on, to floating-point registers */
        return extended < 512 || result < FIRST_SAVED_FLOAT;
    default:
        return !is_for_the_system(word);
    }
}

static bool preserves_others(uint32_t word)
{
    const uint32_t result = wk_bits(word, 25, 21);
    const uint32_t kind = wk_bits(word, 5, 1);
    switch (word >> 26) {
    case 4: /* AltiVec */
        return result < FIRST_SAVED_VECTOR;
    case 10 ... 11: /* comparisons */
        return spares_saved_fields(word);
    case 19: /* mcrf and logic on cr; branches and isync; returns from interrupts */
        return kind <= 1 ? spares_saved_fields(word) : kind == 16 || kind == 22;
    case 31:
        return extended_preserves_others(word);
    case 48 ... 51: /* floating-point loads */
        return result < FIRST_SAVED_FLOAT;
    case 59: /* floating-point comparisons, decimal arithmetic, and the rest */
    case 63:
        return kind == 0 ? spares_saved_fields(word) : kind > 5 && result < FIRST_SAVED_FLOAT;
    case 17: /* sc, and VSX */
    case 56 ... 58:
    case 60 ... 62:
        return false;
    default:
        return true;
    }
}

struct wk_instruction wk_ppc32_classify(const uint8_t *code, size_t available, uint32_t size)
{
    (void)size;
    const uint32_t word = available < 4 ? 0 : wk_big32(code);
    const enum wk_flow flow = flow_of(word);
    const bool loads_sp = !(sources_of_sp(word) & (1U << SP | 1U << FP));
    const bool is_mtlr = (word & 0xfc1fffff) == 0x7c0803a6;
    const struct wk_instruction instruction =
        wk_flagged(wk_classified(flow, is_mtlr ? WK_INSN_SETS_LINK : 0, 4), jumps(word), loads_sp);
    return wk_writing(wk_reading(instruction, operands_of(word)), writes_of(word, flow),
                      preserves_others(word));
}
