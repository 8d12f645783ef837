/* Section headers: the unwind tables, and the note of a built image. */
#include "image/reader.h"

#define COMPRESSED_WITH_ZSTD 2 /* ELFCOMPRESS_ZSTD, which libelf reads from 0.189 on */

static bool take_notes(struct wk_image *image, Elf_Scn *section, const GElf_Shdr *header,
                       struct wk_error *error)
{
    Elf_Data *data = elf_getdata(section, NULL);
    GElf_Nhdr note;
    size_t name_at;
    size_t contents_at;
    if (image->notes || !data || !gelf_getnote(data, 0, &note, &name_at, &contents_at))
        return wk_fail(error, "%s: " WK_NOTES_SECTION " is damaged", image->name);
    struct wk_error cause;
    image->notes = wk_notes_decode((uint8_t *)data->d_buf + contents_at, note.n_descsz, &cause);
    if (!image->notes)
        return wk_fail(error, "%s: %s", image->name, cause.message);
    memset(image->bytes + header->sh_offset, 0, header->sh_size);

    const struct wk_arch *arch = wk_arch_named(image->notes->arch);
    if (!arch || arch->target.elf_machine != image->arch->target.elf_machine ||
        arch->target.word_size != image->arch->target.word_size)
        return wk_fail(error, "%s: the note and the ELF header name different architectures",
                       image->name);
    image->arch = arch;
    return true;
}

/* libdw has decompressed the sections that it knows, if it could open the file at all. */
static struct wk_section decompressed(struct wk_image *image, size_t index, const char *name)
{
    Elf_Scn *section = elf_getscn(wk_image_debug_info(image)->elf, index);
    GElf_Chdr form = {0};
    const Elf_Data *data = elf_getdata(section, NULL);
    int status = 0;
    if (gelf_getchdr(section, &form))
        status = elf_compress(section, 0, 0);
    else if (data && data->d_size >= 4 && memcmp(data->d_buf, "ZLIB", 4) == 0)
        status = elf_compress_gnu(section, 0, 0);
    data = status < 0 ? NULL : elf_getdata(section, NULL);
    if (data)
        return (struct wk_section){data->d_buf, data->d_size, 0};
    free(image->unread_table);
    image->unread_table = wk_format("%s, compressed with %s, was not read (libelf: %s); `objcopy "
                                    "--decompress-debug-sections` gives a plain copy",
                                    name,
                                    form.ch_type == COMPRESSED_WITH_ZSTD ? "zstd"
                                    : form.ch_type <= ELFCOMPRESS_ZLIB   ? "zlib"
                                                                         : "an unknown method",
                                    elf_errmsg(-1));
    return (struct wk_section){0};
}

const char *wk_image_unread_table(const struct wk_image *image)
{
    return image->unread_table;
}

struct wk_section *wk_image_table_named(struct wk_image *image, const char *name)
{
    const struct {
        const char *name;
        struct wk_section *table;
    } tables[] = {
        {".eh_frame", &image->eh_frame},
        {"__eh_frame", &image->eh_frame},
        {".eh_frame_hdr", &image->eh_frame_hdr},
        {".debug_frame", &image->debug_frame},
        {".zdebug_frame", &image->debug_frame},
        {".ARM.exidx", &image->exidx},
        {".sframe", &image->sframe},
        {".pdata", &image->pdata},
        {"__unwind_info", &image->unwind_info},
        {WK_SIGNAL_FRAMES_SECTION, &image->signal_frames},
    };
    for (size_t i = 0; i < WK_COUNT(tables); i++)
        if (strcmp(tables[i].name, name) == 0)
            return tables[i].table;
    return NULL;
}

static bool read_section(struct wk_image *image, Elf_Scn *section, size_t names,
                         struct wk_error *error)
{
    const size_t index = elf_ndxscn(section);
    GElf_Shdr header;
    if (!gelf_getshdr(section, &header))
        return wk_fail(error, "%s: section %zu: %s", image->name, index, elf_errmsg(-1));
    if (header.sh_type == SHT_NULL || !header.sh_size)
        return true;
    const bool in_file = header.sh_type != SHT_NOBITS;
    if (in_file && !wk_image_holds(image, header.sh_offset, header.sh_size))
        return wk_fail(error, "%s: truncated: section %zu reaches past the end of the file",
                       image->name, index);
    const char *name = elf_strptr(image->elf, names, header.sh_name);
    if (!name)
        return wk_fail(error, "%s: section %zu has no readable name", image->name, index);

