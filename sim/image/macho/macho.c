#include "image/macho/macho.h"

#include "tables/compact.h"

#define MAGIC_64 0xfeedfacfU
#define MAGIC_UNIVERSAL 0xbebafecaU /* big-endian; its last byte varies */

enum {
    HEADER_SIZE = 32,
    SEGMENT_SIZE = 72,
    SECTION_SIZE = 80,
    CPU_X64 = 0x01000007,
    CPU_ARM64 = 0x0100000c,
    SUBTYPE_ARM64E = 2,
    FILE_OBJECT = 1,
    FILE_CORE = 4,
    FILE_DEBUG = 10,
};

enum load_command {
    SYMBOLS = 0x2,
    SEGMENT = 0x19,
    LOADER_INFO = 0x22,
    FUNCTION_STARTS = 0x26,
    DATA_IN_CODE = 0x29,
    ENCRYPTION = 0x2c,
    CHAINED_FIXUPS = 0x34,
};

/* A Java class starts as a universal file does, but with a version where that has a small count. */
static bool is_universal(struct wk_section file)
{
    return (wk_field(file, 0, 4) & ~0x01000000U) == MAGIC_UNIVERSAL && !wk_field(file, 4, 3) &&
           wk_field(file, 7, 1) < 32;
}

bool wk_is_macho(struct wk_section file)
{
    const uint32_t magic = (uint32_t)wk_field(file, 0, 4);
    return (magic | 1) == MAGIC_64 || (__builtin_bswap32(magic) | 1) == MAGIC_64 ||
           is_universal(file);
}

static bool read_header(struct wk_image *image, struct wk_error *error)
{
    const struct wk_section file = wk_image_file(image);
    if (is_universal(file))
        return wk_fail(error,
                       "%s: is a universal file; take one architecture out of it with `lipo -thin`",
                       image->name);
    if (file.size < HEADER_SIZE)
        return wk_image_is_cut(image, "its header", error);
    const uint64_t cpu = wk_field(file, 4, 4);
    if (wk_field(file, 0, 4) != MAGIC_64 || (cpu != CPU_X64 && cpu != CPU_ARM64))
        return wk_fail(error,
                       "%s: is Mach-O for another processor; only x64 and arm64 are supported",
                       image->name);
    if (cpu == CPU_ARM64 && wk_field(file, 8, 3) == SUBTYPE_ARM64E)
        return wk_fail(error, "%s: is for arm64e; only x64 and plain arm64 are supported",
                       image->name);
    image->arch = wk_arch_on(cpu == CPU_X64 ? EM_X86_64 : EM_AARCH64, WK_PLATFORM_APPLE);
    const uint64_t type = wk_field(file, 12, 4);
    return (type != FILE_CORE && type != FILE_DEBUG) ||
           wk_fail(error, "%s: is a %s file, not a program", image->name,
                   type == FILE_CORE ? "core" : "dSYM");
}

static bool read_section(struct wk_macho *macho, struct wk_section header, struct wk_error *error)
{
    enum {
        ZERO_FILL = 0x1,
        LARGE_ZERO_FILL = 0xc,
        THREAD_ZERO_FILL = 0x12,
        RELOCATION_SIZE = 8,
    };
    const uint32_t instructions = 0x80000400;
    struct wk_image *image = macho->image;
    const struct wk_section file = wk_image_file(image);
    const uint64_t type = wk_field(header, 64, 1);
    const bool is_zeros = type == ZERO_FILL || type == LARGE_ZERO_FILL || type == THREAD_ZERO_FILL;
    const uint64_t size = wk_field(header, 40, 8);
    const struct wk_macho_section section = {
        .name = wk_image_fixed_name(image, wk_slice(header, 0, 16)),
        .segment = wk_image_fixed_name(image, wk_slice(header, 16, 16)),
        .contents = {is_zeros ? NULL : wk_slice(file, wk_field(header, 48, 4), size).bytes, size,
                     wk_field(header, 32, 8)},
        .relocations =
            wk_slice(file, wk_field(header, 56, 4), RELOCATION_SIZE * wk_field(header, 60, 4)),
        .is_code = wk_field(header, 64, 4) & instructions};
    WK_APPEND(&macho->sections, section);
    return ((is_zeros || section.contents.bytes) && section.relocations.bytes) ||
           wk_image_is_cut(image, "a section", error);
}

