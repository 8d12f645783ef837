#include "image/elf_writer.h"

#include "tables/sframe.h"

#include <errno.h>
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
    [WK_PART_SFRAME] = {".sframe", 0, PF_R},
    [WK_PART_EXTAB] = {".ARM.extab", 0, PF_R},
    [WK_PART_EXIDX] = {".ARM.exidx", 0, PF_R},
    [WK_PART_DATA] = {".data", SHF_WRITE, PF_R | PF_W},
    [WK_PART_BSS] = {".bss", SHF_WRITE, PF_R | PF_W},
};

struct wk_elf_writer wk_elf_begin(const struct wk_arch *arch, uint64_t offset)
{
    /* libelf writes only to a descriptor. */
    struct wk_elf_writer writer = {arch, offset, .descriptor = memfd_create("image", MFD_CLOEXEC)};
    elf_version(EV_CURRENT);
    writer.elf = elf_begin(writer.descriptor, ELF_C_WRITE, NULL);
    writer.failed =
        !gelf_newehdr(writer.elf, arch->target.word_size == 8 ? ELFCLASS64 : ELFCLASS32);
    elf_flagelf(writer.elf, ELF_C_SET, ELF_F_LAYOUT);
    wk_put_string(&writer.names, "");
    return writer;
}

size_t wk_elf_add_section(struct wk_elf_writer *writer, const char *name, GElf_Shdr *header,
                          const void *bytes)
{
    Elf_Scn *section = elf_newscn(writer->elf);
    Elf_Data *data = elf_newdata(section);
    header->sh_name = name ? wk_put_string(&writer->names, name) : header->sh_name;
    header->sh_offset = wk_round_up(writer->offset, header->sh_addralign);
    writer->failed |= !data || !gelf_update_shdr(section, header);
    if (writer->failed)
        return 0;
    const size_t size = header->sh_type == SHT_NOBITS ? 0 : header->sh_size;
    data->d_buf = bytes ? wk_copy(bytes, size) : wk_zalloc(size + 1, 1);
    data->d_size = header->sh_size;
    data->d_align = 1;
    WK_APPEND(&writer->buffers, data->d_buf);
    writer->offset = header->sh_offset + size;
    return elf_ndxscn(section);
}

void wk_elf_add_symbols(struct wk_elf_writer *writer, const char *name, GElf_Shdr *header,
                        GElf_Sym *symbols, size_t count)
{
    header->sh_entsize = gelf_fsize(writer->elf, ELF_T_SYM, 1, EV_CURRENT);
    header->sh_size = count * header->sh_entsize;
    const size_t index = wk_elf_add_section(writer, name, header, NULL);
    if (writer->failed)
        return;
    Elf_Data *data = elf_getdata(elf_getscn(writer->elf, index), NULL);
    data->d_type = ELF_T_SYM;
    for (size_t i = 0; i < count; i++)
        writer->failed |= !gelf_update_sym(data, (int)i, &symbols[i]);
}

void wk_elf_add_attributes(struct wk_elf_writer *writer)
{
    /* One vendor's attributes for the whole file: ARMv7E-M, and the microcontroller profile. */
    static const uint8_t bytes[] = {'A', 19, 0, 0, 0, 'a', 'e', 'a', 'b', 'i',
                                    0,   1,  9, 0, 0, 0,   6,   13,  7,   'M'};
    GElf_Shdr header = {.sh_type = SHT_ARM_ATTRIBUTES, .sh_size = sizeof bytes, .sh_addralign = 1};
    if (writer->arch->runs_firmware)
        wk_elf_add_section(writer, ".ARM.attributes", &header, bytes);
}

GElf_Phdr wk_elf_segment(uint32_t type, uint32_t flags, const GElf_Shdr *section, uint64_t align)
{
    const uint64_t address = section->sh_addr;
    const uint64_t size = section->sh_size;
    return (GElf_Phdr){type, flags, section->sh_offset, address, address, size, size, align};
}

