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

struct wk_instruction wk_arm_classify(const uint8_t *code, size_t available, uint32_t size)
{
    (void)size;
    return wk_arm_classified(available < 4 ? WK_FLOW_PLAIN : flow_of(wk_little32(code)), 4);
}
