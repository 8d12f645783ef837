#include "arch/families/arm_classify.h"
#include "arch/ports.h"

static enum wk_flow flow_of_narrow(uint32_t half)
{
    switch (half & 0xff87) {
    case 0x4780: /* blx */
        return WK_FLOW_CALL;
    case 0x4700: /* bx */
    case 0x4687: /* mov pc */
        return wk_bits(half, 6, 3) == WK_ARM_LR ? WK_FLOW_RETURN : WK_FLOW_INDIRECT_JUMP;
    case 0x4487: /* add pc */
        return WK_FLOW_INDIRECT_JUMP;
    default:
        return half >> 8 == 0xbd ? WK_FLOW_RETURN : WK_FLOW_PLAIN; /* pop {..., pc} */
    }
}

/* The architecture does not define arithmetic into pc, or a pair with pc in it. The emulator jumps.
 */
static bool misuses_pc(uint32_t first, uint32_t second)
{
    const bool result_is_pc = wk_bits(second, 11, 8) == WK_ARM_PC;
    if ((first & 0xfe50) == 0xe850) /* ldrd */
        return first & 0x120 && (second >> 12 == WK_ARM_PC || result_is_pc);
    const bool has_immediate = (first & 0xf800) == 0xf000 && !(second & 0x8000);
    if ((first & 0xfe00) != 0xea00 && !(has_immediate && !(first & 0x200)))
        return result_is_pc && (has_immediate || first >> 9 == 0x7d);
    /* That field is all ones in tst, teq, cmn and cmp, which are operations 0, 4, 8 and 13. */
    return result_is_pc && !(first & 0x10 && 0x2111 >> wk_bits(first, 8, 5) & 1);
}

static enum wk_flow flow_of_wide(uint32_t first, uint32_t second)
{
    if ((first & 0xf800) == 0xf000 && (second & 0xc000) == 0xc000) /* bl, blx */
        return WK_FLOW_CALL;
    if ((first & 0xffd0) == 0xe890 || (first & 0xffd0) == 0xe910) /* ldm, ldmdb */
        return wk_arm_flow_of_multiple_load(first & 15, second);
    if (first == 0xf85d && second >> 8 == 0xfb) /* ldr pc, [sp], #n */
        return WK_FLOW_RETURN;
    if ((first & 0xfff0) == 0xf3c0 && (second & 0xd000) == 0x8000) /* bxj */
        return (first & 15) == WK_ARM_LR ? WK_FLOW_RETURN : WK_FLOW_INDIRECT_JUMP;
    const bool loads_pc = (first & 0xff70) == 0xf850 && second >> 12 == WK_ARM_PC;
    const bool table_branch = (first & 0xfff0) == 0xe8d0 && (second & 0xffe0) == 0xf000;
    return loads_pc || table_branch || misuses_pc(first, second) ? WK_FLOW_INDIRECT_JUMP
                                                                 : WK_FLOW_PLAIN;
}

static uint32_t writes_of_miscellany(uint32_t half)
{
    switch (wk_bits(half, 11, 8)) {
    case 0x0: /* add to sp */
    case 0x4: /* push */
    case 0x5:
        return 1U << WK_ARM_SP;
    case 0xc: /* pop */
    case 0xd:
        return 1U << WK_ARM_SP | (half & 0xff);
    case 0x2: /* extend */
    case 0xa: /* reverse */
        return wk_register_bit(half, 2, 0);
    default:
        return (half & 0x0500) == 0x0100 || half >> 8 == 0xbf ? 0 : UINT32_MAX; /* cbz, it */
    }
}

/* The registers that it may write. */
static uint32_t writes_of_narrow(uint32_t half)
{
    if (half < 0x2000 || (half >= 0x4000 && half < 0x4400) || (half >= 0x5000 && half < 0x9000))
        return wk_register_bit(half, 2, 0);
    if (half >= 0x4400 && half < 0x4700) /* add, cmp and mov with high registers */
        return 1U << (wk_bits(half, 7, 7) << 3 | wk_bits(half, 2, 0));
    if (half >> 8 == 0x47) /* bx, blx */
        return half & 0x80 ? 1U << WK_ARM_LR : 0;
    if (half < 0xb000)
        return wk_register_bit(half, 10, 8);
    if (half < 0xc000)
        return writes_of_miscellany(half);
    if (half < 0xd000) /* ldm, stm */
        return wk_register_bit(half, 10, 8) | (half & 0xff);
    return half >> 9 == 0x6f ? UINT32_MAX : 0; /* udf and svc, or a branch */
}

