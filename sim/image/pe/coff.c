#include "image/pe/coff.h"

#include "tables/pdata.h"

#include <fnmatch.h>

enum {
    HEADER_SIZE = 20,
    BIG_HEADER_SIZE = 56, /* of /bigobj */
    SECTION_SIZE = 40,
};

static const struct {
    uint16_t number;
    uint32_t elf_machine; /* 0 for one that is not supported */
    const char *name;
} machines[] = {
    {0x8664, EM_X86_64, "x64"}, {0xaa64, EM_AARCH64, "arm64"}, {0x014c, 0, "32-bit x86"},
    {0x01c4, 0, "32-bit ARM"},  {0xa641, 0, "ARM64EC"},        {0xa64e, 0, "ARM64X"},
};

static int32_t machine_index(uint64_t number)
{
    for (size_t i = 0; i < WK_COUNT(machines); i++)
        if (machines[i].number == number)
            return (int32_t)i;
    return -1;
}

static bool is_linked(struct wk_section file)
{
    return wk_field(file, 0, 2) == ('M' | 'Z' << 8);
}

static bool is_big_object(struct wk_section file)
{
    return wk_field(file, 0, 6) == 0x0002ffff0000;
}

/* An object has no mark but its machine's number. */
bool wk_is_pe(struct wk_section file)
{
    return is_linked(file) || is_big_object(file) || machine_index(wk_field(file, 0, 2)) >= 0;
}

static struct wk_section section_header(const struct wk_coff *coff, uint32_t number)
{
    return wk_slice(coff->sections, (uint64_t)(number - 1) * SECTION_SIZE, SECTION_SIZE);
}

struct wk_coff_section wk_coff_section(const struct wk_coff *coff, uint32_t number)
{
    const struct wk_section header = section_header(coff, number);
    const uint32_t flags = (uint32_t)wk_field(header, 36, 4);
    return (struct wk_coff_section){
        .memory_size = wk_field(header, 8, 4),
        .address = wk_field(header, 12, 4),
        .size = wk_field(header, 16, 4),
        .offset = wk_field(header, 20, 4),
        .relocations = wk_field(header, 24, 4),
        .relocation_count = (uint32_t)wk_field(header, 32, 2),
        .flags = flags,
        .permissions = WK_PROT_READ | (wk_bit_field(flags, 29, 1) ? WK_PROT_EXEC : 0) |
                       (wk_bit_field(flags, 31, 1) ? WK_PROT_WRITE : 0)};
}

/* A long name is a slash and its offset among the strings. */
const char *wk_coff_section_name(const struct wk_coff *coff, uint32_t number)
{
    const char *name =
        wk_image_fixed_name(coff->image, wk_slice(section_header(coff, number), 0, 8));
    const char *longer =
        name[0] == '/' ? wk_string_at(coff->strings, strtoul(name + 1, NULL, 10)) : NULL;
    return longer ? longer : name;
}

struct wk_coff_symbol wk_coff_symbol(const struct wk_coff *coff, uint32_t index)
{
    const uint32_t size = coff->symbol_size;
    const struct wk_section record = wk_slice(coff->symbols, (uint64_t)index * size, size);
    const char *name = wk_field(record, 0, 4)
                           ? wk_image_fixed_name(coff->image, wk_slice(record, 0, 8))
                           : wk_string_at(coff->strings, wk_field(record, 4, 4));
    const uint64_t section = wk_field(record, 12, size - 16);
    return (struct wk_coff_symbol){
        .name = name ? name : "",
        .value = wk_field(record, 8, 4),
        .section = size == 18 && section >= 0xff00 ? (int16_t)section : (int32_t)section,
        .is_function = wk_bit_field(wk_field(record, size - 4, 2), 4, 2) == 2,
        .class = (uint32_t)wk_field(record, size - 2, 1),
        .auxiliary_count = (uint32_t)wk_field(record, size - 1, 1)};
}

static bool choose_arch(struct wk_image *image, uint64_t machine, struct wk_error *error)
{
    const int32_t index = machine_index(machine);
    if (index < 0)
        return wk_fail(error, "%s: unsupported architecture (PE machine %#" PRIx64 ")", image->name,
                       machine);
    image->arch = wk_arch_on(machines[index].elf_machine, WK_PLATFORM_WINDOWS);
    return image->arch ||
           wk_fail(error, "%s: is for Windows on %s; only x64 and arm64 are supported", image->name,
                   machines[index].name);
}

