/* The ELF files that JIT compilers give to gdb. Most are relocatable, with each section's address
 * filled in. */
#include "machine/jit/table_module.h"

#include "machine/perf_map.h"

#include <gelf.h>

struct object {
    struct wk_machine *machine;
    Elf *elf;
    bool is_relocatable;
    struct wk_range text;
    Elf_Scn *eh_frame;
    Elf_Scn *debug_frame;
};

static void name_functions(const struct object *object, Elf_Scn *section, const GElf_Shdr *header)
{
    Elf_Data *data = elf_getdata(section, NULL);
    GElf_Sym symbol;
    for (int i = 1; gelf_getsym(data, i, &symbol); i++) {
        const char *name = elf_strptr(object->elf, header->sh_link, symbol.st_name);
        if (!name || GELF_ST_TYPE(symbol.st_info) != STT_FUNC || symbol.st_shndx == SHN_UNDEF)
            continue;
        GElf_Shdr home = {0};
        if (object->is_relocatable)
            gelf_getshdr(elf_getscn(object->elf, symbol.st_shndx), &home);
        wk_machine_name_code(object->machine, name, home.sh_addr + symbol.st_value, symbol.st_size);
    }
}

static void read_sections(struct object *object)
{
    size_t names = 0;
    elf_getshdrstrndx(object->elf, &names);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(object->elf, section));) {
        GElf_Shdr header;
        const char *name =
            gelf_getshdr(section, &header) ? elf_strptr(object->elf, names, header.sh_name) : NULL;
        if (!name)
            continue;
        if (header.sh_type == SHT_SYMTAB)
            name_functions(object, section, &header);
        else if (strcmp(name, ".text") == 0)
            object->text = (struct wk_range){header.sh_addr, header.sh_addr + header.sh_size};
        else if (strcmp(name, ".eh_frame") == 0)
            object->eh_frame = section;
        else if (strcmp(name, ".debug_frame") == 0)
            object->debug_frame = section;
    }
}

static void add_table(const struct object *object, uint64_t jit_entry)
{
    Elf_Scn *section = object->eh_frame ? object->eh_frame : object->debug_frame;
    const Elf_Data *data = elf_rawdata(section, NULL);
    GElf_Shdr header;
    if (!data || !data->d_buf || !gelf_getshdr(section, &header))
        return;
    /* LLVM relocates only the copy that it has loaded. */
    uint8_t *loaded = wk_zalloc(data->d_size, 1);
    const bool is_loaded = object->is_relocatable && header.sh_addr &&
                           wk_machine_read(object->machine, header.sh_addr, loaded, data->d_size);
    wk_add_jit_table(object->machine,
                     &(struct wk_jit_table){.section = {is_loaded ? loaded : data->d_buf,
                                                        data->d_size, header.sh_addr},
                                            .is_eh_frame = object->eh_frame,
                                            .text = object->text,
                                            .jit_entry = jit_entry});
    free(loaded);
}

void wk_add_jit_object(struct wk_machine *machine, uint64_t jit_entry, uint8_t *bytes, size_t size)
{
    struct object object = {.machine = machine, .elf = elf_memory((char *)bytes, size)};
    GElf_Ehdr header;
    if (gelf_getehdr(object.elf, &header)) {
        object.is_relocatable = header.e_type == ET_REL;
        read_sections(&object);
        add_table(&object, jit_entry);
    }
    elf_end(object.elf);
}
