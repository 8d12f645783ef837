/* A Mach-O file's load commands, shared by the files that read them. */
#ifndef WK_IMAGE_MACHO_MACHO_H
#define WK_IMAGE_MACHO_MACHO_H

#include "image/foreign.h"

#define WK_MACHO_SYMBOL_SIZE 16

struct wk_macho_section {
    const char *name;
    const char *segment;
    struct wk_section contents; /* without bytes if it starts as zeros */
    struct wk_section relocations;
    bool is_code;
};

struct wk_macho {
    struct wk_image *image;
    uint64_t shift; /* from an object's own addresses to the linked ones */
    WK_ARRAY(struct wk_image_segment) segments; /* in the file's order */
    WK_ARRAY(struct wk_macho_section) sections; /* likewise */
    struct wk_section symbols;
    struct wk_section strings;
    struct wk_section function_starts;
    struct wk_section data_in_code;
    struct wk_section rebases;
    struct wk_section bindings;
    struct wk_section lazy_bindings;
    struct wk_section chained_fixups;
};

struct wk_macho_symbol {
    const char *name; /* as in the file; never NULL */
    uint64_t value;
    bool is_undefined;
    bool is_in_section;
    bool is_global;
    bool is_hidden;
};

struct wk_macho_symbol wk_macho_symbol(const struct wk_macho *macho, uint64_t index);

/* The name as source code has it. */
static inline const char *wk_macho_plain_name(const char *name)
{
    return name + (name[0] == '_');
}

/* Once the segments are loaded. */
bool wk_macho_list_fixups(const struct wk_macho *macho, struct wk_error *error);
/* Fills in the image's layout and its entries. */
bool wk_macho_link_object(struct wk_macho *macho, struct wk_error *error);

#endif
