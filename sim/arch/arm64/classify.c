#include "arch/encode.h"
#include "arch/ports.h"

static enum wk_flow flow_of(uint32_t word)
{
    if ((word & 0xfc000000) == 0x94000000)
        return WK_FLOW_CALL;
    if ((word & 0xfe1f0000) != 0xd61f0000)
        return WK_FLOW_PLAIN;
    /* Branches to a register, with or without pointer authentication. */
    switch (wk_bits(word, 23, 21)) {
    case 1:
        return WK_FLOW_CALL;
    case 2:
        return WK_FLOW_RETURN;
    default:
        return WK_FLOW_INDIRECT_JUMP;
    }
}

struct wk_instruction wk_arm64_classify(const uint8_t *code, size_t available, uint32_t size)
{
    (void)size;
    return wk_classified(available < 4 ? WK_FLOW_PLAIN : flow_of(wk_little32(code)), 0, 4);
}
