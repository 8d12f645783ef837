#include "arch/families/arm.h"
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
    if ((word & 0x0ffffff0) == 0x012fff10 || (word & 0x0feffff0) == 0x01a0f000) /* bx, mov pc */
        return (word & 15) == WK_ARM_LR ? WK_FLOW_RETURN : WK_FLOW_INDIRECT_JUMP;
    if ((word & 0x0e100000) == 0x08100000) /* ldm */
        return wk_arm_flow_of_multiple_load(wk_bits(word, 19, 16), word & 0xffff);
    if ((word & 0x0ffff000) == 0x049df000) /* ldr pc, [sp], #n */
        return WK_FLOW_RETURN;
    const bool loads_word = (word & 0x0c500000) == 0x04100000 && (word & 0x02000010) != 0x02000010;
    return writes_pc && (loads_word || is_data_processing(word)) ? WK_FLOW_INDIRECT_JUMP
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

struct wk_instruction wk_arm_classify(const uint8_t *code, size_t available, uint32_t size)
{
    (void)size;
    if (available < 4)
        return wk_arm_classified(WK_FLOW_PLAIN, 4);
    const uint32_t word = wk_little32(code);
    const enum wk_flow flow = flow_of(word);
    return wk_writing(wk_arm_classified(flow, 4), writes_of(word, flow));
}
