#include "arch/families/arm.h"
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

static enum wk_flow flow_of_wide(uint32_t first, uint32_t second)
{
    if ((first & 0xf800) == 0xf000 && (second & 0xc000) == 0xc000) /* bl, blx */
        return WK_FLOW_CALL;
    if ((first & 0xffd0) == 0xe890 || (first & 0xffd0) == 0xe910) /* ldm, ldmdb */
        return wk_arm_flow_of_multiple_load(first & 15, second);
    if (first == 0xf85d && second >> 8 == 0xfb) /* ldr pc, [sp], #n */
        return WK_FLOW_RETURN;
    const bool loads_pc = (first & 0xff70) == 0xf850 && second >> 12 == WK_ARM_PC;
    const bool table_branch = (first & 0xfff0) == 0xe8d0 && (second & 0xffe0) == 0xf000;
    return loads_pc || table_branch ? WK_FLOW_INDIRECT_JUMP : WK_FLOW_PLAIN;
}

struct wk_instruction wk_thumb_classify(const uint8_t *code, size_t available, uint32_t size)
{
    (void)size;
    const uint32_t first = available < 2 ? 0 : wk_little16(code);
    if (first < 0xe800)
        return wk_arm_classified(flow_of_narrow(first), 2);
    const uint32_t second = available < 4 ? 0 : wk_little16(code + 2);
    struct wk_instruction instruction = wk_arm_classified(flow_of_wide(first, second), 4);
    /* Thumb-1 has no long branch but bl. */
    if (instruction.flow == WK_FLOW_CALL && (second & 0x1000))
        instruction.flags |= WK_INSN_MAY_BE_JUMP;
    return instruction;
}
