#include "arch/linux_abi.h"
#include "arch/ports.h"

enum {
    LR = 65,
    CTR = 66,
    SUMMARY_OVERFLOW = 1 << 28
};

#define R(n) (n)
static const int32_t frame_registers[] = {
    WK_0_TO_31(R), WK_REG_PC, WK_REG_NONE, WK_REG_NONE, CTR, LR, WK_REG_NONE, WK_REG_STATUS,
};

const struct wk_linux_abi wk_ppc32_linux = {
    .triple = "powerpc-linux-gnu",
    .compiler = "powerpc-linux-gnu-gcc -maltivec -mabi=altivec",
    .linker_emulation = "elf32ppclinux",
    .machine_name = "ppc",
    .interpreter = "/lib/ld.so.1",
    .hardware_capabilities = 0x8c000000, /* 32-bit, with a floating-point unit and an MMU */
    .numbers = &wk_linux_common_numbers,
    .stat = {.bytes = 104,
             .inode = 8,
             .mode = 16,
             .size = 48,
             .links = 20,
             .owner = 24,
             .modified = 80},
    .open_folder = 0x4000,
    .entry_register = WK_REG_NONE,
    .numbering = WK_CALLS_PPC,
    .call_size = 4,
    .call_number = 0,
    .call_arguments = {3, 4, 5, 6, 7, 8},
    .aligns_pairs = true,
    .info_frame = {.size = 1616,
                   .info = 80,
                   .stack = 216,
                   .mask = 260,
                   .context = 208,
                   .registers = 400,
                   .pointer = {256, 400},
                   .trampoline_name = "__kernel_sigtramp_rt32",
                   .trampoline = {0x38, 0, 0, 172, 0x44, 0, 0, 2}, /* li r0; sc */
                   .trampoline_size = 8},
    .plain_frame = {.size = 1312,
                    .context = 64,
                    .registers = 96,
                    .pointer = {92, 96},
                    .trampoline_name = "__kernel_sigtramp32",
                    .trampoline = {0x38, 0, 0, 119, 0x44, 0, 0, 2},
                    .trampoline_size = 8},
    .frame_registers = frame_registers,
    .frame_register_count = WK_COUNT(frame_registers),
    .frame_slot_size = 4,
    .frame_pc_column = 67,
    .error_flag = {WK_REG_STATUS, SUMMARY_OVERFLOW, SUMMARY_OVERFLOW},
    .frame_has_back_chain = true,
};
