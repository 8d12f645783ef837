#include "arch/ports.h"

#include <capstone/capstone.h>
#include <elf.h>

// clang-format off
#define R(n) {"r" #n, n, 4, WK_CLASS_GENERAL}
#define F(n) {"f" #n, 32 + (n), 8, WK_CLASS_FLOAT}
#define V(n) {"v" #n, 77 + (n), 16, WK_CLASS_VECTOR}
static const struct wk_register registers[] = {
    WK_0_TO_31(R),
    {"lr", 65, 4, WK_CLASS_SPECIAL}, {"ctr", 66, 4, WK_CLASS_SPECIAL},
    {"pc", WK_REG_PC, 4, WK_CLASS_SPECIAL}, {"cr", WK_REG_STATUS, 4, WK_CLASS_SPECIAL},
    WK_0_TO_31(F),
    /* All of cr again: under this number tables say where that is saved, for cr2, cr3 or cr4. */
    {"cr2", 70, 4, WK_CLASS_CONDITION},
    WK_0_TO_31(V),
};

static const struct wk_other_register others[] = {
    {46, 8}, {47, 8}, {48, 8}, {49, 8}, {50, 8}, {51, 8}, {52, 8}, {53, 8}, {54, 8},
    {55, 8}, {56, 8}, {57, 8}, {58, 8}, {59, 8}, {60, 8}, {61, 8}, {62, 8}, {63, 8},
    {70, 4}, {97, 16}, {98, 16}, {99, 16}, {100, 16}, {101, 16}, {102, 16}, {103, 16}, {104, 16},
    {105, 16}, {106, 16}, {107, 16}, {108, 16},
};
// clang-format on

#define SAVED                                                                                      \
    WK_SAVED(14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31),              \
        WK_OTHERS(others)

static const struct wk_convention convention = {
    SAVED,
    .partly_saved = {70, 0x00fff000}, /* cr2-cr4 */
    .arguments = {3, 4, 5, 6, 7, 8, 9, 10},
    .argument_count = 8,
    .argument_offset = 8,
    .floats = {33, 8, WK_FLOATS_WIDENED},
    .result = 3,
};

const struct wk_arch wk_ppc32_arch = {
    .target =
        {
            .size = sizeof(struct wk_target),
            .name = "ppc32",
            .word_size = 4,
            .elf_machine = EM_PPC,
            .big_endian = 1,
            .sp = 1,
            .fp = 31,
            .link = 65,
            .code_mask = UINT32_MAX,
            SAVED,
        },
    .aliases = "ppc,powerpc,powerpc32",
    .stack_alignment = 16,
    .instruction_alignment = 4,
    .return_column = 65,
    .registers = registers,
    .register_count = 36,
    .register_total = WK_COUNT(registers),
    .convention = &convention,
    .temporaries = {11, 12, 10},
    .scratch = 0,
    .capstone_arch = CS_ARCH_PPC,
    .capstone_mode = CS_MODE_32 | (uint32_t)CS_MODE_BIG_ENDIAN,
    .classify = wk_ppc32_classify,
    .samples = wk_ppc32_samples,
    .emit = wk_ppc32_emit,
    .linux_abi = &wk_ppc32_linux,
};
