/* The inside of an image, shared by the files that read one. */
#ifndef WK_IMAGE_READER_H
#define WK_IMAGE_READER_H

#include "image/image.h"

#include <elfutils/libdw.h>
#include <gelf.h>

struct wk_symbol_name {
    struct wk_symbol symbol;
    uint32_t rank; /* among symbols of one name, the lowest is the one meant */
    bool is_ifunc;
};

struct wk_content_change {
    uint64_t address;
    enum wk_content content;
};

/* Opened on first use, over a copy of the file: libelf rewrites headers when it decompresses. */
struct wk_debug_info {
    uint8_t *bytes;
    Elf *elf;
    Dwarf *dwarf;
    Dwarf *separate; /* of the debug file */
};

struct wk_remembered_name {
    char *name;
    struct wk_spelled functions;
};

/* What is worked out on first use. */
struct wk_image_cache {
    bool has_entries;
    WK_ARRAY(struct wk_range) entries; /* the code of each unwind entry, by address */
    bool has_crt;
    struct wk_range crt;
    WK_ARRAY(struct wk_remembered_name) names;
};

typedef WK_ARRAY(struct wk_symbol) wk_symbols;

struct wk_image {
    char *name;
    char *path;
    uint8_t *bytes;
    size_t size;
    Elf *elf; /* NULL for another format */
    const struct wk_arch *arch;
    struct wk_notes *notes;
    struct wk_image *companion;
    struct wk_image_layout layout;
    struct wk_section eh_frame;
    struct wk_section eh_frame_hdr;
    struct wk_section debug_frame;
    struct wk_section exidx;
    struct wk_section signal_frames;
    struct wk_section sframe;
    struct wk_section pdata;
    struct wk_section unwind_info;
    uint64_t base;  /* as in wk_module */
    bool is_object; /* `bytes` are its sections, linked */
    WK_ARRAY(struct wk_fixup) fixups;
    WK_ARRAY(struct wk_image_entry) entries;
    WK_ARRAY(void *) blocks; /* that names point into */
    char *unread_table;
    Elf *debug_file; /* or NULL */
    bool starts_with_libc;
    bool has_libgcc; /* walkcheck has linked it in */
    wk_symbols functions;
    wk_symbols bare_functions; /* if there is a debug file: those known without it */
    WK_ARRAY(struct wk_symbol_name) names;
    WK_ARRAY(struct wk_content_change) contents;
    struct wk_debug_info *debug;
    struct wk_image_cache *cache;
};

static inline bool wk_image_holds(const struct wk_image *image, uint64_t offset, uint64_t size)
{
    return offset <= image->size && size <= image->size - offset;
}

/* The first section of an SHT_... type; NULL if there is none. */
Elf_Data *wk_elf_section_data(Elf *elf, uint32_t type, GElf_Shdr *header);
/* Whether other files can bind to this symbol, and may expect the ABI's convention of it. */
bool wk_elf_symbol_is_public(const GElf_Sym *entry, const char *name);
/* The name of the file's ABI, if its target does not have that; else NULL. */
const char *wk_elf_lacking_abi(const GElf_Ehdr *header);
/* NULL if unsupported. `address` tells Thumb from ARM. */
const struct wk_arch *wk_elf_arch(const GElf_Ehdr *header, uint64_t address);

/* Segments come in order of address. */
bool wk_image_add_segment(struct wk_image *image, struct wk_image_segment segment,
                          struct wk_error *error);
/* NULL unless a section of that name holds an unwind table. */
struct wk_section *wk_image_table_named(struct wk_image *image, const char *name);

/* A symbol in code, from another format than ELF. */
struct wk_plain_symbol {
    const char *name;
    uint64_t start;
    uint64_t end;     /* at the latest */
    bool is_function; /* otherwise it may be only a label */
    bool is_global;
    bool is_exported;
};
typedef WK_ARRAY(struct wk_plain_symbol) wk_plain_symbols;
/* In place of wk_image_read_symbols. */
void wk_image_take_symbols(struct wk_image *image, const wk_plain_symbols *symbols);
/* Cortex-M if the file says that it is for one, and otherwise `arch`, which may be NULL. */
const struct wk_arch *wk_elf_profile(Elf *elf, const struct wk_arch *arch);

bool wk_image_read_segments(struct wk_image *image, const GElf_Ehdr *header,
                            struct wk_error *error);
bool wk_image_read_sections(struct wk_image *image, const GElf_Ehdr *header,
                            struct wk_error *error);
bool wk_image_read_symbols(struct wk_image *image, struct wk_error *error);

/* By build-id or .gnu_debuglink, and only on this machine. NULL if none is found. */
Elf *wk_open_debug_file(const struct wk_image *image);

const struct wk_debug_info *wk_image_debug_info(const struct wk_image *image);
void wk_debug_info_destroy(struct wk_debug_info *debug);

#endif
