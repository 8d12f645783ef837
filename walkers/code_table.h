/* The table in which a virtual machine lists its code. docs/runtimes.md gives the layout. */
#ifndef WK_WALKERS_CODE_TABLE_H
#define WK_WALKERS_CODE_TABLE_H

#include <walkcheck/walker.h>

struct wk_vm_code {
    uint64_t start;
    uint64_t end;
    uint64_t kind;
    uint64_t prologue;
    uint64_t windows;
    uint64_t window_count;
};

/* Word `index` of the structure at `address`, read without a check. */
static inline uint64_t wk_vm_field(struct wk_snapshot *snapshot, uint64_t address, int64_t index)
{
    const uint32_t word = snapshot->target->word_size;
    const uint64_t mask = UINT64_MAX >> (64 - 8 * word);
    return wk_load_word(snapshot, (address + (uint64_t)index * word) & mask);
}

/* False if no code in the table covers pc. */
bool wk_vm_code_at(struct wk_snapshot *snapshot, uint64_t table, uint64_t pc,
                   struct wk_vm_code *code);

/* A window is a stretch in which the code has no frame of its own. False if pc is in none;
 * otherwise `where` is the runtime's word on how to find the caller. */
bool wk_vm_window_at(struct wk_snapshot *snapshot, const struct wk_vm_code *code, uint64_t pc,
                     uint64_t *where);

#endif
