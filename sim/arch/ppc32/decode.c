#include "arch/decode.h"

enum {
    SP = 1,
    FIRST_FLOAT = 32,
    LR = 65,
    CTR = 66,
};

struct wk_course wk_ppc32_decode(const uint8_t *code, uint64_t address,
                                 struct wk_stand_in *stand_in)
{
    (void)stand_in;
    const uint32_t word = wk_big32(code);
    const uint32_t opcode = word >> 26;
    struct wk_course decoded = wk_plain(4);
    decoded.control = wk_control_of(wk_ppc32_classify(code, 4, 4).flow);
    if (opcode == 16 || opcode == 18) /* bc, b */
        wk_leads_to(&decoded, decoded.control ? decoded.control : WK_CONTROL_JUMP,
                    word & 2 ? 0 : address,
                    opcode == 16 ? wk_sign_extend(word & 0xfffc, 16)
                                 : wk_sign_extend(word & 0x03fffffc, 26));
    else if (decoded.control != WK_CONTROL_NEXT)
        decoded.through = wk_bits(word, 10, 1) == 16 ? LR : CTR;
    /* Two bits turn off the tests of the condition and of the count. */
    decoded.is_conditional =
        decoded.control != WK_CONTROL_NEXT && opcode != 18 && (word & 0x02800000) != 0x02800000;
    if (word == 0x7fe00008 || word == 0) /* trap */
        decoded.control = WK_CONTROL_TRAP;
    decoded.link = decoded.control == WK_CONTROL_CALL ? LR : WK_REG_NONE;
    decoded.is_filler = word == 0x60000000 || word == 0;
    decoded.is_skipped = opcode == 17 || (word & 0xfc0007fe) == 0x7c0007ec; /* sc, dcbz */
    decoded.is_at_sp = opcode >= 36 && opcode <= 55 && wk_bits(word, 20, 16) == SP;
    if ((word & 0xfc00003e) == 0x7c00001e) /* isel */
        decoded.selected = (int32_t)wk_bits(word, 25, 21);
    if ((word & 0xfc0007fe) == 0xfc000090) /* fmr */
        decoded.float_copy = FIRST_FLOAT + (int32_t)wk_bits(word, 25, 21);
    return decoded;
}
