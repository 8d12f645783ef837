/* The unwind tables of a guest's modules, in one format. */
#ifndef WK_TABLES_TABLES_H
#define WK_TABLES_TABLES_H

#include "tables/rule.h"

/* One module's table, as far as it has been read. See reader.h. */
struct wk_table;
struct wk_listing;

struct wk_table_format {
    const char *name; /* as in wk_walker.table_format */
    /* NULL if no readable entry covers the address. */
    const struct wk_rule *(*rule_at)(struct wk_table *table, struct wk_snapshot *snapshot,
                                     uint64_t address);
    bool has_only_fp; /* of the callee-saved registers, so that it says nothing of the rest */
    /* Optional: gives the code of each entry, and its landing pads. See listing.h. */
    void (*list)(const struct wk_listing *listing);
};

extern const char wk_dwarf_name[], wk_exidx_name[];
extern const struct wk_table_format wk_dwarf_format; /* .eh_frame, then .debug_frame */
extern const struct wk_table_format wk_exidx_format; /* .ARM.exidx and .ARM.extab */
extern const struct wk_table_format wk_sframe_format;
extern const struct wk_table_format wk_pdata_format;   /* .pdata and .xdata */
extern const struct wk_table_format wk_compact_format; /* __unwind_info, then __eh_frame */

/* A module's table is read when it is first needed. */
struct wk_tables;
struct wk_tables *wk_tables_create(const struct wk_table_format *format);
/* Takes NULL too. */
void wk_tables_destroy(struct wk_tables *tables);
const struct wk_table_format *wk_tables_format(const struct wk_tables *tables);

/* NULL if no readable entry covers the address. The rule lasts until this is called with a snapshot
 * of another generation. */
const struct wk_rule *wk_rule_at(struct wk_tables *tables, struct wk_snapshot *snapshot,
                                 uint64_t address);
/* For a frame whose pc is a return address, unless it was interrupted. */
const struct wk_rule *wk_rule_of_frame(struct wk_tables *tables, struct wk_snapshot *snapshot,
                                       uint64_t pc, bool interrupted);

#endif
