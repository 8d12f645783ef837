/* Which code a DWARF table describes. */
#ifndef WK_TABLES_DWARF_EXTENTS_H
#define WK_TABLES_DWARF_EXTENTS_H

#include <walkcheck/walker.h>

/* Visits each readable FDE, from the entry at `offset` on. Addresses are the file's own. */
void wk_dwarf_extents(const struct wk_target *target, struct wk_section table, bool is_eh_frame,
                      uint64_t offset, void (*visit)(void *context, uint64_t start, uint64_t end),
                      void *context);

#endif
