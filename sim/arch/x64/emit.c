#include "arch/families/x86.h"
#include "arch/ports.h"

const struct wk_x86_mode wk_x64_mode = {
    .word_size = 8,
    .sp = 7,
    .encodings = {0, 2, 1, 3, 6, 7, 5, 4, 8, 9, 10, 11, 12, 13, 14, 15},
};

bool wk_x64_emit(struct wk_code *code, const struct wk_op *op)
{
    return wk_x86_emit(&wk_x64_mode, code, op);
}
