#include "emulator/cpu.h"

#define MSR_FLOATING_POINT (1U << 13)
#define MSR_VECTORS (1U << 25)
#define UNICORN_2_1 0x020100U

static const struct wk_id_run ids[] = {
    {UC_PPC_REG_0, 32},
    {UC_PPC_REG_LR, 1},
    {UC_PPC_REG_CTR, 1},
    {UC_PPC_REG_PC, 1},
    {UC_PPC_REG_CR, 1},
    {UC_PPC_REG_FPR0, 32},
    {UC_PPC_REG_CR, 1},
    {0, 32},
    {0},
};

static const struct wk_exception exceptions[] = {
    {8, WK_EXCEPTION_SYSTEM_CALL, 4, NULL},
    {5, SIGBUS, 4, NULL},
    {6, SIGILL, 4, NULL},
    {96, SIGILL, 4, NULL},
    {0},
};

static uc_err prepare(uc_engine *engine)
{
    uint32_t msr = 0;
    uc_reg_read(engine, UC_PPC_REG_MSR, &msr);
    msr |= MSR_FLOATING_POINT | MSR_VECTORS;
    return uc_reg_write(engine, UC_PPC_REG_MSR, &msr);
}

static bool may_write_vector(uint32_t word)
{
    /* lvsl, lvebx, lvsr, lvehx, lvewx, lvx and lvxl differ only in bits that this mask clears. */
    return word >> 26 == 4 || (word & 0xfc00053c) == 0x7c00000c;
}

/* mfspr, mftb or mtspr, on the decrementer or the time base. Unicorn 2.0 has neither, and crashes.
 */
static bool uses_timer(uint32_t word)
{
    const uint32_t operation = word & 0xfc0007fe;
    const uint32_t spr = (word >> 16 & 31) | (word >> 6 & 0x3e0);
    return (operation == 0x7c0002a6 || operation == 0x7c0002e6 || operation == 0x7c0003a6) &&
           (spr == 22 || spr == 268 || spr == 269 || spr == 284 || spr == 285);
}

static const char *vet(struct wk_emulator *emulator, const uint8_t *code, uint32_t variants)
{
    const uint32_t word = (uint32_t)wk_load_integer(&emulator->arch->target, code, 4);
    emulator->unnamed_in_use |= may_write_vector(word);
    if (uses_timer(word) && wk_emulator_version() < UNICORN_2_1)
        return " (the time base needs Unicorn 2.1)";
    return variants & WK_PPC_SPE && word >> 26 == 4
               ? " (in this file it is of SPE, which is not emulated)"
               : NULL;
}

/* stmw; stswx, stswi and dcbz. */
static bool hides_store(const uint8_t *code)
{
    const uint32_t opcode = code[0] >> 2;
    const uint32_t extended = (code[2] & 7U) << 7 | code[3] >> 1;
    return opcode == 47 ||
           (opcode == 31 && (extended == 661 || extended == 725 || extended == 1014));
}

const struct wk_cpu wk_ppc32_cpu = {
    .arch = UC_ARCH_PPC,
    .mode = UC_MODE_PPC32 | UC_MODE_BIG_ENDIAN,
    .qemu_name = "ppc",
    .ids = ids,
    /* f0 is the high half of the first of 64 vector-scalar registers, and v0 is the 33rd. A context
     * takes 3 microseconds to save. */
    .unnamed = {.anchor = 36, .offset = 32 * 16 - 8, .stride = 16, .is_slow = true},
    .exceptions = exceptions,
    .thread_pointer = UC_PPC_REG_2,
    .hides_store = hides_store,
    .prepare = prepare,
    .vet = vet,
};
