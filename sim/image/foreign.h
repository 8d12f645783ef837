/* What the loaders of PE and Mach-O share. Both formats are little-endian. */
#ifndef WK_IMAGE_FOREIGN_H
#define WK_IMAGE_FOREIGN_H

#include "image/reader.h"
#include "tables/cursor.h"

#include <inttypes.h>

/* Whether the bytes start as a file of that format does, for any machine. */
bool wk_is_pe(struct wk_section file);
bool wk_is_macho(struct wk_section file);
bool wk_image_read_pe(struct wk_image *image, struct wk_error *error);
bool wk_image_read_macho(struct wk_image *image, struct wk_error *error);

static inline struct wk_section wk_image_file(const struct wk_image *image)
{
    return (struct wk_section){image->bytes, image->size, 0};
}

/* The file's bytes from an address to the end of its segment. */
struct wk_section wk_image_from(const struct wk_image *image, uint64_t address);
/* NULL unless a string that ends inside the table starts at the offset. */
const char *wk_string_at(struct wk_section table, uint64_t offset);
/* A name in a field of fixed size, which it may fill. The image owns the result. */
const char *wk_image_fixed_name(struct wk_image *image, struct wk_section field);
/* Always false. */
bool wk_image_is_cut(const struct wk_image *image, const char *part, struct wk_error *error);

/* Lists a loaded section, and takes it for a table if it has such a name. `contents` has no bytes
 * if the file has none. */
void wk_image_add_section(struct wk_image *image, const char *name, struct wk_section contents,
                          bool is_code);

/* How many of the entries start at or below the address. */
size_t wk_image_entries_up_to(const struct wk_image *image, uint64_t address);

/* Neither format gives its symbols a size. Once the sections and `entries` are known, this ends
 * each function where an entry starts or ends, or else with its section. Only inside an
 * entry can a symbol be a mere label. It frees the items. */
void wk_image_size_symbols(struct wk_image *image, wk_plain_symbols *symbols);

#endif
