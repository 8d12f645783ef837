#include "arch/linux_abi.h"
#include "arch/ports.h"

static const struct wk_linux_numbers numbers = {
    .map_anonymous = 0x20,
    .action_siginfo = 4,
    .action = {.handler = 0, .flags = 1, .mask = 2},
    .stack = {.flags = 1, .size = 2},
    .info_code = 8,
    WK_LINUX_COMMON_CONSTANTS,
};

static const int32_t frame_registers[] = {
    WK_REG_PC, 1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15,
    16,        17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31,
};

// clang-format off
#define SHARED \
    .hardware_capabilities = 0x112d, /* IMAFDC */ \
    .numbers = &numbers, \
    .entry_register = WK_REG_NONE, \
    .numbering = WK_CALLS_GENERIC, \
    .open_folder = 0x10000, \
    .call_size = 4, \
    .call_number = 17, \
    .call_arguments = {10, 11, 12, 13, 14, 15}, \
    .trampoline_table = WK_TRAMPOLINE_SIGNAL_LEAF, \
    .frame_registers = frame_registers, \
    .frame_register_count = WK_COUNT(frame_registers), \
    .frame_pc_column = 64
#define SHARED_IN_FRAME \
    .context = 128, \
    .trampoline_name = "__vdso_rt_sigreturn", \
    .trampoline = {0x93, 0x08, 0xb0, 0x08, 0x73, 0, 0, 0}, /* li a7; ecall */ \
    .trampoline_size = 8
// clang-format on

const struct wk_linux_abi wk_riscv32_linux = {
    SHARED,
    .triple = "riscv32-linux-gnu",
    .compiler = "riscv64-linux-gnu-gcc -march=rv32gc -mabi=ilp32d",
    .linker_emulation = "elf32lriscv",
    .machine_name = "riscv32",
    .interpreter = "/lib/ld-linux-riscv32-ilp32d.so.1",
    .stat = {.bytes = 104,
             .inode = 8,
             .mode = 16,
             .size = 48,
             .links = 20,
             .owner = 24,
             .modified = 80},
    .frame_slot_size = 4,
    .info_frame = {SHARED_IN_FRAME, .size = 944, .stack = 136, .mask = 148, .registers = 288},
};

const struct wk_linux_abi wk_riscv64_linux = {
    SHARED,
    .triple = "riscv64-linux-gnu",
    .linker_emulation = "elf64lriscv",
    .machine_name = "riscv64",
    .interpreter = "/lib/ld-linux-riscv64-lp64d.so.1",
    .stat = {.bytes = 128,
             .inode = 8,
             .mode = 16,
             .size = 48,
             .links = 20,
             .owner = 24,
             .modified = 88},
    .frame_slot_size = 8,
    .info_frame = {SHARED_IN_FRAME, .size = 1088, .stack = 144, .mask = 168, .registers = 304},
};
