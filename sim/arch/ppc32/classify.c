#include "arch/encode.h"
#include "arch/ports.h"

static enum wk_flow flow_of(uint32_t word)
{
    const bool links = word & 1;
    switch (word >> 26) {
    case 16: /* bc; `bcl 20,31` is the architecture's way of reading pc without calling */
        return links && word >> 16 != 0x429f ? WK_FLOW_CALL : WK_FLOW_PLAIN;
    case 18: /* b */
        return links ? WK_FLOW_CALL : WK_FLOW_PLAIN;
    case 19:
        if (wk_bits(word, 10, 1) == 16) /* bclr */
            return links ? WK_FLOW_CALL : WK_FLOW_RETURN;
        if (wk_bits(word, 10, 1) == 528) /* bcctr */
            return links ? WK_FLOW_CALL : WK_FLOW_INDIRECT_JUMP;
        return WK_FLOW_PLAIN;
    default:
        return WK_FLOW_PLAIN;
    }
}

/* The general registers that it may write. */
static uint32_t writes_of(uint32_t word, enum wk_flow flow)
{
    const uint32_t opcode = word >> 26;
    const uint32_t target = wk_register_bit(word, 25, 21);
    const uint32_t base = wk_register_bit(word, 20, 16);
    if (flow != WK_FLOW_PLAIN || opcode == 10 || opcode == 11 || opcode == 16 || opcode == 18)
        return 0;
    if (opcode == 7 || opcode == 8 || (opcode >= 12 && opcode <= 15)) /* arithmetic */
        return target;
    if (opcode >= 20 && opcode <= 29) /* rotates and logic */
        return base;
    if (opcode >= 32 && opcode <= 55 && opcode != 46) { /* loads and stores, but for lmw */
        const bool loads_general = opcode < 44 && !(opcode & 4);
        return (loads_general ? target : 0) | (opcode & 1 ? base : 0);
    }
    const uint32_t extended = wk_bits(word, 10, 1);
    const bool is_lswx_lswi_or_mtmsr = extended == 533 || extended == 597 || extended == 146;
    return opcode == 31 && !is_lswx_lswi_or_mtmsr ? target | base : UINT32_MAX;
}

struct wk_instruction wk_ppc32_classify(const uint8_t *code, size_t available, uint32_t size)
{
    (void)size;
    const uint32_t word = available < 4 ? 0 : wk_big32(code);
    const enum wk_flow flow = flow_of(word);
    return wk_writing(wk_classified(flow, 0, 4), writes_of(word, flow));
}
