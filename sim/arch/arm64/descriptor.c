#include "arch/ports.h"

#include <capstone/capstone.h>
#include <elf.h>

// clang-format off
#define R(n) {"x" #n, n, 8, WK_CLASS_GENERAL}
/* The low halves of the vector registers: no more of them is callee-saved. */
#define D(n) {"d" #n, 64 + (n), 8, WK_CLASS_FLOAT}
static const struct wk_register registers[] = {
    WK_0_TO_7(R), WK_8_TO_15(R), WK_16_TO_23(R), R(24), R(25), R(26), R(27), R(28), R(29), R(30),
    {"sp", 31, 8, WK_CLASS_GENERAL},
    {"pc", WK_REG_PC, 8, WK_CLASS_SPECIAL}, {"nzcv", WK_REG_STATUS, 4, WK_CLASS_SPECIAL},
    WK_0_TO_31(D),
};

static const struct wk_other_register others[] = {
    {72, 8}, {73, 8}, {74, 8}, {75, 8}, {76, 8}, {77, 8}, {78, 8}, {79, 8},
};
// clang-format on

#define SAVED WK_SAVED(19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29), WK_OTHERS(others)

static const struct wk_convention convention = {
    SAVED,       .arguments = {0, 1, 2, 3, 4, 5, 6, 7}, .argument_count = 8, .floats = {64, 8, 0},
    .result = 0,
};

#define DESCRIPTOR(system, red_zone_size)                                                          \
    {                                                                                              \
        .target =                                                                                  \
            {                                                                                      \
                .size = sizeof(struct wk_target),                                                  \
                .name = "arm64",                                                                   \
                .word_size = 8,                                                                    \
                .elf_machine = EM_AARCH64,                                                         \
                .sp = 31,                                                                          \
                .fp = 29,                                                                          \
                .link = 30,                                                                        \
                .code_mask = (UINT64_C(1) << 48) - 1,                                              \
                .red_zone = (red_zone_size),                                                       \
                .platform = (system),                                                              \
                SAVED,                                                                             \
            },                                                                                     \
        .aliases = "aarch64,a64,armv8", .stack_alignment = 16, .instruction_alignment = 4,         \
        .return_column = 30, .registers = registers, .register_count = 34,                         \
        .register_total = WK_COUNT(registers), .convention = &convention,                          \
        .temporaries = {9, 10, 11}, .scratch = 16, .capstone_arch = CS_ARCH_ARM64,                 \
        .capstone_mode = CS_MODE_ARM, .classify = wk_arm64_classify, .samples = wk_arm64_samples,  \
        .emit = wk_arm64_emit, .linux_abi = &wk_arm64_linux,                                       \
    }

const struct wk_arch wk_arm64_arch = DESCRIPTOR(WK_PLATFORM_LINUX, 0);
const struct wk_arch wk_arm64_windows_arch = DESCRIPTOR(WK_PLATFORM_WINDOWS, 16);
const struct wk_arch wk_arm64_apple_arch = DESCRIPTOR(WK_PLATFORM_APPLE, 128);
