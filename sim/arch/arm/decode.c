#include "arch/decode.h"
#include "arch/families/arm.h"
#include "arch/families/arm_classify.h"

static struct wk_literal literal_of(uint32_t word, uint64_t address)
{
    const int64_t sign = word >> 23 & 1 ? 1 : -1;
    const uint64_t pc = address + 8;
    if ((word & 0x0f7f0000) == 0x051f0000) /* ldr */
        return (struct wk_literal){pc + (uint64_t)(sign * (word & 0xfff)), 4, false};
    if ((word & 0x0f7f00f0) == 0x014f00d0) /* ldrd */
        return (struct wk_literal){pc + (uint64_t)(sign * ((word >> 4 & 0xf0) | (word & 15))), 8,
                                   false};
    if ((word & 0x0f3f0e00) == 0x0d1f0a00) /* vldr */
        return (struct wk_literal){pc + (uint64_t)(sign * 4 * (word & 0xff)), word & 0x100 ? 8 : 4,
                                   false};
    return (struct wk_literal){0};
}

struct wk_course wk_arm_decode(const uint8_t *code, uint64_t address, struct wk_stand_in *stand_in)
{
    (void)stand_in;
    const uint32_t word = wk_little32(code);
    const bool has_condition = word >> 28 != 15;
    struct wk_course decoded = wk_plain(4);
    decoded.control = wk_control_of(wk_arm_classify(code, 4, 4).flow);
    decoded.condition = has_condition ? (uint8_t)(word >> 28) : WK_ALWAYS;
    if (wk_bits(word, 27, 25) == 5) /* b, bl, and blx to Thumb */
        wk_leads_to(&decoded, decoded.control ? decoded.control : WK_CONTROL_JUMP, address + 8,
                    4 * wk_sign_extend(word & 0xffffff, 24) +
                        (has_condition ? 0 : (word >> 23 & 2) + 1));
    else if ((word & 0x0fffffc0) == 0x012fff00 || (word & 0x0ffffff0) == 0x01a0f000) /* bx, mov */
        decoded.through = (int32_t)(word & 15);
    else if ((word & 0xfff000f0) == 0xe7f000f0 || (word & 0xfff000f0) == 0xe1200070) /* udf, bkpt */
        decoded.control = WK_CONTROL_TRAP;
    decoded.link = decoded.control == WK_CONTROL_CALL ? WK_ARM_LR : WK_REG_NONE;
    decoded.is_filler = word == 0xe320f000 || word == 0xe1a00000 || word == 0 ||
                        (word | 0x20) == 0xf57ff06f;                   /* dsb, isb */
    decoded.is_skipped = has_condition && wk_bits(word, 27, 24) == 15; /* svc */
    const bool is_indexed = wk_bits(word, 27, 25) == 3 || (word & 0x0e400090) == 0x90;
    decoded.is_at_sp = wk_bits(word, 19, 16) == WK_ARM_SP && !is_indexed;
    decoded.float_copy = wk_arm_float_copy(word);
    if (has_condition)
        decoded.literal = literal_of(word, address);
    return decoded;
}
