/* The registry: one row for each folder. Reports list architectures in this order. */
#ifndef WK_ARCH_PORTS_H
#define WK_ARCH_PORTS_H

#include "arch/arch.h"

// clang-format off
#define WK_PORTS(ROW) \
    ROW(ia32) \
    ROW(x64) \
    ROW(arm) \
    ROW(thumb) \
    ROW(arm64) \
    ROW(riscv32) \
    ROW(riscv64) \
    ROW(ppc32) \
    ROW(mips32) \
    ROW(s390x)
// clang-format on

/* What a folder's files give each other. */
#define WK_DECLARE_PORT(name)                                                                      \
    extern const struct wk_arch wk_##name##_arch;                                                  \
    extern const struct wk_linux_abi wk_##name##_linux;                                            \
    extern const struct wk_sample wk_##name##_samples[];                                           \
    struct wk_instruction wk_##name##_classify(const uint8_t *code, size_t available,              \
                                               uint32_t size);                                     \
    bool wk_##name##_emit(struct wk_code *code, const struct wk_op *op);

WK_PORTS(WK_DECLARE_PORT)

#endif
