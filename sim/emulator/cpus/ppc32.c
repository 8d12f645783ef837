#include "emulator/cpu.h"

#define MSR_FLOATING_POINT (1U << 13)
#define MSR_VECTORS (1U << 25)
#define FIRST_FLOAT 36 /* f0's dense number */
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

static bool read_time_base(struct wk_emulator *emulator, struct wk_substitute *substitute)
{
    const uint64_t count = wk_read_counter(emulator);
    wk_emulator_set(emulator, (int32_t)(substitute->word >> 21 & 31),
                    substitute->word & 1 << 16 ? count >> 32 : (uint32_t)count);
    return true;
}

/* glibc uses these variants of mffs, from Power ISA 3.0, on any processor: older ones take them for
 * mffs. Unicorn does nothing at all. */
static bool move_from_fpscr(struct wk_emulator *emulator, struct wk_substitute *substitute)
{
    enum {
        MFFSCE = 1,
        MFFSCRN = 22,
        MFFSCRNI = 23,
        MFFSL = 24,
        ROUNDING = 0x03,
        ENABLES = 0xf8,
        CONTROL = 0xff,
        STATUS = 0x7f000,
    };
    const uint32_t variant = substitute->word >> 16 & 31;
    const uint32_t source = substitute->word >> 11 & 31;
    uint32_t old = 0;
    uc_reg_read(emulator->engine, UC_PPC_REG_FPSCR, &old);
    uint32_t fpscr = old;
    if (variant == MFFSCE) {
        fpscr &= ~(uint32_t)ENABLES;
    } else if (variant == MFFSCRN || variant == MFFSCRNI) {
        const uint64_t mode =
            variant == MFFSCRNI ? source : wk_emulator_get(emulator, FIRST_FLOAT + (int32_t)source);
        fpscr = (old & ~(uint32_t)ROUNDING) | (mode & ROUNDING);
        old &= CONTROL;
    } else if (variant == MFFSL) {
        old &= CONTROL | STATUS;
    } else {
        return wk_substitute_refuses(emulator, substitute, " (decimal rounding is not emulated)");
    }
    if (variant != MFFSL)
        uc_reg_write(emulator->engine, UC_PPC_REG_FPSCR, &fpscr);
    wk_emulator_set(emulator, FIRST_FLOAT + (int32_t)(substitute->word >> 21 & 31), old);
    return true;
}

static const struct wk_pattern patterns[] = {
    {0xfc1effbe, 0x7c0c42a6, read_time_base, 0}, /* mfspr or mftb, of register 268 or 269 */
    {0xfc1f07ff, 0xfc01048e, move_from_fpscr, 0},
    {0xfc1007ff, 0xfc10048e, move_from_fpscr, 0},
    {0},
};

static const char *vet(struct wk_emulator *emulator, const uint8_t *code, uint32_t variants)
{
    const uint32_t word = (uint32_t)wk_load_integer(&emulator->arch->target, code, 4);
    emulator->unnamed_in_use |= may_write_vector(word);
    const bool has_substitute = emulator->substitutes && (word & patterns->mask) == patterns->match;
    if (uses_timer(word) && !has_substitute && wk_emulator_version() < UNICORN_2_1)
        return " (the timers need Unicorn 2.1)";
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
    .unnamed = {.anchor = FIRST_FLOAT, .offset = 32 * 16 - 8, .stride = 16, .is_slow = true},
    .exceptions = exceptions,
    .thread_pointer = UC_PPC_REG_2,
    .hides_store = hides_store,
    .patterns = patterns,
    .prepare = prepare,
    .vet = vet,
};
