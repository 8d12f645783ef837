#include "arch/ports.h"

#include <capstone/capstone.h>
#include <elf.h>

static const struct wk_register registers[] = {
    {"r0", 0, UC_PPC_REG_0},          {"r1", 1, UC_PPC_REG_1},
    {"r2", 2, UC_PPC_REG_2},          {"r3", 3, UC_PPC_REG_3},
    {"r4", 4, UC_PPC_REG_4},          {"r5", 5, UC_PPC_REG_5},
    {"r6", 6, UC_PPC_REG_6},          {"r7", 7, UC_PPC_REG_7},
    {"r8", 8, UC_PPC_REG_8},          {"r9", 9, UC_PPC_REG_9},
    {"r10", 10, UC_PPC_REG_10},       {"r11", 11, UC_PPC_REG_11},
    {"r12", 12, UC_PPC_REG_12},       {"r13", 13, UC_PPC_REG_13},
    {"r14", 14, UC_PPC_REG_14},       {"r15", 15, UC_PPC_REG_15},
    {"r16", 16, UC_PPC_REG_16},       {"r17", 17, UC_PPC_REG_17},
    {"r18", 18, UC_PPC_REG_18},       {"r19", 19, UC_PPC_REG_19},
    {"r20", 20, UC_PPC_REG_20},       {"r21", 21, UC_PPC_REG_21},
    {"r22", 22, UC_PPC_REG_22},       {"r23", 23, UC_PPC_REG_23},
    {"r24", 24, UC_PPC_REG_24},       {"r25", 25, UC_PPC_REG_25},
    {"r26", 26, UC_PPC_REG_26},       {"r27", 27, UC_PPC_REG_27},
    {"r28", 28, UC_PPC_REG_28},       {"r29", 29, UC_PPC_REG_29},
    {"r30", 30, UC_PPC_REG_30},       {"r31", 31, UC_PPC_REG_31},
    {"lr", 65, UC_PPC_REG_LR},        {"ctr", 66, UC_PPC_REG_CTR},
    {"pc", WK_REG_PC, UC_PPC_REG_PC}, {"cr", WK_REG_STATUS, UC_PPC_REG_CR},
};

enum {
    MSR_FLOATING_POINT = 1 << 13,
};

static uc_err prepare(uc_engine *engine)
{
    uint32_t msr = 0;
    uc_reg_read(engine, UC_PPC_REG_MSR, &msr);
    msr |= MSR_FLOATING_POINT;
    return uc_reg_write(engine, UC_PPC_REG_MSR, &msr);
}

const struct wk_arch wk_ppc32_arch = {
    .target =
        {
            .size = sizeof(struct wk_target),
            .name = "ppc32",
            .word_size = 4,
            .elf_machine = EM_PPC,
            .big_endian = 1,
            .sp = 1,
            .fp = 31,
            .link = 65,
            .code_mask = UINT32_MAX,
            .saved_count = 18,
            .saved = {14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31},
        },
    .aliases = "ppc,powerpc,powerpc32",
    .stack_alignment = 16,
    .instruction_alignment = 4,
    .return_column = 65,
    .registers = registers,
    .register_count = WK_COUNT(registers),
    .temporaries = {11, 12, 10},
    .scratch = 0,
    .arguments = {3, 4, 5, 6, 7, 8, 9, 10},
    .argument_count = 8,
    .argument_offset = 8,
    .result = 3,
    .unicorn_arch = UC_ARCH_PPC,
    .unicorn_mode = UC_MODE_PPC32 | UC_MODE_BIG_ENDIAN,
    .qemu_name = "ppc",
    .prepare = prepare,
    .capstone_arch = CS_ARCH_PPC,
    .capstone_mode = CS_MODE_32 | (uint32_t)CS_MODE_BIG_ENDIAN,
    .classify = wk_ppc32_classify,
    .samples = wk_ppc32_samples,
    .emit = wk_ppc32_emit,
    .linux_abi = &wk_ppc32_linux,
};
