/* riscv32 and riscv64. */
#include "emulator/cpu.h"

#define MSTATUS_FPU_ON 0x6000

static const struct wk_id_run ids[] = {
    {UC_RISCV_REG_X0, 32},
    {UC_RISCV_REG_PC, 1},
    {0},
};

static const struct wk_exception exceptions[] = {
    {8, WK_EXCEPTION_SYSTEM_CALL, 4, NULL},
    {11, WK_EXCEPTION_SYSTEM_CALL, 4, NULL},
    {2, SIGILL, 4, NULL},
    {3, SIGTRAP, 4, NULL},
    {4, SIGBUS, 4, NULL},
    {6, SIGBUS, 4, NULL},
    {0},
};

static uc_err prepare(uc_engine *engine)
{
    uint64_t mstatus = 0;
    uc_reg_read(engine, UC_RISCV_REG_MSTATUS, &mstatus);
    mstatus |= MSTATUS_FPU_ON;
    return uc_reg_write(engine, UC_RISCV_REG_MSTATUS, &mstatus);
}

#define SHARED                                                                                     \
    .arch = UC_ARCH_RISCV, .ids = ids, .exceptions = exceptions,                                   \
    .thread_pointer = UC_RISCV_REG_TP, .prepare = prepare

const struct wk_cpu wk_riscv32_cpu = {SHARED, .mode = UC_MODE_RISCV32, .qemu_name = "riscv32"};
const struct wk_cpu wk_riscv64_cpu = {SHARED, .mode = UC_MODE_RISCV64, .qemu_name = "riscv64"};
