#include "emulator/cpu.h"

#define MSR_FLOATING_POINT (1U << 13)

static const struct wk_id_run ids[] = {
    {UC_PPC_REG_0, 32}, {UC_PPC_REG_LR, 1}, {UC_PPC_REG_CTR, 1},
    {UC_PPC_REG_PC, 1}, {UC_PPC_REG_CR, 1}, {0},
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
    msr |= MSR_FLOATING_POINT;
    return uc_reg_write(engine, UC_PPC_REG_MSR, &msr);
}

const struct wk_cpu wk_ppc32_cpu = {
    .arch = UC_ARCH_PPC,
    .mode = UC_MODE_PPC32 | UC_MODE_BIG_ENDIAN,
    .qemu_name = "ppc",
    .ids = ids,
    .exceptions = exceptions,
    .thread_pointer = UC_PPC_REG_2,
    .hides_stores = true,
    .prepare = prepare,
};
