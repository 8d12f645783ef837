#include "arch/families/riscv.h"
#include "arch/ports.h"

// clang-format off
#define G(name, dwarf) {#name, dwarf, WORD, WK_CLASS_GENERAL}
#define REGISTERS { \
    G(zero, 0), G(ra, 1), G(sp, 2), G(gp, 3), G(tp, 4), G(t0, 5), G(t1, 6), G(t2, 7), \
    G(s0, 8), G(s1, 9), G(a0, 10), G(a1, 11), G(a2, 12), G(a3, 13), G(a4, 14), G(a5, 15), \
    G(a6, 16), G(a7, 17), G(s2, 18), G(s3, 19), G(s4, 20), G(s5, 21), G(s6, 22), G(s7, 23), \
    G(s8, 24), G(s9, 25), G(s10, 26), G(s11, 27), G(t3, 28), G(t4, 29), G(t5, 30), G(t6, 31), \
    {"pc", WK_REG_PC, WORD, WK_CLASS_SPECIAL}, \
}
// clang-format on

#define WORD 4
struct wk_register wk_riscv32_registers[WK_RISCV_REGISTER_TOTAL] = REGISTERS;
#undef WORD
#define WORD 8
struct wk_register wk_riscv64_registers[WK_RISCV_REGISTER_TOTAL] = REGISTERS;

const struct wk_convention wk_riscv_convention = {
    WK_RISCV_SAVED,
    .arguments = {10, 11, 12, 13, 14, 15, 16, 17},
    .argument_count = 8,
    .result = 10,
};
