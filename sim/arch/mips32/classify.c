#include "arch/encode.h"
#include "arch/ports.h"

enum {
    ZERO = 0,
    SP = 29,
    FP = 30,
    RA = 31,
    FIRST_SAVED_FLOAT = 20,
};

static struct wk_instruction branch(enum wk_flow flow)
{
    return wk_classified(flow, WK_INSN_DELAY_SLOT, 4);
}

static struct wk_instruction classify_register_jump(uint32_t link, uint32_t target)
{
    if (link == RA)
        return branch(WK_FLOW_CALL);
    return branch(link == ZERO && target == RA ? WK_FLOW_RETURN : WK_FLOW_INDIRECT_JUMP);
}

static struct wk_instruction classify_word(uint32_t word)
{
    const uint32_t opcode = word >> 26;
    const uint32_t rs = wk_bits(word, 25, 21);
    const uint32_t rt = wk_bits(word, 20, 16);
    if (opcode == 0 && (word & 0x3e) == 8) /* jr, jalr */
        return classify_register_jump(wk_bits(word, 15, 11), rs);
    if (opcode == 1 && (rt & 0x0c) == 0) { /* bltz, bgez, and their linking and likely forms */
        const bool never_taken = rs == ZERO && !(rt & 1); /* a way to read pc */
        return branch(rt & 0x10 && !never_taken ? WK_FLOW_CALL : WK_FLOW_PLAIN);
    }
    if (opcode == 3 || opcode == 29) /* jal, jalx */
        return branch(WK_FLOW_CALL);
    const bool compares = (opcode & 0x2c) == 4; /* beq, bne, blez, bgtz, and their likely forms */
    const bool on_coprocessor = (opcode == 17 || opcode == 18) && rs == 8;
    if (opcode == 2 || compares || on_coprocessor)
        return branch(WK_FLOW_PLAIN);
    return wk_classified(WK_FLOW_PLAIN, 0, 4);
}

/* The general registers that it may write. A branch links before its delay slot runs. */
static uint32_t writes_of(uint32_t word)
{
    const uint32_t opcode = word >> 26;
    const uint32_t rt = wk_register_bit(word, 20, 16);
    const uint32_t rd = wk_register_bit(word, 15, 11);
    if (opcode == 0)
        return (word & 0x3e) == 0x0c || (word & 0x3f) == 0x05 ? UINT32_MAX
                                                              : rd; /* syscall, break, pmon */
    if ((opcode & 0x2e) == 6 && rt != 1U << ZERO) /* release 6 gave blez and bgtz other meanings */
        return UINT32_MAX;
    if (opcode == 1 || opcode == 3)
        return 1U << RA;
    if (opcode < 8 || (opcode >= 40 && opcode < 48)) /* branches, stores */
        return 0;
    if (opcode < 16 || (opcode >= 32 && opcode < 40)) /* immediates, loads */
        return rt;
    return opcode == 28 || opcode == 31 ? rt | rd : UINT32_MAX;
}

/* `b` is `beq zero, zero` or `bgez zero`. Each of these has a likely form. */
static bool jumps(uint32_t word)
{
    const uint32_t opcode = word >> 26;
    const uint32_t rs = wk_bits(word, 25, 21);
    const uint32_t rt = wk_bits(word, 20, 16);
    return opcode == 2 || ((opcode & ~16U) == 4 && rs == rt) ||  /* j, beq */
           ((opcode & ~16U) == 6 && rs == ZERO && rt == ZERO) || /* blez */
           (opcode == 1 && rs == ZERO && (rt & ~2U) == 1);       /* bgez */
}

static uint32_t sources_of_sp(uint32_t word)
{
    const uint32_t opcode = word >> 26;
    const uint32_t rs = wk_register_bit(word, 25, 21);
    const uint32_t rt = wk_register_bit(word, 20, 16);
    if (opcode != 0 && opcode != 28) {
        const bool is_load = (opcode >= 32 && opcode < 38 && opcode != 34) || opcode == 48;
        const bool is_ext = opcode == 31 && (word & 0x3f) == 0;
        const bool is_mfc1 = word >> 21 == 17 << 5;
        if (rt != 1U << SP)
            return WK_SAME_STACK;
        if (opcode == 15 || is_mfc1) /* lui */
            return 0;
        return (opcode >= 8 && opcode < 15) || is_load || is_ext ? rs : WK_SAME_STACK;
    }
    if (wk_bits(word, 15, 11) != SP)
        return WK_SAME_STACK;
    switch (opcode << 8 | (word & 0x3f)) {
    case 0x00: /* shifts by a constant */
    case 0x02 ... 0x03:
        return rt;
    case 0x01: /* conditional moves */
    case 0x0a ... 0x0b:
        return rs;
    case 0x10: /* mfhi, mflo */
    case 0x12:
        return 0;
    case 0x04: /* shifts, arithmetic, logic, mul */
    case 0x06 ... 0x07:
    case 0x20 ... 0x27:
    case 0x2a ... 0x2b:
    case 28 << 8 | 0x02:
        return rs | rt;
    default:
        return WK_SAME_STACK;
    }
}

static struct wk_operands operands_of(uint32_t word)
{
    const uint32_t rs = wk_register_bit(word, 25, 21);
    switch (word >> 26) {
    case 0: /* add to nor */
        return wk_computed_from(
            (word & 0x38) == 0x20 ? (rs | wk_register_bit(word, 20, 16)) & ~(1U << ZERO) : 0);
    case 8 ... 14:
        return wk_computed_from(rs);
    case 35: /* lw */
        return wk_loaded_through(rs);
    default:
        return wk_computed_from(0);
    }
}

static bool preserves_others(uint32_t word)
{
    const uint32_t format = wk_bits(word, 25, 21);
    const bool result_is_saved = wk_bits(word, 10, 6) >= FIRST_SAVED_FLOAT;
    switch (word >> 26) {
    case 0 ... 7:
        return writes_of(word) != UINT32_MAX;
    case 17:
        if (format >= 16) /* arithmetic, or from 0x30 on a comparison */
            return !result_is_saved || (word & 0x3f) >= 0x30;
        /* 4, 5 and 7 move from a general register. */
        return (format & 0x1c) != 4 || format == 6 || wk_bits(word, 15, 11) < FIRST_SAVED_FLOAT;
    case 19: /* indexed accesses, and fused multiplications */
        return !result_is_saved;
    case 49: /* lwc1, ldc1 */
    case 53:
        return wk_bits(word, 20, 16) < FIRST_SAVED_FLOAT;
    case 16: /* privileged instructions, and vector extensions */
    case 18:
    case 30:
        return false;
    default:
        return true;
    }
}

struct wk_instruction wk_mips32_classify(const uint8_t *code, size_t available, uint32_t size)
{
    (void)size;
    if (available < 4)
        return wk_classified(WK_FLOW_PLAIN, 0, 4);
    const uint32_t word = wk_big32(code);
    const bool loads_sp = !(sources_of_sp(word) & (1U << SP | 1U << FP));
    const struct wk_instruction instruction =
        wk_flagged(classify_word(word), jumps(word), loads_sp);
    return wk_writing(wk_reading(instruction, operands_of(word)), writes_of(word),
                      preserves_others(word));
}
