#include "arch/families/riscv.h"

/* t0 is the link register of millicode, such as the routines of -msave-restore. */
static bool is_link(uint32_t reg)
{
    return reg == WK_RISCV_RA || reg == WK_RISCV_T0;
}

static enum wk_flow flow_of_jalr(uint32_t link, uint32_t base, uint32_t offset)
{
    if (is_link(link))
        return WK_FLOW_CALL;
    /* With an offset it ends a far jump, for which compilers borrow ra. */
    return link == WK_RISCV_ZERO && is_link(base) && offset == 0 ? WK_FLOW_RETURN
                                                                 : WK_FLOW_INDIRECT_JUMP;
}

static enum wk_flow flow_of_compressed(uint32_t word_size, uint32_t half)
{
    if ((half & 0xe003) == 0x2001) /* c.jal; the same bits are c.addiw on RV64 */
        return word_size == 4 ? WK_FLOW_CALL : WK_FLOW_PLAIN;
    const uint32_t base = wk_bits(half, 11, 7);
    if ((half & 0xe07f) == 0x8002 && base != WK_RISCV_ZERO) /* c.jr, c.jalr */
        return flow_of_jalr(half & 0x1000 ? WK_RISCV_RA : WK_RISCV_ZERO, base, 0);
    return WK_FLOW_PLAIN;
}

static enum wk_flow flow_of(uint32_t word)
{
    const uint32_t link = wk_bits(word, 11, 7);
    if ((word & 0x707f) == 0x67)
        return flow_of_jalr(link, wk_bits(word, 19, 15), word >> 20);
    return (word & 0x7f) == 0x6f && is_link(link) ? WK_FLOW_CALL : WK_FLOW_PLAIN;
}

/* These two give the registers that an instruction may write. */

static uint32_t writes_of_compressed(uint32_t half)
{
    const uint32_t function = half >> 13;
    const uint32_t named = wk_register_bit(half, 11, 7);
    if (function >= 5) /* stores, jumps and branches */
        return 0;
    switch (half & 3) {
    case 0:
        return 0x100U << wk_bits(half, 4, 2);
    case 1:
        return function == 4 ? 0x100U << wk_bits(half, 9, 7)
                             : named | (function == 1 ? 1U << WK_RISCV_RA : 0);
    default:
        return (half & 0xf07f) == 0x9002 ? UINT32_MAX : named; /* c.jalr and c.ebreak */
    }
}

static uint32_t writes_of(uint32_t word)
{
    switch (word & 0x7f) {
    case 0x23: /* stores and branches */
    case 0x63:
        return 0;
    case 0x03: /* loads, arithmetic and jumps */
    case 0x13:
    case 0x17:
    case 0x1b:
    case 0x33:
    case 0x37:
    case 0x3b:
    case 0x67:
    case 0x6f:
        return wk_register_bit(word, 11, 7);
    default:
        return UINT32_MAX;
    }
}

/* The size comes from the opcode: Unicorn 2.0 reports nonsense for an illegal instruction. */
struct wk_instruction wk_riscv_classify(uint32_t word_size, const uint8_t *code, size_t available)
{
    const uint32_t half = available < 2 ? 0 : wk_little16(code);
    if ((half & 3) != 3)
        return wk_writing(wk_classified(flow_of_compressed(word_size, half), 0, 2),
                          writes_of_compressed(half));
    const uint32_t word = available < 4 ? 0 : wk_little32(code);
    return wk_writing(wk_classified(flow_of(word), 0, 4), writes_of(word));
}
