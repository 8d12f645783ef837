#include "arch/encode.h"
#include "arch/ports.h"

enum {
    ZERO = 0,
    RA = 31,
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
    /* Unicorn may link in blez and bgtz too, if their reserved field is not zero. */
    if (opcode == 1 || opcode == 3 || opcode == 6 || opcode == 7)
        return 1U << RA;
    if (opcode < 8 || (opcode >= 40 && opcode < 48)) /* branches, stores */
        return 0;
    if (opcode < 16 || (opcode >= 32 && opcode < 40)) /* immediates, loads */
        return rt;
    return opcode == 28 || opcode == 31 ? rt | rd : UINT32_MAX;
}

struct wk_instruction wk_mips32_classify(const uint8_t *code, size_t available, uint32_t size)
{
    (void)size;
    if (available < 4)
        return wk_classified(WK_FLOW_PLAIN, 0, 4);
    return wk_writing(classify_word(wk_big32(code)), writes_of(wk_big32(code)));
}
