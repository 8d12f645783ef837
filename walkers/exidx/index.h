/* ARM's exception-handling tables (EHABI): .ARM.exidx and the .ARM.extab entries it points at. */
#ifndef WK_WALKERS_EXIDX_INDEX_H
#define WK_WALKERS_EXIDX_INDEX_H

#include <walkcheck/walker.h>

#define WK_EXIDX_MAX_STEPS 32

enum wk_exidx_kind {
    WK_EXIDX_ADD, /* vsp += operand */
    WK_EXIDX_SET, /* vsp = register `operand` */
    WK_EXIDX_POP, /* the registers in the mask `operand` */
};

struct wk_exidx_step {
    enum wk_exidx_kind kind;
    uint32_t operand;
};

/* An entry's opcodes. Those for other register files only move vsp. */
struct wk_exidx_entry {
    uint32_t count;
    struct wk_exidx_step steps[WK_EXIDX_MAX_STEPS];
};

/* False if there is no entry, it says that it cannot be unwound, or it is malformed. */
bool wk_exidx_entry_at(struct wk_snapshot *snapshot, uint64_t address,
                       struct wk_exidx_entry *entry);

#endif
