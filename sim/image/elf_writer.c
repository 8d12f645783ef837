#include "image/elf_writer.h"

#include "image/bytes.h"

#include <errno.h>
#include <gelf.h>
#include <sys/mman.h>
#include <unistd.h>

#define PAGE 0x1000U
#define HEADER_BYTES (WK_TEXT_ADDRESS - WK_IMAGE_BASE)
#define NOTE_OWNER "walkcheck"
#define NOTE_TYPE 0x574b /* no tool gives it another meaning */

static const struct {
    const char *name;
    uint32_t section_flags;
    uint32_t segment_flags;
} part_kinds[WK_PART_COUNT] = {
    [WK_PART_TEXT] = {".text", SHF_EXECINSTR, PF_R | PF_X},
    [WK_PART_RODATA] = {".rodata", 0, PF_R},
    [WK_PART_EH_FRAME_HDR] = {".eh_frame_hdr", 0, PF_R},
    [WK_PART_EH_FRAME] = {".eh_frame", 0, PF_R},
    [WK_PART_DATA] = {".data", SHF_WRITE, PF_R | PF_W},
    [WK_PART_BSS] = {".bss", SHF_WRITE, PF_R | PF_W},
};

/* libelf keeps pointers to the buffers here until the file is written. */
struct writer {
    const struct wk_elf_plan *plan;
    Elf *elf;
    bool failed;
    uint64_t offset; /* of the end of the file so far */
    size_t section_of[WK_PART_COUNT];
    GElf_Phdr segments[WK_PART_COUNT + 1];
    size_t segment_count;
    wk_bytes note;
    wk_bytes names; /* of symbols and of sections */
    void *symbols;
};

static uint64_t round_up(uint64_t value, uint64_t unit)
{
    return (value + unit - 1) / unit * unit;
}

static uint32_t add_name(struct writer *writer, const char *name)
{
    const size_t offset = writer->names.count;
    wk_put_bytes(&writer->names, name, strlen(name) + 1);
    return (uint32_t)offset;
}

/* Places the section at the end of the file, and returns its data. */
static Elf_Data *add_section(struct writer *writer, GElf_Shdr *header, const void *bytes,
                             Elf_Type type, size_t *index)
{
    Elf_Scn *section = elf_newscn(writer->elf);
    Elf_Data *data = elf_newdata(section);
    header->sh_offset = round_up(writer->offset, header->sh_addralign);
    if (!data || !gelf_update_shdr(section, header)) {
        writer->failed = true;
        return NULL;
    }
    data->d_buf = (void *)bytes;
    data->d_type = type;
    data->d_size = header->sh_size;
    data->d_align = 1;
    writer->offset = header->sh_offset + (header->sh_type == SHT_NOBITS ? 0 : header->sh_size);
    *index = elf_ndxscn(section);
    return data;
}

static GElf_Phdr *segment_for(struct writer *writer, enum wk_part part)
{
    const uint64_t address = writer->plan->parts[part].address;
    const uint32_t flags = part_kinds[part].segment_flags;
    GElf_Phdr *segment = &writer->segments[writer->segment_count];
    if (writer->segment_count && flags == PF_R && segment[-1].p_flags == PF_R)
        return segment - 1;
    writer->segment_count++;
    /* The file's headers share the first page if there is room for them. */
    const bool holds_headers = writer->segment_count == 1 && address % PAGE >= HEADER_BYTES;
    *segment = (GElf_Phdr){
        .p_type = PT_LOAD,
        .p_flags = flags,
        .p_offset = part == WK_PART_BSS || holds_headers ? 0 : round_up(writer->offset, PAGE),
        .p_vaddr = address / PAGE * PAGE,
        .p_paddr = address / PAGE * PAGE,
        .p_align = PAGE,
    };
    return segment;
}

static int compare_segments(const void *a, const void *b)
{
    return WK_ORDER(((const GElf_Phdr *)a)->p_vaddr, ((const GElf_Phdr *)b)->p_vaddr);
}

