#include "arch/encode.h"
#include "arch/ports.h"

enum {
    LINK = 14
};

/* `mask` picks the conditions on which the branch is taken. */
static enum wk_flow branch(uint32_t mask, bool to_link)
{
    if (mask == 0)
        return WK_FLOW_PLAIN;
    return to_link ? WK_FLOW_RETURN : WK_FLOW_INDIRECT_JUMP;
}

static enum wk_flow branch_and_save(uint32_t link)
{
    return link == LINK ? WK_FLOW_CALL : WK_FLOW_INDIRECT_JUMP;
}

/* Whether the base and displacement in bytes 2 and 3 are 0(%r14). */
static bool addresses_link(const uint8_t *code)
{
    return code[2] == LINK << 4 && code[3] == 0;
}

/* Register 0 as the target means that there is no branch. */
static enum wk_flow flow_of_short(uint32_t opcode, uint32_t first, uint32_t target)
{
    if (target == 0)
        return WK_FLOW_PLAIN;
    switch (opcode) {
    case 0x05: /* balr */
    case 0x0d: /* basr */
        return branch_and_save(first);
    case 0x06: /* bctr */
        return WK_FLOW_INDIRECT_JUMP;
    case 0x07: /* bcr */
        return branch(first, target == LINK);
    default:
        return WK_FLOW_PLAIN;
    }
}

/* Six bytes, with half of the opcode in the last. */
static enum wk_flow flow_of_split(const uint8_t *code)
{
    switch (code[0] << 8 | code[5]) {
    case 0xe346: /* bctg */
    case 0xeb44: /* bxhg */
    case 0xeb45: /* bxleg */
        return WK_FLOW_INDIRECT_JUMP;
    case 0xe347: /* bic, whose target is in memory */
        return branch(code[1] >> 4, false);
    case 0xece4: /* compare two registers and branch; clang returns early with these */
    case 0xece5:
    case 0xecf6:
    case 0xecf7:
        return branch(code[4] >> 4, addresses_link(code));
    case 0xecfc: /* the same with an immediate */
    case 0xecfd:
    case 0xecfe:
    case 0xecff:
        return branch(code[1] & 15, addresses_link(code));
    default:
        return WK_FLOW_PLAIN;
    }
}

static enum wk_flow flow_of(const uint8_t *code, uint32_t size)
{
    const uint32_t first = code[1] >> 4;
    const uint32_t second = code[1] & 15;
    if (size == 2)
        return flow_of_short(code[0], first, second);
    switch (code[0]) {
    case 0x45: /* bal */
    case 0x4d: /* bas */
        return branch_and_save(first);
    case 0x46: /* bct */
    case 0x86: /* bxh */
    case 0x87: /* bxle */
        return WK_FLOW_INDIRECT_JUMP;
    case 0x47: /* bc */
        return branch(first, second == 0 && addresses_link(code));
    case 0xa7: /* bras */
    case 0xc0: /* brasl */
        return first == LINK && second == 5 ? WK_FLOW_CALL : WK_FLOW_PLAIN;
    case 0xb9: /* bctgr */
        return code[1] == 0x46 && (code[3] & 15) ? WK_FLOW_INDIRECT_JUMP : WK_FLOW_PLAIN;
    default:
        return size == 6 ? flow_of_split(code) : WK_FLOW_PLAIN;
    }
}

/* Many instructions write the odd register after their first operand too. */
static uint32_t pair_in(uint8_t operands)
{
    return 1U << (operands >> 4) | 1U << (operands >> 4 | 1);
}

/* These two take the second half of an opcode that starts with 0xb9 and with 0xeb. */
static bool is_register_arithmetic(uint8_t opcode)
{
    return (opcode <= 0x1d && opcode != 0x0e) || opcode == 0x20 || opcode == 0x21 ||
           (opcode >= 0x80 && opcode <= 0x89) || opcode >= 0xe2;
}

static bool is_shift(uint8_t opcode)
{
    return (opcode >= 0x0a && opcode <= 0x0d) || (opcode >= 0xdc && opcode <= 0xdf);
}

/* The general registers that it may write. */
static uint32_t writes_of(const uint8_t *code)
{
    const uint32_t first = wk_register_bit(code[1], 7, 4);
    switch (code[0]) {
    case 0x07: /* bcr, bc */
    case 0x47:
        return 0;
    case 0x0d: /* basr */
    case 0xa5: /* with an immediate or a relative address */
    case 0xa7:
    case 0xc0:
    case 0xc2:
    case 0xec:
        return first;
    case 0xb9:
        return is_register_arithmetic(code[1]) ? pair_in(code[3]) : UINT32_MAX;
    case 0xe3: /* with a long displacement */
        return pair_in(code[1]);
    case 0xeb: /* stmg, or a shift */
        return code[5] == 0x24 ? 0 : is_shift(code[5]) ? first : UINT32_MAX;
    default: /* the 32-bit forms, but for `ex` */
        return code[0] >> 4 == 1 || (code[0] >= 0x40 && code[0] < 0x60 && code[0] != 0x44)
                   ? pair_in(code[1])
                   : UINT32_MAX;
    }
}

struct wk_instruction wk_s390x_classify(const uint8_t *code, size_t available, uint32_t size)
{
    static const uint32_t size_by_top_bits[] = {2, 4, 4, 6};
    size = available ? size_by_top_bits[code[0] >> 6] : 2;
    if (available < size)
        return wk_classified(WK_FLOW_PLAIN, 0, size);
    return wk_writing(wk_classified(flow_of(code, size), 0, size), writes_of(code));
}
