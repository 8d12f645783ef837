#include "arch/ports.h"

#include <capstone/capstone.h>
#include <elf.h>

static const struct wk_register registers[] = {
    {"x0", 0, UC_ARM64_REG_X0},         {"x1", 1, UC_ARM64_REG_X1},
    {"x2", 2, UC_ARM64_REG_X2},         {"x3", 3, UC_ARM64_REG_X3},
    {"x4", 4, UC_ARM64_REG_X4},         {"x5", 5, UC_ARM64_REG_X5},
    {"x6", 6, UC_ARM64_REG_X6},         {"x7", 7, UC_ARM64_REG_X7},
    {"x8", 8, UC_ARM64_REG_X8},         {"x9", 9, UC_ARM64_REG_X9},
    {"x10", 10, UC_ARM64_REG_X10},      {"x11", 11, UC_ARM64_REG_X11},
    {"x12", 12, UC_ARM64_REG_X12},      {"x13", 13, UC_ARM64_REG_X13},
    {"x14", 14, UC_ARM64_REG_X14},      {"x15", 15, UC_ARM64_REG_X15},
    {"x16", 16, UC_ARM64_REG_X16},      {"x17", 17, UC_ARM64_REG_X17},
    {"x18", 18, UC_ARM64_REG_X18},      {"x19", 19, UC_ARM64_REG_X19},
    {"x20", 20, UC_ARM64_REG_X20},      {"x21", 21, UC_ARM64_REG_X21},
    {"x22", 22, UC_ARM64_REG_X22},      {"x23", 23, UC_ARM64_REG_X23},
    {"x24", 24, UC_ARM64_REG_X24},      {"x25", 25, UC_ARM64_REG_X25},
    {"x26", 26, UC_ARM64_REG_X26},      {"x27", 27, UC_ARM64_REG_X27},
    {"x28", 28, UC_ARM64_REG_X28},      {"x29", 29, UC_ARM64_REG_X29},
    {"x30", 30, UC_ARM64_REG_X30},      {"sp", 31, UC_ARM64_REG_SP},
    {"pc", WK_REG_PC, UC_ARM64_REG_PC}, {"nzcv", WK_REG_STATUS, UC_ARM64_REG_NZCV},
};

/* Where the engine runs its one set-up instruction. No guest has code this low. */
#define SETUP_PAGE 0xf000
#define PAGE_SIZE 0x1000

struct control_bits {
    uint32_t op1, crn, crm, op2;
    uint64_t bits;
};

/* Pointer authentication is a no-op until every level of privilege allows it. HCR_EL2.RW stays
 * clear: with it, and no MMU, Unicorn refuses addresses beyond the CPU's 44 physical bits. */
static const struct control_bits controls[] = {
    {6, 1, 1, 0, 1 << 0 | 1 << 10 | 3 << 16},   /* SCR_EL3: NS, RW, APK, API */
    {4, 1, 1, 0, UINT64_C(3) << 40},            /* HCR_EL2: APK, API */
    {0, 2, 0, 2, 16 | UINT64_C(1) << 37},       /* TCR_EL1: 48-bit addresses, TBI0 */
    {0, 1, 0, 2, 3 << 20},                      /* CPACR_EL1: floating point */
    {0, 1, 0, 0, 3U << 30 | 1 << 27 | 1 << 13}, /* SCTLR_EL1: EnIA, EnIB, EnDA, EnDB */
};

static uc_err set_control_bits(uc_engine *engine, const struct control_bits *control)
{
    uc_arm64_cp_reg reg = {.op0 = 3,
                           .op1 = control->op1,
                           .crn = control->crn,
                           .crm = control->crm,
                           .op2 = control->op2};
    const uc_err status = uc_reg_read(engine, UC_ARM64_REG_CP_REG, &reg);
    reg.val |= control->bits;
    return status ? status : uc_reg_write(engine, UC_ARM64_REG_CP_REG, &reg);
}

/* Unicorn 2.0 notices the new controls only when the guest itself writes one. */
static uc_err apply_controls(uc_engine *engine)
{
    /* mrs x0, sctlr_el1; msr sctlr_el1, x0; mov x0, #0 */
    static const uint32_t program[] = {0xd5381000, 0xd5181000, 0xd2800000};
    uc_err status = uc_mem_map(engine, SETUP_PAGE, PAGE_SIZE, UC_PROT_ALL);
    if (!status)
        status = uc_mem_write(engine, SETUP_PAGE, program, sizeof program);
    if (!status)
        status = uc_emu_start(engine, SETUP_PAGE, SETUP_PAGE + sizeof program, 0, 0);
    return status ? status : uc_mem_unmap(engine, SETUP_PAGE, PAGE_SIZE);
}

static uc_err prepare(uc_engine *engine)
{
    uc_err status = uc_ctl_set_cpu_model(engine, UC_CPU_ARM64_MAX);
    for (size_t i = 0; i < WK_COUNT(controls) && !status; i++)
        status = set_control_bits(engine, &controls[i]);
    return status ? status : apply_controls(engine);
}

const struct wk_arch wk_arm64_arch = {
    .target =
        {
            .size = sizeof(struct wk_target),
            .name = "arm64",
            .word_size = 8,
            .elf_machine = EM_AARCH64,
            .sp = 31,
            .fp = 29,
            .link = 30,
            .code_mask = (UINT64_C(1) << 48) - 1,
            .saved_count = 11,
            .saved = {19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29},
        },
    .aliases = "aarch64,a64,armv8",
    .stack_alignment = 16,
    .instruction_alignment = 4,
    .return_column = 30,
    .registers = registers,
    .register_count = WK_COUNT(registers),
    .temporaries = {9, 10, 11},
    .scratch = 16,
    .arguments = {0, 1, 2, 3, 4, 5, 6, 7},
    .argument_count = 8,
    .result = 0,
    .unicorn_arch = UC_ARCH_ARM64,
    .unicorn_mode = UC_MODE_ARM,
    .qemu_name = "aarch64",
    .prepare = prepare,
    .capstone_arch = CS_ARCH_ARM64,
    .capstone_mode = CS_MODE_ARM,
    .classify = wk_arm64_classify,
    .samples = wk_arm64_samples,
    .emit = wk_arm64_emit,
    .linux_abi = &wk_arm64_linux,
};
