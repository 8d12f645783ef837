#include "arch/families/riscv.h"
#include "arch/ports.h"

struct wk_instruction wk_riscv32_classify(const uint8_t *code, size_t available, uint32_t size)
{
    (void)size;
    return wk_riscv_classify(4, code, available);
}
