#include "emulator/cpu.h"

static const struct wk_id_run ids[] = {
    {UC_MIPS_REG_0, 32},
    {UC_MIPS_REG_PC, 1},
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

/* Unicorn takes this reserved encoding for a call of a boot monitor, and prints on the host. */
static bool is_monitor_call(const struct wk_emulator *emulator, const uint8_t *code, size_t size)
{
    (void)emulator;
    return size >= 4 && code[0] >> 2 == 0 && (code[3] & 0x3f) == 0x05;
}

const struct wk_cpu wk_mips32_cpu = {
    .arch = UC_ARCH_MIPS,
    .mode = UC_MODE_MIPS32 | UC_MODE_BIG_ENDIAN,
    .qemu_name = "mips",
    .ids = ids,
    .exceptions = exceptions,
    .thread_pointer = UC_MIPS_REG_CP0_USERLOCAL,
    .stale_pc = true,
    .prepare = prepare,
    .cannot_resume_at = is_delay_slot,
    .goes_wrong = is_monitor_call,
};
