#include "arch/ports.h"

#include <capstone/capstone.h>
#include <elf.h>
#include <string.h>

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
#define DWARF_F0 16
#define VECTOR_BYTES 16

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

/* Unicorn has no access to the floating-point registers, but a saved context holds them, as the
 * first halves of the vector registers that follow the general ones. What comes before those
 * depends on its version, so they are found by their values. */
static bool read_from_context(uc_engine *engine, const uc_context *context, size_t number,
                              uint64_t *value)
{
    uint64_t general[16];
    for (size_t i = 0; i < WK_COUNT(general); i++)
        uc_reg_read(engine, registers[i].unicorn, &general[i]);
    const uint8_t *end = (const uint8_t *)context + uc_context_size(engine);
    const uint8_t *found = memmem(context, uc_context_size(engine), general, sizeof general);
    const size_t offset = sizeof general + number * VECTOR_BYTES;
    if (!found || offset + sizeof *value > (size_t)(end - found))
        return false;
    memcpy(value, found + offset, sizeof *value);
    return true;
}

/* In leaf functions gcc saves general registers, sp among them, in floating-point ones. */
static bool read_floating_point(uc_engine *engine, int32_t dwarf, uint64_t *value)
{
    static const uint8_t in_dwarf_order[] = {0, 2, 4, 6, 1, 3, 5, 7, 8, 10, 12, 14, 9, 11, 13, 15};
    const uint32_t index = (uint32_t)dwarf - DWARF_F0;
    uc_context *context = NULL;
    if (index >= WK_COUNT(in_dwarf_order) || uc_context_alloc(engine, &context))
        return false;
    const bool read = !uc_context_save(engine, context) &&
                      read_from_context(engine, context, in_dwarf_order[index], value);
    uc_context_free(context);
    return read;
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
    .qemu_name = "s390x",
    .prepare = prepare,
    .read_unlisted = read_floating_point,
    .capstone_arch = CS_ARCH_SYSZ,
    .capstone_mode = (uint32_t)CS_MODE_BIG_ENDIAN,
    .classify = wk_s390x_classify,
    .samples = wk_s390x_samples,
    .emit = wk_s390x_emit,
    .linux_abi = &wk_s390x_linux,
};
