/* Writes a static executable whose parts already have their addresses. */
#ifndef WK_IMAGE_ELF_WRITER_H
#define WK_IMAGE_ELF_WRITER_H

#include "arch/arch.h"
#include "image/notes.h"

/* Where a scenario's code goes, after the file's headers. */
#define WK_IMAGE_BASE 0x400000U
#define WK_TEXT_ADDRESS 0x400200U

/* The read-only three make up one segment, in this order. No two segments share a page. */
enum wk_part {
    WK_PART_TEXT,
    WK_PART_RODATA,
    WK_PART_EH_FRAME_HDR,
    WK_PART_EH_FRAME,
    WK_PART_DATA,
    WK_PART_BSS, /* has no bytes */
};
#define WK_PART_COUNT 6

struct wk_elf_symbol {
    char *name;
    enum wk_part part; /* in WK_PART_TEXT, a function */
    uint64_t address;
    uint64_t size;
};

struct wk_elf_plan {
    const struct wk_arch *arch;
    uint64_t entry;                         /* without a mode bit, like the symbols */
    struct wk_section parts[WK_PART_COUNT]; /* an empty one is left out */
    const struct wk_elf_symbol *symbols;
    size_t symbol_count;
    const struct wk_notes *notes; /* or NULL */
};

/* The caller frees the result. NULL on failure. */
uint8_t *wk_elf_write(const struct wk_elf_plan *plan, size_t *size, struct wk_error *error);

#endif
