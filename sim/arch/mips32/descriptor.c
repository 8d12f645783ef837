#include "arch/ports.h"

#include <capstone/capstone.h>
#include <elf.h>

// clang-format off
#define G(name, dwarf) {#name, dwarf, 4, WK_CLASS_GENERAL}
/* An odd number is the high word of the double in the even one before it. Tables describe it so
 * even for code with 64-bit registers, whose own odd ones are not callee-saved. */
#define F(n) {"f" #n, 32 + (n), 4, WK_CLASS_FLOAT}
static const struct wk_register registers[] = {
    G(zero, 0), G(at, 1), G(v0, 2), G(v1, 3), G(a0, 4), G(a1, 5), G(a2, 6), G(a3, 7),
    G(t0, 8), G(t1, 9), G(t2, 10), G(t3, 11), G(t4, 12), G(t5, 13), G(t6, 14), G(t7, 15),
    G(s0, 16), G(s1, 17), G(s2, 18), G(s3, 19), G(s4, 20), G(s5, 21), G(s6, 22), G(s7, 23),
    G(t8, 24), G(t9, 25), G(k0, 26), G(k1, 27), G(gp, 28), G(sp, 29), G(fp, 30), G(ra, 31),
    {"pc", WK_REG_PC, 4, WK_CLASS_SPECIAL},
    WK_0_TO_31(F),
};

static const struct wk_other_register others[] = {
    {52, 4}, {53, 4}, {54, 4}, {55, 4}, {56, 4}, {57, 4}, {58, 4}, {59, 4}, {60, 4},
    {61, 4}, {62, 4}, {63, 4},
};
// clang-format on

#define SAVED WK_SAVED(16, 17, 18, 19, 20, 21, 22, 23, 30), WK_OTHERS(others)

static const struct wk_convention convention = {
    SAVED,
    .arguments = {4, 5, 6, 7},
    .argument_count = 4,
    .argument_offset = 16,
    .result = 2,
    .floats = {44, 4, WK_FLOATS_LEADING | WK_FLOATS_IN_EVEN_PAIRS},
};

#define ABI_O32 0x1000

const struct wk_arch wk_mips32_arch = {
    .target =
        {
            .size = sizeof(struct wk_target),
            .name = "mips32",
            .word_size = 4,
            .elf_machine = EM_MIPS,
            .big_endian = 1,
            .sp = 29,
            .fp = 30,
            .link = 31,
            .code_mask = UINT32_MAX,
            SAVED,
        },
    .aliases = "mips,mipseb,mips32r2",
    .elf_flags = EF_MIPS_ARCH_32R2 | EF_MIPS_NOREORDER | ABI_O32,
    .stack_alignment = 8,
    .instruction_alignment = 4,
    .return_column = 31,
    .registers = registers,
    .register_count = 33,
    .register_total = WK_COUNT(registers),
    .convention = &convention,
    .temporaries = {8, 9, 10},
    .scratch = 1,
    .capstone_arch = CS_ARCH_MIPS,
    .capstone_mode = CS_MODE_MIPS32 | (uint32_t)CS_MODE_BIG_ENDIAN,
    .classify = wk_mips32_classify,
    .samples = wk_mips32_samples,
    .emit = wk_mips32_emit,
    .linux_abi = &wk_mips32_linux,
};