static bool add_headers(struct wk_elf_writer *writer, GElf_Ehdr *header, GElf_Phdr *segments)
{
    GElf_Shdr names = {.sh_type = SHT_STRTAB, .sh_addralign = 1};
    names.sh_name = wk_put_string(&writer->names, ".strtab");
    names.sh_size = writer->names.count;
    header->e_shstrndx = (GElf_Half)wk_elf_add_section(writer, NULL, &names, writer->names.items);
    header->e_ident[EI_DATA] = writer->arch->target.big_endian ? ELFDATA2MSB : ELFDATA2LSB;
    header->e_machine = (GElf_Half)writer->arch->target.elf_machine;
    header->e_version = EV_CURRENT;
    header->e_phoff = gelf_fsize(writer->elf, ELF_T_EHDR, 1, EV_CURRENT);
    header->e_shoff = wk_round_up(writer->offset, 8);
    writer->failed |=
        !gelf_update_ehdr(writer->elf, header) || !gelf_newphdr(writer->elf, header->e_phnum);
    for (int i = 0; i < header->e_phnum; i++)
        writer->failed |= !gelf_update_phdr(writer->elf, i, &segments[i]);
    return !writer->failed;
}

uint8_t *wk_elf_finish(struct wk_elf_writer *writer, GElf_Ehdr header, GElf_Phdr *segments,
                       size_t *size, struct wk_error *error)
{
    const int64_t length =
        add_headers(writer, &header, segments) ? elf_update(writer->elf, ELF_C_WRITE) : -1;
    *size = (size_t)length;
    uint8_t *bytes = length < 0 ? NULL : wk_resize(NULL, *size, 1);
    if (!bytes || pread(writer->descriptor, bytes, *size, 0) != length) {
        wk_fail(error, "cannot write an ELF image: %s",
                bytes || writer->descriptor < 0 ? strerror(errno) : elf_errmsg(-1));
        free(bytes);
        bytes = NULL;
    }
    elf_end(writer->elf);
    close(writer->descriptor);
    WK_EACH (buffer, &writer->buffers)
        free(*buffer);
    free(writer->buffers.items);
    free(writer->names.items);
    return bytes;
}

static int compare_segments(const void *a, const void *b)
{
    return WK_ORDER(((const GElf_Phdr *)a)->p_vaddr, ((const GElf_Phdr *)b)->p_vaddr);
}

/* Fills in `segments` and each part's section index, and returns the number of segments. */
static GElf_Half add_parts(struct wk_elf_writer *writer, const struct wk_elf_plan *plan,
                           GElf_Phdr *segments, size_t *section_of)
{
    GElf_Half count = 0;
    GElf_Phdr search_table = {0};
    GElf_Phdr arm_index = {0};
    GElf_Phdr sframe = {0};
    for (enum wk_part part = 0; part < WK_PART_COUNT; part++) {
        const struct wk_section *contents = &plan->parts[part];
        const uint32_t flags = part_kinds[part].segment_flags;
        if (!contents->size)
            continue;
        if (!count || flags != PF_R || segments[count - 1].p_flags != PF_R) {
            /* The file's headers share the first page if there is room for them. */
            const bool holds_headers = !count && contents->address % PAGE >= HEADER_BYTES;
            const uint64_t offset =
                part == WK_PART_BSS || holds_headers ? 0 : wk_round_up(writer->offset, PAGE);
            const uint64_t page = contents->address / PAGE * PAGE;
            segments[count++] = (GElf_Phdr){PT_LOAD, flags, offset, page, page, .p_align = PAGE};
        }
        GElf_Phdr *segment = &segments[count - 1];
        segment->p_memsz = contents->address + contents->size - segment->p_vaddr;
        if (part != WK_PART_BSS) {
            segment->p_filesz = segment->p_memsz;
            writer->offset = segment->p_offset + contents->address - segment->p_vaddr;
        }
        GElf_Shdr header = {
            .sh_type = part == WK_PART_BSS ? SHT_NOBITS : SHT_PROGBITS,
            .sh_flags = SHF_ALLOC | part_kinds[part].section_flags,
            .sh_addr = contents->address,
            .sh_size = contents->size,
            .sh_addralign = contents->address % 4 ? 1 : 4,
        };
        section_of[part] =
            wk_elf_add_section(writer, part_kinds[part].name, &header, contents->bytes);
        if (part == WK_PART_EH_FRAME_HDR)
            search_table = wk_elf_segment(PT_GNU_EH_FRAME, PF_R, &header, 4);
        if (part == WK_PART_EXIDX)
            arm_index = wk_elf_segment(PT_ARM_EXIDX, PF_R, &header, 4);
        if (part == WK_PART_SFRAME)
            sframe = wk_elf_segment(WK_SFRAME_SEGMENT, PF_R, &header, 4);
    }
    qsort(segments, count, sizeof *segments, compare_segments);
    if (search_table.p_memsz)
        segments[count++] = search_table;
    if (arm_index.p_memsz)
        segments[count++] = arm_index;
    if (sframe.p_memsz)
        segments[count++] = sframe;
    return count;
}

