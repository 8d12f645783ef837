#include "arch/decode.h"

enum {
    LINK = 14,
    SP = 15,
    NEVER = 0,
    ALWAYS = 15,
    SOMETIMES = 8,
};

/* The conditions on which a relative branch is taken; NEVER for any other instruction. */
static uint32_t mask_of_relative(const uint8_t *code)
{
    const uint32_t second = code[1] & 15;
    switch (code[0]) {
    case 0xa7: /* brc, bras, brct, brctg */
    case 0xc0: /* brcl, brasl */
        if (second == 4 || second == 5)
            return second == 4 ? code[1] >> 4 : ALWAYS;
        return code[0] == 0xa7 && (second == 6 || second == 7) ? SOMETIMES : NEVER;
    case 0xcc: /* brcth */
        return second == 6 ? SOMETIMES : NEVER;
    case 0x84: /* brxh, brxle */
    case 0x85:
        return SOMETIMES;
    case 0xec: /* their 64-bit forms; compare and branch */
        return (code[5] & 0xde) == 0x44 || (code[5] & 0xfe) == 0x76 || (code[5] & 0xfc) == 0x7c
                   ? SOMETIMES
                   : NEVER;
    default:
        return NEVER;
    }
}

static int64_t distance_of(const uint8_t *code)
{
    const uint32_t bits = wk_big32(code + 2);
    return 2 * (code[0] >> 4 == 0xc ? wk_sign_extend(bits, 32) : wk_sign_extend(bits >> 16, 16));
}

static void read_relative(const uint8_t *code, uint64_t address, struct wk_course *decoded)
{
    const bool is_long_call = code[0] == 0xc0 && (code[1] & 15) == 5;
    wk_leads_to(decoded, decoded->control || is_long_call ? WK_CONTROL_CALL : WK_CONTROL_JUMP,
                address, distance_of(code));
    decoded->is_conditional = mask_of_relative(code) != ALWAYS;
    /* A jump into its own second half is how compilers trap. */
    if (distance_of(code) == 2) {
        decoded->control = decoded->is_conditional ? WK_CONTROL_NEXT : WK_CONTROL_TRAP;
        decoded->is_skipped = true;
        decoded->is_direct = decoded->is_conditional = false;
    }
}

static void read_indirect(const uint8_t *code, struct wk_course *decoded)
{
    const bool has_mask = code[0] == 0x07 || code[0] == 0x47 || code[0] == 0xe3;
    decoded->is_conditional =
        decoded->control != WK_CONTROL_CALL && !(has_mask && code[1] >> 4 == ALWAYS);
    if (decoded->size == 2) {
        decoded->through = code[1] & 15;
    } else if (decoded->control == WK_CONTROL_RETURN) {
        decoded->through = LINK;
    }
}

/* Those that loop over memory, or run another instruction. */
static bool is_skipped(const uint8_t *code)
{
    const uint32_t opcode = wk_big32(code) >> 16;
    return code[0] == 0x0a || code[0] == 0x0e || code[0] == 0x0f || code[0] == 0x44 ||
           code[0] == 0xa8 || code[0] == 0xa9 || (opcode & 0xff0f) == 0xc600 || opcode == 0xb255 ||
           opcode == 0xb25d || opcode == 0xb25e || opcode == 0xb241;
}

/* locr and locgr; the same from memory, and of an immediate. */
static int32_t selected_by(const uint8_t *code)
{
    if (code[0] == 0xb9 && (code[1] & 0xef) == 0xe2)
        return code[3] >> 4;
    return (code[0] == 0xeb && (code[5] & 0xef) == 0xe2) ||
                   (code[0] == 0xec && (code[5] & 0xfb) == 0x42)
               ? code[1] >> 4
               : WK_REG_NONE;
}

struct wk_course wk_s390x_decode(const uint8_t *code, uint64_t address,
                                 struct wk_stand_in *stand_in)
{
    (void)stand_in;
    static const int32_t floats[] = {16, 20, 17, 21, 18, 22, 19, 23,
                                     24, 28, 25, 29, 26, 30, 27, 31};
    struct wk_course decoded = wk_plain(code[0] < 0x40 ? 2 : code[0] < 0xc0 ? 4 : 6);
    decoded.control = wk_control_of(wk_s390x_classify(code, WK_DECODED_BYTES, decoded.size).flow);
    decoded.is_skipped = is_skipped(code);
    if (mask_of_relative(code) != NEVER)
        read_relative(code, address, &decoded);
    else if (decoded.control != WK_CONTROL_NEXT)
        read_indirect(code, &decoded);
    else if (code[0] == 0)
        decoded.control = WK_CONTROL_TRAP;
    decoded.link = decoded.control == WK_CONTROL_CALL ? code[1] >> 4 : WK_REG_NONE;
    decoded.is_filler = (code[0] == 0x07 || code[0] == 0x47 || code[0] == 0) && code[1] >> 4 == 0;
    const bool has_index = (code[0] < 0x80 || code[0] == 0xe3 || code[0] == 0xed) && (code[1] & 15);
    decoded.is_at_sp = decoded.size > 2 && code[2] >> 4 == SP && !has_index;
    if (code[0] == 0xb3 && code[1] == 0xc1) /* ldgr */
        decoded.float_copy = floats[code[3] >> 4];
    else if (code[0] == 0x28) /* ldr */
        decoded.float_copy = floats[code[1] >> 4];
    decoded.selected = selected_by(code);
    /* The target of exrl never runs where it stands. */
    if (code[0] == 0xc6 && (code[1] & 15) == 0)
        decoded.literal = (struct wk_literal){address + (uint64_t)distance_of(code), 6, false};
    return decoded;
}
