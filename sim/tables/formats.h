/* Every format's tables at once, for judging walkers that read different ones. */
#ifndef WK_TABLES_FORMATS_H
#define WK_TABLES_FORMATS_H

#include "tables/tables.h"

#define WK_TABLE_FORMATS 5
#define WK_DWARF_FORMAT 0
extern const struct wk_table_format *const wk_table_formats[WK_TABLE_FORMATS];

/* What a walker says that it reads; NULL if it does not say. */
const char *wk_walker_table_format(const struct wk_walker *walker);
/* The index in wk_table_formats; -1 for NULL or an unknown name. */
int32_t wk_table_format_index(const char *name);

struct wk_formats {
    struct wk_tables *tables[WK_TABLE_FORMATS];
};

struct wk_formats wk_formats_open(void);
void wk_formats_close(struct wk_formats *formats);

/* The index of the format that the walker names. One that names none is taken to read Windows' or
 * Apple's own there. On Linux a walker of tables is taken to read the first that has an entry for
 * the address. Failing that it is DWARF. */
size_t wk_format_read_by(const struct wk_formats *formats, const struct wk_walker *walker,
                         struct wk_snapshot *snapshot, uint64_t address);

#endif
