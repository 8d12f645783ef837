#include "arch/families/riscv.h"
#include "arch/ports.h"

#include <capstone/capstone.h>
#include <elf.h>

const struct wk_arch wk_riscv64_arch = {
    .target =
        {
            .size = sizeof(struct wk_target),
            .name = "riscv64",
            .word_size = 8,
            .elf_machine = EM_RISCV,
            .sp = 2,
            .fp = 8,
            .link = 1,
            .code_mask = UINT64_MAX,
            WK_RISCV_SAVED,
        },
    .aliases = "rv64,rv64gc,riscv64gc,risc-v64",
    .elf_flags = EF_RISCV_RVC | EF_RISCV_FLOAT_ABI_DOUBLE,
    .stack_alignment = 16,
    .instruction_alignment = 2,
    .return_column = 1,
    .registers = wk_riscv64_registers,
    .register_count = WK_RISCV_REGISTER_COUNT,
    .register_total = WK_RISCV_REGISTER_TOTAL,
    .convention = &wk_riscv_convention,
    .temporaries = {6, 7, 28},
    .scratch = WK_RISCV_T6,
    .arguments = {10, 11, 12, 13, 14, 15, 16, 17}, /* OLD */
    .argument_count = 8,                           /* OLD */
    .result = 10,                                  /* OLD */
    .capstone_arch = WK_RISCV_CAPSTONE_ARCH,
    .capstone_mode = WK_RISCV_CAPSTONE_MODE(64),
    .classify = wk_riscv64_classify,
    .samples = wk_riscv64_samples,
    .emit = wk_riscv64_emit,
    .linux_abi = &wk_riscv64_linux,
};
