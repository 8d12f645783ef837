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

struct wk_instruction wk_ppc32_classify(const uint8_t *code, size_t available, uint32_t size)
{
    (void)size;
    return wk_classified(available < 4 ? WK_FLOW_PLAIN : flow_of(wk_big32(code)), 0, 4);
}