static bool read_header(struct wk_coff *coff, struct wk_error *error)
{
    struct wk_image *image = coff->image;
    const struct wk_section file = wk_image_file(image);
    const bool is_big = is_big_object(file);
    const uint64_t at = is_linked(file) ? wk_field(file, 0x3c, 4) + 4 : 0;
    const struct wk_section header = wk_slice(file, at, is_big ? BIG_HEADER_SIZE : HEADER_SIZE);
    if (!header.bytes || (at && file.size < 0x40))
        return wk_image_is_cut(image, "its header", error);
    if (at && wk_field(file, at - 4, 4) != ('P' | 'E' << 8))
        return wk_fail(error, "%s: starts as a DOS program does, but has no PE header",
                       image->name);
    if (!choose_arch(image, wk_field(header, is_big ? 6 : 0, 2), error))
        return false;
    const uint64_t optional_size = is_big ? 0 : wk_field(header, 16, 2);
    coff->optional_header = wk_slice(file, at + header.size, optional_size);
    coff->section_count = (uint32_t)(is_big ? wk_field(header, 44, 4) : wk_field(header, 2, 2));
    coff->sections = wk_slice(file, at + header.size + optional_size,
                              (uint64_t)coff->section_count * SECTION_SIZE);
    if (!coff->sections.bytes)
        return wk_image_is_cut(image, "the section headers", error);
    const uint64_t symbols = wk_field(header, is_big ? 48 : 8, 4);
    if (!symbols)
        return true;
    coff->symbol_size = is_big ? 20 : 18;
    coff->symbol_count = (uint32_t)wk_field(header, is_big ? 52 : 12, 4);
    coff->symbols = wk_slice(file, symbols, (uint64_t)coff->symbol_count * coff->symbol_size);
    const uint64_t strings = symbols + coff->symbols.size;
    coff->strings = wk_slice(file, strings, WK_MAX(wk_field(file, strings, 4), 4U));
    return (coff->symbols.bytes && coff->strings.bytes) ||
           wk_image_is_cut(image, "the symbol table", error);
}

/* An entry that only continues another's function is joined to that if they touch. */
static void add_entry(struct wk_image *image, struct wk_image_entry entry)
{
    struct wk_image_entry *last =
        image->entries.count ? &image->entries.items[image->entries.count - 1] : NULL;
    if (entry.is_fragment && last && last->end == entry.start)
        last->end = entry.end;
    else if (entry.start < entry.end)
        WK_APPEND(&image->entries, entry);
}

/* What a handler keeps is its own affair, and a stripped file does not name the handler. gcc's form
 * starts with no base for its pads, and then with no types, or indirect or absolute ones. */
static uint64_t lsda_at(const struct wk_image *image, uint64_t address)
{
    const uint64_t start = wk_field(wk_image_from(image, address), 0, 3);
    const bool has_types =
        (start & 0xffff) == 0x9bff || ((start & 0xffff) == 0x00ff && start >> 16);
    return address && (start == 0x01ffff || has_types) ? address : 0;
}

static void list_entries(struct wk_image *image)
{
    const bool is_x64 = image->arch->target.elf_machine == EM_X86_64;
    const uint32_t size = is_x64 ? WK_PDATA_X64_ROW : WK_PDATA_ARM64_ROW;
    for (uint64_t at = 0; at + size <= image->pdata.size; at += size) {
        const struct wk_section row = wk_slice(image->pdata, at, size);
        const uint64_t word = wk_field(row, size - 4, 4);
        const struct wk_section info =
            word & 3 ? (struct wk_section){0} : wk_image_from(image, image->base + word);
        const struct wk_pdata_outline outline =
            is_x64 ? wk_pdata_outline_x64(row, info) : wk_pdata_outline_arm64(row, info);
        const uint64_t start = image->base + wk_field(row, 0, 4);
        add_entry(image, (struct wk_image_entry){start, start + outline.size, outline.is_fragment,
                                                 lsda_at(image, outline.handler_data)});
    }
}

/* GNU ld leaves the marks of its script, and the lists of constructors, among the code. */
static bool is_linker_mark(const char *name)
{
    return name[0] == '_' &&
           (fnmatch("_*TOR_LIST__", name, 0) == 0 || fnmatch("_*_start__", name, 0) == 0 ||
            fnmatch("_*_end__", name, 0) == 0);
}

/* Names with a dot or a dollar first are those of sections and of assemblers' labels. */
static void list_symbols(const struct wk_coff *coff, wk_plain_symbols *symbols)
{
    for (uint64_t i = 0; i < coff->symbol_count; i++) {
        const struct wk_coff_symbol symbol = wk_coff_symbol(coff, (uint32_t)i);
        i += symbol.auxiliary_count;
        if (symbol.section <= 0 || (uint32_t)symbol.section > coff->section_count ||
            !coff->addresses[symbol.section] || strchr(".$", symbol.name[0]) ||
            is_linker_mark(symbol.name))
            continue;
        const bool is_global = symbol.class == WK_COFF_EXTERNAL;
        WK_APPEND(symbols,
                  (struct wk_plain_symbol){.name = symbol.name,
                                           .start = coff->addresses[symbol.section] + symbol.value,
                                           .is_function = symbol.is_function || is_global,
                                           .is_global = is_global,
                                           .is_exported = is_global && coff->image->is_object});
    }
}

bool wk_image_read_pe(struct wk_image *image, struct wk_error *error)
{
    struct wk_coff coff = {.image = image};
    if (!read_header(&coff, error))
        return false;
    coff.addresses = wk_zalloc((size_t)coff.section_count + 1, sizeof *coff.addresses);
    wk_plain_symbols symbols = {0};
    const bool loaded = is_linked(wk_image_file(image))
                            ? wk_coff_load_linked(&coff, &symbols, error)
                            : wk_coff_link_object(&coff, error);
    if (loaded) {
        list_entries(image);
        if (image->arch->target.elf_machine == EM_X86_64)
            wk_coff_mark_jump_tables(image);
        list_symbols(&coff, &symbols);
        wk_image_size_symbols(image, &symbols);
    }
    free(coff.addresses);
    return loaded;
}