static bool read_segment(struct wk_macho *macho, struct wk_section command, struct wk_error *error)
{
    /* Permissions have the same bits here. */
    WK_APPEND(&macho->segments,
              (struct wk_image_segment){wk_field(command, 24, 8), wk_field(command, 32, 8),
                                        wk_field(command, 40, 8), wk_field(command, 48, 8),
                                        (uint32_t)wk_field(command, 60, 4) & WK_PROT_ALL});
    for (uint64_t i = 0; i < wk_field(command, 64, 4); i++) {
        const struct wk_section header =
            wk_slice(command, SEGMENT_SIZE + i * SECTION_SIZE, SECTION_SIZE);
        if (!header.bytes)
            return wk_fail(error, "%s: a segment has more sections than its command holds",
                           macho->image->name);
        if (!read_section(macho, header, error))
            return false;
    }
    return true;
}

/* A table whose offset and count stand at `at` in the command. */
static bool take_table(const struct wk_macho *macho, struct wk_section command, uint64_t at,
                       uint32_t item_size, struct wk_section *table, struct wk_error *error)
{
    *table = wk_slice(wk_image_file(macho->image), wk_field(command, at, 4),
                      item_size * wk_field(command, at + 4, 4));
    return table->bytes || wk_image_is_cut(macho->image, "the tables for the linker", error);
}

static bool read_command(struct wk_macho *macho, struct wk_section command, struct wk_error *error)
{
    switch (wk_field(command, 0, 3)) {
    case SEGMENT:
        return read_segment(macho, command, error);
    case SYMBOLS:
        return take_table(macho, command, 8, WK_MACHO_SYMBOL_SIZE, &macho->symbols, error) &&
               take_table(macho, command, 16, 1, &macho->strings, error);
    case LOADER_INFO:
        return take_table(macho, command, 8, 1, &macho->rebases, error) &&
               take_table(macho, command, 16, 1, &macho->bindings, error) &&
               take_table(macho, command, 32, 1, &macho->lazy_bindings, error);
    case FUNCTION_STARTS:
        return take_table(macho, command, 8, 1, &macho->function_starts, error);
    case DATA_IN_CODE:
        return take_table(macho, command, 8, 1, &macho->data_in_code, error);
    case CHAINED_FIXUPS:
        return take_table(macho, command, 8, 1, &macho->chained_fixups, error);
    case ENCRYPTION:
        return !wk_field(command, 16, 4) ||
               wk_fail(error, "%s: its code is encrypted", macho->image->name);
    default:
        return true;
    }
}

static bool read_commands(struct wk_macho *macho, struct wk_error *error)
{
    const struct wk_section file = wk_image_file(macho->image);
    const struct wk_section commands = wk_slice(file, HEADER_SIZE, wk_field(file, 20, 4));
    if (!commands.bytes)
        return wk_image_is_cut(macho->image, "the load commands", error);
    for (uint64_t i = 0, at = 0; i < wk_field(file, 16, 4); i++) {
        const struct wk_section command = wk_slice(commands, at, wk_field(commands, at + 4, 4));
        if (command.size < 8)
            return wk_fail(error, "%s: load command %" PRIu64 " is damaged", macho->image->name, i);
        if (!read_command(macho, command, error))
            return false;
        at += command.size;
    }
    return true;
}

struct wk_macho_symbol wk_macho_symbol(const struct wk_macho *macho, uint64_t index)
{
    enum {
        GLOBAL = 0x01,
        HIDDEN = 0x10,
        KIND = 0xee, /* with the bits of debuggers' symbols */
        IN_SECTION = 0x0e,
    };
    const struct wk_section record =
        wk_slice(macho->symbols, index * WK_MACHO_SYMBOL_SIZE, WK_MACHO_SYMBOL_SIZE);
    const char *name = wk_string_at(macho->strings, wk_field(record, 0, 4));
    const uint64_t type = wk_field(record, 4, 1);
    return (struct wk_macho_symbol){name ? name : "", wk_field(record, 8, 8),
                                    !(type & KIND),   (type & KIND) == IN_SECTION,
                                    type & GLOBAL,    type & HIDDEN};
}

