/* What the classifiers of A32 and Thumb share. */
#ifndef WK_ARCH_FAMILIES_ARM_CLASSIFY_H
#define WK_ARCH_FAMILIES_ARM_CLASSIFY_H

#include "arch/families/arm.h"

/* sp and both frame pointers, as bits: code of either instruction set may use r7 or r11. */
#define WK_ARM_FRAME_REGISTERS (1U << WK_ARM_SP | 1U << WK_ARM_FP | 1U << 7)

/* Whether an A32 instruction certainly keeps d8 to d15. */
bool wk_arm_preserves_others(uint32_t word);
/* The register that a vmov writes, in either instruction set; WK_REG_NONE for anything else. */
int32_t wk_arm_float_copy(uint32_t word);

#endif
