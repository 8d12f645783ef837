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
    ROW(s390x) \
    ROW(cortex_m)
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

/* The same machines under other platforms' conventions. */
extern const struct wk_arch wk_x64_windows_arch;
extern const struct wk_arch wk_x64_apple_arch;
extern const struct wk_arch wk_arm64_windows_arch;
extern const struct wk_arch wk_arm64_apple_arch;

/* For descriptors: lists of callee-saved registers with their counts, and rows of register tables.
 */
// clang-format off
#define WK_SAVED(...) .saved = {__VA_ARGS__}, .saved_count = WK_COUNT(((int32_t[]){__VA_ARGS__}))
#define WK_OTHERS(list) .others = (list), .other_count = WK_COUNT(list)
#define WK_0_TO_7(ROW) ROW(0), ROW(1), ROW(2), ROW(3), ROW(4), ROW(5), ROW(6), ROW(7)
#define WK_8_TO_15(ROW) ROW(8), ROW(9), ROW(10), ROW(11), ROW(12), ROW(13), ROW(14), ROW(15)
#define WK_16_TO_23(ROW) ROW(16), ROW(17), ROW(18), ROW(19), ROW(20), ROW(21), ROW(22), ROW(23)
#define WK_24_TO_31(ROW) ROW(24), ROW(25), ROW(26), ROW(27), ROW(28), ROW(29), ROW(30), ROW(31)
#define WK_0_TO_31(ROW) WK_0_TO_7(ROW), WK_8_TO_15(ROW), WK_16_TO_23(ROW), WK_24_TO_31(ROW)
// clang-format on

#endif
