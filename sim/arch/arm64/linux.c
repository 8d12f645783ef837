#include "arch/linux_abi.h"
#include "arch/ports.h"

#define FRAME_RECORD 4688

static const int32_t frame_registers[] = {
    0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15,        16,
    17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, WK_REG_PC, WK_REG_STATUS,
};

const struct wk_linux_abi wk_arm64_linux = {
    .triple = "aarch64-linux-gnu",
    .linker_emulation = "aarch64linux",
    .machine_name = "aarch64",
    .interpreter = "/lib/ld-linux-aarch64.so.1",
    .hardware_capabilities = 0xc00001fb, /* FP, SIMD, cryptography, CRC, atomics, signed pointers */
    .numbers = &wk_linux_common_numbers,
    .stat = {.bytes = 128,
             .inode = 8,
             .mode = 16,
             .size = 48,
             .links = 20,
             .owner = 24,
             .modified = 88},
    .open_folder = 0x4000,
    .entry_register = WK_REG_NONE,
    .numbering = WK_CALLS_GENERIC,
    .call_size = 4,
    .call_number = 8,
    .call_arguments = {0, 1, 2, 3, 4, 5},
    .info_frame = {.size = FRAME_RECORD + 16,
                   .info = 0,
                   .stack = 144,
                   .mask = 168,
                   .context = 128,
                   .registers = 312,
                   .record = FRAME_RECORD,
                   .trampoline_name = "__kernel_rt_sigreturn",
                   .trampoline = {0x68, 0x11, 0x80, 0xd2, 1, 0, 0, 0xd4}, /* mov x8; svc */
                   .trampoline_size = 8},
    .trampoline_table = WK_TRAMPOLINE_UNLISTED,
    .frame_registers = frame_registers,
    .frame_register_count = WK_COUNT(frame_registers),
    .frame_slot_size = 8,
    .frame_pc_column = 32,
};
