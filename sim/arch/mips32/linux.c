/* The o32 convention. */
#include "arch/linux_abi.h"
#include "arch/ports.h"

enum {
    V0 = 2,
    A3 = 7,
    T9 = 25
};

static const uint8_t signals[32] = {
    0, 1,  2,  3,  4,  5,  6,  10, 8,  9,  16, 11, 17, 13, 14, 15,
    7, 18, 25, 23, 24, 26, 27, 21, 30, 31, 28, 29, 20, 22, 19, 12,
};

static const uint8_t errors[WK_LINUX_ERRORS] = {
    [ENAMETOOLONG] = 78, [ENOSYS] = 89,      [ELOOP] = 90,      [ENOTEMPTY] = 93,
    [ENOTSOCK] = 95,     [EOPNOTSUPP] = 122, [ETIMEDOUT] = 145,
};

static const struct wk_linux_numbers numbers = {
    .signals = signals,
    .errors = errors,
    .map_anonymous = 0x800,
    .action_siginfo = 8,
    .first_mask_operation = 1,
    .action = {.flags = 0, .handler = 1, .mask = 2},
    .stack = {.size = 1, .flags = 2},
    .info_code = 4,
    .timer_code = -3,
    .open_files_limit = 5,
    .open = {.create = 0x100, .exclusive = 0x400, .append = 8, .nonblocking = 0x80},
};

static const int32_t frame_registers[] = {
    WK_REG_PC, WK_REG_NONE, 1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15,
    16,        17,          18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31,
};

const struct wk_linux_abi wk_mips32_linux = {
    .triple = "mips-linux-gnu",
    .linker_emulation = "elf32btsmip",
    .machine_name = "mips",
    .interpreter = "/lib/ld.so.1",
    .numbers = &numbers,
    .stat = {.bytes = 104,
             .inode = 16,
             .mode = 24,
             .size = 56,
             .links = 28,
             .owner = 32,
             .modified = 72},
    .open_folder = 0x10000,
    .describes_got = true,
    .entry_register = T9,
    .numbering = WK_CALLS_MIPS_O32,
    .call_size = 4,
    .call_number = V0,
    .call_arguments = {4, 5, 6, 7, WK_REG_NONE, WK_REG_NONE},
    .aligns_pairs = true,
    .info_frame = {.size = 784,
                   .info = 24,
                   .stack = 160,
                   .mask = 768,
                   .context = 152,
                   .registers = 184,
                   .trampoline_name = "__vdso_rt_sigreturn",
                   .trampoline = {0x24, 0x02, 0x10, 0x61, 0, 0, 0, 0x0c}, /* li v0; syscall */
                   .trampoline_size = 8},
    .plain_frame = {.size = 632,
                    .context = 24,
                    .registers = 32,
                    .trampoline_name = "__vdso_sigreturn",
                    .trampoline = {0x24, 0x02, 0x10, 0x17, 0, 0, 0, 0x0c},
                    .trampoline_size = 8},
    .trampoline_table = WK_TRAMPOLINE_UNLISTED,
    .frame_registers = frame_registers,
    .frame_register_count = WK_COUNT(frame_registers),
    .frame_slot_size = 8,
    .frame_pc_column = 66,
    .error_flag = {A3, UINT32_MAX, 1},
};
