#include "arch/families/arm.h"
#include "arch/ports.h"

#include <capstone/capstone.h>
#include <elf.h>

const struct wk_arch wk_thumb_arch = {
    .target =
        {
            .size = sizeof(struct wk_target),
            .name = "thumb",
            .word_size = 4,
            .elf_machine = EM_ARM,
            .sp = 13,
            .fp = 7,
            .link = 14,
            .code_mask = UINT32_MAX - 1,
            WK_ARM_SAVED,
        },
    .aliases = "thumb2,thumb-2,t32,thumbv7",
    .elf_flags = EF_ARM_EABI_VER5,
    .stack_alignment = 8,
    .instruction_alignment = 2,
    .mode_bit = 1,
    .return_column = 14,
    .registers = wk_arm_registers,
    .register_count = WK_ARM_REGISTER_COUNT,
    .register_total = WK_ARM_REGISTER_TOTAL,
    .convention = &wk_arm_convention,
    .temporaries = {3, 2, 1},
    .scratch = WK_ARM_IP,
    .arguments = {0, 1, 2, 3}, /* OLD */
    .argument_count = 4,       /* OLD */
    .result = 0,               /* OLD */
    .current = wk_old_current, /* OLD */
    .capstone_arch = CS_ARCH_ARM,
    .capstone_mode = CS_MODE_THUMB,
    .classify = wk_thumb_classify,
    .samples = wk_thumb_samples,
    .emit = wk_thumb_emit,
    .linux_abi = &wk_arm_linux,
};
