/* The table in which a virtual machine lists its code, for its own profiler to read. It goes into
 * the guest's memory; docs/runtimes.md gives the layout. The truth never looks at it. */
#ifndef WK_RUNTIME_CODE_TABLE_H
#define WK_RUNTIME_CODE_TABLE_H

#include "runtime/builder.h"

/* All zeros is an empty one. */
struct wk_code_table {
    WK_ARRAY(uint64_t) rows;
    WK_ARRAY(uint64_t) windows; /* of the open entry */
    uint64_t start;
    uint64_t prologue;
    bool in_window;
    uint64_t window_start;
    uint64_t where;
};

/* Entries come in order of address. Each call takes effect at wk_here. */
void wk_code_entry_begin(struct wk_code_table *table, struct wk_builder *b);
void wk_code_entry_prologue(struct wk_code_table *table, struct wk_builder *b);
void wk_code_entry_end(struct wk_code_table *table, struct wk_builder *b, uint64_t kind);

/* From here on the code has no frame, and `where` tells the runtime's walkers what to do. */
void wk_window_open(struct wk_code_table *table, struct wk_builder *b, uint64_t where);
void wk_window_close(struct wk_code_table *table, struct wk_builder *b);

/* Adds the table to the image, releases it, and returns its address. */
uint64_t wk_code_table_finish(struct wk_code_table *table, struct wk_builder *b);

#endif
