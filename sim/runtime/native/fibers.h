/* Fibers: functions on stacks of their own, and the stubs that switch between them. */
#ifndef WK_RUNTIME_NATIVE_FIBERS_H
#define WK_RUNTIME_NATIVE_FIBERS_H

#include "runtime/builder.h"

struct wk_fibers {
    size_t stack_bytes;
    uint64_t *records; /* the address of each function's, or 0 */
};

/* Whether the scenario needs the stubs: it switches stacks, or plants an address in one. */
bool wk_uses_fibers(const struct wk_scenario *scenario);

/* Emits the stubs. The caller frees `records`. */
struct wk_fibers wk_emit_fiber_stubs(struct wk_builder *b);
void wk_emit_resume(struct wk_builder *b, struct wk_fibers *fibers, int32_t function);

#endif
