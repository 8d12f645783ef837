#include "arch/decode.h"

enum {
    SP = 29,
    RA = 31,
    FIRST_FLOAT = 32,
};

static void read_branch(uint32_t word, uint64_t address, bool always, struct wk_course *decoded)
{
    const uint32_t opcode = word >> 26;
    const enum wk_control control = decoded->control ? decoded->control : WK_CONTROL_JUMP;
    decoded->has_delay_slot = true;
    if (opcode == 0) { /* jr, jalr */
        decoded->through = (int32_t)wk_bits(word, 25, 21);
    } else if (opcode == 2 || opcode == 3 || opcode == 29) { /* j, jal, jalx */
        wk_leads_to(decoded, control, (address + 4) & 0xf0000000,
                    4 * (int64_t)wk_bits(word, 25, 0));
    } else {
        wk_leads_to(decoded, control, address + 4, 4 * wk_sign_extend(word & 0xffff, 16));
        decoded->is_conditional = !always && word >> 16 != 0x0411; /* bal */
        decoded->is_likely = opcode >= 20 || ((opcode == 1 || opcode >= 17) && (word >> 17 & 1));
    }
    decoded->link = control == WK_CONTROL_CALL ? RA : WK_REG_NONE;
    /* `nal` is never taken, and only reads pc. */
    if (word >> 16 == 0x0410) {
        wk_leads_to(decoded, WK_CONTROL_CALL, address, 8);
        decoded->is_conditional = false;
        decoded->link = RA;
    }
}

struct wk_course wk_mips32_decode(const uint8_t *code, uint64_t address,
                                  struct wk_stand_in *stand_in)
{
    (void)stand_in;
    const uint32_t word = wk_big32(code);
    const struct wk_instruction instruction = wk_mips32_classify(code, 4, 4);
    struct wk_course decoded = wk_plain(4);
    decoded.control = wk_control_of(instruction.flow);
    if (instruction.flags & WK_INSN_DELAY_SLOT)
        read_branch(word, address, instruction.flags & WK_INSN_JUMPS, &decoded);
    if ((word & 0xfc00003f) == 0x0d || (word & 0xffff003f) == 0x34) /* break; teq zero, zero */
        decoded.control = WK_CONTROL_TRAP;
    decoded.is_filler = word == 0 || word == 0x00200825;                  /* move at, at */
    decoded.is_skipped = word >> 26 == 16 || (word & 0xfc00003f) == 0x0c; /* privileged; syscall */
    decoded.is_at_sp = word >> 26 >= 32 && wk_bits(word, 25, 21) == SP;
    if ((word & 0xfc0007fe) == 0x0a || (word & 0xfc0207ff) == 0x01) /* movz, movn; movf, movt */
        decoded.selected = (int32_t)wk_bits(word, 15, 11);
    if (word >> 21 == 0x224) /* mtc1 */
        decoded.float_copy = FIRST_FLOAT + (int32_t)wk_bits(word, 15, 11);
    return decoded;
}
