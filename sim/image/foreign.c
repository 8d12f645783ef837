#include "image/foreign.h"

#define MAX_NAME ((size_t)1 << 16)

struct wk_section wk_image_from(const struct wk_image *image, uint64_t address)
{
    size_t available;
    const uint8_t *bytes = wk_image_bytes_at(image, address, &available);
    return (struct wk_section){bytes, available, address};
}

const char *wk_string_at(struct wk_section table, uint64_t offset)
{
    if (offset >= table.size ||
        !memchr(table.bytes + offset, 0, WK_MIN(table.size - offset, MAX_NAME)))
        return NULL;
    return (const char *)table.bytes + offset;
}

const char *wk_image_fixed_name(struct wk_image *image, struct wk_section field)
{
    char *name = wk_format("%.*s", (int)field.size, (const char *)field.bytes);
    WK_APPEND(&image->blocks, name);
    return name;
}

bool wk_image_is_cut(const struct wk_image *image, const char *part, struct wk_error *error)
{
    return wk_fail(error, "%s: truncated: the file ends inside %s", image->name, part);
}

void wk_image_add_section(struct wk_image *image, const char *name, struct wk_section contents,
                          bool is_code)
{
    if (contents.size)
        WK_APPEND(&image->layout.sections,
                  (struct wk_image_section){name, contents.address,
                                            contents.address + contents.size, is_code});
    struct wk_section *table = wk_image_table_named(image, name);
    if (table && contents.bytes && contents.size)
        *table = contents;
}

static int by_start(const void *one, const void *other)
{
    return WK_ORDER(((const struct wk_image_entry *)one)->start,
                    ((const struct wk_image_entry *)other)->start);
}

size_t wk_image_entries_up_to(const struct wk_image *image, uint64_t address)
{
    size_t low = 0;
    for (size_t high = image->entries.count; low < high;) {
        const size_t middle = (low + high) / 2;
        if (image->entries.items[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void wk_image_size_symbols(struct wk_image *image, wk_plain_symbols *symbols)
{
    WK_SORT(&image->entries, by_start);
    const struct wk_image_entry *entries = image->entries.items;
    size_t kept = 0;
    WK_EACH (symbol, symbols) {
        const struct wk_image_section *section = wk_image_section_at(image, symbol->start);
        if (!section || !section->is_code || !symbol->name[0])
            continue;
        const size_t after = wk_image_entries_up_to(image, symbol->start);
        symbol->end =
            WK_MIN(section->end, after < image->entries.count ? entries[after].start : UINT64_MAX);
        const bool has_entry = after && symbol->start < entries[after - 1].end;
        if (has_entry)
            symbol->end = WK_MIN(symbol->end, entries[after - 1].end);
        symbol->is_function |= !has_entry || symbol->start == entries[after - 1].start;
        symbols->items[kept++] = *symbol;
    }
    symbols->count = kept;
    wk_image_take_symbols(image, symbols);
    free(symbols->items);
}

const struct wk_fixup *wk_image_fixups(const struct wk_image *image, size_t *count)
{
    *count = image->fixups.count;
    return image->fixups.items;
}

const struct wk_image_entry *wk_image_entries(const struct wk_image *image, size_t *count)
{
    *count = image->entries.count;
    return image->entries.items;
}
