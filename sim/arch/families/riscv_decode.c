/* riscv32 and riscv64. */
#include "arch/decode.h"
#include "arch/families/riscv.h"

/* Bits `high` down to `low`, moved so that the lowest is bit `to`. */
enum {
    FIRST_FLOAT = 32
};

static uint32_t field(uint32_t word, uint32_t high, uint32_t low, uint32_t to)
{
    return wk_bits(word, high, low) << to;
}

static void read_compressed(uint32_t half, uint64_t address, struct wk_course *decoded)
{
    const uint32_t kind = half & 0xe003;
    if (kind == 0xa001 || (kind == 0x2001 && decoded->control == WK_CONTROL_CALL)) {
        const uint32_t bits = field(half, 12, 12, 11) | field(half, 11, 11, 4) |
                              field(half, 10, 9, 8) | field(half, 8, 8, 10) | field(half, 7, 7, 6) |
                              field(half, 6, 6, 7) | field(half, 5, 3, 1) | field(half, 2, 2, 5);
        wk_leads_to(decoded, kind == 0xa001 ? WK_CONTROL_JUMP : WK_CONTROL_CALL, address,
                    wk_sign_extend(bits, 12));
    } else if (kind == 0xc001 || kind == 0xe001) { /* c.beqz, c.bnez */
        const uint32_t bits = field(half, 12, 12, 8) | field(half, 11, 10, 3) |
                              field(half, 6, 5, 6) | field(half, 4, 3, 1) | field(half, 2, 2, 5);
        wk_leads_to(decoded, WK_CONTROL_JUMP, address, wk_sign_extend(bits, 9));
        decoded->is_conditional = true;
    } else if (decoded->control != WK_CONTROL_NEXT) {
        decoded->through = (int32_t)wk_bits(half, 11, 7);
    } else if (half == 0 || half == 0x9002) { /* c.unimp, c.ebreak */
        decoded->control = WK_CONTROL_TRAP;
    }
    decoded->link = decoded->control == WK_CONTROL_CALL ? WK_RISCV_RA : WK_REG_NONE;
    decoded->is_filler = half <= 1;
    decoded->is_at_sp = (half & 3) == 2;
}

static void read_word(uint32_t word, uint64_t address, struct wk_course *decoded)
{
    const uint32_t opcode = word & 0x7f;
    if (opcode == 0x6f) { /* jal */
        const uint32_t bits = field(word, 31, 31, 20) | field(word, 30, 21, 1) |
                              field(word, 20, 20, 11) | field(word, 19, 12, 12);
        wk_leads_to(decoded, wk_bits(word, 11, 7) ? WK_CONTROL_CALL : WK_CONTROL_JUMP, address,
                    wk_sign_extend(bits, 21));
    } else if (opcode == 0x63) {
        const uint32_t bits = field(word, 31, 31, 12) | field(word, 30, 25, 5) |
                              field(word, 11, 8, 1) | field(word, 7, 7, 11);
        wk_leads_to(decoded, WK_CONTROL_JUMP, address, wk_sign_extend(bits, 13));
        decoded->is_conditional = true;
    } else if (decoded->control != WK_CONTROL_NEXT) {
        decoded->through = (int32_t)wk_bits(word, 19, 15);
        decoded->target = (uint64_t)wk_sign_extend(word >> 20, 12);
    } else if (word == 0x00100073 || word == 0xc0001073) { /* ebreak, unimp */
        decoded->control = WK_CONTROL_TRAP;
    }
    if (decoded->control == WK_CONTROL_CALL)
        decoded->link = (int32_t)wk_bits(word, 11, 7);
    decoded->is_filler = word == 0x13;
    decoded->is_skipped = opcode == 0x57 || opcode == 0x73; /* vectors; the system */
    decoded->is_at_sp = wk_bits(word, 19, 15) == WK_RISCV_SP;
    if (opcode == 0x53) /* fmv is among the floating-point operations */
        decoded->float_copy = FIRST_FLOAT + (int32_t)wk_bits(word, 11, 7);
}

static void describe(uint32_t word, struct wk_stand_in *stand_in)
{
    const uint32_t opcode = word & 0x7f;
    /* vsetvl and its kin; vmv.x.s, vcpop.m and vfirst.m */
    const bool gives_scalar = (word & 0x707f) == 0x7057 || (word & 0xfc00707f) == 0x40002057;
    if ((word & 0xfffff07f) == 0xc2202073) /* csrr vlenb */
        wk_stands_in(stand_in, WK_EFFECT_SET, (int32_t)wk_bits(word, 11, 7), WK_REG_NONE,
                     WK_VECTOR_LENGTH);
    else if (gives_scalar || opcode == 0x73 || opcode == 0x13 || opcode == 0x1b || opcode == 0x2f ||
             opcode == 0x33 || opcode == 0x3b)
        stand_in->clobbered = wk_register_bit(word, 11, 7) & ~(1U | 1U << WK_RISCV_SP);
}

static struct wk_course decode(uint32_t word_size, const uint8_t *code, uint64_t address,
                               struct wk_stand_in *stand_in)
{
    const struct wk_instruction instruction = wk_riscv_classify(word_size, code, WK_DECODED_BYTES);
    struct wk_course decoded = wk_plain(instruction.size);
    decoded.control = wk_control_of(instruction.flow);
    if (instruction.size == 2)
        read_compressed(wk_little16(code), address, &decoded);
    else
        read_word(wk_little32(code), address, &decoded);
    if (stand_in && instruction.size == 4)
        describe(wk_little32(code), stand_in);
    return decoded;
}

struct wk_course wk_riscv32_decode(const uint8_t *code, uint64_t address,
                                   struct wk_stand_in *stand_in)
{
    return decode(4, code, address, stand_in);
}

struct wk_course wk_riscv64_decode(const uint8_t *code, uint64_t address,
                                   struct wk_stand_in *stand_in)
{
    return decode(8, code, address, stand_in);
}