static void add_parts(struct writer *writer)
{
    GElf_Phdr search_table = {.p_type = PT_GNU_EH_FRAME, .p_flags = PF_R, .p_align = 4};
    for (enum wk_part part = 0; part < WK_PART_COUNT; part++) {
        const struct wk_section *contents = &writer->plan->parts[part];
        if (!contents->size)
            continue;
        GElf_Phdr *segment = segment_for(writer, part);
        segment->p_memsz = contents->address + contents->size - segment->p_vaddr;
        if (part != WK_PART_BSS) {
            segment->p_filesz = segment->p_memsz;
            writer->offset = segment->p_offset + contents->address - segment->p_vaddr;
        }
        GElf_Shdr header = {
            .sh_name = add_name(writer, part_kinds[part].name),
            .sh_type = part == WK_PART_BSS ? SHT_NOBITS : SHT_PROGBITS,
            .sh_flags = SHF_ALLOC | part_kinds[part].section_flags,
            .sh_addr = contents->address,
            .sh_size = contents->size,
            .sh_addralign = contents->address % 4 ? 1 : 4,
        };
        add_section(writer, &header, contents->bytes, ELF_T_BYTE, &writer->section_of[part]);
        if (part == WK_PART_EH_FRAME_HDR) {
            search_table.p_offset = header.sh_offset;
            search_table.p_vaddr = search_table.p_paddr = contents->address;
            search_table.p_filesz = search_table.p_memsz = contents->size;
        }
    }
    qsort(writer->segments, writer->segment_count, sizeof *writer->segments, compare_segments);
    if (search_table.p_memsz)
        writer->segments[writer->segment_count++] = search_table;
}

static void put_padded(wk_bytes *out, const void *bytes, size_t size)
{
    wk_put_bytes(out, bytes, size);
    wk_put_integer(out, 0, round_up(size, 4) - size, false);
}

static void add_note(struct writer *writer)
{
    size_t size = 0;
    uint8_t *contents = wk_notes_encode(writer->plan->notes, &size);
    const uint64_t fields[] = {sizeof NOTE_OWNER, size, NOTE_TYPE};
    for (size_t i = 0; i < WK_COUNT(fields); i++)
        wk_put_integer(&writer->note, fields[i], 4, (int)writer->plan->arch->target.big_endian);
    put_padded(&writer->note, NOTE_OWNER, sizeof NOTE_OWNER);
    put_padded(&writer->note, contents, size);
    free(contents);
    GElf_Shdr header = {.sh_name = add_name(writer, WK_NOTES_SECTION),
                        .sh_type = SHT_NOTE,
                        .sh_size = writer->note.count,
                        .sh_addralign = 4};
    size_t index = 0;
    add_section(writer, &header, writer->note.items, ELF_T_BYTE, &index);
}

static GElf_Sym symbol_entry(struct writer *writer, const struct wk_elf_symbol *symbol)
{
    const bool is_function = symbol->part == WK_PART_TEXT;
    return (GElf_Sym){
        .st_name = add_name(writer, symbol->name),
        .st_info = GELF_ST_INFO(STB_GLOBAL, is_function ? STT_FUNC : STT_OBJECT),
        .st_shndx = (GElf_Section)writer->section_of[symbol->part],
        .st_value = symbol->address + (is_function ? writer->plan->arch->mode_bit : 0),
        .st_size = symbol->size,
    };
}

static void add_symbols(struct writer *writer)
{
    const struct wk_elf_plan *plan = writer->plan;
    /* ARM tools learn the instruction set from a mapping symbol. */
    const bool is_mapped = plan->arch->target.elf_machine == EM_ARM;
    const size_t locals = 1 + is_mapped;
    size_t index = 0;
    writer->failed |= elf_getshdrnum(writer->elf, &index) != 0;
    GElf_Shdr header = {
        .sh_name = add_name(writer, ".symtab"),
        .sh_type = SHT_SYMTAB,
        .sh_size = gelf_fsize(writer->elf, ELF_T_SYM, locals + plan->symbol_count, EV_CURRENT),
        .sh_link = (GElf_Word)index + 1,
        .sh_info = (GElf_Word)locals,
        .sh_addralign = plan->arch->target.word_size,
        .sh_entsize = gelf_fsize(writer->elf, ELF_T_SYM, 1, EV_CURRENT),
    };
    writer->symbols = wk_zalloc(header.sh_size, 1);
    Elf_Data *data = add_section(writer, &header, writer->symbols, ELF_T_SYM, &index);
    if (is_mapped) {
        GElf_Sym mapping = {.st_name = add_name(writer, plan->arch->mode_bit ? "$t" : "$a"),
                            .st_shndx = (GElf_Section)writer->section_of[WK_PART_TEXT],
                            .st_value = plan->parts[WK_PART_TEXT].address};
        writer->failed |= !gelf_update_sym(data, 1, &mapping);
    }
    for (size_t i = 0; i < plan->symbol_count; i++) {
        GElf_Sym entry = symbol_entry(writer, &plan->symbols[i]);
        writer->failed |= !gelf_update_sym(data, (int)(locals + i), &entry);
    }
}

