/* What the reader of a format works with. */
#ifndef WK_TABLES_READER_H
#define WK_TABLES_READER_H

#include "base/alloc.h"
#include "base/map.h"
#include "tables/tables.h"

struct wk_table {
    const struct wk_module *module;
    void *index;             /* the reader's own; NULL at first */
    struct wk_map entries;   /* those that it has decoded, by a key of its choice */
    struct wk_map rules;     /* those made from drafts, by their hash */
    struct wk_table *escape; /* the module's DWARF table, where entries refer to that; or NULL */
    WK_ARRAY(void *) blocks;
};

/* Gives the table a block from malloc, or NULL, to free at its end. Returns the block. */
void *wk_table_keep(struct wk_table *table, void *block);

#endif
