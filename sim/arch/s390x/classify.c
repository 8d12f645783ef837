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

struct wk_instruction wk_s390x_classify(const uint8_t *code, size_t available, uint32_t size)
{
    static const uint32_t size_by_top_bits[] = {2, 4, 4, 6};
    size = available ? size_by_top_bits[code[0] >> 6] : 2;
    return wk_classified(available < size ? WK_FLOW_PLAIN : flow_of(code, size), 0, size);
}
