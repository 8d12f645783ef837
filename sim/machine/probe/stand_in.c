#include "machine/probe/stand_in.h"

#include "image/elf_writer.h"
#include "machine/linux/file_mappings.h"

#define OWN_HEADERS 3
/* In the page of its dynamic section, zeros that serve as every table that the loader asks for. */
#define EMPTY_TABLES (WK_PAGE / 2)

bool wk_can_stand_in(const struct wk_loaded *loaded)
{
    const struct wk_image_layout *layout = wk_image_layout(loaded->image);
    return layout->headers - wk_page_down(layout->start) ==
           (wk_image_arch(loaded->image)->target.word_size == 8 ? sizeof(Elf64_Ehdr)
                                                                : sizeof(Elf32_Ehdr));
}

/* It names nothing and needs nothing, so the module takes no part in linking. Returns its address.
 */
static uint64_t add_dynamic_section(struct wk_machine *machine, uint64_t bias)
{
    const uint64_t page = wk_process_allocate(machine, WK_PAGE, WK_READ_WRITE);
    const uint64_t empty = page + EMPTY_TABLES - bias;
    const uint64_t entries[][2] = {
        {DT_STRTAB, empty},
        {DT_SYMTAB, empty},
        {machine->process->abi->describes_got ? DT_PLTGOT : DT_NULL, empty},
        {DT_MIPS_LOCAL_GOTNO, 2},
        {DT_MIPS_GOTSYM, 0},
        {DT_MIPS_SYMTABNO, 0},
    };
    for (size_t i = 0; page && i < 2 * WK_COUNT(entries); i++)
        wk_machine_write_word(machine, page + i * wk_word_size(machine), entries[i / 2][i % 2]);
    return page;
}

static uint8_t *write_headers(const struct wk_machine *machine, const struct wk_loaded *loaded,
                              uint64_t dynamic, uint32_t elf_flags, size_t *size)
{
    const struct wk_image_layout *layout = wk_image_layout(loaded->image);
    const uint64_t mask = UINT64_MAX >> (64 - 8 * wk_word_size(machine));
    const uint64_t start = wk_page_down(layout->start);
    /* The loader keeps this count, and goes on to read as many of the real ones. */
    const uint32_t count = WK_MAX(layout->header_count, (uint32_t)OWN_HEADERS);
    GElf_Phdr *segments = wk_zalloc(count, sizeof *segments);
    segments[0] = wk_elf_segment(
        PT_LOAD, PF_R, &(GElf_Shdr){.sh_addr = start, .sh_size = layout->end - start}, WK_PAGE);
    segments[1] = wk_elf_segment(
        PT_DYNAMIC, PF_R | PF_W,
        &(GElf_Shdr){.sh_addr = (dynamic - loaded->module.bias) & mask, .sh_size = EMPTY_TABLES},
        1);
    segments[2] = (GElf_Phdr){.p_type = PT_GNU_STACK, .p_flags = PF_R | PF_W};
    struct wk_elf_writer writer =
        wk_elf_begin(machine->arch, sizeof(GElf_Ehdr) + count * sizeof *segments);
    const GElf_Ehdr header = {.e_type = ET_DYN, .e_flags = elf_flags, .e_phnum = (GElf_Half)count};
    struct wk_error ignored;
    uint8_t *bytes = wk_elf_finish(&writer, header, segments, size, &ignored);
    free(segments);
    return bytes;
}

const char *wk_stand_in_create(struct wk_machine *machine, const struct wk_loaded *loaded,
                               uint32_t elf_flags)
{
    char *path = wk_format("/program/%" PRIx64 "/%s", loaded->module.start, loaded->module.name);
    /* The loader splits its list of files at these, or expands them. */
    for (char *letter = path; (letter = strpbrk(letter, " :$"));)
        *letter = '_';
    struct wk_file *file = wk_memory_files_add(machine->process->memory_files, path, false, true);
    const uint64_t dynamic = add_dynamic_section(machine, loaded->module.bias);
    size_t size;
    uint8_t *bytes = write_headers(machine, loaded, dynamic, elf_flags, &size);
    const bool is_made = file && dynamic && bytes && !wk_memory_file_write(file, 0, bytes, size);
    if (is_made)
        file->stands_for = loaded;
    free(bytes);
    free(path);
    return is_made ? file->path : NULL;
}

uint64_t wk_stand_in_map(struct wk_machine *machine, struct wk_file *file)
{
    const struct wk_loaded *loaded = file->stands_for;
    file->stands_for = NULL;
    wk_memory_file_resize(file, 0);
    wk_memory_file_write(file, 0, loaded->module.file, loaded->module.file_size);
    wk_file_mappings_add_image(machine->process, file, wk_image_layout(loaded->image),
                               loaded->module.bias);
    return wk_page_down(loaded->module.start);
}
