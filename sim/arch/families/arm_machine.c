#include "arch/families/arm.h"
#include "arch/ports.h"

// clang-format off
#define R(n) {"r" #n, n, 4, WK_CLASS_GENERAL}
struct wk_register wk_arm_registers[WK_ARM_REGISTER_TOTAL] = {
    WK_0_TO_7(R), R(8), R(9), R(10), R(11), R(12),
    {"sp", 13, 4, WK_CLASS_GENERAL}, {"lr", 14, 4, WK_CLASS_GENERAL},
    {"pc", WK_REG_PC, 4, WK_CLASS_SPECIAL}, {"cpsr", WK_REG_STATUS, 4, WK_CLASS_SPECIAL},
};
// clang-format on

const struct wk_convention wk_arm_convention = {
    WK_ARM_SAVED,
    .arguments = {0, 1, 2, 3},
    .argument_count = 4,
    .result = 0,
};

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
