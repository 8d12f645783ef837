/* Finds the FDE for an address in .eh_frame or .debug_frame. libdw splits them into entries. */
#include "tables/cursor.h"
#include "tables/dwarf_extents.h"
#include "tables/dwarf_rows.h"
#include "tables/listing.h"
#include "tables/words.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

/* The only form of .eh_frame_hdr's table that linkers write, and that libgcc searches. */
enum {
    SEARCH_ENCODING = DW_EH_PE_datarel | DW_EH_PE_sdata4,
    SEARCH_ROW_SIZE = 8,
};

#define MAX_CODE_ALIGNMENT 64

struct fde_place {
    uint64_t start; /* of its code */
    uint64_t offset;
};

struct frame_section {
    const struct wk_target *target;
    uint64_t bias;
    struct wk_section data;
    bool is_eh_frame;
    /* FDEs by address: the table at which `header` stands, or else `places`. */
    struct wk_cursor header;
    struct fde_place *places;
    size_t count;
    bool is_indexed;
    /* The last search's answer, and the addresses that give the same one. */
    const struct wk_dwarf_rows *last;
    uint64_t last_start;
    uint64_t last_end;
};

struct dwarf_index {
    struct frame_section sections[3];
};

/* As dwarf_next_cfi: 0 for an entry, 1 at the end, -1 for one that is malformed. */
static int read_entry(const struct frame_section *section, uint64_t offset, Dwarf_Off *next,
                      Dwarf_CFI_Entry *entry)
{
    const unsigned char ident[EI_NIDENT] = {
        [EI_CLASS] = section->target->word_size == 8 ? ELFCLASS64 : ELFCLASS32,
        [EI_DATA] = section->target->big_endian ? ELFDATA2MSB : ELFDATA2LSB};
    Elf_Data data = {.d_buf = (void *)section->data.bytes, .d_size = section->data.size};
    if (offset >= section->data.size)
        return 1;
    return dwarf_next_cfi(ident, &data, section->is_eh_frame, offset, next, entry);
}

static struct wk_cursor cursor_over(const struct frame_section *section, const uint8_t *start,
                                    const uint8_t *end)
{
    const uint64_t address = section->data.address + (uint64_t)(start - section->data.bytes);
    return (struct wk_cursor){.target = section->target,
                              .data = {start, start < end ? (uint64_t)(end - start) : 0, address}};
}

/* As in libgcc, an unknown letter ends what is understood, and `z` lets the rest be skipped. */
static bool read_augmentation(const struct frame_section *section, const Dwarf_CIE *cie,
                              struct wk_fde *fde)
{
    const char *letter = cie->augmentation + (cie->augmentation[0] == 'z');
    struct wk_cursor data = {.target = section->target,
                             .data = {cie->augmentation_data, cie->augmentation_data_size, 0}};
    for (; *letter; letter++) {
        fde->has_lsda |= *letter == 'L';
        if (*letter == 'R')
            fde->address_encoding = (uint8_t)wk_take_unsigned(&data, 1);
        else if (*letter == 'P')
            wk_take_encoded(&data, (uint8_t)wk_take_unsigned(&data, 1));
        else if (*letter == 'L')
            fde->lsda_encoding = (uint8_t)wk_take_unsigned(&data, 1);
        else if (*letter == 'S')
            fde->signal_frame = true;
        else if (*letter == 'B')
            fde->uses_b_key = true;
        else
            return cie->augmentation[0] == 'z' && !data.failed;
    }
    return !data.failed;
}

static bool read_fde(const struct frame_section *section, const Dwarf_CFI_Entry *entry,
                     struct wk_fde *fde)
{
    Dwarf_CFI_Entry common;
    Dwarf_Off next;
    if (dwarf_cfi_cie_p(entry) || read_entry(section, entry->fde.CIE_pointer, &next, &common) ||
        !dwarf_cfi_cie_p(&common))
        return false;
    const Dwarf_CIE *cie = &common.cie;
    *fde = (struct wk_fde){
        .initial_instructions =
            cursor_over(section, cie->initial_instructions, cie->initial_instructions_end).data,
        .code_alignment = cie->code_alignment_factor,
        .data_alignment = cie->data_alignment_factor,
        .return_column = (int32_t)WK_MIN(cie->return_address_register, (Dwarf_Word)INT32_MAX)};
    if (!read_augmentation(section, cie, fde))
        return false;
    struct wk_cursor body = cursor_over(section, entry->fde.start, entry->fde.end);
    fde->start = wk_take_address(&body, fde->address_encoding, section->bias);
    fde->end = fde->start + wk_take_encoded(&body, fde->address_encoding);
    fde->augmentation = wk_take_bytes(
        &body, cie->augmentation[0] == 'z' ? wk_take_uleb(&body) : cie->fde_augmentation_data_size);
    fde->instructions = wk_take_bytes(&body, body.data.size - body.offset);
    return !body.failed && fde->start < fde->end;
}

