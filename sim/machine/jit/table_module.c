#include "machine/jit/table_module.h"

#include "image/elf_writer.h"
#include "tables/dwarf_extents.h"

enum {
    HEADER_BYTES = 128,
    /* Code of another table may lie in a wider gap. Each stretch costs a copy of the table. */
    MAX_PADDING = 64,
    MAX_STRETCHES = 64,
};

typedef WK_ARRAY(struct wk_range) extent_list;

static void add_extent(void *extents, uint64_t start, uint64_t end)
{
    WK_APPEND((extent_list *)extents, (struct wk_range){start, end});
}

static int by_start(const void *a, const void *b)
{
    return WK_ORDER(((const struct wk_range *)a)->start, ((const struct wk_range *)b)->start);
}

/* An ELF file with the table and the place of the code, so that any walker can read it. */
static struct wk_image *build_image(const struct wk_arch *arch, const struct wk_jit_table *table,
                                    struct wk_range code, uint64_t bias)
{
    struct wk_elf_writer writer = wk_elf_begin(arch, HEADER_BYTES);
    GElf_Shdr text = {.sh_type = SHT_NOBITS,
                      .sh_flags = SHF_ALLOC | SHF_EXECINSTR,
                      .sh_addr = code.start,
                      .sh_size = code.end - code.start,
                      .sh_addralign = 1};
    wk_elf_add_section(&writer, ".text", &text, NULL);
    GElf_Shdr frames = {.sh_type = SHT_PROGBITS,
                        .sh_flags = table->section.address ? SHF_ALLOC : 0,
                        .sh_addr = table->section.address ? table->section.address - bias : 0,
                        .sh_size = table->section.size,
                        .sh_addralign = 1};
    wk_elf_add_section(&writer, table->is_eh_frame ? ".eh_frame" : ".debug_frame", &frames,
                       table->section.bytes);
    GElf_Phdr segment = wk_elf_segment(PT_LOAD, PF_R | PF_X, &text, 1);
    segment.p_filesz = 0;
    const GElf_Ehdr header = {
        .e_type = bias ? ET_DYN : ET_EXEC, .e_flags = arch->elf_flags, .e_phnum = 1};
    size_t size;
    struct wk_error ignored;
    uint8_t *file = wk_elf_finish(&writer, header, &segment, &size, &ignored);
    struct wk_image *image = file ? wk_image_from_bytes(WK_JIT_MODULE, file, size, &ignored) : NULL;
    free(file);
    return image;
}

static void add_module(struct wk_machine *machine, const struct wk_jit_table *table,
                       struct wk_range code, uint64_t bias)
{
    struct wk_image *image = build_image(machine->arch, table, code, bias);
    if (!image)
        return;
    struct wk_module_entry *entry = wk_machine_add_module(machine, image, bias);
    entry->owned = image;
    entry->loaded.variants = machine->variants;
    entry->registered_table = table->registered_table;
    entry->jit_entry = table->jit_entry;
    wk_machine_remapped(machine, (struct wk_range){code.start + bias, code.end + bias});
}

void wk_add_jit_table(struct wk_machine *machine, const struct wk_jit_table *table)
{
    extent_list extents = {0};
    wk_dwarf_extents(&machine->arch->target, table->section, table->is_eh_frame, table->first_entry,
                     add_extent, &extents);
    WK_SORT(&extents, by_start);
    const bool counts_from_text = extents.count && extents.items[0].start < table->text.start &&
                                  extents.items[0].end <= table->text.end - table->text.start;
    for (size_t i = 0, stretches = 1; i < extents.count; stretches++) {
        struct wk_range code = extents.items[i];
        while (++i < extents.count &&
               (extents.items[i].start < code.end + MAX_PADDING || stretches == MAX_STRETCHES))
            code.end = WK_MAX(code.end, extents.items[i].end);
        add_module(machine, table, code, counts_from_text ? table->text.start : 0);
    }
    free(extents.items);
}

void wk_drop_jit_table(struct wk_machine *machine, uint64_t registered_table, uint64_t jit_entry)
{
    size_t kept = 0;
    const size_t unloaded = machine->unloaded.count;
    WK_EACH (entry, &machine->modules) {
        if ((*entry)->registered_table == registered_table && (*entry)->jit_entry == jit_entry)
            WK_APPEND(&machine->unloaded, *entry);
        else
            machine->modules.items[kept++] = *entry;
    }
    machine->modules.count = kept;
    for (size_t i = unloaded; i < machine->unloaded.count; i++) {
        const struct wk_module *module = &machine->unloaded.items[i]->loaded.module;
        machine->generation++;
        wk_machine_remapped(machine, (struct wk_range){module->start, module->end});
    }
}
