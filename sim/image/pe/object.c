/* A COFF object. Its sections are gathered into four, as a linker would do. */
#include "image/bytes.h"
#include "image/linker.h"
#include "image/pe/coff.h"
#include "tables/pdata.h"

enum {
    NOT_LOADED = 0x02000a00,       /* discardable, to be removed, or comments */
    MANY_RELOCATIONS = 0x01000000, /* the first one holds their number */
    RELOCATION_SIZE = 10,
};

#define IMPORT_PREFIX "__imp_"

enum output {
    TEXT,
    RDATA,
    PDATA,
    DATA,
    NO_OUTPUT,
};

static const struct {
    const char *name;
    uint32_t permissions;
} outputs[NO_OUTPUT] = {
    {".text", WK_PROT_READ | WK_PROT_EXEC},
    {".rdata", WK_PROT_READ},
    {".pdata", WK_PROT_READ},
    {".data", WK_PROT_READ | WK_PROT_WRITE},
};

/* By type. Those that count from a section serve debuggers and thread-local variables. */
struct coff_relocation {
    enum wk_patch patch;
    uint32_t less; /* is taken from the target */
};

static const struct coff_relocation x64_relocations[] = {
    [1] = {WK_PATCH_64, 0},    {WK_PATCH_32, 0},          {WK_PATCH_32, WK_OBJECT_BASE},
    {WK_PATCH_RELATIVE_32, 0}, {WK_PATCH_RELATIVE_32, 1}, {WK_PATCH_RELATIVE_32, 2},
    {WK_PATCH_RELATIVE_32, 3}, {WK_PATCH_RELATIVE_32, 4}, {WK_PATCH_RELATIVE_32, 5},
    [12] = {WK_PATCH_NONE, 0},
};

static const struct coff_relocation arm64_relocations[] = {
    [1] = {WK_PATCH_32, 0},    {WK_PATCH_32, WK_OBJECT_BASE},
    {WK_PATCH_BRANCH_26, 0},   {WK_PATCH_ADRP, 0},
    {WK_PATCH_ADR, 0},         {WK_PATCH_PAGE_OFFSET, 0},
    {WK_PATCH_PAGE_OFFSET, 0}, [14] = {WK_PATCH_64, 0},
    {WK_PATCH_BRANCH_19, 0},   {WK_PATCH_BRANCH_14, 0},
    {WK_PATCH_RELATIVE_32, 0},
};

struct coff_object {
    struct wk_coff *coff;
    struct wk_linker linker;
    bool is_x64;
    bool *means_slot; /* for each symbol: it is __imp_NAME */
    uint64_t relocation_count;
};

static enum output output_of(const struct wk_coff *coff, uint32_t number)
{
    const struct wk_coff_section section = wk_coff_section(coff, number);
    if (section.flags & NOT_LOADED)
        return NO_OUTPUT;
    if (section.permissions != WK_PROT_READ)
        return section.permissions & WK_PROT_EXEC ? TEXT : DATA;
    return strncmp(wk_coff_section_name(coff, number), ".pdata", strlen(".pdata")) == 0 ? PDATA
                                                                                        : RDATA;
}

static void lay_out(struct coff_object *object, enum output output)
{
    struct wk_coff *coff = object->coff;
    struct wk_linker *linker = &object->linker;
    const uint64_t start =
        wk_linker_append(linker, outputs[output].name, 0, outputs[output].permissions);
    for (uint32_t number = 1; number <= coff->section_count; number++) {
        if (output_of(coff, number) != output)
            continue;
        const struct wk_coff_section section = wk_coff_section(coff, number);
        const uint32_t alignment = wk_bit_field(section.flags, 20, 4);
        coff->addresses[number] =
            wk_round_up(WK_MAX(linker->end, start), output == PDATA ? 4
                                                    : alignment     ? 1U << (alignment - 1)
                                                                    : 16);
        linker->end = coff->addresses[number] + section.size;
    }
    linker->sections.items[linker->sections.count - 1].end = linker->end;
}

/* A weak symbol stands for the one that its auxiliary record names, if the object defines that. */
static struct wk_link_symbol link_symbol(const struct wk_coff *coff, uint32_t index,
                                         struct wk_coff_symbol symbol)
{
    struct wk_link_symbol linked = {.name = symbol.name};
    const uint64_t other = wk_field(coff->symbols, ((uint64_t)index + 1) * coff->symbol_size, 4);
    if (symbol.class == WK_COFF_WEAK && other < coff->symbol_count)
        symbol = wk_coff_symbol(coff, (uint32_t)other);
    if (symbol.section > 0 && (uint32_t)symbol.section <= coff->section_count)
        linked.address = coff->addresses[symbol.section] + symbol.value;
    else if (symbol.section < 0 && symbol.value)
        linked.address = symbol.value;
    else if (symbol.section == 0 && symbol.value)
        linked.common_size = symbol.value;
    else if (strcmp(symbol.name, "__ImageBase") == 0)
        linked.address = WK_OBJECT_BASE;
    else
        linked.is_import = true;
    return linked;
}

