/* What riscv32 and riscv64 share. */
#ifndef WK_ARCH_FAMILIES_RISCV_H
#define WK_ARCH_FAMILIES_RISCV_H

#include "arch/encode.h"

enum {
    WK_RISCV_ZERO = 0,
    WK_RISCV_RA = 1,
    WK_RISCV_SP = 2,
    WK_RISCV_T0 = 5,
    WK_RISCV_T6 = 31,
};

struct wk_instruction wk_riscv_classify(uint32_t word_size, const uint8_t *code, size_t available);
bool wk_riscv_emit(uint32_t word_size, struct wk_code *code, const struct wk_op *op);

#endif
