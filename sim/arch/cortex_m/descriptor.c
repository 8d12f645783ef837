/* ARM's microcontroller profile: Thumb alone, two stacks, and no operating system. */
#include "arch/cortex_m/special.h"
#include "arch/families/arm.h"
#include "arch/ports.h"

#include <capstone/capstone.h>
#include <elf.h>

// clang-format off
#define R(n) {"r" #n, n, 4, WK_CLASS_GENERAL}
#define D(n) {"d" #n, 256 + (n), 8, WK_CLASS_FLOAT}
#define S(n) {"s" #n, 64 + (n), 4, WK_CLASS_FLOAT}
#define SPECIAL(name, number) {name, number, 4, WK_CLASS_SPECIAL}
static const struct wk_register registers[] = {
    WK_0_TO_7(R), R(8), R(9), R(10), R(11), R(12),
    {"sp", 13, 4, WK_CLASS_GENERAL}, {"lr", 14, 4, WK_CLASS_GENERAL},
    SPECIAL("pc", WK_REG_PC), SPECIAL("xpsr", WK_REG_STATUS),
    WK_0_TO_7(D), WK_8_TO_15(D), WK_0_TO_31(S),
    SPECIAL("msp", WK_REG_MSP), SPECIAL("psp", WK_REG_PSP), SPECIAL("control", WK_REG_CONTROL),
    SPECIAL("primask", WK_REG_PRIMASK), SPECIAL("basepri", WK_REG_BASEPRI),
    SPECIAL("faultmask", WK_REG_FAULTMASK), SPECIAL("fpscr", WK_REG_FPSCR),
};
// clang-format on

const struct wk_arch wk_cortex_m_arch = {
    .target =
        {
            .size = sizeof(struct wk_target),
            .name = "cortex-m",
            .word_size = 4,
            .elf_machine = EM_ARM,
            .sp = WK_ARM_SP,
            .fp = 7,
            .link = WK_ARM_LR,
            .code_mask = UINT32_MAX - 1,
            WK_ARM_SAVED,
        },
    .aliases = "cortexm,cortex_m,armv6-m,armv7-m,armv7e-m,thumbv6m,thumbv7m,thumbv7em",
    .elf_flags = EF_ARM_EABI_VER5,
    .stack_alignment = 8,
    .instruction_alignment = 2,
    .mode_bit = 1,
    .return_column = WK_ARM_LR,
    .registers = registers,
    .register_count = 17,
    .register_total = WK_COUNT(registers),
    .convention = &wk_arm_convention,
    .temporaries = {3, 2, 1},
    .scratch = WK_ARM_IP,
    .capstone_arch = CS_ARCH_ARM,
    .capstone_mode = CS_MODE_THUMB | CS_MODE_MCLASS,
    .classify = wk_cortex_m_classify,
    .samples = wk_cortex_m_samples,
    .emit = wk_cortex_m_emit,
    .linux_abi = &wk_cortex_m_linux,
    .runs_firmware = true,
};
