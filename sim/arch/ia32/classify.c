#include "arch/families/x86.h"
#include "arch/ports.h"

struct wk_instruction wk_ia32_classify(const uint8_t *code, size_t available, uint32_t size)
{
    return wk_x86_classify(&wk_ia32_mode, code, available, size);
}
