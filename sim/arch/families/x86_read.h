/* One x86 instruction, as Zydis decodes it. */
#ifndef WK_ARCH_FAMILIES_X86_READ_H
#define WK_ARCH_FAMILIES_X86_READ_H

#include <Zydis/Zydis.h>
#include <stdbool.h>
#include <stdint.h>

struct wk_x86_instruction {
    ZydisDecodedInstruction info;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

/* False if the bytes are malformed, or too few. */
static inline bool wk_x86_read(bool is_64_bit, const uint8_t *code, size_t available,
                               struct wk_x86_instruction *instruction)
{
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder,
                     is_64_bit ? ZYDIS_MACHINE_MODE_LONG_64 : ZYDIS_MACHINE_MODE_LONG_COMPAT_32,
                     is_64_bit ? ZYDIS_STACK_WIDTH_64 : ZYDIS_STACK_WIDTH_32);
    return ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, code, available, &instruction->info,
                                               instruction->operands));
}

#endif
