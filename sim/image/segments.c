/* Program headers. */
#include "image/reader.h"
#include "tables/sframe.h"

#define ADDRESS_LIMIT_64 ((uint64_t)1 << 47)
#define ADDRESS_LIMIT_32 0xffff0000U

static uint32_t permissions_of(uint32_t flags)
{
    return (flags & PF_R ? WK_PROT_READ : 0U) | (flags & PF_W ? WK_PROT_WRITE : 0U) |
           (flags & PF_X ? WK_PROT_EXEC : 0U);
}

bool wk_image_add_segment(struct wk_image *image, struct wk_image_segment segment,
                          struct wk_error *error)
{
    struct wk_image_layout *layout = &image->layout;
    const uint64_t limit = image->arch->target.word_size == 8 ? ADDRESS_LIMIT_64 : ADDRESS_LIMIT_32;
    if (segment.file_size && !wk_image_holds(image, segment.offset, segment.file_size))
        return wk_fail(error, "%s: truncated: a segment reaches past the end of the file",
                       image->name);
    if (segment.file_size > segment.memory_size)
        return wk_fail(error, "%s: a segment is larger in the file than in memory", image->name);
    if (segment.address > limit || segment.memory_size > limit - segment.address)
        return wk_fail(error, "%s: a segment lies outside a program's address space", image->name);
    if (!segment.memory_size)
        return true;
    if (segment.address < layout->end)
        return wk_fail(error, "%s: segments overlap or are out of order", image->name);
    if (!layout->segments.count)
        layout->start = segment.address;
    layout->end = segment.address + segment.memory_size;
    segment.offset = segment.file_size ? segment.offset : 0;
    WK_APPEND(&layout->segments, segment);
    return true;
}

static struct wk_section contents_of(const struct wk_image *image, const GElf_Phdr *entry)
{
    if (!entry->p_filesz || !wk_image_holds(image, entry->p_offset, entry->p_filesz))
        return (struct wk_section){0};
    return (struct wk_section){image->bytes + entry->p_offset, entry->p_filesz, entry->p_vaddr};
}

static bool read_entry(struct wk_image *image, const GElf_Phdr *entry, struct wk_error *error)
{
    const struct wk_section contents = contents_of(image, entry);
    switch (entry->p_type) {
    case PT_LOAD:
        return wk_image_add_segment(image,
                                    (struct wk_image_segment){entry->p_vaddr, entry->p_memsz,
                                                              entry->p_offset, entry->p_filesz,
                                                              permissions_of(entry->p_flags)},
                                    error);
    case PT_INTERP:
        if (!contents.bytes || !memchr(contents.bytes, 0, contents.size))
            return wk_fail(error, "%s: the dynamic loader's name is cut off", image->name);
        image->layout.interpreter = (const char *)contents.bytes;
        return true;
    case PT_GNU_STACK:
        image->layout.executable_stack = entry->p_flags & PF_X;
        return true;
    case PT_GNU_EH_FRAME:
        image->eh_frame_hdr = contents;
        return true;
    case WK_SFRAME_SEGMENT:
        image->sframe = contents;
        return true;
    case PT_ARM_EXIDX:
        if (image->arch->target.elf_machine == EM_ARM)
            image->exidx = contents;
        return true;
    default:
        return true;
    }
}

static int compare_addresses(const void *a, const void *b)
{
    return WK_ORDER(((const GElf_Phdr *)a)->p_vaddr, ((const GElf_Phdr *)b)->p_vaddr);
}

static void add_flash_copy(struct wk_image *image, const GElf_Phdr *entry)
{
    if (entry->p_type == PT_LOAD && entry->p_filesz && entry->p_paddr != entry->p_vaddr)
        WK_APPEND(&image->layout.flash_copies,
                  (struct wk_image_segment){entry->p_paddr, entry->p_filesz, entry->p_offset,
                                            entry->p_filesz, WK_PROT_READ});
}

/* Firmware lists its segments as they lie in flash, which need not be as they are used. */
static bool read_entries(struct wk_image *image, size_t count, struct wk_error *error)
{
    GElf_Phdr *entries = wk_zalloc(count + 1, sizeof *entries);
    bool is_sound = true;
    for (size_t i = 0; is_sound && i < count; i++)
        is_sound = gelf_getphdr(image->elf, (int)i, &entries[i]) ||
                   wk_fail(error, "%s: program header %zu: %s", image->name, i, elf_errmsg(-1));
    if (image->arch->runs_firmware)
        qsort(entries, count, sizeof *entries, compare_addresses);
    for (size_t i = 0; is_sound && i < count; i++) {
        is_sound = read_entry(image, &entries[i], error);
        if (image->arch->runs_firmware)
            add_flash_copy(image, &entries[i]);
    }
    free(entries);
    return is_sound;
}

bool wk_image_read_segments(struct wk_image *image, const GElf_Ehdr *header, struct wk_error *error)
{
    struct wk_image_layout *layout = &image->layout;
    layout->movable = header->e_type == ET_DYN;
    layout->entry = header->e_entry;
    layout->elf_flags = header->e_flags;
    layout->header_size = (uint32_t)gelf_fsize(image->elf, ELF_T_PHDR, 1, EV_CURRENT);
    layout->header_count = header->e_phnum;
    if (!wk_image_holds(image, header->e_phoff, (uint64_t)header->e_phnum * layout->header_size))
        return wk_fail(error, "%s: truncated: the program headers reach past the end of the file",
                       image->name);
    if (header->e_phoff % image->arch->target.word_size)
        return wk_fail(error, "%s: the program headers are misaligned", image->name);
    if (!read_entries(image, header->e_phnum, error))
        return false;
    image->base = layout->start;
    WK_EACH (segment, &layout->segments)
        if (header->e_phoff - segment->offset < segment->file_size)
            layout->headers = segment->address + header->e_phoff - segment->offset;
    return layout->segments.count || wk_fail(error, "%s: has nothing to load", image->name);
}

const uint8_t *wk_image_bytes_at(const struct wk_image *image, uint64_t address, size_t *available)
{
    WK_EACH (segment, &image->layout.segments) {
        const uint64_t offset = address - segment->address;
        if (offset < segment->file_size) {
            *available = segment->file_size - offset;
            return image->bytes + segment->offset + offset;
        }
    }
    *available = 0;
    return NULL;
}
