#include "arch/decode.h"
#include "arch/families/arm.h"
#include "arch/families/arm_classify.h"

/* For literals, pc is rounded down to a word. */
static uint64_t literal_at(uint64_t address, bool adds, uint32_t offset)
{
    const uint64_t pc = (address + 4) & ~UINT64_C(3);
    return adds ? pc + offset : pc - offset;
}

/* What `adr` points to shows in the instruction after it. */
static struct wk_literal literal_of_adr(uint64_t target, uint32_t base, const uint8_t *next)
{
    const uint32_t first = wk_little16(next);
    if (first == (0xf850 | base) && (wk_little16(next + 2) & 0x0ff0) == 0x20) /* ldr, indexed */
        return (struct wk_literal){target, 4, true};
    return (struct wk_literal){target, first == (0xe9d0 | base) ? 8 : 0, false}; /* ldrd */
}

static void read_narrow(const uint8_t *code, uint64_t address, struct wk_course *decoded)
{
    const uint32_t half = wk_little16(code);
    const uint64_t pc = address + 4 + 1;
    const uint64_t literal = literal_at(address, true, 4 * (half & 0xff));
    if (half >> 8 == 0xde || half >> 8 == 0xbe) { /* udf, bkpt */
        decoded->control = WK_CONTROL_TRAP;
    } else if (half >> 8 == 0xdf) { /* svc */
        decoded->is_skipped = true;
    } else if (half >> 12 == 0xd) {
        wk_leads_to(decoded, WK_CONTROL_JUMP, pc, 2 * wk_sign_extend(half & 0xff, 8));
        decoded->condition = (uint8_t)wk_bits(half, 11, 8);
    } else if (half >> 11 == 0x1c) {
        wk_leads_to(decoded, WK_CONTROL_JUMP, pc, 2 * wk_sign_extend(half & 0x7ff, 11));
    } else if ((half & 0xf500) == 0xb100) { /* cbz, cbnz */
        wk_leads_to(decoded, WK_CONTROL_JUMP, pc, (half >> 3 & 0x40) | (half >> 2 & 0x3e));
        decoded->is_conditional = true;
    } else if (half == 0x4778) { /* bx pc, to A32 */
        wk_leads_to(decoded, WK_CONTROL_JUMP, address, 4);
    } else if (half >> 8 == 0x47 || (half & 0xff87) == 0x4687) { /* bx, blx, mov pc */
        decoded->through = (int32_t)wk_bits(half, 6, 3);
    } else if (half >> 8 == 0xbf && (half & 15)) {
        decoded->if_then = (uint8_t)half;
    } else if (half >> 11 == 9) { /* ldr */
        decoded->literal = (struct wk_literal){literal, 4, false};
    } else if (half >> 11 == 0x14) {
        decoded->literal = literal_of_adr(literal, wk_bits(half, 10, 8), code + 2);
    }
    decoded->is_filler = half == 0xbf00 || half == 0x46c0 || half == 0;
    decoded->is_at_sp = half >> 12 == 9 || half >> 9 == 0x5a; /* str, push */
}

static void read_wide_branch(uint32_t first, uint32_t second, uint64_t address,
                             struct wk_course *decoded)
{
    const uint32_t sign = first >> 10 & 1;
    const uint32_t j1 = second >> 13 & 1;
    const uint32_t j2 = second >> 11 & 1;
    const uint32_t low = (second & 0x7ff) << 1;
    if (second & 0x5000) { /* b, bl, and blx to A32 */
        const uint32_t bits = sign << 24 | (j1 ^ sign ^ 1) << 23 | (j2 ^ sign ^ 1) << 22 |
                              (first & 0x3ff) << 12 | low;
        wk_leads_to(decoded, second & 0x4000 ? WK_CONTROL_CALL : WK_CONTROL_JUMP,
                    second & 0x1000 ? address + 4 + 1 : literal_at(address, true, 0),
                    wk_sign_extend(bits, 25));
    } else if (wk_bits(first, 9, 7) != 7) {
        const uint32_t bits = sign << 20 | j2 << 19 | j1 << 18 | (first & 0x3f) << 12 | low;
        wk_leads_to(decoded, WK_CONTROL_JUMP, address + 4 + 1, wk_sign_extend(bits, 21));
        decoded->condition = (uint8_t)wk_bits(first, 9, 6);
    } else if (first >> 4 == 0xf7f && second >> 12 == 0xa) { /* udf */
        decoded->control = WK_CONTROL_TRAP;
    }
}

static void read_wide(const uint8_t *code, uint64_t address, struct wk_course *decoded)
{
    const uint32_t first = wk_little16(code);
    const uint32_t second = wk_little16(code + 2);
    const bool adds = first & 0x80;
    const uint64_t scaled = literal_at(address, adds, 4 * (second & 0xff));
    if (first >> 11 == 0x1e && (second & 0x8000))
        read_wide_branch(first, second, address, decoded);
    else if (first == 0xe8df && (second & 0xffe0) == 0xf000) /* tbb, tbh */
        decoded->literal = (struct wk_literal){address + 4, second & 0x10 ? 2 : 1, true};
    else if ((first & 0xff7f) == 0xf85f) /* ldr */
        decoded->literal = (struct wk_literal){literal_at(address, adds, second & 0xfff), 4, false};
    else if ((first & 0xff7f) == 0xe95f) /* ldrd */
        decoded->literal = (struct wk_literal){scaled, 8, false};
    else if ((first & 0xff3f) == 0xed1f && wk_bits(second, 11, 9) == 5) /* vldr */
        decoded->literal = (struct wk_literal){scaled, second & 0x100 ? 8 : 4, false};
    else if ((first & 0xfbff) == 0xf20f || (first & 0xfbff) == 0xf2af)
        decoded->literal = literal_of_adr(
            literal_at(address, !adds,
                       (first & 0x400) << 1 | (second >> 4 & 0x700) | (second & 0xff)),
            wk_bits(second, 11, 8), code + 4);
    decoded->is_filler = (first == 0xf3af && second == 0x8000) ||
                         (first == 0xf3bf && (second | 0x20) == 0x8f6f); /* dsb, isb */
    const bool is_indexed = (first & 0xff80) == 0xf800 && !(second & 0x800);
    decoded->is_at_sp = (first & 15) == WK_ARM_SP && !is_indexed;
    decoded->float_copy = wk_arm_float_copy(first << 16 | second);
}

struct wk_course wk_thumb_decode(const uint8_t *code, uint64_t address,
                                 struct wk_stand_in *stand_in)
{
    (void)stand_in;
    const struct wk_instruction instruction = wk_thumb_classify(code, WK_DECODED_BYTES, 0);
    struct wk_course decoded = wk_plain(instruction.size);
    decoded.control = wk_control_of(instruction.flow);
    if (instruction.size == 2)
        read_narrow(code, address, &decoded);
    else
        read_wide(code, address, &decoded);
    decoded.link = decoded.control == WK_CONTROL_CALL ? WK_ARM_LR : WK_REG_NONE;
    return decoded;
}
