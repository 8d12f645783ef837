#include "arch/ports.h"

#include <capstone/capstone.h>
#include <elf.h>

static const struct wk_register registers[] = {
    {"r0", 0, UC_S390X_REG_R0},         {"r1", 1, UC_S390X_REG_R1},
    {"r2", 2, UC_S390X_REG_R2},         {"r3", 3, UC_S390X_REG_R3},
    {"r4", 4, UC_S390X_REG_R4},         {"r5", 5, UC_S390X_REG_R5},
    {"r6", 6, UC_S390X_REG_R6},         {"r7", 7, UC_S390X_REG_R7},
    {"r8", 8, UC_S390X_REG_R8},         {"r9", 9, UC_S390X_REG_R9},
    {"r10", 10, UC_S390X_REG_R10},      {"r11", 11, UC_S390X_REG_R11},
    {"r12", 12, UC_S390X_REG_R12},      {"r13", 13, UC_S390X_REG_R13},
    {"r14", 14, UC_S390X_REG_R14},      {"r15", 15, UC_S390X_REG_R15},
    {"pc", WK_REG_PC, UC_S390X_REG_PC}, {"pswm", WK_REG_STATUS, UC_S390X_REG_PSWM},
};

#define PSW_64_BIT_ADDRESSES UINT64_C(0x180000000)
#define SETUP_PAGE UINT64_C(0x1000) /* below where any guest has code */
#define PAGE_SIZE 0x1000

/* Control register 0 switches on the vector registers, and the floating-point ones other than f0,
 * f2, f4 and f6. Unicorn has no name for it, so the guest has to load it. */
static uc_err enable_all_registers(uc_engine *engine)
{
    // clang-format off
    static const uint8_t program[] = {
        0, 0, 0, 0, 0, 0x06, 0, 0,          /* the value: bits 45 and 46 */
        0xeb, 0x00, 0x00, 0x00, 0x01, 0x2f, /* lctlg %c0, %c0, SETUP_PAGE */
    };
    // clang-format on
    uc_err status = uc_mem_map(engine, SETUP_PAGE, PAGE_SIZE, UC_PROT_ALL);
    if (!status)
        status = uc_mem_write(engine, SETUP_PAGE, program, sizeof program);
    if (!status)
        status =
            uc_emu_start(engine, SETUP_PAGE + sizeof(uint64_t), SETUP_PAGE + sizeof program, 0, 0);
    return status ? status : uc_mem_unmap(engine, SETUP_PAGE, PAGE_SIZE);
}

static uc_err prepare(uc_engine *engine)
{
    const uint64_t mask = PSW_64_BIT_ADDRESSES;
    const uc_err status = uc_reg_write(engine, UC_S390X_REG_PSWM, &mask);
    return status ? status : enable_all_registers(engine);
}

const struct wk_arch wk_s390x_arch = {
    .target =
        {
            .size = sizeof(struct wk_target),
            .name = "s390x",
            .word_size = 8,
            .elf_machine = EM_S390,
            .big_endian = 1,
            .sp = 15,
            .fp = 11,
            .link = 14,
            .cfa_offset = 160,
            .code_mask = UINT64_MAX,
            .saved_count = 8,
            .saved = {6, 7, 8, 9, 10, 11, 12, 13},
        },
    .aliases = "systemz,zarch",
    .stack_alignment = 8,
    .instruction_alignment = 2,
    .return_column = 14,
    .registers = registers,
    .register_count = WK_COUNT(registers),
    .temporaries = {5, 4, 3},
    .scratch = 1, /* far offsets need a base or an index, and r0 can be neither */
    .arguments = {2, 3, 4, 5, 6},
    .argument_count = 5,
    .argument_offset = 160,
    .result = 2,
    .unicorn_arch = UC_ARCH_S390X,
    .unicorn_mode = UC_MODE_BIG_ENDIAN,
    .prepare = prepare,
    .capstone_arch = CS_ARCH_SYSZ,
    .capstone_mode = (uint32_t)CS_MODE_BIG_ENDIAN,
    .classify = wk_s390x_classify,
    .samples = wk_s390x_samples,
    .emit = wk_s390x_emit,
    .linux_abi = &wk_s390x_linux,
};
