#include "arch/linux_abi.h"
#include "arch/ports.h"

static const int32_t frame_registers[] = {
    WK_REG_STATUS, WK_REG_PC, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15,
};

const struct wk_linux_abi wk_s390x_linux = {
    .triple = "s390x-linux-gnu",
    .linker_emulation = "elf64_s390",
    .machine_name = "s390x",
    .interpreter = "/lib/ld64.so.1",
    .hardware_capabilities = 0x33, /* z/Architecture, long displacements, extended immediates */
    .numbers = &wk_linux_common_numbers,
    .stat = {.bytes = 144,
             .inode = 8,
             .mode = 24,
             .size = 48,
             .links = 16,
             .owner = 28,
             .modified = 72},
    .open_folder = 0x10000,
    .clone_ends_with_tls = true,
    .wide_hash_table = true,
    .clone_flags_argument = 1,
    .entry_register = WK_REG_NONE,
    .numbering = WK_CALLS_S390X,
    .call_size = 2,
    .call_number = 1,
    .number_in_instruction = true,
    .call_arguments = {2, 3, 4, 5, 6, 7},
    .info_frame = {.size = 808,
                   .info = 168,
                   .stack = 312,
                   .mask = 680,
                   .context = 296,
                   .registers = 336,
                   .trampoline_name = "__kernel_rt_sigreturn",
                   .trampoline = {0x0a, 173}, /* svc */
                   .trampoline_size = 2},
    .plain_frame = {.size = 536,
                    .context = 160,
                    .registers = 176,
                    .pointer = {168, 176},
                    .trampoline_name = "__kernel_sigreturn",
                    .trampoline = {0x0a, 119},
                    .trampoline_size = 2},
    .trampoline_table = WK_TRAMPOLINE_LEAF,
    .frame_registers = frame_registers,
    .frame_register_count = WK_COUNT(frame_registers),
    .frame_slot_size = 8,
    .frame_pc_column = 65,
};
