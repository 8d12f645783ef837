/* What ia32 and x64 share. */
#ifndef WK_ARCH_FAMILIES_X86_H
#define WK_ARCH_FAMILIES_X86_H

#include "arch/encode.h"

struct wk_x86_mode {
    uint32_t word_size;
    int32_t sp;
    uint8_t encodings[16]; /* by DWARF number */
};

uc_err wk_x86_prepare(uc_engine *engine);
struct wk_instruction wk_x86_classify(bool long_mode, const uint8_t *code, size_t available,
                                      uint32_t size);
bool wk_x86_emit(const struct wk_x86_mode *mode, struct wk_code *code, const struct wk_op *op);

#endif
