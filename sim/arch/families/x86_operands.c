/* Which general registers the commonest instructions use. Bits are by encoding. */
#include "arch/families/x86.h"

enum {
    AX = 1 << 0,
    DX = 1 << 2,
    SP = 1 << 4,
    BP = 1 << 5,
    ANY = 0xffff,
};

static uint32_t bit_of(const struct wk_x86_opcode *opcode, uint32_t low, uint32_t rex_bit,
                       bool is_byte)
{
    if (is_byte && !opcode->rex) /* 4 to 7 are ah, ch, dh and bh */
        return 1U << (low & 3);
    return 1U << ((low & 7) | (opcode->rex & rex_bit ? 8 : 0));
}

static uint32_t middle_register(const struct wk_x86_opcode *opcode, uint8_t modrm, bool is_byte)
{
    return bit_of(opcode, modrm >> 3, 4, is_byte);
}

static uint32_t low_register(const struct wk_x86_opcode *opcode, uint8_t modrm, bool is_byte)
{
    return modrm >= 0xc0 ? bit_of(opcode, modrm, 1, is_byte) : 0;
}

static uint32_t writes_of_escape(const struct wk_x86_opcode *opcode)
{
    const uint8_t modrm = opcode->bytes[2];
    switch (opcode->bytes[1]) {
    case 0x10 ... 0x11: /* vector moves and xor */
    case 0x28 ... 0x29:
    case 0x57:
    case 0x6f:
    case 0x7f:
    case 0xef:
    case 0x1f:          /* nop */
    case 0x80 ... 0x8f: /* jcc */
        return 0;
    case 0x40 ... 0x4f: /* cmov, imul, movzx, movsx */
    case 0xaf:
    case 0xb6 ... 0xb7:
    case 0xbe ... 0xbf:
        return middle_register(opcode, modrm, false);
    case 0x90 ... 0x9f: /* setcc */
        return low_register(opcode, modrm, true);
    default:
        return ANY;
    }
}

/* Opcodes that the middle of the ModRM byte completes. */
static uint32_t writes_of_group(uint8_t first, uint32_t operation, uint32_t operand)
{
    switch (first) {
    case 0x80 ... 0x81: /* arithmetic with an immediate; 7 is cmp */
    case 0x83:
        return operation == 7 ? 0 : operand;
    case 0xc0 ... 0xc1: /* shifts */
    case 0xd0 ... 0xd3:
        return operand;
    case 0xc6 ... 0xc7: /* mov */
        return operation == 0 ? operand : ANY;
    case 0xf6 ... 0xf7: /* test, not, neg, then multiplications and divisions */
        return operation < 2 ? 0 : operation < 4 ? operand : AX | DX;
    case 0xff: /* inc, dec, call, jmp, push */
        return operation < 2 ? operand : operation % 2 == 0 ? SP : ANY;
    default:
        return ANY;
    }
}

uint32_t wk_x86_writes(const struct wk_x86_opcode *opcode, bool long_mode)
{
    const uint8_t first = opcode->bytes[0];
    const uint8_t modrm = opcode->bytes[1];
    const bool is_byte = !(first & 1);
    const uint32_t middle = middle_register(opcode, modrm, is_byte);
    const uint32_t low = low_register(opcode, modrm, is_byte);
    if (first < 0x40 && (first & 7) < 6) /* arithmetic; the last row is cmp */
        return first >= 0x38 ? 0 : first & 4 ? AX : first & 2 ? middle : low;
    switch (first) {
    case 0x0f:
        return writes_of_escape(opcode);
    case 0x50 ... 0x57: /* push, call, ret */
    case 0x68:
    case 0x6a:
    case 0xc2 ... 0xc3:
    case 0xe8:
        return SP;
    case 0x58 ... 0x5f: /* pop */
        return SP | bit_of(opcode, first, 1, false);
    case 0x63: /* movsxd */
        return long_mode ? middle : ANY;
    case 0x69: /* imul, mov, lea */
    case 0x6b:
    case 0x8a ... 0x8b:
    case 0x8d:
        return middle;
    case 0x88 ... 0x89:
        return low;
    case 0x70 ... 0x7f: /* jcc, test, jmp */
    case 0x84 ... 0x85:
    case 0xa8 ... 0xa9:
    case 0xe9:
    case 0xeb:
        return 0;
    case 0x90: /* nop, or with REX.B an exchange */
        return opcode->rex ? ANY : 0;
    case 0x98 ... 0x99: /* sign extensions */
        return AX | DX;
    case 0xb0 ... 0xbf: /* mov */
        return bit_of(opcode, first, 1, first < 0xb8);
    case 0xc9: /* leave */
        return SP | BP;
    default:
        return writes_of_group(first, wk_bits(modrm, 5, 3), low);
    }
}

/* The base of a memory operand, or nothing if the address is a constant or relative to pc. */
static uint32_t base_register(const struct wk_x86_opcode *opcode)
{
    const uint8_t modrm = opcode->bytes[1];
    const uint32_t low = (modrm & 7) == 4 ? opcode->bytes[2] & 7 : modrm & 7;
    return low == 5 && modrm < 0x40 ? 0 : bit_of(opcode, low, 1, false);
}

struct wk_operands wk_x86_operands(const struct wk_x86_opcode *opcode)
{
    const uint8_t modrm = opcode->bytes[1];
    const uint32_t middle = middle_register(opcode, modrm, false);
    const uint32_t low = low_register(opcode, modrm, false);
    switch (opcode->bytes[0]) {
    case 0x01: /* add, and, sub */
    case 0x03:
    case 0x21:
    case 0x23:
    case 0x29:
    case 0x2b:
        return wk_computed_from(middle | low);
    case 0x05:
    case 0x25:
    case 0x2d:
        return wk_computed_from(AX);
    case 0x58 ... 0x5f: /* pop */
        return wk_loaded_through(SP);
    case 0x81:
    case 0x83:
        return wk_computed_from(low);
    case 0x89: /* mov */
        return wk_computed_from(middle);
    case 0x8b:
        return low ? wk_computed_from(low) : wk_loaded_through(base_register(opcode));
    case 0x8d: /* lea */
        return wk_computed_from(base_register(opcode));
    default:
        return wk_computed_from(0);
    }
}
