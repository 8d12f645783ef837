/* Links one COFF or Mach-O object where it lies, with no other file. A symbol that it does not
 * define becomes an import, with a slot and a thunk that jumps through that. */
#ifndef WK_IMAGE_LINKER_H
#define WK_IMAGE_LINKER_H

#include "image/foreign.h"

#define WK_OBJECT_BASE 0x10000000U

struct wk_link_symbol {
    const char *name;
    uint64_t address;     /* of an import, its thunk's once that is made */
    uint64_t common_size; /* if not 0, it is a variable that the linker must make room for */
    bool is_import;
    bool has_slot;
};

struct wk_link_section {
    const char *name;
    uint64_t start;
    uint64_t end;
    uint32_t permissions;
    bool is_code;
};

struct wk_linker {
    struct wk_image *image;
    WK_ARRAY(struct wk_link_symbol) symbols; /* by the object's own numbers */
    WK_ARRAY(struct wk_link_section) sections;
    uint8_t *memory; /* from WK_OBJECT_BASE */
    uint64_t end;
    uint64_t slots;
    uint64_t thunks;
    uint64_t next_thunk;
};

/* What a relocation fills in. The field's old value is the addend. */
enum wk_patch {
    WK_PATCH_NONE,
    WK_PATCH_64,
    WK_PATCH_32,
    WK_PATCH_RELATIVE_32, /* from the end of the field */
    WK_PATCH_BRANCH_26,
    WK_PATCH_BRANCH_19,
    WK_PATCH_BRANCH_14,
    WK_PATCH_ADR,
    WK_PATCH_ADRP,
    WK_PATCH_PAGE_OFFSET, /* of an addition, load or store */
};

/* Adds a section on a new page after the others, and gives its address. */
uint64_t wk_linker_append(struct wk_linker *linker, const char *name, uint64_t size,
                          uint32_t permissions);
/* Makes `memory`, once `symbols` and `sections` are filled in. */
bool wk_linker_open(struct wk_linker *linker, struct wk_error *error);
static inline uint8_t *wk_linker_at(const struct wk_linker *linker, uint64_t address)
{
    return linker->memory + (address - WK_OBJECT_BASE);
}

/* These two take a symbol's number. A slot holds its address. */
uint64_t wk_linker_address(struct wk_linker *linker, size_t symbol);
uint64_t wk_linker_slot(struct wk_linker *linker, size_t symbol);
/* Of any address inside a section. */
void wk_linker_patch(struct wk_linker *linker, uint64_t address, enum wk_patch patch,
                     uint64_t target);
/* Makes the word at the address point at a symbol. */
void wk_linker_point(struct wk_linker *linker, uint64_t address, size_t symbol);

/* If `is_linked`, the memory becomes the image's file. Releases the linker either way. */
bool wk_linker_finish(struct wk_linker *linker, bool is_linked, struct wk_error *error);

#endif
