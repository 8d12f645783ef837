/* A32 and Thumb: one machine with two instruction sets. */
#include "arch/families/arm.h"
#include "arch/ports.h"

#include <capstone/capstone.h>
#include <elf.h>

// clang-format off
#define R(n) {"r" #n, n, 4, WK_CLASS_GENERAL}
#define D(n) {"d" #n, 256 + (n), 8, WK_CLASS_FLOAT}
/* The halves of d0-d15, low one first, which is how gcc describes those. */
#define S(n) {"s" #n, 64 + (n), 4, WK_CLASS_FLOAT}
static const struct wk_register registers[] = {
    WK_0_TO_7(R), R(8), R(9), R(10), R(11), R(12),
    {"sp", 13, 4, WK_CLASS_GENERAL}, {"lr", 14, 4, WK_CLASS_GENERAL},
    {"pc", WK_REG_PC, 4, WK_CLASS_SPECIAL}, {"cpsr", WK_REG_STATUS, 4, WK_CLASS_SPECIAL},
    WK_0_TO_31(D), WK_0_TO_31(S),
};

const struct wk_other_register wk_arm_others[] = {
    {264, 8}, {265, 8}, {266, 8}, {267, 8}, {268, 8}, {269, 8}, {270, 8}, {271, 8},
};
// clang-format on

const struct wk_convention wk_arm_convention = {
    WK_ARM_SAVED, .arguments = {0, 1, 2, 3}, .argument_count = 4, .floats = {64, 16, 0},
    .result = 0,
};

// clang-format off
#define DESCRIPTOR(id, is_thumb, frame_pointer, spellings) { \
    .target = {.size = sizeof(struct wk_target), .name = #id, .word_size = 4, \
               .elf_machine = EM_ARM, .sp = WK_ARM_SP, .fp = (frame_pointer), .link = WK_ARM_LR, \
               .code_mask = UINT32_MAX - 1, WK_ARM_SAVED}, \
    .aliases = (spellings), \
    .elf_flags = EF_ARM_EABI_VER5, \
    .stack_alignment = 8, \
    .instruction_alignment = (is_thumb) ? 2 : 4, \
    .mode_bit = (is_thumb), \
    .return_column = WK_ARM_LR, \
    .registers = registers, \
    .register_count = 17, \
    .register_total = WK_COUNT(registers), \
    .convention = &wk_arm_convention, \
    .temporaries = {3, 2, 1}, \
    .scratch = WK_ARM_IP, \
    .capstone_arch = CS_ARCH_ARM, \
    .capstone_mode = (is_thumb) ? CS_MODE_THUMB : CS_MODE_ARM, \
    .classify = wk_##id##_classify, \
    .samples = wk_##id##_samples, \
    .emit = wk_##id##_emit, \
    .linux_abi = &wk_arm_linux, \
}
// clang-format on

const struct wk_arch wk_arm_arch =
    DESCRIPTOR(arm, false, WK_ARM_FP, "arm32,a32,armv7,armv7l,armv7a,armhf,armel,aarch32");
const struct wk_arch wk_thumb_arch = DESCRIPTOR(thumb, true, 7, "thumb2,thumb-2,t32,thumbv7");
