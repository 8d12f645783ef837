/* What riscv32 and riscv64 share. */
#ifndef WK_ARCH_FAMILIES_RISCV_H
#define WK_ARCH_FAMILIES_RISCV_H

#include "arch/encode.h"

#include <capstone/capstone.h>

#if CS_API_MAJOR >= 5
#define WK_RISCV_CAPSTONE_ARCH CS_ARCH_RISCV
#define WK_RISCV_CAPSTONE_MODE(bits) (CS_MODE_RISCV##bits | CS_MODE_RISCVC)
#else
#define WK_RISCV_CAPSTONE_ARCH (-1)
#define WK_RISCV_CAPSTONE_MODE(bits) 0
#endif

enum {
    WK_RISCV_ZERO = 0,
    WK_RISCV_RA = 1,
    WK_RISCV_SP = 2,
    WK_RISCV_T0 = 5,
    WK_RISCV_T6 = 31,
    WK_RISCV_REGISTER_COUNT = 33,
    WK_RISCV_REGISTER_TOTAL = 33,
};

#define WK_RISCV_SAVED WK_SAVED(8, 9, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27)

extern struct wk_register wk_riscv32_registers[WK_RISCV_REGISTER_TOTAL];
extern struct wk_register wk_riscv64_registers[WK_RISCV_REGISTER_TOTAL];
extern const struct wk_convention wk_riscv_convention;

struct wk_instruction wk_riscv_classify(uint32_t word_size, const uint8_t *code, size_t available);
bool wk_riscv_emit(uint32_t word_size, struct wk_code *code, const struct wk_op *op);

#endif