static void list_symbols(struct coff_object *object)
{
    const struct wk_coff *coff = object->coff;
    for (uint32_t i = 0, auxiliary = 0; i < coff->symbol_count; i++) {
        struct wk_link_symbol linked = {.name = ""};
        if (auxiliary) {
            auxiliary--;
        } else {
            const struct wk_coff_symbol symbol = wk_coff_symbol(coff, i);
            auxiliary = symbol.auxiliary_count;
            linked = link_symbol(coff, i, symbol);
        }
        object->means_slot[i] =
            linked.is_import && strncmp(linked.name, IMPORT_PREFIX, strlen(IMPORT_PREFIX)) == 0;
        linked.name += object->means_slot[i] ? strlen(IMPORT_PREFIX) : 0;
        WK_APPEND(&object->linker.symbols, linked);
    }
}

static bool relocate(struct coff_object *object, uint64_t start, uint64_t size,
                     struct wk_section record, struct wk_error *error)
{
    struct wk_linker *linker = &object->linker;
    const uint64_t offset = wk_field(record, 0, 4);
    const uint64_t symbol = wk_field(record, 4, 4);
    const uint64_t type = wk_field(record, 8, 2);
    if (type >= (object->is_x64 ? WK_COUNT(x64_relocations) : WK_COUNT(arm64_relocations)))
        return wk_fail(error, "%s: has a relocation of the unknown type %" PRIu64,
                       linker->image->name, type);
    /* Sections that share their relocations could ask for work without bound. */
    if (offset >= size || symbol >= linker->symbols.count ||
        ++object->relocation_count > linker->image->size / RELOCATION_SIZE)
        return wk_fail(error, "%s: has a damaged relocation", linker->image->name);
    const struct coff_relocation how = (object->is_x64 ? x64_relocations : arm64_relocations)[type];
    if (object->means_slot[symbol])
        wk_linker_patch(linker, start + offset, how.patch,
                        wk_linker_slot(linker, symbol) - how.less);
    else if (how.patch == WK_PATCH_64)
        wk_linker_point(linker, start + offset, symbol);
    else if (how.patch != WK_PATCH_NONE)
        wk_linker_patch(linker, start + offset, how.patch,
                        wk_linker_address(linker, symbol) - how.less);
    return true;
}

static bool fill_section(struct coff_object *object, uint32_t number, struct wk_error *error)
{
    const struct wk_image *image = object->coff->image;
    const struct wk_section file = wk_image_file(image);
    const struct wk_coff_section section = wk_coff_section(object->coff, number);
    const uint64_t start = object->coff->addresses[number];
    const bool has_many = section.flags & MANY_RELOCATIONS;
    const uint64_t count =
        has_many ? wk_field(file, section.relocations, 4) : section.relocation_count;
    const struct wk_section contents =
        wk_slice(file, section.offset, section.offset ? section.size : 0);
    const struct wk_section records = wk_slice(file, section.relocations, count * RELOCATION_SIZE);
    if (!contents.bytes || (count && !records.bytes))
        return wk_image_is_cut(image, "a section", error);
    memcpy(wk_linker_at(&object->linker, start), contents.bytes, contents.size);
    for (uint64_t i = has_many; i < count; i++)
        if (!relocate(object, start, section.size,
                      wk_slice(records, i * RELOCATION_SIZE, RELOCATION_SIZE), error))
            return false;
    return true;
}

static int by_function(const void *one, const void *other)
{
    return WK_ORDER(wk_field((struct wk_section){one, 4, 0}, 0, 4),
                    wk_field((struct wk_section){other, 4, 0}, 0, 4));
}

bool wk_coff_link_object(struct wk_coff *coff, struct wk_error *error)
{
    struct coff_object object = {coff,
                                 {.image = coff->image},
                                 coff->image->arch->target.elf_machine == EM_X86_64,
                                 .means_slot = wk_zalloc(coff->symbol_count, sizeof(bool))};
    for (enum output output = 0; output < NO_OUTPUT; output++)
        lay_out(&object, output);
    list_symbols(&object);
    bool is_linked = wk_linker_open(&object.linker, error);
    for (uint32_t number = 1; is_linked && number <= coff->section_count; number++)
        is_linked = !coff->addresses[number] || fill_section(&object, number, error);
    const struct wk_link_section *table = &object.linker.sections.items[PDATA];
    const size_t row_size = object.is_x64 ? WK_PDATA_X64_ROW : WK_PDATA_ARM64_ROW;
    if (is_linked)
        qsort(wk_linker_at(&object.linker, table->start), (table->end - table->start) / row_size,
              row_size, by_function);
    free(object.means_slot);
    return wk_linker_finish(&object.linker, is_linked, error);
}
