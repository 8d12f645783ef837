#include "arch/ports.h"

#include <capstone/capstone.h>
#include <elf.h>

// clang-format off
#define G(name, dwarf) {#name, dwarf, 4, WK_CLASS_GENERAL}
#define X(n) {"xmm" #n, 21 + (n), 16, WK_CLASS_VECTOR}
static const struct wk_register registers[] = {
    G(eax, 0), G(ecx, 1), G(edx, 2), G(ebx, 3), G(esp, 4), G(ebp, 5), G(esi, 6), G(edi, 7),
    {"eip", WK_REG_PC, 4, WK_CLASS_SPECIAL}, {"eflags", WK_REG_STATUS, 4, WK_CLASS_SPECIAL},
    WK_0_TO_7(X),
};
// clang-format on

#define SAVED WK_SAVED(3, 5, 6, 7)

static const struct wk_convention convention = {
    SAVED,
    .floats.rules = WK_FLOATS_PACKED,
    .result = 0,
};

const struct wk_arch wk_ia32_arch = {
    .target =
        {
            .size = sizeof(struct wk_target),
            .name = "ia32",
            .word_size = 4,
            .elf_machine = EM_386,
            .sp = 4,
            .fp = 5,
            .link = WK_REG_NONE,
            .code_mask = UINT32_MAX,
            SAVED,
        },
    .aliases = "x86,i386,i486,i586,i686,x86_32,x86-32,ia-32,386",
    .stack_alignment = 16,
    .instruction_alignment = 1,
    .return_column = 8,
    .registers = registers,
    .register_count = 10,
    .register_total = WK_COUNT(registers),
    .convention = &convention,
    .temporaries = {0, 1, 2},
    .scratch = WK_REG_NONE,
    .capstone_arch = CS_ARCH_X86,
    .capstone_mode = CS_MODE_32,
    .classify = wk_ia32_classify,
    .samples = wk_ia32_samples,
    .emit = wk_ia32_emit,
    .linux_abi = &wk_ia32_linux,
};
