/* Thumb's operations, and those that take and switch exceptions. */
#include "arch/cortex_m/special.h"
#include "arch/encode.h"
#include "arch/ports.h"

static uint32_t sysm_of(int32_t special)
{
    return special == WK_REG_PSP       ? WK_SYSM_PSP
           : special == WK_REG_CONTROL ? WK_SYSM_CONTROL
                                       : WK_SYSM_IPSR;
}

static void put_wide(struct wk_code *code, uint32_t first, uint32_t second)
{
    wk_put_little(code, first | second << 16, 4);
}

bool wk_cortex_m_emit(struct wk_code *code, const struct wk_op *op)
{
    switch (op->kind) {
    case WK_OP_TAKE_EXCEPTION:
        wk_put_little(code, 0xdf00, 2); /* svc 0 */
        return true;
    case WK_OP_READ_SPECIAL:
        put_wide(code, 0xf3ef, 0x8000 | (uint32_t)op->to << 8 | sysm_of(op->from));
        wk_clobbers(code, op->to);
        return true;
    case WK_OP_WRITE_SPECIAL:
        put_wide(code, 0xf380 | (uint32_t)op->from, 0x8800 | sysm_of(op->to));
        return true;
    default:
        return wk_thumb_emit(code, op);
    }
}
