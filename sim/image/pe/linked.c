/* A program or a DLL. It is loaded at the address that it prefers, so it needs no relocating. */
#include "image/pe/coff.h"

enum {
    PE32_PLUS = 0x20b,
    DIRECTORIES = 112,
    IMPORT_DESCRIPTOR_SIZE = 20,
};

enum directory {
    EXPORTS,
    IMPORTS,
    EXCEPTIONS = 3,
};

static struct wk_section at(const struct wk_image *image, uint64_t offset)
{
    return offset ? wk_image_from(image, image->base + offset) : (struct wk_section){0};
}

static uint64_t directory_field(const struct wk_coff *coff, enum directory index, uint32_t offset)
{
    return index < wk_field(coff->optional_header, DIRECTORIES - 4, 4)
               ? wk_field(coff->optional_header, DIRECTORIES + 8 * index + offset, 4)
               : 0;
}

/* MinGW's DWARF sections have addresses, but are of no use in memory. */
static bool add_section(struct wk_coff *coff, uint32_t number, struct wk_error *error)
{
    struct wk_image *image = coff->image;
    const struct wk_coff_section section = wk_coff_section(coff, number);
    const char *name = wk_coff_section_name(coff, number);
    const uint64_t size = section.memory_size ? section.memory_size : section.size;
    const struct wk_image_segment segment = {image->base + section.address, size, section.offset,
                                             section.offset ? WK_MIN(size, section.size) : 0,
                                             section.permissions};
    if (strncmp(name, ".debug_", strlen(".debug_")) == 0)
        return true;
    coff->addresses[number] = segment.address;
    wk_image_add_section(image, name, (struct wk_section){NULL, size, segment.address},
                         section.permissions & WK_PROT_EXEC);
    return wk_image_add_segment(image, segment, error);
}

static void list_exports(const struct wk_coff *coff, wk_plain_symbols *exports)
{
    const struct wk_image *image = coff->image;
    const struct wk_section directory = at(image, directory_field(coff, EXPORTS, 0));
    const struct wk_section addresses = at(image, wk_field(directory, 28, 4));
    const struct wk_section names =
        wk_slice(at(image, wk_field(directory, 32, 4)), 0, 4 * wk_field(directory, 24, 4));
    const struct wk_section ordinals = at(image, wk_field(directory, 36, 4));
    for (uint64_t i = 0; i < names.size / 4; i++) {
        const char *name = wk_string_at(at(image, wk_field(names, 4 * i, 4)), 0);
        const uint64_t start =
            image->base + wk_field(addresses, 4 * wk_field(ordinals, 2 * i, 2), 4);
        /* What is forwarded to another DLL points at a name in this directory. */
        if (name && start - directory.address >= directory_field(coff, EXPORTS, 4))
            WK_APPEND(exports, (struct wk_plain_symbol){name, start, .is_function = true,
                                                        .is_global = true, .is_exported = true});
    }
}

/* Descriptors could share one long list, so the file's size bounds the work. */
static void list_imports(const struct wk_coff *coff)
{
    struct wk_image *image = coff->image;
    const struct wk_section descriptors = at(image, directory_field(coff, IMPORTS, 0));
    for (uint64_t row = 0, slots; (slots = wk_field(descriptors, row + 16, 4));
         row += IMPORT_DESCRIPTOR_SIZE) {
        const uint64_t own_list = wk_field(descriptors, row, 4);
        const struct wk_section list = at(image, own_list ? own_list : slots);
        for (uint64_t i = 0, item;
             (item = wk_field(list, i, 8)) && image->fixups.count < image->size / 8; i += 8) {
            const char *name = item >> 63 ? NULL : wk_string_at(at(image, item), 2);
            WK_APPEND(&image->fixups,
                      (struct wk_fixup){image->base + slots + i, 0, name ? name : "ordinal"});
        }
    }
}

bool wk_coff_load_linked(struct wk_coff *coff, wk_plain_symbols *exports, struct wk_error *error)
{
    struct wk_image *image = coff->image;
    const struct wk_section header = coff->optional_header;
    if (header.size < DIRECTORIES || wk_field(header, 0, 2) != PE32_PLUS)
        return wk_fail(error, "%s: its optional header is not that of PE32+", image->name);
    image->base = wk_field(header, 24, 8);
    image->layout.entry = wk_field(header, 16, 4) ? image->base + wk_field(header, 16, 4) : 0;
    const uint64_t size = wk_field(header, 60, 4);
    if (!size)
        return wk_fail(error, "%s: has nothing to load", image->name);
    if (!wk_image_add_segment(
            image, (struct wk_image_segment){image->base, size, 0, size, WK_PROT_READ}, error))
        return false;
    for (uint32_t number = 1; number <= coff->section_count; number++)
        if (!add_section(coff, number, error))
            return false;
    const uint64_t table_size = directory_field(coff, EXCEPTIONS, 4);
    image->pdata = wk_slice(at(image, directory_field(coff, EXCEPTIONS, 0)), 0, table_size);
    if (image->pdata.size != table_size)
        return wk_fail(error, "%s: the exception directory lies outside its sections", image->name);
    list_exports(coff, exports);
    list_imports(coff);
    return true;
}
