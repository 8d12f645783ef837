#include "arch/families/riscv.h"

enum {
    MSTATUS_FPU_ON = 0x6000,
};

const struct wk_register wk_riscv_registers[WK_RISCV_REGISTER_COUNT] = {
    {"zero", 0, UC_RISCV_REG_X0},  {"ra", 1, UC_RISCV_REG_X1},   {"sp", 2, UC_RISCV_REG_X2},
    {"gp", 3, UC_RISCV_REG_X3},    {"tp", 4, UC_RISCV_REG_X4},   {"t0", 5, UC_RISCV_REG_X5},
    {"t1", 6, UC_RISCV_REG_X6},    {"t2", 7, UC_RISCV_REG_X7},   {"s0", 8, UC_RISCV_REG_X8},
    {"s1", 9, UC_RISCV_REG_X9},    {"a0", 10, UC_RISCV_REG_X10}, {"a1", 11, UC_RISCV_REG_X11},
    {"a2", 12, UC_RISCV_REG_X12},  {"a3", 13, UC_RISCV_REG_X13}, {"a4", 14, UC_RISCV_REG_X14},
    {"a5", 15, UC_RISCV_REG_X15},  {"a6", 16, UC_RISCV_REG_X16}, {"a7", 17, UC_RISCV_REG_X17},
    {"s2", 18, UC_RISCV_REG_X18},  {"s3", 19, UC_RISCV_REG_X19}, {"s4", 20, UC_RISCV_REG_X20},
    {"s5", 21, UC_RISCV_REG_X21},  {"s6", 22, UC_RISCV_REG_X22}, {"s7", 23, UC_RISCV_REG_X23},
    {"s8", 24, UC_RISCV_REG_X24},  {"s9", 25, UC_RISCV_REG_X25}, {"s10", 26, UC_RISCV_REG_X26},
    {"s11", 27, UC_RISCV_REG_X27}, {"t3", 28, UC_RISCV_REG_X28}, {"t4", 29, UC_RISCV_REG_X29},
    {"t5", 30, UC_RISCV_REG_X30},  {"t6", 31, UC_RISCV_REG_X31}, {"pc", WK_REG_PC, UC_RISCV_REG_PC},
};

uc_err wk_riscv_prepare(uc_engine *engine)
{
    uint64_t mstatus = 0;
    uc_reg_read(engine, UC_RISCV_REG_MSTATUS, &mstatus);
    mstatus |= MSTATUS_FPU_ON;
    return uc_reg_write(engine, UC_RISCV_REG_MSTATUS, &mstatus);
}
