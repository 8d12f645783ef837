/* A Mach-O object. Its sections keep their distances, on which __eh_frame relies, and its
 * __compact_unwind records become an __unwind_info. */
#include "image/bytes.h"
#include "image/linker.h"
#include "image/macho/macho.h"
#include "tables/compact.h"

enum {
    RELOCATION_SIZE = 8,
    RECORD_SIZE = 32, /* a function's address, size and encoding, its personality and its LSDA */
    PAGE_HEADER_SIZE = 8,
    PAGE_ENTRIES = 511,
};

#define SHIFT (WK_OBJECT_BASE + 0x1000U)
#define MAX_ADDRESS ((uint64_t)1 << 32)

enum macho_operand {
    SYMBOL,
    SLOT,
    SUBTRAHEND,
    ADDEND, /* for the relocation that follows */
};

/* By type. A patch of WK_PATCH_32 is of 64 bits if the relocation says so. */
struct macho_relocation {
    enum wk_patch patch;
    enum macho_operand operand;
};

static const struct macho_relocation x64_relocations[] = {
    {WK_PATCH_32, SYMBOL},          {WK_PATCH_RELATIVE_32, SYMBOL}, {WK_PATCH_RELATIVE_32, SYMBOL},
    {WK_PATCH_RELATIVE_32, SLOT},   {WK_PATCH_RELATIVE_32, SLOT},   {WK_PATCH_32, SUBTRAHEND},
    {WK_PATCH_RELATIVE_32, SYMBOL}, {WK_PATCH_RELATIVE_32, SYMBOL}, {WK_PATCH_RELATIVE_32, SYMBOL},
    {WK_PATCH_RELATIVE_32, SLOT},
};

static const struct macho_relocation arm64_relocations[] = {
    {WK_PATCH_32, SYMBOL},          {WK_PATCH_32, SUBTRAHEND},
    {WK_PATCH_BRANCH_26, SYMBOL},   {WK_PATCH_ADRP, SYMBOL},
    {WK_PATCH_PAGE_OFFSET, SYMBOL}, {WK_PATCH_ADRP, SLOT},
    {WK_PATCH_PAGE_OFFSET, SLOT},   {WK_PATCH_32, SLOT},
    {WK_PATCH_ADRP, SLOT},          {WK_PATCH_PAGE_OFFSET, SLOT},
    {WK_PATCH_NONE, ADDEND},
};

struct macho_object {
    const struct wk_macho *macho;
    struct wk_linker linker;
    bool is_x64;
    uint64_t addend;
    uint64_t relocation_count;
};

static bool is_loaded(const struct wk_macho_section *section)
{
    return section->contents.size && strcmp(section->segment, "__DWARF") != 0;
}

static bool lay_out(struct macho_object *object, struct wk_error *error)
{
    struct wk_linker *linker = &object->linker;
    WK_EACH (section, &object->macho->sections) {
        if (!is_loaded(section))
            continue;
        if (section->contents.address > MAX_ADDRESS || section->contents.size > MAX_ADDRESS)
            return wk_fail(error, "%s: a section lies outside an object's address space",
                           linker->image->name);
        const uint64_t start = SHIFT + section->contents.address;
        const bool is_constant =
            strcmp(section->segment, "__DATA") != 0 || strcmp(section->name, "__const") == 0;
        const uint32_t permissions = section->is_code ? WK_PROT_EXEC
                                     : is_constant    ? 0
                                                      : WK_PROT_WRITE;
        WK_APPEND(&linker->sections,
                  (struct wk_link_section){section->name, start, start + section->contents.size,
                                           WK_PROT_READ | permissions, section->is_code});
        linker->end = WK_MAX(linker->end, start + section->contents.size);
    }
    for (uint64_t i = 0; i < object->macho->symbols.size / WK_MACHO_SYMBOL_SIZE; i++) {
        const struct wk_macho_symbol symbol = wk_macho_symbol(object->macho, i);
        WK_APPEND(
            &linker->symbols,
            (struct wk_link_symbol){.name = wk_macho_plain_name(symbol.name),
                                    .address = symbol.value + (symbol.is_in_section ? SHIFT : 0),
                                    .common_size = symbol.is_undefined ? symbol.value : 0,
                                    .is_import = symbol.is_undefined && !symbol.value});
    }
    return true;
}

