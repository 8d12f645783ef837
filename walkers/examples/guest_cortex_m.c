/* A backtrace for a Cortex-M fault handler, for --walker guest:fault_backtrace. It follows the
 * records that clang's -fno-omit-frame-pointer keeps at r7, and crosses exception frames. */
#include <stddef.h>
#include <stdint.h>

/* What walkcheck passes, and a real handler's first instructions would gather. */
struct fault_context {
    const uint32_t *frame; /* r0-r3, r12, lr, pc, xPSR */
    uint32_t exception_return;
    uint32_t r4_to_r11[8];
};

size_t fault_backtrace(const struct fault_context *context, uint32_t *pcs, size_t max);

/* A handler's record lies at the top of its frame, so one on the main stack is directly above. */
static const uint32_t *frame_beneath(const uint32_t *record)
{
    const uint32_t *psp;
    __asm__ volatile("mrs %0, psp" : "=r"(psp));
    return record[1] & 4 ? psp : record + 2;
}

size_t fault_backtrace(const struct fault_context *context, uint32_t *pcs, size_t max)
{
    size_t count = 0;
    pcs[count++] = context->frame[6];
    for (const uint32_t *record = (const uint32_t *)(uintptr_t)context->r4_to_r11[3];
         record && record[1] != UINT32_MAX && count < max;
         record = (const uint32_t *)(uintptr_t)record[0])
        pcs[count++] = record[1] >= 0xffffffe0 ? frame_beneath(record)[6] : record[1] & ~1U;
    return count;
}
