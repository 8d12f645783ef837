#include "arch/families/x86.h"
#include "arch/ports.h"

const struct wk_x86_mode wk_ia32_mode = {
    .word_size = 4,
    .sp = 4,
    .encodings = {0, 1, 2, 3, 4, 5, 6, 7},
};

bool wk_ia32_emit(struct wk_code *code, const struct wk_op *op)
{
    return wk_x86_emit(&wk_ia32_mode, code, op);
}
