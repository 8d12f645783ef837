#include "arch/encode.h"
#include "arch/ports.h"

#include <string.h>

enum {
    FP = 11,
    LINK = 14,
    SP = 15,
    FIRST_SAVED_FLOAT = 8,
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
    case 0x0c: /* bassm */
    case 0x0d: /* basr */
        return branch_and_save(first);
    case 0x06: /* bctr */
    case 0x0b: /* bsm */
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
    case 0xc4:
    case 0xec:
        return first;
    case 0xb9:
        if (code[1] == 0x04) /* lgr writes no pair */
            return wk_register_bit(code[3], 7, 4);
        return is_register_arithmetic(code[1]) ? pair_in(code[3]) : UINT32_MAX;
    case 0xe3: /* with a long displacement; lg and lay write no pair, and stg nothing */
        if (code[5] == 0x24)
            return 0;
        return code[5] == 0x04 || code[5] == 0x71 ? first : pair_in(code[1]);
    case 0xeb: /* stmg, or a shift */
        return code[5] == 0x24 ? 0 : is_shift(code[5]) ? first : UINT32_MAX;
    default: /* the 32-bit forms, but for `ex` */
        return code[0] >> 4 == 1 || (code[0] >= 0x40 && code[0] < 0x60 && code[0] != 0x44)
                   ? pair_in(code[1])
                   : UINT32_MAX;
    }
}

static bool jumps(const uint8_t *code)
{
    const uint32_t first = code[1] >> 4;
    const uint32_t second = code[1] & 15;
    if (code[0] == 0xa7 || code[0] == 0xc0) /* j and jg, or bras and brasl that are no call */
        return (second == 4 && first == 15) || (second == 5 && first != LINK);
    if (code[0] != 0xec)
        return false;
    /* Compare and jump, if low, equal and high all take it. */
    const bool on_registers = (code[5] & 0xfe) == 0x64 || (code[5] & 0xfe) == 0x76;
    return on_registers ? code[4] >> 5 == 7 : (code[5] & 0xfc) == 0x7c && second >> 1 == 7;
}

/* Opcodes 0xb9 and 0xb3, whose result is in the last byte. */
static uint32_t register_sources_of_sp(const uint8_t *code)
{
    const uint32_t source = wk_register_bit(code[3], 3, 0);
    switch (code[3] >> 4 == SP ? code[0] << 8 | code[1] : 0) {
    case 0xb900 ... 0xb905: /* lgr, and its forms that test, negate, extend or have a condition */
    case 0xb910 ... 0xb914:
    case 0xb916 ... 0xb917:
    case 0xb9e2:
        return source;
    case 0xb9e4: /* with three operands */
    case 0xb9e6 ... 0xb9eb:
        return source | wk_register_bit(code[2], 7, 4);
    case 0xb3cd: /* lgdr */
        return 0;
    default:
        return WK_SAME_STACK;
    }
}

/* An instruction on 32 bits leaves the rest of sp, and so counts as computing from it. */
static uint32_t sources_of_sp(const uint8_t *code, uint32_t size)
{
    if (size == 2)
        return WK_SAME_STACK;
    if (code[0] == 0xb9 || code[0] == 0xb3)
        return register_sources_of_sp(code);
    const uint32_t first = code[1] >> 4;
    const uint32_t second = code[1] & 15;
    const uint32_t base = wk_register_bit(code[2], 7, 4);
    const bool is_split = code[0] >= 0xe0; /* the rest of the opcode is then in the last byte */
    const uint32_t opcode = (uint32_t)code[0] << 8 | (is_split ? code[5] : second);
    if (opcode == 0xeb04) /* lmg, whose range may wrap */
        return second == SP || second < first ? base : WK_SAME_STACK;
    switch (first == SP ? opcode : 0) {
    case 0x4100 ... 0x410f: /* la, lae, lay, laey */
    case 0x5100 ... 0x510f:
    case 0xe371:
    case 0xe375:
    case 0xe302: /* ltg, lg, and loads that extend */
    case 0xe304:
    case 0xe312:
    case 0xe314:
    case 0xe316 ... 0xe317:
    case 0xeb0a ... 0xeb0d: /* shifts, rllg */
    case 0xeb1c:
        return base | 1U << second;
    case 0xebe2: /* locg, and atomic operations */
    case 0xebe4:
    case 0xebe6 ... 0xebe8:
    case 0xebea:
        return base;
    case 0xec55: /* risbg and risbgn, if they clear the other bits */
    case 0xec59:
        return code[3] & 0x80 ? 1U << second : WK_SAME_STACK;
    case 0xecd9: /* aghik, alghsik */
    case 0xecdb:
        return 1U << second;
    case 0xa50c ... 0xa50f: /* constants */
    case 0xa709:
    case 0xc001:
    case 0xc00e ... 0xc00f:
    case 0xc000: /* larl, and loads from a relative address */
    case 0xc408:
    case 0xc40c:
    case 0xc40e:
        return 0;
    default:
        return WK_SAME_STACK;
    }
}

