/* riscv32 and riscv64, which differ in the size of a word. */
#include "arch/families/riscv.h"
#include "arch/ports.h"

#include <capstone/capstone.h>
#include <elf.h>

#if CS_API_MAJOR >= 5
#define CAPSTONE_ARCH CS_ARCH_RISCV
#define CAPSTONE_MODE(bits) (CS_MODE_RISCV##bits | CS_MODE_RISCVC)
#else
#define CAPSTONE_ARCH (-1)
#define CAPSTONE_MODE(bits) 0
#endif

// clang-format off
#define G(name, dwarf) {#name, dwarf, WORD, WK_CLASS_GENERAL}
#define F(name, dwarf) {#name, dwarf, 8, WK_CLASS_FLOAT}
#define REGISTERS { \
    G(zero, 0), G(ra, 1), G(sp, 2), G(gp, 3), G(tp, 4), G(t0, 5), G(t1, 6), G(t2, 7), \
    G(s0, 8), G(s1, 9), G(a0, 10), G(a1, 11), G(a2, 12), G(a3, 13), G(a4, 14), G(a5, 15), \
    G(a6, 16), G(a7, 17), G(s2, 18), G(s3, 19), G(s4, 20), G(s5, 21), G(s6, 22), G(s7, 23), \
    G(s8, 24), G(s9, 25), G(s10, 26), G(s11, 27), G(t3, 28), G(t4, 29), G(t5, 30), G(t6, 31), \
    {"pc", WK_REG_PC, WORD, WK_CLASS_SPECIAL}, \
    F(ft0, 32), F(ft1, 33), F(ft2, 34), F(ft3, 35), F(ft4, 36), F(ft5, 37), F(ft6, 38), \
    F(ft7, 39), F(fs0, 40), F(fs1, 41), F(fa0, 42), F(fa1, 43), F(fa2, 44), F(fa3, 45), \
    F(fa4, 46), F(fa5, 47), F(fa6, 48), F(fa7, 49), F(fs2, 50), F(fs3, 51), F(fs4, 52), \
    F(fs5, 53), F(fs6, 54), F(fs7, 55), F(fs8, 56), F(fs9, 57), F(fs10, 58), F(fs11, 59), \
    F(ft8, 60), F(ft9, 61), F(ft10, 62), F(ft11, 63), \
}
#define FS0_TO_FS11(size) { \
    {40, size}, {41, size}, {50, size}, {51, size}, {52, size}, {53, size}, \
    {54, size}, {55, size}, {56, size}, {57, size}, {58, size}, {59, size}, \
}
// clang-format on

#define WORD 4
static const struct wk_register riscv32_registers[] = REGISTERS;
#undef WORD
#define WORD 8
static const struct wk_register riscv64_registers[] = REGISTERS;

#define SAVED WK_SAVED(8, 9, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27)
#define INTEGERS                                                                                   \
    SAVED, .arguments = {10, 11, 12, 13, 14, 15, 16, 17}, .argument_count = 8, .result = 10

static const struct wk_other_register singles[] = FS0_TO_FS11(4);
static const struct wk_other_register doubles[] = FS0_TO_FS11(8);

/* A callee keeps only as much of a floating-point register as the ABI passes arguments in. */
static const struct wk_convention soft_float = {INTEGERS, .floats.rules = WK_FLOATS_AS_INTEGERS,
                                                .variant = WK_RISCV_SOFT_FLOAT};
static const struct wk_convention single_float = {
    INTEGERS, WK_OTHERS(singles), .floats = {42, 8, WK_FLOATS_AS_INTEGERS | WK_FLOATS_ONLY_SINGLE},
    .alternative = &soft_float, .variant = WK_RISCV_SINGLE_FLOAT};
static const struct wk_convention convention = {INTEGERS, WK_OTHERS(doubles),
                                                .floats = {42, 8, WK_FLOATS_AS_INTEGERS},
                                                .alternative = &single_float};

// clang-format off
#define DESCRIPTOR(bits) { \
    .target = {.size = sizeof(struct wk_target), .name = "riscv" #bits, .word_size = (bits) / 8, \
               .elf_machine = EM_RISCV, .sp = WK_RISCV_SP, .fp = 8, .link = WK_RISCV_RA, \
               .code_mask = UINT##bits##_MAX, SAVED, WK_OTHERS(doubles)}, \
    .aliases = "rv" #bits ",rv" #bits "gc,riscv" #bits "gc,risc-v" #bits, \
    .elf_flags = EF_RISCV_RVC | EF_RISCV_FLOAT_ABI_DOUBLE, \
    .stack_alignment = 16, \
    .instruction_alignment = 2, \
    .return_column = WK_RISCV_RA, \
    .registers = riscv##bits##_registers, \
    .register_count = 33, \
    .register_total = WK_COUNT(riscv##bits##_registers), \
    .convention = &convention, \
    .temporaries = {6, 7, 28}, \
    .scratch = WK_RISCV_T6, \
    .capstone_arch = CAPSTONE_ARCH, \
    .capstone_mode = CAPSTONE_MODE(bits), \
    .classify = wk_riscv##bits##_classify, \
    .samples = wk_riscv##bits##_samples, \
    .emit = wk_riscv##bits##_emit, \
    .linux_abi = &wk_riscv##bits##_linux, \
}
// clang-format on

const struct wk_arch wk_riscv32_arch = DESCRIPTOR(32);
const struct wk_arch wk_riscv64_arch = DESCRIPTOR(64);
