#include "arch/families/arm_classify.h"
#include "arch/ports.h"

static bool is_data_processing(uint32_t word)
{
    const bool immediate = word >> 25 & 1;
    /* The opcodes of tst, teq, cmp and cmn write no register, and share space with movw and hints.
     */
    const bool compares = (word & 0x01800000) == 0x01000000;
    const bool multiply_or_halfword = !immediate && (word & 0x90) == 0x90;
    return wk_bits(word, 27, 26) == 0 && !compares && !multiply_or_halfword;
}

static enum wk_flow flow_of(uint32_t word)
{
    const bool writes_pc = wk_bits(word, 15, 12) == WK_ARM_PC;
    if (word >> 28 == 0xf) /* the unconditional space: blx to an address, preloads, NEON */
        return wk_bits(word, 27, 25) == 5 ? WK_FLOW_CALL : WK_FLOW_PLAIN;
    if (wk_bits(word, 27, 24) == 0xb || (word & 0x0ffffff0) == 0x012fff30) /* bl, blx */
        return WK_FLOW_CALL;
    const bool is_bx = (word & 0x0ffffff0) == 0x012fff10 || (word & 0x0ffffff0) == 0x012fff20;
    if (is_bx || (word & 0x0feffff0) == 0x01a0f000) /* bx, bxj, mov pc */
        return (word & 15) == WK_ARM_LR ? WK_FLOW_RETURN : WK_FLOW_INDIRECT_JUMP;
    if ((word & 0x0e100000) == 0x08100000) /* ldm */
        return wk_arm_flow_of_multiple_load(wk_bits(word, 19, 16), word & 0xffff);
    if ((word & 0x0ffff000) == 0x049df000) /* ldr pc, [sp], #n */
        return WK_FLOW_RETURN;
    const bool loads_word = (word & 0x0c500000) == 0x04100000 && (word & 0x02000010) != 0x02000010;
    if ((word & 0x0e10f0f0) == 0x0000e0d0) /* ldrd lr, pc is not defined, but the emulator jumps */
        return WK_FLOW_INDIRECT_JUMP;
    /* Multiplications and usad8 use that field for an addend, which pc leaves out. */
    const bool is_media = (word & 0x0f000010) == 0x06000010 ||
                          ((word & 0x0f800010) == 0x07800010 && wk_bits(word, 22, 21) != 0);
    return writes_pc && (loads_word || is_media || is_data_processing(word)) ? WK_FLOW_INDIRECT_JUMP
                                                                             : WK_FLOW_PLAIN;
}

static uint32_t writes_of_group_zero(uint32_t word)
{
    const uint32_t target = wk_register_bit(word, 15, 12);
    if ((word & 0x02000090) == 0x90) /* multiplies, and accesses to halves and pairs */
        return target | target << 1 | wk_register_bit(word, 19, 16);
    if (is_data_processing(word) || (word & 0x0fb00000) == 0x03000000) /* or movw, movt */
        return target == 1U << WK_ARM_PC ? UINT32_MAX : target;
    const bool is_bx = (word & 0x0ffffff0) == 0x012fff10;
    return word >> 20 & 1 || is_bx ? 0 : UINT32_MAX; /* bit 20 makes it a comparison */
}

/* The registers that it may write. */
static uint32_t writes_of(uint32_t word, enum wk_flow flow)
{
    const bool loads = word >> 20 & 1;
    const bool writes_back = word >> 21 & 1;
    const uint32_t base = wk_register_bit(word, 19, 16);
    if (flow == WK_FLOW_CALL)
        return 1U << WK_ARM_LR;
    switch (word >> 28 == 0xf ? UINT32_MAX : wk_bits(word, 27, 25)) {
    case 0:
    case 1:
        return writes_of_group_zero(word);
    case 2:
    case 3:
        if ((word & 0x02000010) == 0x02000010) /* media instructions */
            return wk_register_bit(word, 15, 12) | base;
        return (loads ? wk_register_bit(word, 15, 12) : 0) |
               (writes_back || !(word >> 24 & 1) ? base : 0);
    case 4: /* ldm and stm; bit 22 may change the mode */
        return word >> 22 & 1 ? UINT32_MAX : (loads ? word & 0xffff : 0) | (writes_back ? base : 0);
    case 5:
        return 0;
    default:
        return UINT32_MAX;
    }
}

static uint32_t sources_of_sp(uint32_t word)
{
    const uint32_t base = wk_register_bit(word, 19, 16);
    const uint32_t second = wk_register_bit(word, 3, 0);
    const uint32_t index = word >> 24 & 1 ? second : 0; /* unless it is added afterwards */
    const uint32_t result = wk_bits(word, 15, 12);
    if (word >> 28 == 0xf)
        return WK_SAME_STACK;
    if ((word & 0x0e500000) == 0x08100000) /* ldm */
        return word >> WK_ARM_SP & 1 ? base : WK_SAME_STACK;
    if ((word & 0x0e1000f0) == 0x000000d0 && result == WK_ARM_SP - 1) /* ldrd */
        return base | (word >> 22 & 1 ? 0 : index);
    if ((word & 0x0fd00ff0) == 0x01900f90 && result == WK_ARM_SP - (word >> 21 & 1))
        return base; /* ldrex, ldrexd */
    if (result != WK_ARM_SP)
        return WK_SAME_STACK;
    if ((word & 0x0c100000) == 0x04100000 && (word & 0x02000010) != 0x02000010) /* ldr */
        return base | (word >> 25 & 1 ? index : 0);
    if ((word & 0x0f000010) == 0x06000010) /* arithmetic on halves and bytes, packing, extending */
        return base | second;
    if ((word & 0x0ff00000) == 0x03000000) /* movw */
        return 0;
    if (!is_data_processing(word))
        return WK_SAME_STACK;
    const bool is_mov_or_mvn = (word & 0x01a00000) == 0x01a00000;
    const uint32_t shift = word & 0x10 ? wk_register_bit(word, 11, 8) : 0;
    const bool has_second = !(word >> 25 & 1) && (word & 0xff0) != 0x020; /* lsr #32 leaves none */
    return (is_mov_or_mvn ? 0 : base) | (has_second ? second | shift : 0);
}

static struct wk_operands operands_of(uint32_t word)
{
    const uint32_t base = wk_register_bit(word, 19, 16);
    if (word >> 28 == 0xf)
        return wk_computed_from(0);
    if ((word & 0x0e500000) == 0x08100000 || (word & 0x0e500000) == 0x04100000) /* ldm, ldr */
        return wk_loaded_through(base);
    if (!is_data_processing(word))
        return wk_computed_from(0);
    const bool is_mov_or_mvn = (word & 0x01a00000) == 0x01a00000;
    return wk_computed_from((is_mov_or_mvn ? 0 : base) |
                            (word >> 25 & 1 ? 0 : wk_register_bit(word, 3, 0)));
}

struct wk_instruction wk_arm_classify(const uint8_t *code, size_t available, uint32_t size)
{
    (void)size;
    if (available < 4)
        return wk_arm_classified(WK_FLOW_PLAIN, 4);
    const uint32_t word = wk_little32(code);
    const enum wk_flow flow = flow_of(word);
    const bool loads_sp = !(sources_of_sp(word) & WK_ARM_FRAME_REGISTERS);
    const struct wk_instruction instruction =
        wk_flagged(wk_arm_classified(flow, 4), word >> 24 == 0xea, loads_sp);
    return wk_writing(wk_reading(instruction, operands_of(word)), writes_of(word, flow),
                      wk_arm_preserves_others(word));
}
