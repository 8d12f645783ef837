/* Writes ELF files through libelf: a static executable from a plan, or any other step by step. */
#ifndef WK_IMAGE_ELF_WRITER_H
#define WK_IMAGE_ELF_WRITER_H

#include "arch/arch.h"
#include "image/bytes.h"
#include "image/notes.h"

#include <gelf.h>

/* Where a scenario's code goes, after the file's headers. */
#define WK_IMAGE_BASE 0x400000U
#define WK_TEXT_ADDRESS 0x400200U

/* The read-only six make up one segment, in this order. No two segments share a page. */
enum wk_part {
    WK_PART_TEXT,
    WK_PART_RODATA,
    WK_PART_EH_FRAME_HDR,
    WK_PART_EH_FRAME,
    WK_PART_SFRAME,
    WK_PART_EXTAB,
    WK_PART_EXIDX,
    WK_PART_DATA,
    WK_PART_BSS, /* has no bytes */
};
#define WK_PART_COUNT 9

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

struct wk_elf_writer {
    const struct wk_arch *arch;
    uint64_t offset; /* of the end of the file so far */
    int descriptor;
    Elf *elf;
    bool failed; /* reported by wk_elf_finish */
    wk_bytes names;
    WK_ARRAY(void *) buffers; /* libelf points into these until the file is written */
};

/* Sections start at `offset`, which leaves room for the file's and the program's headers. */
struct wk_elf_writer wk_elf_begin(const struct wk_arch *arch, uint64_t offset);
/* Both copy their contents to the end of the file and complete `header`, which keeps its own name
 * if `name` is NULL. The first returns the section's index. */
size_t wk_elf_add_section(struct wk_elf_writer *writer, const char *name, GElf_Shdr *header,
                          const void *bytes);
void wk_elf_add_symbols(struct wk_elf_writer *writer, const char *name, GElf_Shdr *header,
                        GElf_Sym *symbols, size_t count);
/* Says which processor the file is for, where its header cannot. */
void wk_elf_add_attributes(struct wk_elf_writer *writer);
/* A segment with the extent of `section`. */
GElf_Phdr wk_elf_segment(uint32_t type, uint32_t flags, const GElf_Shdr *section, uint64_t align);
/* Of `header` it takes the type, entry, flags and e_phnum. The result is as wk_elf_write's. */
uint8_t *wk_elf_finish(struct wk_elf_writer *writer, GElf_Ehdr header, GElf_Phdr *segments,
                       size_t *size, struct wk_error *error);

#endif
