#include "tables/formats.h"

const struct wk_table_format *const wk_table_formats[WK_TABLE_FORMATS] = {
    [WK_DWARF_FORMAT] = &wk_dwarf_format,
    &wk_exidx_format,
    &wk_sframe_format,
    &wk_pdata_format,
    &wk_compact_format,
};

const char *wk_walker_table_format(const struct wk_walker *walker)
{
    const size_t end = offsetof(struct wk_walker, table_format) + sizeof walker->table_format;
    return walker->size >= end ? walker->table_format : NULL;
}

int32_t wk_table_format_index(const char *name)
{
    for (int32_t i = 0; name && i < WK_TABLE_FORMATS; i++)
        if (strcmp(wk_table_formats[i]->name, name) == 0)
            return i;
    return -1;
}

struct wk_formats wk_formats_open(void)
{
    struct wk_formats formats;
    for (size_t i = 0; i < WK_TABLE_FORMATS; i++)
        formats.tables[i] = wk_tables_create(wk_table_formats[i]);
    return formats;
}

void wk_formats_close(struct wk_formats *formats)
{
    for (size_t i = 0; i < WK_TABLE_FORMATS; i++)
        wk_tables_destroy(formats->tables[i]);
}

size_t wk_format_read_by(const struct wk_formats *formats, const struct wk_walker *walker,
                         struct wk_snapshot *snapshot, uint64_t address)
{
    const char *name = wk_walker_table_format(walker);
    const uint32_t platform = snapshot->target->platform;
    if (!name && platform != WK_PLATFORM_LINUX)
        name = platform == WK_PLATFORM_WINDOWS ? wk_pdata_format.name : wk_compact_format.name;
    const int32_t named = wk_table_format_index(name);
    if (named >= 0)
        return (size_t)named;
    for (size_t i = 0; (walker->features & WK_READS_TABLES) && i < WK_TABLE_FORMATS; i++)
        if (wk_rule_at(formats->tables[i], snapshot, address))
            return i;
    return WK_DWARF_FORMAT;
}