/* Each is a distance from the one before, and reaches to the next or to its section's end. */
static void list_entries(const struct wk_macho *macho)
{
    struct wk_image *image = macho->image;
    struct wk_cursor in = {.target = &image->arch->target, .data = macho->function_starts};
    uint64_t start = image->base + wk_take_uleb(&in);
    for (uint64_t size = 1; size && !in.failed; start += size) {
        size = wk_cursor_has_more(&in) ? wk_take_uleb(&in) : 0;
        const struct wk_image_section *section = wk_image_section_at(image, start);
        const uint64_t lsda = wk_compact_lsda_of(image->unwind_info, start - image->base);
        if (section && section->is_code)
            WK_APPEND(&image->entries,
                      (struct wk_image_entry){
                          .start = start,
                          .end = size && size < section->end - start ? start + size : section->end,
                          .lsda = lsda ? image->base + lsda : 0});
    }
}

/* The first page of a program's address space is a segment with no permissions. */
static bool load_linked(const struct wk_macho *macho, struct wk_error *error)
{
    struct wk_image *image = macho->image;
    WK_EACH (segment, &macho->segments)
        if (segment->permissions && !wk_image_add_segment(image, *segment, error))
            return false;
    if (!image->layout.segments.count)
        return wk_fail(error, "%s: has nothing to load", image->name);
    image->layout.movable = true;
    image->base = image->layout.start;
    WK_EACH (section, &macho->sections)
        wk_image_add_section(image, section->name, section->contents, section->is_code);
    list_entries(macho);
    return wk_macho_list_fixups(macho, error);
}

static void mark_data(const struct wk_macho *macho)
{
    struct wk_image *image = macho->image;
    for (uint64_t at = 0; at + 8 <= macho->data_in_code.size; at += 8) {
        const uint64_t start =
            (image->is_object ? macho->shift : image->base) + wk_field(macho->data_in_code, at, 4);
        const uint64_t end = start + wk_field(macho->data_in_code, at + 4, 2);
        WK_APPEND(&image->contents, (struct wk_content_change){start, WK_CONTENT_DATA});
        if (at + 8 == macho->data_in_code.size ||
            wk_field(macho->data_in_code, at + 8, 4) - wk_field(macho->data_in_code, at, 4) !=
                end - start)
            WK_APPEND(&image->contents, (struct wk_content_change){end, WK_CONTENT_UNMARKED});
    }
}

/* A function is known with and without its underscore. Names that start with l or L are the
 * assembler's own. */
static void list_symbols(const struct wk_macho *macho)
{
    wk_plain_symbols symbols = {0};
    for (uint64_t i = 0; i < macho->symbols.size / WK_MACHO_SYMBOL_SIZE; i++) {
        const struct wk_macho_symbol symbol = wk_macho_symbol(macho, i);
        if (!symbol.is_in_section ||
            (!symbol.is_global && (symbol.name[0] == 'L' || strncmp(symbol.name, "ltmp", 4) == 0 ||
                                   strncmp(symbol.name, "l_", 2) == 0)))
            continue;
        struct wk_plain_symbol plain = {.name = wk_macho_plain_name(symbol.name),
                                        .start = symbol.value + macho->shift,
                                        .is_function = symbol.is_global || symbol.name[0] == '_',
                                        .is_global = symbol.is_global,
                                        .is_exported = symbol.is_global && !symbol.is_hidden};
        WK_APPEND(&symbols, plain);
        if (plain.name != symbol.name)
            WK_APPEND(&symbols, (struct wk_plain_symbol){.name = symbol.name,
                                                         .start = plain.start,
                                                         .is_function = true});
    }
    wk_image_size_symbols(macho->image, &symbols);
}

bool wk_image_read_macho(struct wk_image *image, struct wk_error *error)
{
    struct wk_macho macho = {.image = image};
    const bool is_object = wk_field(wk_image_file(image), 12, 4) == FILE_OBJECT;
    const bool loaded =
        read_header(image, error) && read_commands(&macho, error) &&
        (is_object ? wk_macho_link_object(&macho, error) : load_linked(&macho, error));
    if (loaded) {
        mark_data(&macho);
        list_symbols(&macho);
    }
    free(macho.segments.items);
    free(macho.sections.items);
    return loaded;
}
