#include "arch/ports.h"

#include <capstone/capstone.h>
#include <elf.h>

// clang-format off
#define R(n) {"r" #n, n, 8, WK_CLASS_GENERAL}
#define F(n, dwarf) {"f" #n, dwarf, 8, WK_CLASS_FLOAT}
static const struct wk_register registers[] = {
    WK_0_TO_7(R), WK_8_TO_15(R),
    {"pc", WK_REG_PC, 8, WK_CLASS_SPECIAL}, {"pswm", WK_REG_STATUS, 8, WK_CLASS_SPECIAL},
    /* In leaf functions gcc saves general registers, sp among them, in these. */
    F(0, 16), F(1, 20), F(2, 17), F(3, 21), F(4, 18), F(5, 22), F(6, 19), F(7, 23),
    F(8, 24), F(9, 28), F(10, 25), F(11, 29), F(12, 26), F(13, 30), F(14, 27), F(15, 31),
};

static const struct wk_other_register others[] = {
    {24, 8}, {25, 8}, {26, 8}, {27, 8}, {28, 8}, {29, 8}, {30, 8}, {31, 8},
};
// clang-format on

#define SAVED WK_SAVED(6, 7, 8, 9, 10, 11, 12, 13), WK_OTHERS(others)

static const struct wk_convention convention = {
    SAVED,       .arguments = {2, 3, 4, 5, 6},      .argument_count = 5, .argument_offset = 160,
    .result = 2, .floats = {16, 4, WK_FLOATS_HIGH},
};

const struct wk_arch wk_s390x_arch = {
    .target =
        {
            .size = sizeof(struct wk_target),
            .name = "s390x",
            .word_size = 8,
            .elf_machine = EM_S390,
            .big_endian = 1,
            .sp = 15,
            .fp = 11,
            .link = 14,
            .cfa_offset = 160,
            .code_mask = UINT64_MAX,
            SAVED,
        },
    .aliases = "systemz,zarch",
    .stack_alignment = 8,
    .instruction_alignment = 2,
    .return_column = 14,
    .registers = registers,
    .register_count = 18,
    .register_total = WK_COUNT(registers),
    .convention = &convention,
    .temporaries = {5, 4, 3},
    .scratch = 1, /* far offsets need a base or an index, and r0 can be neither */
    .capstone_arch = CS_ARCH_SYSZ,
    .capstone_mode = (uint32_t)CS_MODE_BIG_ENDIAN,
    .classify = wk_s390x_classify,
    .samples = wk_s390x_samples,
    .emit = wk_s390x_emit,
    .linux_abi = &wk_s390x_linux,
};