/* One that names a section, not a symbol, has the whole of its target in place already. */
static bool relocate(struct macho_object *object, struct wk_section contents, uint64_t record,
                     struct wk_error *error)
{
    struct wk_linker *linker = &object->linker;
    const uint32_t offset = wk_bit_field(record, 0, 32);
    const uint32_t symbol = wk_bit_field(record, 32, 24);
    const bool is_relative = wk_bit_field(record, 56, 1);
    const bool has_symbol = wk_bit_field(record, 59, 1);
    const uint32_t type = wk_bit_field(record, 60, 4);
    if (type >= (object->is_x64 ? WK_COUNT(x64_relocations) : WK_COUNT(arm64_relocations)))
        return wk_fail(error, "%s: has a relocation of the unknown type %" PRIu32,
                       linker->image->name, type);
    /* Sections that share their relocations could ask for work without bound. */
    if (offset >= contents.size || (has_symbol && symbol >= linker->symbols.count) ||
        ++object->relocation_count > linker->image->size / RELOCATION_SIZE)
        return wk_fail(error, "%s: has a damaged relocation", linker->image->name);
    const struct macho_relocation how =
        (object->is_x64 ? x64_relocations : arm64_relocations)[type];
    const enum wk_patch patch =
        how.patch == WK_PATCH_32 && wk_bit_field(record, 57, 2) == 3 ? WK_PATCH_64 : how.patch;
    const uint64_t address = SHIFT + contents.address + offset;
    uint64_t target = object->addend;
    object->addend = how.operand == ADDEND ? (uint64_t)wk_sign_extend(symbol, 24) : 0;
    if (how.operand == ADDEND || (is_relative && !has_symbol))
        return true;
    if (has_symbol && patch == WK_PATCH_64 && how.operand == SYMBOL) {
        wk_linker_point(linker, address, symbol);
        return true;
    }
    target += !has_symbol           ? SHIFT
              : how.operand == SLOT ? wk_linker_slot(linker, symbol)
                                    : wk_linker_address(linker, symbol);
    if (is_relative && patch == WK_PATCH_32) { /* arm64 leaves no addend in such a field */
        memset(wk_linker_at(linker, address), 0, 4);
        target -= address;
    }
    wk_linker_patch(linker, address, patch, how.operand == SUBTRAHEND ? -target : target);
    return true;
}

static bool fill_section(struct macho_object *object, const struct wk_macho_section *section,
                         struct wk_error *error)
{
    const struct wk_section contents = section->contents;
    if (contents.bytes)
        memcpy(wk_linker_at(&object->linker, SHIFT + contents.address), contents.bytes,
               contents.size);
    for (uint64_t at = 0; at < section->relocations.size; at += RELOCATION_SIZE)
        if (!relocate(object, contents, wk_field(section->relocations, at, RELOCATION_SIZE), error))
            return false;
    return true;
}

typedef WK_ARRAY(struct wk_compact_entry) compact_entries;

/* Where two start together, the one that stands for a gap comes first, and so has no effect. */
static int by_start(const void *one, const void *other)
{
    const struct wk_compact_entry *a = one;
    const struct wk_compact_entry *b = other;
    return a->start != b->start ? WK_ORDER(a->start, b->start) : WK_ORDER(a->encoding, b->encoding);
}

