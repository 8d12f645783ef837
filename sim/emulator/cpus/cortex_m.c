/* Cortex-M. Unicorn banks the stack pointers, but builds no exception frame and has no NVIC. */
#include "arch/cortex_m/special.h"
#include "emulator/cpu.h"

// clang-format off
static const struct wk_id_run ids[] = {
    {UC_ARM_REG_R0, 13}, {UC_ARM_REG_SP, 1}, {UC_ARM_REG_LR, 1}, {UC_ARM_REG_PC, 1},
    {UC_ARM_REG_XPSR, 1}, {UC_ARM_REG_D0, 16}, {UC_ARM_REG_S0, 32},
    {UC_ARM_REG_MSP, 1}, {UC_ARM_REG_PSP, 1}, {UC_ARM_REG_CONTROL, 1}, {UC_ARM_REG_PRIMASK, 1},
    {UC_ARM_REG_BASEPRI, 1}, {UC_ARM_REG_FAULTMASK, 1}, {UC_ARM_REG_FPSCR, 1}, {0},
};
// clang-format on

/* A branch to EXC_RETURN gives 8 or 3, with pc at that value. */
static const struct wk_exception exceptions[] = {
    {2, WK_EXCEPTION_SYSTEM_CALL, WK_ONE_INSTRUCTION, NULL},
    {1, SIGILL, 0, NULL},
    {3, SIGSEGV, 0, "a jump to memory that cannot be executed"},
    {4, SIGBUS, 0, NULL},
    {7, SIGTRAP, 0, NULL},
    {8, SIGSEGV, 0, "a return from an exception in thread mode"},
    {17, SIGILL, 0, NULL},
    {0},
};

/* The M7 has all of ARMv7E-M, and doubles. UC_MODE_MCLASS would force an M33, which lacks those. */
static uc_err prepare(uc_engine *engine)
{
    return uc_ctl_set_cpu_model(engine, UC_CPU_ARM_CORTEX_M7);
}

static void put(uc_engine *engine, int id, uint32_t value)
{
    uc_reg_write(engine, id, &value);
}

/* Writes obey the guest's rules: CONTROL needs privilege, which a handler always has, and its stack
 * bit changes only in thread mode. Writing CPSR makes the translator see the new mode. */
static void set_mode(uc_engine *engine, uint32_t status, uint32_t control)
{
    put(engine, UC_ARM_REG_IPSR, 1);
    put(engine, UC_ARM_REG_CONTROL, 0);
    put(engine, UC_ARM_REG_IPSR, 0);
    put(engine, UC_ARM_REG_CONTROL, control & ~(uint32_t)WK_CONTROL_UNPRIVILEGED);
    put(engine, UC_ARM_REG_XPSR_NZCVQG, status);
    put(engine, UC_ARM_REG_CONTROL, control);
    uint32_t cpsr = 0;
    uc_reg_read(engine, UC_ARM_REG_CPSR, &cpsr);
    put(engine, UC_ARM_REG_CPSR, cpsr);
}

const struct wk_cpu wk_cortex_m_cpu = {
    .arch = UC_ARCH_ARM,
    .mode = UC_MODE_THUMB,
    .qemu_name = "arm",
    .ids = ids,
    .exceptions = exceptions,
    .prepare = prepare,
    .cannot_resume_at = wk_is_in_it_block,
    .set_mode = set_mode,
};