void wk_dwarf_extents(const struct wk_target *target, struct wk_section table, bool is_eh_frame,
                      uint64_t offset, void (*visit)(void *context, uint64_t start, uint64_t end),
                      void *context)
{
    const struct frame_section section = {
        .target = target, .data = table, .is_eh_frame = is_eh_frame};
    Dwarf_CFI_Entry entry;
    struct wk_fde fde;
    for (Dwarf_Off next = 0; read_entry(&section, offset, &next, &entry) == 0 && next > offset;
         offset = next)
        if (read_fde(&section, &entry, &fde))
            visit(context, fde.start, fde.end);
}

/* Of two FDEs for one address, the first in the section comes last, where a search finds it. */
static int by_start(const void *one, const void *other)
{
    const struct fde_place *a = one;
    const struct fde_place *b = other;
    return a->start != b->start ? WK_ORDER(a->start, b->start) : WK_ORDER(b->offset, a->offset);
}

/* A linker leaves the .debug_frame entries of discarded code in place, and gives the code's section
 * the address 0, so they may cover a position-independent program's live code. gold keeps each
 * function's offset in the section, so there the next entries follow on from the first. `*dead_end`
 * is the end of the entry before if that was discarded, and otherwise 0. */
static bool is_discarded(struct wk_snapshot *snapshot, const struct frame_section *section,
                         const struct wk_fde *fde, uint64_t *dead_end)
{
    const bool is_suspect =
        fde->start == section->bias || (*dead_end && fde->start - *dead_end < MAX_CODE_ALIGNMENT);
    struct wk_function function;
    const bool is_dead =
        is_suspect && !(snapshot->host->function_at(snapshot, fde->start, &function) &&
                        function.start == fde->start && function.end == fde->end);
    *dead_end = is_dead ? fde->end : 0;
    return is_dead;
}

static void list_fdes(struct wk_table *table, struct wk_snapshot *snapshot,
                      struct frame_section *section)
{
    uint64_t dead_end = 0;
    WK_ARRAY(struct fde_place) places = {0};
    for (Dwarf_Off offset = 0, next = 0;; offset = next) {
        Dwarf_CFI_Entry entry;
        struct wk_fde fde;
        const int status = read_entry(section, offset, &next, &entry);
        if (status > 0 || next <= offset)
            break;
        if (status == 0 && read_fde(section, &entry, &fde) &&
            !is_discarded(snapshot, section, &fde, &dead_end))
            WK_APPEND(&places, (struct fde_place){fde.start, offset});
    }
    WK_SORT(&places, by_start);
    section->places = wk_table_keep(table, places.items);
    section->count = places.count;
    section->is_indexed = true;
}

/* A file without section headers shows where .eh_frame starts only here. It is in the header's
 * segment, and ends with a mark of its own. */
static struct wk_section eh_frame_at(const struct wk_module *module, uint64_t address)
{
    const uint64_t offset = (uintptr_t)module->eh_frame_hdr.bytes - (uintptr_t)module->file +
                            address - module->eh_frame_hdr.address;
    if (offset >= module->file_size)
        return (struct wk_section){0};
    return (struct wk_section){module->file + offset, module->file_size - offset, address};
}

static void read_header(const struct wk_module *module, struct frame_section *section)
{
    struct wk_cursor header = {.target = section->target, .data = module->eh_frame_hdr};
    const uint8_t *forms = wk_take_bytes(&header, 4).bytes;
    if (!forms || forms[0] != 1)
        return;
    const uint64_t address = wk_take_address(&header, forms[1], module->bias);
    if (!section->data.bytes && !header.failed)
        section->data = eh_frame_at(module, address);
    const uint64_t count = wk_take_encoded(&header, forms[2]);
    if (header.failed || forms[3] != SEARCH_ENCODING || !count ||
        count > (header.data.size - header.offset) / SEARCH_ROW_SIZE)
        return;
    section->header = header;
    section->count = count;
    section->is_indexed = true;
}

