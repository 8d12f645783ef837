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

/* The size comes from the opcode: Unicorn 2.0 reports nonsense for an illegal instruction. */
struct wk_instruction wk_riscv_classify(uint32_t word_size, const uint8_t *code, size_t available)
{
    const uint32_t half = available < 2 ? 0 : wk_little16(code);
    if ((half & 3) != 3)
        return wk_classified(flow_of_compressed(word_size, half), 0, 2);
    return wk_classified(available < 4 ? WK_FLOW_PLAIN : flow_of(wk_little32(code)), 0, 4);
}
