/* The strict walker: one format's tables to the letter, with no fallback. */
#ifndef WK_TABLES_STRICT_H
#define WK_TABLES_STRICT_H

#include "tables/tables.h"
#include "tables/unwind.h"

/* Adds the frame in `state` and all of its callers. */
void wk_walk_strictly(struct wk_tables *tables, struct wk_unwind_state *state,
                      struct wk_walk *walk);

/* The functions of a walker whose `data` is a format. */
enum wk_open_status wk_strict_open(struct wk_setup *setup, void **tables);
enum wk_walk_status wk_strict_walk(void *tables, struct wk_snapshot *snapshot,
                                   struct wk_walk *walk);
void wk_strict_close(void *tables);

/* Whether the walker does just what wk_strict_walk does with this format. A quicker one of ours
 * says so with the format's own `name` pointer, which no plug-in has, and with itself as `data`,
 * which a changed copy does not. */
bool wk_is_strict_walker_of(const struct wk_walker *walker, const struct wk_table_format *format);

struct wk_walker wk_strict_walker(const struct wk_table_format *format);

#endif