static struct fde_place place_at(const struct frame_section *section, size_t index)
{
    if (section->places)
        return section->places[index];
    struct wk_cursor row = section->header;
    row.offset += index * SEARCH_ROW_SIZE;
    const uint64_t start = wk_take_address(&row, SEARCH_ENCODING, 0);
    return (struct fde_place){start,
                              wk_take_address(&row, SEARCH_ENCODING, 0) - section->data.address};
}

/* Of the last FDE that starts at or below the address; NULL if there is none, or it is malformed.
 */
static const struct wk_dwarf_rows *rows_near(struct wk_table *table, struct wk_snapshot *snapshot,
                                             struct frame_section *section, uint64_t address)
{
    if (address >= section->last_start && address < section->last_end)
        return section->last;
    if (!section->is_indexed)
        list_fdes(table, snapshot, section);
    size_t low = 0;
    for (size_t high = section->count; low < high;) {
        const size_t middle = (low + high) / 2;
        if (place_at(section, middle).start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    if (!low)
        return NULL;
    const uint64_t offset = place_at(section, low - 1).offset;
    const uint64_t key = 2 * offset + section->is_eh_frame;
    struct wk_dwarf_rows *rows = wk_map_get(&table->entries, key);
    Dwarf_CFI_Entry entry;
    Dwarf_Off next;
    struct wk_fde fde;
    if (!rows && read_entry(section, offset, &next, &entry) == 0 &&
        read_fde(section, &entry, &fde)) {
        rows = wk_dwarf_rows_of(table, section->target, &fde);
        wk_map_put(&table->entries, key, rows);
    }
    section->last = rows;
    section->last_start = place_at(section, low - 1).start;
    section->last_end = low < section->count ? place_at(section, low).start : UINT64_MAX;
    return rows;
}

static const struct wk_rule *rule_in(const struct wk_dwarf_rows *fde, uint64_t address)
{
    if (!fde || address < fde->start)
        return NULL;
    size_t low = 0;
    for (size_t high = fde->rows.count; low < high;) {
        const size_t middle = (low + high) / 2;
        if (fde->rows.items[middle].end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low < fde->rows.count ? &fde->rows.items[low].rule : NULL;
}

static void fill_index(struct dwarf_index *index, const struct wk_module *module,
                       const struct wk_target *target)
{
    index->sections[0] = (struct frame_section){
        .target = target, .bias = module->bias, .data = module->signal_frames, .is_eh_frame = true};
    index->sections[1] = (struct frame_section){
        .target = target, .bias = module->bias, .data = module->eh_frame, .is_eh_frame = true};
    index->sections[2] =
        (struct frame_section){.target = target, .bias = module->bias, .data = module->debug_frame};
    read_header(module, &index->sections[1]);
}

static const struct wk_rule *rule_at(struct wk_table *table, struct wk_snapshot *snapshot,
                                     uint64_t address)
{
    if (!table->index) {
        table->index = wk_table_keep(table, WK_NEW(struct dwarf_index));
        fill_index(table->index, table->module, snapshot->target);
    }
    struct dwarf_index *index = table->index;
    const struct wk_rule *rule = NULL;
    for (size_t i = 0; !rule && i < WK_COUNT(index->sections); i++)
        rule = rule_in(rows_near(table, snapshot, &index->sections[i], address), address);
    return rule;
}

static void list_entry(const struct wk_listing *listing, const struct wk_fde *fde)
{
    listing->entry(listing->context, fde->start, fde->end);
    struct wk_cursor data = {.target = listing->target, .data = fde->augmentation};
    struct wk_cursor raw = data;
    if (fde->has_lsda && wk_take_encoded(&raw, fde->lsda_encoding) && !raw.failed)
        wk_list_landing_pads(listing, fde->start,
                             wk_take_address(&data, fde->lsda_encoding, listing->module->bias));
}

/* An entry at address 0 is of code that the linker discarded. */
static void list(const struct wk_listing *listing)
{
    struct dwarf_index index;
    fill_index(&index, listing->module, listing->target);
    for (size_t i = 0; i < WK_COUNT(index.sections); i++) {
        Dwarf_CFI_Entry entry;
        struct wk_fde fde;
        int status;
        for (Dwarf_Off offset = 0, next = 0;
             (status = read_entry(&index.sections[i], offset, &next, &entry)) <= 0 && next > offset;
             offset = next)
            if (status == 0 && read_fde(&index.sections[i], &entry, &fde) &&
                fde.start != listing->module->bias)
                list_entry(listing, &fde);
    }
}

const char wk_dwarf_name[] = "dwarf";
const struct wk_table_format wk_dwarf_format = {
    .name = wk_dwarf_name, .rule_at = rule_at, .list = list};
