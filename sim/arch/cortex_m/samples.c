#include "arch/ports.h"

const struct wk_sample wk_cortex_m_samples[] = {
    {".inst.w 0xf000f810 /* bl */", "00f010f8", {WK_FLOW_CALL, WK_INSN_MAY_BE_JUMP, 4, 0}},
    {"blx r2", "9047", {WK_FLOW_CALL, 0, 2, 0}},
    {"bx lr", "7047", {WK_FLOW_RETURN, 0, 2, 0}},
    {"pop {r4, pc}", "10bd", {WK_FLOW_RETURN, 0, 2, 0}},
    {"ldr pc, [sp], #4", "5df804fb", {WK_FLOW_RETURN, 0, 4, 0}},
    {"bx r0", "0047", {WK_FLOW_INDIRECT_JUMP, WK_INSN_MAY_LINK, 2, 0}},
    {"tbb [pc, r1]", "dfe801f0", {WK_FLOW_INDIRECT_JUMP, WK_INSN_MAY_LINK, 4, 0}},
    {"1: b.n 1b", "fee7", {WK_FLOW_PLAIN, WK_INSN_JUMPS, 2, 0}},
    {"svc #1", "01df", {WK_FLOW_PLAIN, 0, 2, 0}},
    {"bkpt #0xab", "abbe", {WK_FLOW_PLAIN, 0, 2, 0}},
    {"cpsid i", "72b6", {WK_FLOW_PLAIN, 0, 2, 0}},
    {"mrs r0, psp", "eff30980", {WK_FLOW_PLAIN, 0, 4, 0}},
    {"msr psp, r0", "80f30988", {WK_FLOW_PLAIN, WK_INSN_LOADS_SP | WK_INSN_SETS_PSP, 4, 0}},
    {"msr msp, r1", "81f30888", {WK_FLOW_PLAIN, WK_INSN_LOADS_SP, 4, 0}},
    {"msr control, r2", "82f31488", {WK_FLOW_PLAIN, WK_INSN_LOADS_SP, 4, 0}},
    {"msr basepri, r0", "80f31188", {WK_FLOW_PLAIN, 0, 4, 0}},
    {"ldmia r0!, {r4-r11, lr}", "b0e8f04f", {WK_FLOW_PLAIN, 0, 4, 0}},
    {"mov sp, r0", "8546", {WK_FLOW_PLAIN, WK_INSN_LOADS_SP, 2, 0}},
    {0},
};