static void add_note(struct wk_elf_writer *writer, const struct wk_notes *notes)
{
    size_t size = 0;
    uint8_t *contents = wk_notes_encode(notes, &size);
    const uint64_t fields[] = {sizeof NOTE_OWNER, size, NOTE_TYPE};
    wk_bytes note = {0};
    for (size_t i = 0; i < WK_COUNT(fields); i++)
        wk_put_integer(&note, fields[i], 4, (int)writer->arch->target.big_endian);
    wk_put_string(&note, NOTE_OWNER);
    wk_put_padding(&note, 4);
    wk_put_bytes(&note, contents, size);
    wk_put_padding(&note, 4);
    GElf_Shdr header = {.sh_type = SHT_NOTE, .sh_size = note.count, .sh_addralign = 4};
    wk_elf_add_section(writer, WK_NOTES_SECTION, &header, note.items);
    free(contents);
    free(note.items);
}

static void add_symbol_table(struct wk_elf_writer *writer, const struct wk_elf_plan *plan,
                             const size_t *section_of)
{
    size_t index = 0;
    writer->failed |= elf_getshdrnum(writer->elf, &index) != 0;
    GElf_Shdr header = {.sh_name = wk_put_string(&writer->names, ".symtab"),
                        .sh_type = SHT_SYMTAB,
                        .sh_link = (GElf_Word)index + 1, /* .strtab comes next */
                        .sh_info = 1,                    /* the number of local symbols */
                        .sh_addralign = plan->arch->target.word_size};
    GElf_Sym *entries = wk_zalloc(plan->symbol_count + 2, sizeof *entries);
    /* ARM tools learn the instruction set from a mapping symbol. */
    if (plan->arch->target.elf_machine == EM_ARM)
        entries[header.sh_info++] =
            (GElf_Sym){.st_name = wk_put_string(&writer->names, plan->arch->mode_bit ? "$t" : "$a"),
                       .st_shndx = (GElf_Section)section_of[WK_PART_TEXT],
                       .st_value = plan->parts[WK_PART_TEXT].address};
    for (size_t i = 0; i < plan->symbol_count; i++) {
        const struct wk_elf_symbol *symbol = &plan->symbols[i];
        const bool is_function = symbol->part == WK_PART_TEXT;
        entries[header.sh_info + i] = (GElf_Sym){
            .st_name = wk_put_string(&writer->names, symbol->name),
            .st_info = GELF_ST_INFO(STB_GLOBAL, is_function ? STT_FUNC : STT_OBJECT),
            .st_shndx = (GElf_Section)section_of[symbol->part],
            .st_value = symbol->address + (is_function ? plan->arch->mode_bit : 0),
            .st_size = symbol->size,
        };
    }
    wk_elf_add_symbols(writer, NULL, &header, entries, header.sh_info + plan->symbol_count);
    free(entries);
}

uint8_t *wk_elf_write(const struct wk_elf_plan *plan, size_t *size, struct wk_error *error)
{
    struct wk_elf_writer writer = wk_elf_begin(plan->arch, HEADER_BYTES);
    GElf_Phdr segments[WK_PART_COUNT + 1];
    size_t section_of[WK_PART_COUNT] = {0};
    const GElf_Ehdr header = {.e_type = ET_EXEC,
                              .e_entry = plan->entry + plan->arch->mode_bit,
                              .e_flags = plan->arch->elf_flags,
                              .e_phnum = add_parts(&writer, plan, segments, section_of)};
    if (plan->notes)
        add_note(&writer, plan->notes);
    wk_elf_add_attributes(&writer);
    add_symbol_table(&writer, plan, section_of);
    return wk_elf_finish(&writer, header, segments, size, error);
}
