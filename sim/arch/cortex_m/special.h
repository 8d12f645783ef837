/* Cortex-M's special registers, beyond the three that walker.h names, and one instruction. */
#ifndef WK_ARCH_CORTEX_M_SPECIAL_H
#define WK_ARCH_CORTEX_M_SPECIAL_H

#include <walkcheck/walker.h>

enum {
    WK_REG_PRIMASK = WK_REG_CONTROL + 1,
    WK_REG_BASEPRI,
    WK_REG_FAULTMASK,
    WK_REG_FPSCR,
};

enum {
    WK_CONTROL_UNPRIVILEGED = 1 << 0,
    WK_CONTROL_PROCESS_STACK = 1 << 1,
    WK_CONTROL_FLOATS_IN_USE = 1 << 2,
};

/* How mrs and msr name them. */
enum {
    WK_SYSM_IPSR = 5,
    WK_SYSM_MSP = 8,
    WK_SYSM_PSP = 9,
    WK_SYSM_CONTROL = 20,
};

#define WK_SEMIHOSTING_CALL 0xbeab /* bkpt 0xab */

#endif
