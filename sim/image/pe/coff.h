/* What Windows' linked files and its objects have in common: the COFF header and its tables. */
#ifndef WK_IMAGE_PE_COFF_H
#define WK_IMAGE_PE_COFF_H

#include "image/foreign.h"

struct wk_coff {
    struct wk_image *image;
    struct wk_section optional_header;
    struct wk_section sections;
    struct wk_section symbols;
    struct wk_section strings;
    uint32_t section_count;
    uint32_t symbol_count; /* with their auxiliary records */
    uint32_t symbol_size;
    uint64_t *addresses; /* of each section, from 1; 0 for one that is not loaded */
};

struct wk_coff_section {
    uint64_t address;
    uint64_t memory_size;
    uint64_t offset;
    uint64_t size;
    uint64_t relocations;
    uint32_t relocation_count;
    uint32_t flags;
    uint32_t permissions;
};

enum wk_coff_class {
    WK_COFF_EXTERNAL = 2,
    WK_COFF_STATIC = 3,
    WK_COFF_WEAK = 105,
};

struct wk_coff_symbol {
    const char *name; /* never NULL */
    uint64_t value;
    int32_t section; /* from 1; 0 if undefined, and less if absolute or for debuggers */
    bool is_function;
    uint32_t class;
    uint32_t auxiliary_count;
};

/* Sections count from 1. */
struct wk_coff_section wk_coff_section(const struct wk_coff *coff, uint32_t number);
const char *wk_coff_section_name(const struct wk_coff *coff, uint32_t number);
struct wk_coff_symbol wk_coff_symbol(const struct wk_coff *coff, uint32_t index);

/* Each fills in `addresses` and the image's layout. */
bool wk_coff_load_linked(struct wk_coff *coff, wk_plain_symbols *exports, struct wk_error *error);
bool wk_coff_link_object(struct wk_coff *coff, struct wk_error *error);

/* Once the entries are listed. */
void wk_coff_mark_jump_tables(struct wk_image *image);

#endif
