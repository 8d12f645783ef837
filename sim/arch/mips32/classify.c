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

struct wk_instruction wk_mips32_classify(const uint8_t *code, size_t available, uint32_t size)
{
    (void)size;
    const uint32_t word = available < 4 ? 0 : wk_big32(code);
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
