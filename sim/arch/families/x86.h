/* What ia32 and x64 share. */
#ifndef WK_ARCH_FAMILIES_X86_H
#define WK_ARCH_FAMILIES_X86_H

#include "arch/encode.h"

struct wk_x86_mode {
    uint32_t word_size;
    int32_t sp;
    uint8_t encodings[16]; /* by DWARF number */
};

extern const struct wk_x86_mode wk_ia32_mode, wk_x64_mode;

/* An instruction's first bytes after its prefixes. */
struct wk_x86_opcode {
    uint8_t rex;
    uint8_t bytes[3];
};

/* Bit n: it may write the register whose encoding is n. */
uint32_t wk_x86_writes(const struct wk_x86_opcode *opcode, bool long_mode);
struct wk_operands wk_x86_operands(const struct wk_x86_opcode *opcode);

struct wk_instruction wk_x86_classify(const struct wk_x86_mode *mode, const uint8_t *code,
                                      size_t available, uint32_t size);
bool wk_x86_emit(const struct wk_x86_mode *mode, struct wk_code *code, const struct wk_op *op);

#endif
