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

static uint32_t writes_of_access(uint32_t word)
{
    const uint32_t first = wk_register_bit(word, 4, 0);
    const uint32_t base = wk_register_bit(word, 9, 5);
    const uint32_t loaded = wk_bits(word, 23, 22) ? first : 0;
    if ((word & 0x3a000000) == 0x28000000) /* a pair */
        return (word >> 22 & 1 ? first | wk_register_bit(word, 14, 10) : 0) |
               (word >> 23 & 1 ? base : 0);
    if ((word & 0x3b000000) == 0x39000000 ||
        (word & 0x3b200c00) == 0x38200800) /* scaled, indexed */
        return loaded;
    if ((word & 0x3b200000) == 0x38000000) /* unscaled, or with write-back */
        return loaded | (word >> 10 & 1 ? base : 0);
    return UINT32_MAX;
}

/* The registers that it may write. Bit 31 is set for the zero register as well as sp. */
static uint32_t writes_of(uint32_t word, enum wk_flow flow)
{
    const bool is_arithmetic = wk_bits(word, 28, 26) == 4 || wk_bits(word, 27, 25) == 5;
    const bool is_direct_branch = (word & 0x5c000000) == 0x14000000 || word >> 24 == 0x54;
    if (is_arithmetic)
        return wk_register_bit(word, 4, 0);
    if (flow == WK_FLOW_CALL)
        return 1U << 30;
    if (is_direct_branch || flow == WK_FLOW_RETURN || word == 0xd503201f)
        return 0;
    return writes_of_access(word);
}

struct wk_instruction wk_arm64_classify(const uint8_t *code, size_t available, uint32_t size)
{
    (void)size;
    const uint32_t word = available < 4 ? 0 : wk_little32(code);
    const enum wk_flow flow = flow_of(word);
    return wk_writing(wk_classified(flow, 0, 4), writes_of(word, flow));
}
