#include "capstone.h"

cs_insn *wk_capstone_decode(const struct wk_decoder_input *input, cs_arch arch, cs_mode mode,
                            struct wk_decoded *out)
{
    if (!*input->capstone) {
        if (cs_open(arch, mode, input->capstone) != CS_ERR_OK)
            return NULL;
        cs_option(*input->capstone, CS_OPT_DETAIL, CS_OPT_ON);
    }
    /* cs_disasm_iter would carry Thumb's IT state from one call to the next. */
    cs_insn *instruction = NULL;
    if (!cs_disasm(*input->capstone, input->bytes, WK_MAX_INSTRUCTION, out->address, 1,
                   &instruction))
        return NULL;
    out->size = instruction->size;
    return instruction;
}

void wk_capstone_clobber(const struct wk_decoder_input *input, const cs_insn *instruction,
                         int32_t (*number_of)(uint32_t reg), struct wk_decoded *out)
{
    cs_regs read;
    cs_regs written;
    uint8_t read_count;
    uint8_t written_count;
    if (cs_regs_access(*input->capstone, instruction, read, &read_count, written, &written_count))
        return;
    for (uint32_t i = 0; i < written_count; i++)
        if (number_of(written[i]) != WK_REG_NONE)
            wk_act_clobber(out, number_of(written[i]));
}