/* Code with no record may still have an FDE, so a linker sends the unwinder there. */
static compact_entries list_encodings(struct macho_object *object, struct wk_section records)
{
    const uint32_t dwarf =
        (uint32_t)(object->is_x64 ? WK_COMPACT_X64_DWARF : WK_COMPACT_ARM64_DWARF)
        << WK_COMPACT_MODE_SHIFT;
    compact_entries entries = {0};
    WK_APPEND(&entries, (struct wk_compact_entry){0, 0});
    for (uint64_t at = 0; at + RECORD_SIZE <= records.size; at += RECORD_SIZE) {
        const uint64_t start = wk_field(records, at, 8);
        const uint64_t end = start + wk_field(records, at + 8, 4);
        if (start >= end)
            continue;
        WK_APPEND(&object->linker.image->entries,
                  (struct wk_image_entry){
                      .start = start, .end = end, .lsda = wk_field(records, at + 24, 8)});
        WK_APPEND(&entries, (struct wk_compact_entry){(uint32_t)(start - WK_OBJECT_BASE),
                                                      (uint32_t)wk_field(records, at + 12, 4)});
        WK_APPEND(&entries, (struct wk_compact_entry){(uint32_t)(end - WK_OBJECT_BASE), 0});
    }
    WK_SORT(&entries, by_start);
    size_t kept = 0;
    WK_EACH (entry, &entries) {
        kept -= kept && entries.items[kept - 1].start == entry->start;
        entries.items[kept++] =
            (struct wk_compact_entry){entry->start, entry->encoding ? entry->encoding : dwarf};
    }
    entries.count = kept;
    return entries;
}

static uint64_t table_size(uint64_t entry_count)
{
    const uint64_t pages = wk_round_up(entry_count, PAGE_ENTRIES) / PAGE_ENTRIES;
    return WK_COMPACT_HEADER_SIZE + (pages + 1) * WK_COMPACT_INDEX_ROW + pages * PAGE_HEADER_SIZE +
           8 * entry_count;
}

static void put_words(wk_bytes *out, const uint64_t *words, size_t count)
{
    for (size_t i = 0; i < count; i++)
        wk_put_integer(out, words[i], 4, false);
}

/* Regular pages, with no personalities and no index of LSDAs. */
static void write_table(struct macho_object *object, struct wk_section records, uint64_t address)
{
    compact_entries entries = list_encodings(object, records);
    const uint64_t pages = wk_round_up(entries.count, PAGE_ENTRIES) / PAGE_ENTRIES;
    const uint64_t index = WK_COMPACT_HEADER_SIZE;
    const uint64_t first_page = index + (pages + 1) * WK_COMPACT_INDEX_ROW;
    wk_bytes out = {0};
    put_words(&out, (const uint64_t[]){1, index, 0, index, 0, index, pages + 1}, 7);
    for (uint64_t page = 0; page < pages; page++)
        put_words(&out,
                  (const uint64_t[]){entries.items[page * PAGE_ENTRIES].start,
                                     first_page + page * (PAGE_HEADER_SIZE + 8 * PAGE_ENTRIES),
                                     first_page},
                  3);
    put_words(&out, (const uint64_t[]){address - WK_OBJECT_BASE, 0, first_page}, 3);
    for (size_t i = 0; i < entries.count; i++) {
        const uint64_t count = WK_MIN(entries.count - i, (size_t)PAGE_ENTRIES);
        if (i % PAGE_ENTRIES == 0)
            put_words(&out,
                      (const uint64_t[]){WK_COMPACT_REGULAR_PAGE, PAGE_HEADER_SIZE | count << 16},
                      2);
        put_words(&out, (const uint64_t[]){entries.items[i].start, entries.items[i].encoding}, 2);
    }
    memcpy(wk_linker_at(&object->linker, address), out.items, out.count);
    free(out.items);
    free(entries.items);
}

bool wk_macho_link_object(struct wk_macho *macho, struct wk_error *error)
{
    struct macho_object object = {macho,
                                  {.image = macho->image},
                                  .is_x64 = macho->image->arch->target.elf_machine == EM_X86_64};
    macho->shift = SHIFT;
    struct wk_section records = {0};
    WK_EACH (section, &macho->sections)
        if (is_loaded(section) && section->contents.bytes &&
            strcmp(section->name, "__compact_unwind") == 0)
            records = section->contents;
    bool is_linked = lay_out(&object, error);
    const uint64_t table =
        wk_linker_append(&object.linker, "__unwind_info",
                         table_size(2 * (records.size / RECORD_SIZE) + 1), WK_PROT_READ);
    is_linked = is_linked && wk_linker_open(&object.linker, error);
    WK_EACH (section, &macho->sections)
        is_linked = is_linked && (!is_loaded(section) || fill_section(&object, section, error));
    if (is_linked) {
        records.bytes = wk_linker_at(&object.linker, SHIFT + records.address);
        write_table(&object, records, table);
    }
    return wk_linker_finish(&object.linker, is_linked, error);
}
