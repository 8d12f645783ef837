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

static bool jumps(uint32_t word)
{
    const uint32_t condition = wk_bits(word, 14, 12);
    if ((word & 0x7f) == 0x63) /* beq, bge and bgeu of a register with itself */
        return (condition == 0 || condition == 5 || condition == 7) &&
               wk_bits(word, 19, 15) == wk_bits(word, 24, 20);
    return (word & 0x7f) == 0x6f && !is_link(wk_bits(word, 11, 7));
}

static uint32_t sources_of_sp(uint32_t word)
{
    const uint32_t first = wk_register_bit(word, 19, 15);
    if (wk_bits(word, 11, 7) != WK_RISCV_SP)
        return WK_SAME_STACK;
    switch (word & 0x7f) {
    case 0x03: /* loads, atomics, and arithmetic with an immediate */
    case 0x13:
    case 0x1b:
    case 0x2f:
        return first;
    case 0x33:
    case 0x3b:
        return first | wk_register_bit(word, 24, 20);
    case 0x17: /* auipc, lui */
    case 0x37:
        return 0;
    case 0x53: /* fmv.x */
        return word >> 27 == 0x1c ? 0 : WK_SAME_STACK;
    default:
        return WK_SAME_STACK;
    }
}

static uint32_t compressed_sources_of_sp(uint32_t half)
{
    if ((half & 0xff83) == 0x8102 && wk_bits(half, 6, 2)) /* c.mv */
        return wk_register_bit(half, 6, 2);
    return (half & 0xef83) == 0x4101 ? 0 : WK_SAME_STACK; /* c.li */
}

static struct wk_operands operands_of(uint32_t word)
{
    const uint32_t first = wk_register_bit(word, 19, 15);
    switch (word & 0x7f) {
    case 0x03:
        return wk_loaded_through(first);
    case 0x13:
        return wk_computed_from(first);
    case 0x33:
        return wk_computed_from(first | wk_register_bit(word, 24, 20));
    default:
        return wk_computed_from(0);
    }
}

static struct wk_operands compressed_operands_of(uint32_t half)
{
    const uint32_t result = wk_register_bit(half, 11, 7);
    const uint32_t second = wk_register_bit(half, 6, 2);
    switch (half & 0xe003) {
    case 0x0000: /* c.addi4spn */
        return wk_computed_from(1U << WK_RISCV_SP);
    case 0x4000: /* c.lw, c.ld */
    case 0x6000:
        return wk_loaded_through(0x100U << wk_bits(half, 9, 7));
    case 0x0001: /* c.addi */
        return wk_computed_from(result);
    case 0x8001: /* c.andi, c.sub and their kin */
        return wk_computed_from(0x100U << wk_bits(half, 9, 7));
    case 0x4002: /* c.lwsp, c.ldsp */
    case 0x6002:
        return wk_loaded_through(1U << WK_RISCV_SP);
    case 0x8002: /* c.add, c.mv */
        return wk_computed_from(second | (half & 0x1000 ? result : 0));
    default:
        return wk_computed_from(0);
    }
}

/* These are f8, f9 and f18 to f27. */
static bool is_saved_float(uint32_t number)
{
    return 0x0ffc0300 >> number & 1;
}

static bool preserves_others(uint32_t word)
{
    const bool writes_saved = is_saved_float(wk_bits(word, 11, 7));
    const uint32_t operation = word >> 27;
    switch (word & 0x7f) {
    case 0x07: /* floating-point loads and fused multiplications */
    case 0x43:
    case 0x47:
    case 0x4b:
    case 0x4f:
    case 0x57: /* vector instructions, some of which have a scalar result */
        return !writes_saved;
    case 0x53: /* comparisons, and conversions and moves to integers, write a general register */
        return !writes_saved || operation == 0x14 || operation == 0x18 || operation == 0x1c;
    case 0x73: /* control registers, but not ecall */
        return wk_bits(word, 14, 12) != 0;
    default:
        return true;
    }
}

static bool compressed_preserves_others(uint32_t word_size, uint32_t half)
{
    const uint32_t function = half >> 13;
    const bool loads_float = !(half & 1) && (function == 1 || (function == 3 && word_size == 4));
    return !loads_float ||
           !is_saved_float(half & 2 ? wk_bits(half, 11, 7) : 8 + wk_bits(half, 4, 2));
}

/* s0 is the frame pointer. */
#define FRAME_REGISTERS (1U << WK_RISCV_SP | 1U << 8)

static struct wk_instruction classify_compressed(uint32_t word_size, uint32_t half)
{
    const struct wk_instruction instruction = wk_flagged(
        wk_classified(flow_of_compressed(word_size, half), 0, 2),
        (half & 0xe003) == 0xa001 /* c.j */, !(compressed_sources_of_sp(half) & FRAME_REGISTERS));
    return wk_writing(wk_reading(instruction, compressed_operands_of(half)),
                      writes_of_compressed(half), compressed_preserves_others(word_size, half));
}

/* The size comes from the opcode: Unicorn 2.0 reports nonsense for an illegal instruction. */
struct wk_instruction wk_riscv_classify(uint32_t word_size, const uint8_t *code, size_t available)
{
    const uint32_t half = available < 2 ? 0 : wk_little16(code);
    if ((half & 3) != 3)
        return classify_compressed(word_size, half);
    const uint32_t word = available < 4 ? 0 : wk_little32(code);
    const struct wk_instruction instruction = wk_flagged(
        wk_classified(flow_of(word), 0, 4), jumps(word), !(sources_of_sp(word) & FRAME_REGISTERS));
    return wk_writing(wk_reading(instruction, operands_of(word)), writes_of(word),
                      preserves_others(word));
}
