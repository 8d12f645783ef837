#include "arch/ports.h"

#include <capstone/capstone.h>
#include <elf.h>

static const struct wk_register registers[] = {
    {"zero", 0, UC_MIPS_REG_0}, {"at", 1, UC_MIPS_REG_1},   {"v0", 2, UC_MIPS_REG_2},
    {"v1", 3, UC_MIPS_REG_3},   {"a0", 4, UC_MIPS_REG_4},   {"a1", 5, UC_MIPS_REG_5},
    {"a2", 6, UC_MIPS_REG_6},   {"a3", 7, UC_MIPS_REG_7},   {"t0", 8, UC_MIPS_REG_8},
    {"t1", 9, UC_MIPS_REG_9},   {"t2", 10, UC_MIPS_REG_10}, {"t3", 11, UC_MIPS_REG_11},
    {"t4", 12, UC_MIPS_REG_12}, {"t5", 13, UC_MIPS_REG_13}, {"t6", 14, UC_MIPS_REG_14},
    {"t7", 15, UC_MIPS_REG_15}, {"s0", 16, UC_MIPS_REG_16}, {"s1", 17, UC_MIPS_REG_17},
    {"s2", 18, UC_MIPS_REG_18}, {"s3", 19, UC_MIPS_REG_19}, {"s4", 20, UC_MIPS_REG_20},
    {"s5", 21, UC_MIPS_REG_21}, {"s6", 22, UC_MIPS_REG_22}, {"s7", 23, UC_MIPS_REG_23},
    {"t8", 24, UC_MIPS_REG_24}, {"t9", 25, UC_MIPS_REG_25}, {"k0", 26, UC_MIPS_REG_26},
    {"k1", 27, UC_MIPS_REG_27}, {"gp", 28, UC_MIPS_REG_28}, {"sp", 29, UC_MIPS_REG_29},
    {"fp", 30, UC_MIPS_REG_30}, {"ra", 31, UC_MIPS_REG_31}, {"pc", WK_REG_PC, UC_MIPS_REG_PC},
};

enum {
    ABI_O32 = 0x1000,
};

static uc_err prepare(uc_engine *engine)
{
    return uc_ctl_set_cpu_model(engine, UC_CPU_MIPS32_74KF);
}

const struct wk_arch wk_mips32_arch = {
    .target =
        {
            .size = sizeof(struct wk_target),
            .name = "mips32",
            .word_size = 4,
            .elf_machine = EM_MIPS,
            .big_endian = 1,
            .sp = 29,
            .fp = 30,
            .link = 31,
            .code_mask = UINT32_MAX,
            .saved_count = 9,
            .saved = {16, 17, 18, 19, 20, 21, 22, 23, 30},
        },
    .aliases = "mips,mipseb,mips32r2",
    .elf_flags = EF_MIPS_ARCH_32R2 | EF_MIPS_NOREORDER | ABI_O32,
    .stack_alignment = 8,
    .instruction_alignment = 4,
    .return_column = 31,
    .registers = registers,
    .register_count = WK_COUNT(registers),
    .temporaries = {8, 9, 10},
    .scratch = 1,
    .arguments = {4, 5, 6, 7},
    .argument_count = 4,
    .argument_offset = 16,
    .result = 2,
    .unicorn_arch = UC_ARCH_MIPS,
    .unicorn_mode = UC_MODE_MIPS32 | UC_MODE_BIG_ENDIAN,
    .qemu_name = "mips",
    .prepare = prepare,
    .capstone_arch = CS_ARCH_MIPS,
    .capstone_mode = CS_MODE_MIPS32 | (uint32_t)CS_MODE_BIG_ENDIAN,
    .classify = wk_mips32_classify,
    .samples = wk_mips32_samples,
    .emit = wk_mips32_emit,
    .linux_abi = &wk_mips32_linux,
};
