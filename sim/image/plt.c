/* Which import an entry of the PLT stands for. The entries are in the order of their GOT slots. */
#include "image/origin.h"
#include "image/reader.h"

/* Sizes in bytes. A PLT of any other shape is left unnamed. */
static const struct plt_shape {
    uint32_t machine;
    uint32_t header;
    uint32_t entry;
} shapes[] = {
    {EM_X86_64, 16, 16}, {EM_X86_64, 0, 16},   {EM_386, 16, 16},
    {EM_386, 0, 16},     {EM_AARCH64, 32, 16}, {EM_AARCH64, 32, 24},
    {EM_RISCV, 32, 16},  {EM_S390, 32, 32},    {EM_ARM, 20, 12},
};

static Elf_Data *plt_relocations(Elf *elf, GElf_Shdr *header)
{
    size_t names;
    if (!elf || elf_getshdrstrndx(elf, &names) != 0)
        return NULL;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        const char *name =
            gelf_getshdr(section, header) ? elf_strptr(elf, names, header->sh_name) : NULL;
        if (name && (strcmp(name, ".rela.plt") == 0 || strcmp(name, ".rel.plt") == 0))
            return elf_getdata(section, NULL);
    }
    return NULL;
}

static bool relocation_at(Elf_Data *data, int index, GElf_Rel *relocation)
{
    GElf_Rela with_addend;
    if (!gelf_getrela(data, index, &with_addend))
        return gelf_getrel(data, index, relocation);
    *relocation = (GElf_Rel){with_addend.r_offset, with_addend.r_info};
    return true;
}

/* -1 if no entry starts at the address. */
static int64_t entry_index(const struct wk_image *image, uint64_t address, uint64_t count)
{
    const struct wk_image_section *plt = wk_image_section_at(image, address);
    if (!plt || (strcmp(plt->name, ".plt") != 0 && strcmp(plt->name, ".plt.sec") != 0))
        return -1;
    const uint64_t offset = address - plt->start;
    for (const struct plt_shape *shape = shapes; shape < shapes + WK_COUNT(shapes); shape++)
        if (shape->machine == image->arch->target.elf_machine &&
            plt->end - plt->start == shape->header + count * shape->entry &&
            offset >= shape->header && (offset - shape->header) % shape->entry == 0)
            return (int64_t)((offset - shape->header) / shape->entry);
    return -1;
}

const char *wk_image_plt_import(const struct wk_image *image, uint64_t address)
{
    GElf_Shdr header;
    Elf_Data *relocations = plt_relocations(image->elf, &header);
    GElf_Rel relocation;
    uint64_t first_slot = UINT64_MAX;
    int count = 0;
    for (; relocation_at(relocations, count, &relocation); count++)
        first_slot = WK_MIN(first_slot, relocation.r_offset);
    const int64_t index = entry_index(image, address, (uint64_t)count);
    Elf_Data *symbols = wk_elf_section_data(image->elf, SHT_DYNSYM, &header);
    GElf_Sym symbol;
    for (int i = 0; index >= 0 && relocation_at(relocations, i, &relocation); i++)
        if (relocation.r_offset == first_slot + (uint64_t)index * image->arch->target.word_size &&
            GELF_R_SYM(relocation.r_info) &&
            gelf_getsym(symbols, (int)GELF_R_SYM(relocation.r_info), &symbol))
            return elf_strptr(image->elf, header.sh_link, symbol.st_name);
    return NULL;
}