static struct wk_operands operands_of(const uint8_t *code, uint32_t size)
{
    if (size == 2)
        return wk_computed_from(0);
    const uint32_t first = wk_register_bit(code[1], 7, 4);
    const uint32_t base = wk_register_bit(code[2], 7, 4) & ~1U; /* r0 stands for none */
    const uint32_t last = size == 6 ? code[5] : 0;
    if (code[0] == 0xb9 &&
        (code[1] == 0x04 || code[1] == 0x08 || code[1] == 0x09)) /* lgr, agr, sgr */
        return wk_computed_from(wk_register_bit(code[3], 3, 0) |
                                (code[1] == 0x04 ? 0 : wk_register_bit(code[3], 7, 4)));
    if (code[0] == 0xb9 && (code[1] & 0xfc) == 0xe8) /* agrk, sgrk and their unsigned forms */
        return wk_computed_from(wk_register_bit(code[3], 3, 0) | wk_register_bit(code[2], 7, 4));
    if (code[0] == 0xec && (last == 0xd9 || last == 0x55 || last == 0x59)) /* aghik, risbg */
        return wk_computed_from(wk_register_bit(code[1], 3, 0));
    if (code[0] == 0x41 || (code[0] == 0xe3 && last == 0x71)) /* la, lay */
        return wk_computed_from(base | (wk_register_bit(code[1], 3, 0) & ~1U));
    if ((code[0] == 0xa7 && (code[1] & 15) == 0xb) || (code[0] == 0xa5 && (code[1] & 15) == 7))
        return wk_computed_from(first);                                        /* aghi, nill */
    const bool is_load = (code[0] == 0xe3 || code[0] == 0xeb) && last == 0x04; /* lg, lmg */
    return is_load ? wk_loaded_through(base) : wk_computed_from(0);
}

static bool preserves_others(const uint8_t *code)
{
    const bool first_is_saved = code[1] >> 4 >= FIRST_SAVED_FLOAT;
    switch (code[0]) {
    case 0x20 ... 0x3f: /* floating point; 0x60 and 0x70 are stores */
    case 0x61 ... 0x6f:
    case 0x71 ... 0x7f:
        return !first_is_saved;
    case 0xb3: /* lgdr; multiply-and-add and divide-to-integer have a result in the third byte */
        return code[1] == 0xcd ||
               (code[3] >> 4 < FIRST_SAVED_FLOAT && code[2] >> 4 < FIRST_SAVED_FLOAT);
    case 0xe7: /* v0 to v15 hold the floating-point registers; 0x36 is vlm */
        return code[5] != 0x36 && (!first_is_saved || code[4] & 8);
    case 0xed: /* stey and stdy; multiply-and-add has its result in the fifth byte */
        return (code[5] & 0xfe) == 0x66 || (!first_is_saved && code[4] >> 4 < FIRST_SAVED_FLOAT);
    case 0x05 ... 0x06: /* integer code, leaving out what is privileged or rare */
    case 0x86 ... 0x98:
    case 0xba ... 0xbf:
    case 0xc4:
    case 0xc6:
    case 0xcc:
    case 0xd1 ... 0xd7:
    case 0x60:
    case 0x70:
        return true;
    case 0xb2: /* ipm, ear, msr, and the string instructions */
        return code[1] == 0x22 || code[1] == 0x4f || code[1] == 0x52 || code[1] == 0x55 ||
               code[1] == 0x5d || code[1] == 0x5e;
    case 0xb9:
        return is_register_arithmetic(code[1]) || (code[1] >= 0x94 && code[1] <= 0x99) ||
               code[1] == 0x26 || code[1] == 0x27 || code[1] == 0x30 || code[1] == 0x31;
    case 0xe5: /* moves and comparisons of memory with a constant */
        return code[1] >= 0x44 && code[1] <= 0x5d;
    case 0xeb: /* all but the accesses to control registers */
        return code[5] != 0x25 && code[5] != 0x2f;
    default:
        return writes_of(code) != UINT32_MAX;
    }
}

static uint32_t size_of(const uint8_t *code)
{
    static const uint32_t size_by_top_bits[] = {2, 4, 4, 6};
    return size_by_top_bits[code[0] >> 6];
}

static bool is_execute(const uint8_t *code)
{
    return code[0] == 0x44 || (code[0] == 0xc6 && (code[1] & 15) == 0);
}

/* `ex` and `exrl` run one instruction from elsewhere, with a register ORed into its second byte.
 * The thunks of -mindirect-branch and -mfunction-return run a branch that way. Where the
 * instruction is out of sight it may be one, which shows in where execution goes on. */
static struct wk_instruction classify_execute(const uint8_t *code, size_t available)
{
    const uint32_t size = size_of(code);
    const uint64_t distance = size == 6 ? 2 * (uint64_t)wk_big32(code + 2) : available;
    const uint8_t *target = distance < available ? code + distance : NULL;
    enum wk_flow flow = WK_FLOW_INDIRECT_JUMP;
    if (target && distance + size_of(target) <= available && !is_execute(target)) {
        uint8_t changed[6];
        memcpy(changed, target, size_of(target));
        changed[1] = 0xff; /* any branch to a register is now taken */
        if (code[1] >> 4 == 0)
            flow = flow_of(target, size_of(target));
        else if (flow_of(changed, size_of(target)) == WK_FLOW_PLAIN && target[0] != 0xb9)
            flow = WK_FLOW_PLAIN;
    }
    /* The hook fires again, at the same address, for the instruction that is run. */
    return wk_classified(flow, WK_INSN_REPEATS, size);
}

struct wk_instruction wk_s390x_classify(const uint8_t *code, size_t available, uint32_t size)
{
    size = available ? size_of(code) : 2;
    if (available < size)
        return wk_classified(WK_FLOW_PLAIN, 0, size);
    if (is_execute(code))
        return classify_execute(code, available);
    const bool loads_sp = !(sources_of_sp(code, size) & (1U << SP | 1U << FP));
    const struct wk_instruction instruction =
        wk_flagged(wk_classified(flow_of(code, size), 0, size), jumps(code), loads_sp);
    return wk_writing(wk_reading(instruction, operands_of(code, size)), writes_of(code),
                      preserves_others(code));
}
