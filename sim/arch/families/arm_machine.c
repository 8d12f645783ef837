#include "arch/families/arm.h"

enum wk_flow wk_arm_flow_of_multiple_load(uint32_t base, uint32_t mask)
{
    if (!(mask >> WK_ARM_PC & 1))
        return WK_FLOW_PLAIN;
    /* The second form is the APCS epilogue, `ldmdb fp, {fp, sp, pc}`. */
    const bool from_frame = base == WK_ARM_SP || (base == WK_ARM_FP && (mask >> WK_ARM_SP & 1));
    return from_frame ? WK_FLOW_RETURN : WK_FLOW_INDIRECT_JUMP;
}

struct wk_instruction wk_arm_classified(enum wk_flow flow, uint32_t size)
{
    return wk_classified(flow, flow == WK_FLOW_INDIRECT_JUMP ? WK_INSN_MAY_LINK : 0, size);
}