static uint32_t writes_of_wide(uint32_t first, uint32_t second, enum wk_flow flow)
{
    const uint32_t base = wk_register_bit(first, 3, 0);
    const uint32_t loaded = first & 0x10 ? wk_register_bit(second, 15, 12) : 0;
    const uint32_t result = wk_register_bit(second, 11, 8);
    if (flow == WK_FLOW_CALL)
        return 1U << WK_ARM_LR;
    if ((first & 0xfe40) == 0xe800) /* ldm and stm, but for the system's own forms */
        return (first >> 7 ^ first >> 8) & 1 ? base | (first & 0x10 ? second : 0) : UINT32_MAX;
    if ((first & 0xfe40) == 0xe840) /* pairs and exclusives */
        return base | loaded | result | wk_register_bit(second, 3, 0);
    if ((first & 0xf800) == 0xf000 && (second & 0x8000)) /* branches, or control */
        return second & 0x1000 || wk_bits(first, 9, 7) != 7 ? 0 : UINT32_MAX;
    if ((first & 0xfe00) == 0xea00 || (first & 0xf800) == 0xf000 || first >> 8 == 0xfa)
        return result;
    if (first >> 8 == 0xfb) /* multiplies */
        return result | wk_register_bit(second, 15, 12);
    if (first >> 8 == 0xf8 || (first & 0xff10) == 0xf910) /* with bit 7, no write-back */
        return loaded | (first & 0x80 ? 0 : base);
    return UINT32_MAX;
}

static uint32_t sources_of_sp(uint32_t first, uint32_t second)
{
    const uint32_t base = wk_register_bit(first, 3, 0);
    const uint32_t other = wk_register_bit(second, 3, 0);
    const bool loaded_is_sp = second >> 12 == WK_ARM_SP;
    const bool result_is_sp = wk_bits(second, 11, 8) == WK_ARM_SP;
    if ((first & 0xffd0) == 0xe890 || (first & 0xffd0) == 0xe910) /* ldm, ldmdb */
        return second >> WK_ARM_SP & 1 ? base : WK_SAME_STACK;
    if ((first & 0xfe50) == 0xe850) /* ldrd, or with neither bit of 0x120 an exclusive load */
        return loaded_is_sp || (result_is_sp && first & 0x120) ? base : WK_SAME_STACK;
    if ((first & 0xff70) == 0xf850 && loaded_is_sp) { /* ldr */
        const bool is_indexed = !(first & 0x80) && (first & 15) != WK_ARM_PC && !(second & 0xfc0);
        return base | (is_indexed ? other : 0);
    }
    if (!result_is_sp)
        return WK_SAME_STACK;
    if ((first & 0xfe00) == 0xea00 || first >> 8 == 0xfa) /* arithmetic on registers */
        return base | other;
    if ((first & 0xf800) != 0xf000 || second & 0x8000)
        return WK_SAME_STACK;
    switch (first & 0x3f0) { /* with an immediate */
    case 0x240:              /* movw */
        return 0;
    case 0x2c0: /* movt, bfi */
    case 0x360:
        return WK_SAME_STACK;
    default:
        return base;
    }
}

static struct wk_operands operands_of_narrow(uint32_t half)
{
    const uint32_t result = wk_register_bit(half, 2, 0);
    const uint32_t first = wk_register_bit(half, 5, 3);
    switch (half >> 8) {
    case 0x00 ... 0x17: /* shifts; add and sub with a small immediate */
    case 0x1c ... 0x1f:
        return wk_computed_from(first);
    case 0x18 ... 0x1b: /* add, sub */
        return wk_computed_from(first | wk_register_bit(half, 8, 6));
    case 0x30 ... 0x3f:
        return wk_computed_from(wk_register_bit(half, 10, 8));
    case 0x40: /* and, bic and their kin */
    case 0x43:
        return wk_computed_from(result | first);
    case 0x44: /* add and mov with high registers */
        return wk_computed_from(wk_register_bit(half, 6, 3) | result << (half >> 4 & 8));
    case 0x46:
        return wk_computed_from(wk_register_bit(half, 6, 3));
    case 0x68 ... 0x6f: /* ldr */
        return wk_loaded_through(first);
    case 0x98 ... 0x9f: /* ldr from the stack, pop */
    case 0xbc:
        return wk_loaded_through(1U << WK_ARM_SP);
    case 0xa8 ... 0xaf: /* add to a copy of sp */
        return wk_computed_from(1U << WK_ARM_SP);
    default:
        return wk_computed_from(0);
    }
}