    const bool loaded = header.sh_flags & SHF_ALLOC && !(header.sh_flags & SHF_TLS);
    if (loaded)
        WK_APPEND(&image->layout.sections,
                  (struct wk_image_section){name, header.sh_addr, header.sh_addr + header.sh_size,
                                            header.sh_flags & SHF_EXECINSTR});
    struct wk_section *table = wk_image_table_named(image, name);
    if (table && in_file)
        *table = header.sh_flags & SHF_COMPRESSED || name[1] == 'z'
                     ? decompressed(image, index, name)
                     : (struct wk_section){image->bytes + header.sh_offset, header.sh_size,
                                           loaded ? header.sh_addr : 0};
    if (in_file && strcmp(name, WK_NOTES_SECTION) == 0)
        return take_notes(image, section, &header, error);
    return true;
}

bool wk_image_read_sections(struct wk_image *image, const GElf_Ehdr *header, struct wk_error *error)
{
    if (!header->e_shoff)
        return true;
    const size_t size = gelf_fsize(image->elf, ELF_T_SHDR, WK_MAX(header->e_shnum, 1U), EV_CURRENT);
    if (!wk_image_holds(image, header->e_shoff, size))
        return wk_fail(error, "%s: truncated: the section headers reach past the end of the file",
                       image->name);
    if (header->e_shoff % image->arch->target.word_size)
        return wk_fail(error, "%s: the section headers are misaligned", image->name);
    size_t names;
    if (elf_getshdrstrndx(image->elf, &names) != 0)
        return wk_fail(error, "%s: section names: %s", image->name, elf_errmsg(-1));
    for (Elf_Scn *section = NULL; (section = elf_nextscn(image->elf, section));)
        if (!read_section(image, section, names, error))
            return false;
    return true;
}

const struct wk_image_section *wk_image_section_at(const struct wk_image *image, uint64_t address)
{
    WK_EACH (section, &image->layout.sections)
        if (address >= section->start && address < section->end)
            return section;
    return NULL;
}

static uint32_t relative_type(uint32_t machine)
{
    static const uint32_t types[][2] = {
        {EM_X86_64, R_X86_64_RELATIVE},   {EM_386, R_386_RELATIVE},
        {EM_AARCH64, R_AARCH64_RELATIVE}, {EM_ARM, R_ARM_RELATIVE},
        {EM_RISCV, R_RISCV_RELATIVE},     {EM_PPC, R_PPC_RELATIVE},
        {EM_S390, R_390_RELATIVE},
    };
    for (size_t i = 0; i < WK_COUNT(types); i++)
        if (types[i][0] == machine)
            return types[i][1];
    return 0;
}

/* An even entry is an address. An odd one is a bitmap of the words that come next. */
static void add_packed(const struct wk_image *image, const GElf_Shdr *header,
                       wk_own_relocations *relocations)
{
    const struct wk_target *target = &image->arch->target;
    const uint32_t word = target->word_size;
    uint64_t next = 0;
    for (uint64_t at = 0; at + word <= header->sh_size; at += word) {
        const uint64_t entry = wk_load_integer(target, image->bytes + header->sh_offset + at, word);
        const bool is_bitmap = entry & 1;
        next = is_bitmap ? next : entry;
        for (uint32_t bit = 1; bit < (is_bitmap ? 8 * word : 2); bit++, next += word)
            if (!is_bitmap || entry >> bit & 1)
                WK_APPEND(relocations, (struct wk_own_relocation){.address = next});
    }
}

/* Such a program loads only two kinds, so whatever is not relative is an IFUNC's. */
wk_own_relocations wk_image_own_relocations(const struct wk_image *image)
{
    wk_own_relocations relocations = {0};
    const uint32_t relative = relative_type(image->arch->target.elf_machine);
    for (Elf_Scn *section = NULL;
         !image->layout.interpreter && (section = elf_nextscn(image->elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) || !(header.sh_flags & SHF_ALLOC))
            continue;
        if (header.sh_type == SHT_RELR && wk_image_holds(image, header.sh_offset, header.sh_size))
            add_packed(image, &header, &relocations);
        if (header.sh_type != SHT_RELA && header.sh_type != SHT_REL)
            continue;
        Elf_Data *data = elf_getdata(section, NULL);
        GElf_Rela entry;
        GElf_Rel plain;
        for (int i = 0; gelf_getrela(data, i, &entry) || gelf_getrel(data, i, &plain); i++) {
            if (header.sh_type == SHT_REL)
                entry = (GElf_Rela){plain.r_offset, plain.r_info, 0};
            const uint64_t type = GELF_R_TYPE(entry.r_info);
            if (type && !GELF_R_SYM(entry.r_info))
                WK_APPEND(&relocations,
                          (struct wk_own_relocation){entry.r_offset, (uint64_t)entry.r_addend,
                                                     type != relative});
        }
    }
    return relocations;
}
