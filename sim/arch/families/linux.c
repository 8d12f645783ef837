/* What several architectures' Linux ports share. */
#include "arch/linux_abi.h"

const struct wk_linux_numbers wk_linux_common_numbers = {
    .map_anonymous = 0x20,
    .action_siginfo = 4,
    .action = {.handler = 0, .flags = 1, .restorer = 2, .mask = 3},
    .stack = {.flags = 1, .size = 2},
    .info_code = 8,
};

const struct wk_linux_numbers wk_linux_riscv_numbers = {
    .map_anonymous = 0x20,
    .action_siginfo = 4,
    .action = {.handler = 0, .flags = 1, .mask = 2},
    .stack = {.flags = 1, .size = 2},
    .info_code = 8,
};

const int32_t wk_linux_riscv_frame_registers[32] = {
    WK_REG_PC, 1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15,
    16,        17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31,
};
