#include "arch/families/x86.h"
#include "arch/ports.h"

#include <capstone/capstone.h>
#include <elf.h>

static const struct wk_register registers[] = {
    {"eax", 0, UC_X86_REG_EAX},         {"ecx", 1, UC_X86_REG_ECX},
    {"edx", 2, UC_X86_REG_EDX},         {"ebx", 3, UC_X86_REG_EBX},
    {"esp", 4, UC_X86_REG_ESP},         {"ebp", 5, UC_X86_REG_EBP},
    {"esi", 6, UC_X86_REG_ESI},         {"edi", 7, UC_X86_REG_EDI},
    {"eip", WK_REG_PC, UC_X86_REG_EIP}, {"eflags", WK_REG_STATUS, UC_X86_REG_EFLAGS},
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
            .saved_count = 4,
            .saved = {3, 5, 6, 7},
        },
    .aliases = "x86,i386,i486,i586,i686,x86_32,x86-32,ia-32,386",
    .stack_alignment = 16,
    .instruction_alignment = 1,
    .return_column = 8,
    .registers = registers,
    .register_count = WK_COUNT(registers),
    .temporaries = {0, 1, 2},
    .scratch = WK_REG_NONE,
    .result = 0,
    .unicorn_arch = UC_ARCH_X86,
    .unicorn_mode = UC_MODE_32,
    .qemu_name = "x86_64",
    .prepare = wk_x86_prepare,
    .capstone_arch = CS_ARCH_X86,
    .capstone_mode = CS_MODE_32,
    .classify = wk_ia32_classify,
    .samples = wk_ia32_samples,
    .emit = wk_ia32_emit,
    .linux_abi = &wk_ia32_linux,
};
