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
};

extern const struct wk_register wk_riscv_registers[WK_RISCV_REGISTER_COUNT];

uc_err wk_riscv_prepare(uc_engine *engine);
struct wk_instruction wk_riscv_classify(uint32_t word_size, const uint8_t *code, size_t available);
bool wk_riscv_emit(uint32_t word_size, struct wk_code *code, const struct wk_op *op);

#endif
