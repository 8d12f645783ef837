#include "arch/families/riscv.h"
#include "arch/ports.h"

bool wk_riscv64_emit(struct wk_code *code, const struct wk_op *op)
{
    return wk_riscv_emit(8, code, op);
}
