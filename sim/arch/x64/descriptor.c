#include "arch/families/x86.h"
#include "arch/ports.h"

#include <capstone/capstone.h>
#include <elf.h>

static const struct wk_register registers[] = {
    {"rax", 0, UC_X86_REG_RAX},         {"rdx", 1, UC_X86_REG_RDX},
    {"rcx", 2, UC_X86_REG_RCX},         {"rbx", 3, UC_X86_REG_RBX},
    {"rsi", 4, UC_X86_REG_RSI},         {"rdi", 5, UC_X86_REG_RDI},
    {"rbp", 6, UC_X86_REG_RBP},         {"rsp", 7, UC_X86_REG_RSP},
    {"r8", 8, UC_X86_REG_R8},           {"r9", 9, UC_X86_REG_R9},
    {"r10", 10, UC_X86_REG_R10},        {"r11", 11, UC_X86_REG_R11},
    {"r12", 12, UC_X86_REG_R12},        {"r13", 13, UC_X86_REG_R13},
    {"r14", 14, UC_X86_REG_R14},        {"r15", 15, UC_X86_REG_R15},
    {"rip", WK_REG_PC, UC_X86_REG_RIP}, {"eflags", WK_REG_STATUS, UC_X86_REG_EFLAGS},
};

const struct wk_arch wk_x64_arch = {
    .target =
        {
            .size = sizeof(struct wk_target),
            .name = "x64",
            .word_size = 8,
            .elf_machine = EM_X86_64,
            .sp = 7,
            .fp = 6,
            .link = WK_REG_NONE,
            .code_mask = UINT64_MAX,
            .red_zone = 128,
            .saved_count = 6,
            .saved = {3, 6, 12, 13, 14, 15},
        },
    .aliases = "x86_64,x86-64,amd64",
    .stack_alignment = 16,
    .instruction_alignment = 1,
    .return_column = 16,
    .registers = registers,
    .register_count = WK_COUNT(registers),
    .temporaries = {0, 10, 11},
    .scratch = WK_REG_NONE,
    .arguments = {5, 4, 1, 2, 8, 9},
    .argument_count = 6,
    .result = 0,
    .unicorn_arch = UC_ARCH_X86,
    .unicorn_mode = UC_MODE_64,
    .qemu_name = "x86_64",
    .prepare = wk_x86_prepare,
    .capstone_arch = CS_ARCH_X86,
    .capstone_mode = CS_MODE_64,
    .classify = wk_x64_classify,
    .samples = wk_x64_samples,
    .emit = wk_x64_emit,
    .linux_abi = &wk_x64_linux,
};
