/* A PE or Mach-O file: loading it, and reading its table at the addresses of its first entries. */
#ifndef WK_FUZZ_FOREIGN_H
#define WK_FUZZ_FOREIGN_H

#include "still_guest.h"
#include "target.h"

enum {
    MAX_ENTRIES_VISITED = 16,
    MAX_BYTES_VISITED = 48, /* at each end of one */
};

static inline void read_foreign(const uint8_t *bytes, size_t size,
                                const struct wk_table_format *format)
{
    struct wk_error error;
    struct wk_image *image =
        wk_is_foreign_file(bytes, size) ? wk_image_from_bytes("input", bytes, size, &error) : NULL;
    if (!image)
        return;
    struct still_guest guest = still_guest_of(image);
    struct wk_tables *tables = wk_tables_create(format);
    size_t count;
    const struct wk_image_entry *entries = wk_image_entries(image, &count);
    for (size_t i = 0; i < WK_MIN(count, (size_t)MAX_ENTRIES_VISITED); i++) {
        const struct wk_symbol *function = wk_image_function_at(image, entries[i].start);
        if (function)
            wk_image_function_named(image, function->name);
        for (uint64_t n = 0; n < MAX_BYTES_VISITED;
             n += wk_image_arch(image)->instruction_alignment) {
            wk_rule_at(tables, &guest.snapshot, entries[i].start + n);
            wk_rule_at(tables, &guest.snapshot, entries[i].end - n);
        }
    }
    wk_tables_destroy(tables);
    wk_image_destroy(image);
}

#endif
