#include "arch/linux_abi.h"
#include "arch/ports.h"

const struct wk_linux_abi wk_riscv64_linux = {
    .triple = "riscv64-linux-gnu",
    .linker_emulation = "elf64lriscv",
    .machine_name = "riscv64",
    .interpreter = "/lib/ld-linux-riscv64-lp64d.so.1",
    .hardware_capabilities = 0x112d, /* IMAFDC */
    .numbers = &wk_linux_riscv_numbers,
    .stat = {.bytes = 128, .inode = 8, .mode = 16, .size = 48},
    .entry_register = WK_REG_NONE,
    .numbering = WK_CALLS_GENERIC,
    .call_size = 4,
    .call_number = 17,
    .call_arguments = {10, 11, 12, 13, 14, 15},
    .info_frame = {.size = 1088,
                   .info = 0,
                   .stack = 144,
                   .mask = 168,
                   .context = 128,
                   .registers = 304,
                   .trampoline_name = "__vdso_rt_sigreturn",
                   .trampoline = {0x93, 0x08, 0xb0, 0x08, 0x73, 0, 0, 0}, /* li a7; ecall */
                   .trampoline_size = 8},
    .frame_registers = wk_linux_riscv_frame_registers,
    .frame_register_count = WK_COUNT(wk_linux_riscv_frame_registers),
    .frame_slot_size = 8,
    .frame_pc_column = 64,
};
