#include "emulator/cpu.h"

#define STATUS_FR (1U << 26)

static const struct wk_id_run ids[] = {
    {UC_MIPS_REG_0, 32},
    {UC_MIPS_REG_PC, 1},
    {0, 32},
    {0},
};

static const struct wk_exception exceptions[] = {
    {17, WK_EXCEPTION_SYSTEM_CALL, 0, NULL},
    {12, SIGBUS, 0, NULL},
    {13, SIGBUS, 0, NULL},
    {18, SIGTRAP, 0, NULL},
    {19, SIGILL, 0, NULL},
    {20, SIGILL, 0, NULL},
    {21, SIGFPE, 0, NULL},
    {22, SIGTRAP, 0, NULL},
    {26, SIGSEGV, 0, NULL},
    {27, SIGSEGV, 0, NULL},
    {0},
};

static uc_err prepare(uc_engine *engine)
{
    return uc_ctl_set_cpu_model(engine, UC_CPU_MIPS32_74KF);
}

static bool is_delay_slot(uc_engine *engine, const uint8_t *code, size_t before)
{
    (void)engine;
    return before >= 4 && wk_mips32_classify(code - 4, 4, 4).flags & WK_INSN_DELAY_SLOT;
}

/* With Status.FR set a double is one register, and otherwise the low words of two. */
static void adapt(struct wk_emulator *emulator, uint32_t variants)
{
    if (!(variants & WK_MIPS_FP64))
        return;
    uint64_t status = 0;
    uc_reg_read(emulator->engine, UC_MIPS_REG_CP0_STATUS, &status);
    status |= STATUS_FR;
    uc_reg_write(emulator->engine, UC_MIPS_REG_CP0_STATUS, &status);
    emulator->unnamed_are_paired = true;
}

/* Unicorn takes Release 6's and MSA's lsa for a call of a boot monitor, and prints on the host. */
static const char *vet(struct wk_emulator *emulator, const uint8_t *code, uint32_t variants)
{
    (void)variants;
    return (wk_load_integer(&emulator->arch->target, code, 4) & 0xfc00003f) == 0x05 ? "" : NULL;
}

static bool read_counter(struct wk_emulator *emulator, struct wk_substitute *substitute)
{
    const int32_t number = (int32_t)(substitute->word >> 16 & 31);
    if (number)
        wk_emulator_set(emulator, number, (uint32_t)wk_read_counter(emulator));
    return true;
}

static const struct wk_pattern patterns[] = {
    {0xffe0ffff, 0x7c00103b, read_counter, 0}, /* rdhwr of register 2 */
    {0},
};

const struct wk_cpu wk_mips32_cpu = {
    .arch = UC_ARCH_MIPS,
    .mode = UC_MODE_MIPS32 | UC_MODE_BIG_ENDIAN,
    .qemu_name = "mips",
    .ids = ids,
    .unnamed = {.anchor = 1, .offset = 548, .stride = 16},
    .exceptions = exceptions,
    .thread_pointer = UC_MIPS_REG_CP0_USERLOCAL,
    .stale_pc = true,
    .patterns = patterns,
    .prepare = prepare,
    .cannot_resume_at = is_delay_slot,
    .adapt = adapt,
    .vet = vet,
};