static size_t add_names(struct writer *writer)
{
    GElf_Shdr header = {
        .sh_name = add_name(writer, ".strtab"), .sh_type = SHT_STRTAB, .sh_addralign = 1};
    header.sh_size = writer->names.count;
    size_t index = 0;
    add_section(writer, &header, writer->names.items, ELF_T_BYTE, &index);
    return index;
}

static bool describe(struct writer *writer)
{
    const struct wk_arch *arch = writer->plan->arch;
    GElf_Ehdr header;
    if (!gelf_newehdr(writer->elf, arch->target.word_size == 8 ? ELFCLASS64 : ELFCLASS32))
        return false;
    elf_flagelf(writer->elf, ELF_C_SET, ELF_F_LAYOUT);
    add_name(writer, "");
    writer->offset = HEADER_BYTES;
    add_parts(writer);
    if (writer->plan->notes)
        add_note(writer);
    add_symbols(writer);
    const size_t names = add_names(writer);
    if (!gelf_newphdr(writer->elf, writer->segment_count) || !gelf_getehdr(writer->elf, &header))
        return false;
    for (size_t i = 0; i < writer->segment_count; i++)
        writer->failed |= !gelf_update_phdr(writer->elf, (int)i, &writer->segments[i]);
    header.e_ident[EI_DATA] = arch->target.big_endian ? ELFDATA2MSB : ELFDATA2LSB;
    header.e_type = ET_EXEC;
    header.e_machine = (GElf_Half)arch->target.elf_machine;
    header.e_version = EV_CURRENT;
    header.e_entry = writer->plan->entry + arch->mode_bit;
    header.e_phoff = gelf_fsize(writer->elf, ELF_T_EHDR, 1, EV_CURRENT);
    header.e_shoff = round_up(writer->offset, 8);
    header.e_flags = arch->elf_flags;
    header.e_shstrndx = (GElf_Half)names;
    return gelf_update_ehdr(writer->elf, &header) && !writer->failed;
}

/* libelf writes only to a descriptor. */
static uint8_t *write_through(int descriptor, const struct wk_elf_plan *plan, size_t *size,
                              struct wk_error *error)
{
    elf_version(EV_CURRENT);
    struct writer writer = {.plan = plan, .elf = elf_begin(descriptor, ELF_C_WRITE, NULL)};
    const int64_t length =
        writer.elf && describe(&writer) ? elf_update(writer.elf, ELF_C_WRITE) : -1;
    if (length < 0)
        wk_fail(error, "cannot write an ELF image: %s", elf_errmsg(-1));
    elf_end(writer.elf);
    free(writer.note.items);
    free(writer.names.items);
    free(writer.symbols);
    if (length < 0)
        return NULL;
    *size = (size_t)length;
    uint8_t *bytes = wk_resize(NULL, *size, 1);
    if (pread(descriptor, bytes, *size, 0) == length)
        return bytes;
    wk_fail(error, "cannot read back an ELF image: %s", strerror(errno));
    free(bytes);
    return NULL;
}

uint8_t *wk_elf_write(const struct wk_elf_plan *plan, size_t *size, struct wk_error *error)
{
    const int descriptor = memfd_create("image", MFD_CLOEXEC);
    if (descriptor < 0) {
        wk_fail(error, "cannot write an ELF image: %s", strerror(errno));
        return NULL;
    }
    uint8_t *bytes = write_through(descriptor, plan, size, error);
    close(descriptor);
    return bytes;
}