static struct wk_operands operands_of_wide(uint32_t first, uint32_t second)
{
    const uint32_t base = wk_register_bit(first, 3, 0) & ~(1U << WK_ARM_PC); /* as in mov */
    if ((first & 0xffd0) == 0xe890 || (first & 0xffd0) == 0xe910 || (first & 0xff70) == 0xf850)
        return wk_loaded_through(base); /* ldm, ldmdb, ldr */
    if ((first & 0xfe00) == 0xea00)
        return wk_computed_from(base | wk_register_bit(second, 3, 0));
    const bool is_addw_or_subw = (first & 0xfbf0) == 0xf200 || (first & 0xfbf0) == 0xf2a0;
    const bool has_immediate =
        ((first & 0xfa00) == 0xf000 || is_addw_or_subw) && !(second & 0x8000);
    return wk_computed_from(has_immediate ? base : 0);
}

/* Floating-point and NEON instructions are those of A32, but for their first byte. */
static bool wide_preserves_others(uint32_t first, uint32_t second)
{
    const uint32_t rest = (first & 0xff) << 16 | second;
    if ((first & 0xef00) == 0xef00)
        return wk_arm_preserves_others((first & 0x1000 ? 0xf3000000 : 0xf2000000) | rest);
    if ((first & 0xff10) == 0xf900)
        return wk_arm_preserves_others(0xf4000000 | rest);
    const bool is_control = (first & 0xfb80) == 0xf380 && (second & 0xd000) == 0x8000;
    if (is_control) /* barriers, bxj and hints, among msr, eret and the like */
        return first == 0xf3bf || first >> 4 == 0xf3c || (first == 0xf3af && second < 0x8100);
    if ((first & 0xffc0) == 0xe800 || (first & 0xffc0) == 0xe980) /* srs, rfe */
        return false;
    return (first & 0xec00) != 0xec00 || wk_arm_preserves_others(first << 16 | second);
}

/* In an IT block a `b` is conditional, but the hook fires only if it is taken. */
static struct wk_instruction classify_narrow(uint32_t half)
{
    const bool moves_to_sp = (half & 0xff87) == 0x4685;
    const bool loads_sp = moves_to_sp && !(wk_register_bit(half, 6, 3) & WK_ARM_FRAME_REGISTERS);
    const bool is_svc_or_cps = half >> 8 == 0xdf || half >> 8 == 0xb6;
    const struct wk_instruction instruction =
        wk_flagged(wk_arm_classified(flow_of_narrow(half), 2), half >= 0xe000, loads_sp);
    return wk_writing(wk_reading(instruction, operands_of_narrow(half)), writes_of_narrow(half),
                      !is_svc_or_cps);
}

static struct wk_instruction classify_wide(uint32_t first, uint32_t second)
{
    const bool jumps = (first & 0xf800) == 0xf000 && (second & 0xd000) == 0x9000;
    struct wk_instruction instruction =
        wk_flagged(wk_arm_classified(flow_of_wide(first, second), 4), jumps,
                   !(sources_of_sp(first, second) & WK_ARM_FRAME_REGISTERS));
    /* Thumb-1 has no long branch but bl. */
    if (instruction.flow == WK_FLOW_CALL && (second & 0x1000))
        instruction.flags |= WK_INSN_MAY_BE_JUMP;
    return wk_writing(wk_reading(instruction, operands_of_wide(first, second)),
                      writes_of_wide(first, second, instruction.flow),
                      wide_preserves_others(first, second));
}

struct wk_instruction wk_thumb_classify(const uint8_t *code, size_t available, uint32_t size)
{
    (void)size;
    if (available < 2)
        return wk_arm_classified(WK_FLOW_PLAIN, 2);
    const uint32_t first = wk_little16(code);
    if (first < 0xe800)
        return classify_narrow(first);
    return available < 4 ? wk_arm_classified(WK_FLOW_PLAIN, 4)
                         : classify_wide(first, wk_little16(code + 2));
}
