/* Modules for unwind tables that a guest makes at run time. */
#ifndef WK_MACHINE_JIT_TABLE_MODULE_H
#define WK_MACHINE_JIT_TABLE_MODULE_H

#include "machine/jit/announcements.h"
#include "machine/state.h"

#define WK_MAX_JIT_TABLE ((uint64_t)64 << 20)

struct wk_jit_table {
    struct wk_section section;
    bool is_eh_frame;     /* otherwise .debug_frame */
    uint64_t first_entry; /* the offset of the first that counts */
    struct wk_range text; /* if known; addresses in the table may then count from its start */
    uint64_t registered_table, jit_entry; /* as in wk_module_entry */
};

/* Adds a module for each stretch of code that the table describes. The bytes are copied. */
void wk_add_jit_table(struct wk_machine *machine, const struct wk_jit_table *table);
void wk_drop_jit_table(struct wk_machine *machine, uint64_t registered_table, uint64_t jit_entry);

/* Takes in the object file of an entry in gdb's JIT interface: its functions' names, and tables. */
void wk_add_jit_object(struct wk_machine *machine, uint64_t jit_entry, uint8_t *bytes, size_t size);

#endif
