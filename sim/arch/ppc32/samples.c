#include "arch/ports.h"

const struct wk_sample wk_ppc32_samples[] = {
    {"bl .+16", "48000011", {WK_FLOW_CALL, 0, 4, 0}},
    {"bla 256", "48000103", {WK_FLOW_CALL, 0, 4, 0}},
    {"beql .+16", "41820011", {WK_FLOW_CALL, 0, 4, 0}},
    {"bctrl", "4e800421", {WK_FLOW_CALL, 0, 4, 0}},
    {"blrl", "4e800021", {WK_FLOW_CALL, 0, 4, 0}},
    {"blr", "4e800020", {WK_FLOW_RETURN, 0, 4, 0}},
    {"beqlr", "4d820020", {WK_FLOW_RETURN, 0, 4, 0}},
    {"bdnzlr", "4e000020", {WK_FLOW_RETURN, 0, 4, 0}},
    {"bctr", "4e800420", {WK_FLOW_INDIRECT_JUMP, 0, 4, 0}},
    {"bnectr", "4c820420", {WK_FLOW_INDIRECT_JUMP, 0, 4, 0}},
    {"b .+16", "48000010", {WK_FLOW_PLAIN, 0, 4, 0}},
    {"beq .+16", "41820010", {WK_FLOW_PLAIN, 0, 4, 0}},
    {"bdnz .+16", "42000010", {WK_FLOW_PLAIN, 0, 4, 0}},
    {"bcl 20, 31, .+4", "429f0005", {WK_FLOW_PLAIN, 0, 4, 0}},
    {"bcl 20, 31, .+12", "429f000d", {WK_FLOW_PLAIN, 0, 4, 0}},
    {"mtlr 0", "7c0803a6", {WK_FLOW_PLAIN, 0, 4, 0}},
    {"crxor 6, 6, 6", "4cc63182", {WK_FLOW_PLAIN, 0, 4, 0}},
    {"isync", "4c00012c", {WK_FLOW_PLAIN, 0, 4, 0}},
    {"sc", "44000002", {WK_FLOW_PLAIN, 0, 4, 0}},
    {0},
};
