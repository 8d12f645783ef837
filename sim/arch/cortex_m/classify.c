/* Thumb's instructions, and msr to the registers that choose or hold a stack. A return from an
 * exception is an ordinary return by its opcode: the machine tells the truth of it. */
#include "arch/cortex_m/special.h"
#include "arch/encode.h"
#include "arch/ports.h"

struct wk_instruction wk_cortex_m_classify(const uint8_t *code, size_t available, uint32_t size)
{
    struct wk_instruction instruction = wk_thumb_classify(code, available, size);
    if (available < 4 || (wk_little16(code) & 0xffe0) != 0xf380 ||
        (wk_little16(code + 2) & 0xd000) != 0x8000)
        return instruction;
    const uint8_t special = code[2];
    if (special == WK_SYSM_MSP || special == WK_SYSM_PSP || special == WK_SYSM_CONTROL)
        instruction.flags |= WK_INSN_LOADS_SP;
    if (special == WK_SYSM_PSP)
        instruction.flags |= WK_INSN_SETS_PSP;
    return instruction;
}
