#include "arch/families/arm.h"
#include "arch/ports.h"

enum {
    CPACR_VFP_ACCESS = 0xf << 20,
    CPSR_THUMB = 1 << 5,
    FPEXC_ENABLE = 1 << 30,
};

const struct wk_register wk_arm_registers[WK_ARM_REGISTER_COUNT] = {
    {"r0", 0, UC_ARM_REG_R0},
    {"r1", 1, UC_ARM_REG_R1},
    {"r2", 2, UC_ARM_REG_R2},
    {"r3", 3, UC_ARM_REG_R3},
    {"r4", 4, UC_ARM_REG_R4},
    {"r5", 5, UC_ARM_REG_R5},
    {"r6", 6, UC_ARM_REG_R6},
    {"r7", 7, UC_ARM_REG_R7},
    {"r8", 8, UC_ARM_REG_R8},
    {"r9", 9, UC_ARM_REG_R9},
    {"r10", 10, UC_ARM_REG_R10},
    {"r11", 11, UC_ARM_REG_R11},
    {"r12", 12, UC_ARM_REG_R12},
    {"sp", 13, UC_ARM_REG_SP},
    {"lr", 14, UC_ARM_REG_LR},
    {"pc", WK_REG_PC, UC_ARM_REG_PC},
    {"cpsr", WK_REG_STATUS, UC_ARM_REG_CPSR},
};

uc_err wk_arm_prepare(uc_engine *engine)
{
    const uc_arm_cp_reg cpacr = {.cp = 15, .crn = 1, .opc2 = 2, .val = CPACR_VFP_ACCESS};
    const uint32_t fpexc = FPEXC_ENABLE;
    const uc_err status = uc_reg_write(engine, UC_ARM_REG_CP_REG, &cpacr);
    return status ? status : uc_reg_write(engine, UC_ARM_REG_FPEXC, &fpexc);
}

const struct wk_arch *wk_arm_current(uc_engine *engine)
{
    uint32_t cpsr = 0;
    uc_reg_read(engine, UC_ARM_REG_CPSR, &cpsr);
    return cpsr & CPSR_THUMB ? &wk_thumb_arch : &wk_arm_arch;
}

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
