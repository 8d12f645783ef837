/* What the two halves of x86's decoder share. */
#ifndef WK_ARCH_FAMILIES_X86_DECODE_H
#define WK_ARCH_FAMILIES_X86_DECODE_H

#include "arch/families/x86_read.h"
#include "arch/micro.h"

/* The DWARF number of the general register of which this is a part; otherwise WK_REG_NONE. */
static inline int32_t wk_x86_general(bool long_mode, ZydisRegister reg)
{
    static const int8_t long_numbers[] = {0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15};
    if (reg < ZYDIS_REGISTER_AL || reg > ZYDIS_REGISTER_R15)
        return WK_REG_NONE;
    const uint32_t id = reg >= ZYDIS_REGISTER_AX   ? (reg - ZYDIS_REGISTER_AX) % 16
                        : reg >= ZYDIS_REGISTER_AH ? reg - ZYDIS_REGISTER_AH
                                                   : reg - ZYDIS_REGISTER_AL;
    return long_mode ? long_numbers[id] : (int32_t)id;
}

/* For an instruction in the legacy encoding, with its operands. */
void wk_x86_micro_code(const struct wk_x86_instruction *instruction, bool long_mode,
                       uint64_t address, struct wk_micro_code *code);

#endif
