/* SFrame, versions 1 to 3. A function has a descriptor (FDE) and rows (FREs), and a row gives the
 * CFA, the return address and fp. */
#include "tables/sframe.h"

#include "tables/cursor.h"
#include "tables/draft.h"
#include "tables/words.h"

#include <elf.h>

enum {
    LAST_VERSION = 3,
    PLT_ENTRY_SIZE = 16, /* version 1 does not say how often a PLT's rows repeat */
    FLEXIBLE = 1,        /* the type of descriptor whose rows have control words */
};

static const struct wk_sframe_abi abis[] = {
    {EM_AARCH64, .identifier = 2, .fp = 29, .cfa_unit = 1},
    {EM_X86_64, .identifier = 3, .fp = 6, .fixed_return_offset = -8, .cfa_unit = 1},
    {EM_S390, .identifier = 4, .fp = 11, .cfa_unit = 8, .has_register_places = true},
};

const struct wk_sframe_abi *wk_sframe_abi_of(const struct wk_target *target)
{
    for (size_t i = 0; i < WK_COUNT(abis); i++)
        if (abis[i].elf_machine == target->elf_machine && target->platform == WK_PLATFORM_LINUX)
            return &abis[i];
    return NULL;
}

bool wk_sframe_is_readable(const struct wk_target *target, struct wk_section section)
{
    const struct wk_sframe_abi *abi = wk_sframe_abi_of(target);
    return abi && section.size >= WK_SFRAME_HEADER_SIZE &&
           wk_load_integer(target, section.bytes, 2) == WK_SFRAME_MAGIC && section.bytes[2] &&
           section.bytes[2] <= LAST_VERSION && section.bytes[4] == abi->identifier;
}

static bool is_plain_place(const struct wk_sframe_abi *abi, struct wk_location place)
{
    return place.kind == WK_LOCATION_UNCHANGED ||
           (place.kind == WK_LOCATION_AT_CFA && place.offset) ||
           (place.kind == WK_LOCATION_REGISTER && abi->has_register_places);
}

bool wk_sframe_can_say(const struct wk_target *target, const struct wk_rule *rule)
{
    const struct wk_sframe_abi *abi = wk_sframe_abi_of(target);
    const struct wk_location ra = rule->return_address;
    const struct wk_location fp = wk_rule_column(rule, abi->fp);
    if (rule->signal_frame || rule->cfa.kind != WK_LOCATION_REGISTER ||
        (rule->cfa.reg != target->sp && rule->cfa.reg != abi->fp) ||
        rule->cfa.offset % abi->cfa_unit || !is_plain_place(abi, ra) || !is_plain_place(abi, fp))
        return false;
    if (abi->fixed_return_offset)
        return ra.kind == WK_LOCATION_AT_CFA && ra.offset == abi->fixed_return_offset;
    /* Only s390x can leave a gap for the return address before fp's offset. */
    return abi->has_register_places || ra.kind != WK_LOCATION_UNCHANGED ||
           fp.kind == WK_LOCATION_UNCHANGED;
}

struct sframe_row {
    uint64_t start; /* in its function */
    const struct wk_rule *rule;
};

struct sframe_function {
    uint64_t start;
    uint64_t size;
    uint64_t first_row; /* its offset */
    uint64_t row_count;
    uint32_t info;
    uint32_t type;
    uint32_t period; /* of rows that repeat */
    bool is_read;
    WK_ARRAY(struct sframe_row) rows;
};

struct sframe_index {
    const struct wk_target *target;
    const struct wk_sframe_abi *abi;
    uint32_t version;
    uint32_t flags;
    int64_t fixed_fp_offset;
    int64_t fixed_return_offset;
    struct wk_section rows;
    WK_ARRAY(struct sframe_function) functions; /* by address */
};

/* Version 3 keeps all but the function's range before its rows. */
static struct sframe_function take_function(const struct sframe_index *index, struct wk_cursor *in)
{
    const uint64_t base =
        in->data.address + (index->flags & WK_SFRAME_PC_RELATIVE ? in->offset : 0);
    struct sframe_function function = {
        .start = base + (uint64_t)wk_take_signed(in, index->version < 3 ? 4 : 8)};
    function.size = wk_take_unsigned(in, 4);
    function.first_row = wk_take_unsigned(in, 4);
    if (index->version < 3) {
        function.row_count = wk_take_unsigned(in, 4);
        function.info = (uint32_t)wk_take_unsigned(in, 1);
        function.period = index->version == 1 ? PLT_ENTRY_SIZE : (uint32_t)wk_take_unsigned(in, 1);
        wk_take_bytes(in, index->version == 1 ? 0 : 2);
        return function;
    }
    struct wk_cursor attributes = {index->target, index->rows, .offset = function.first_row};
    function.row_count = wk_take_unsigned(&attributes, 2);
    function.info = (uint32_t)wk_take_unsigned(&attributes, 1);
    function.type = wk_bit_field(wk_take_unsigned(&attributes, 1), 0, 5);
    function.period = (uint32_t)wk_take_unsigned(&attributes, 1);
    function.first_row = attributes.offset;
    function.is_read = attributes.failed;
    return function;
}

static int by_start(const void *one, const void *other)
{
    return WK_ORDER(((const struct sframe_function *)one)->start,
                    ((const struct sframe_function *)other)->start);
}

static struct sframe_index *open_index(struct wk_table *table, const struct wk_target *target)
{
    struct sframe_index *index = wk_table_keep(table, WK_NEW(struct sframe_index));
    struct wk_cursor in = {.target = target, .data = table->module->sframe};
    if (!wk_sframe_is_readable(target, in.data))
        return index;
    wk_take_bytes(&in, 2);
    index->target = target;
    index->abi = wk_sframe_abi_of(target);
    index->version = (uint32_t)wk_take_unsigned(&in, 1);
    index->flags = (uint32_t)wk_take_unsigned(&in, 1);
    wk_take_bytes(&in, 1);
    index->fixed_fp_offset = wk_take_signed(&in, 1);
    index->fixed_return_offset = wk_take_signed(&in, 1);
    const uint64_t header_size = WK_SFRAME_HEADER_SIZE + wk_take_unsigned(&in, 1);
    const uint64_t count = wk_take_unsigned(&in, 4);
    wk_take_bytes(&in, 4); /* the number of rows */
    const uint64_t rows_size = wk_take_unsigned(&in, 4);
    const uint64_t functions_at = header_size + wk_take_unsigned(&in, 4);
    index->rows = wk_slice(in.data, header_size + wk_take_unsigned(&in, 4), rows_size);
    in.offset = functions_at;
    for (uint64_t i = 0; i < count && !in.failed; i++) {
        const struct sframe_function function = take_function(index, &in);
        if (!in.failed && function.size)
            WK_APPEND(&index->functions, function);
    }
    WK_SORT(&index->functions, by_start);
    wk_table_keep(table, index->functions.items);
    return index;
}

static struct wk_location at_cfa(int64_t offset)
{
    return (struct wk_location){.kind = offset ? WK_LOCATION_AT_CFA : WK_LOCATION_UNCHANGED,
                                .offset = offset};
}

/* The words after a row's first bytes, all of one size. */
struct row_words {
    struct wk_cursor cursor;
    uint32_t size;
};

/* Past the last word, this and the next give UNCHANGED. */
static struct wk_location take_plain_place(const struct sframe_index *index,
                                           struct row_words *words)
{
    const int64_t offset =
        wk_cursor_has_more(&words->cursor) ? wk_take_signed(&words->cursor, words->size) : 0;
    const bool is_register = index->abi->has_register_places && index->version == 2 && offset % 2;
    return is_register ? wk_register_plus((int32_t)(offset / 2), 0) : at_cfa(offset);
}

static struct wk_location take_flexible_place(struct row_words *words)
{
    static const enum wk_location_kind kinds[] = {WK_LOCATION_IS_CFA, WK_LOCATION_REGISTER,
                                                  WK_LOCATION_AT_CFA, WK_LOCATION_AT_REGISTER};
    const uint64_t control =
        wk_cursor_has_more(&words->cursor) ? wk_take_unsigned(&words->cursor, words->size) : 0;
    if (!control)
        return (struct wk_location){0};
    return (struct wk_location){.kind = kinds[control & 3],
                                .reg = control & 1 ? (int32_t)(control >> 3) : 0,
                                .offset = wk_take_signed(&words->cursor, words->size)};
}

static bool draft_row(const struct sframe_index *index, bool is_flexible, bool counts_from_sp,
                      struct row_words *words, struct wk_draft *draft)
{
    const struct wk_target *target = index->target;
    struct wk_location cfa;
    struct wk_location ra = {0};
    struct wk_location fp;
    if (is_flexible) {
        cfa = take_flexible_place(words);
        ra = take_flexible_place(words);
        fp = take_flexible_place(words);
    } else {
        cfa = wk_register_plus(counts_from_sp ? target->sp : index->abi->fp,
                               wk_take_signed(&words->cursor, words->size));
        if (!index->fixed_return_offset)
            ra = take_plain_place(index, words);
        fp = take_plain_place(index, words);
    }
    cfa.offset = cfa.offset * index->abi->cfa_unit + target->cfa_offset;
    draft->rule.cfa = cfa;
    wk_draft_place(draft, draft->rule.return_address.column,
                   ra.kind ? ra : at_cfa(index->fixed_return_offset));
    for (uint32_t i = 0; i < target->saved_count; i++)
        if (target->saved[i] != index->abi->fp)
            wk_draft_place(draft, target->saved[i],
                           (struct wk_location){.kind = WK_LOCATION_UNDEFINED});
    if (fp.kind || index->fixed_fp_offset)
        wk_draft_place(draft, index->abi->fp, fp.kind ? fp : at_cfa(index->fixed_fp_offset));
    return !words->cursor.failed &&
           (cfa.kind == WK_LOCATION_REGISTER || cfa.kind == WK_LOCATION_AT_REGISTER);
}

/* NULL if the row is malformed. One with no words marks the outermost frame. */
static const struct wk_rule *take_rule(struct wk_table *table,
                                       const struct sframe_function *function, struct wk_cursor *in)
{
    const struct sframe_index *index = table->index;
    const uint64_t info = wk_take_unsigned(in, 1);
    const uint32_t size = 1U << wk_bit_field(info, 5, 2);
    struct row_words words = {
        {.target = in->target,
         .data = wk_take_bytes(in, (uint64_t)size * wk_bit_field(info, 1, 4))},
        size};
    struct wk_draft draft;
    wk_draft_start(&draft, index->target);
    if (in->failed || size > 4)
        return NULL;
    if (!words.cursor.data.size)
        draft.rule.return_address.kind = WK_LOCATION_UNDEFINED;
    else if (!draft_row(index, function->type == FLEXIBLE, info & 1, &words, &draft))
        return NULL;
    draft.rule.is_signed = wk_bit_field(info, 7, 1);
    draft.rule.uses_b_key = wk_bit_field(function->info, 5, 1);
    draft.rule.signal_frame = index->version >= 3 && wk_bit_field(function->info, 7, 1);
    return wk_draft_keep(&draft, table);
}

static void read_rows(struct wk_table *table, struct sframe_function *function)
{
    const struct sframe_index *index = table->index;
    struct wk_cursor in = {index->target, index->rows, .offset = function->first_row};
    const uint32_t start_size = 1U << wk_bit_field(function->info, 0, 4);
    const bool is_known = start_size <= 4 && function->type <= FLEXIBLE;
    for (uint64_t i = 0; is_known && i < function->row_count && wk_cursor_has_more(&in); i++) {
        struct sframe_row row = {.start = wk_take_unsigned(&in, start_size)};
        row.rule = take_rule(table, function, &in);
        WK_APPEND(&function->rows, row);
    }
    wk_table_keep(table, function->rows.items);
    function->is_read = true;
}

static int against_function(const void *key, const void *element)
{
    const uint64_t address = *(const uint64_t *)key;
    const struct sframe_function *function = element;
    return address < function->start ? -1 : address - function->start >= function->size;
}

static const struct wk_rule *rule_at(struct wk_table *table, struct wk_snapshot *snapshot,
                                     uint64_t address)
{
    if (!table->index)
        table->index = open_index(table, snapshot->target);
    const struct sframe_index *index = table->index;
    struct sframe_function *function =
        index->functions.count ? bsearch(&address, index->functions.items, index->functions.count,
                                         sizeof *function, against_function)
                               : NULL;
    if (!function)
        return NULL;
    if (!function->is_read)
        read_rows(table, function);
    uint64_t offset = address - function->start;
    if (wk_bit_field(function->info, 4, 1) && function->period)
        offset %= function->period;
    size_t low = 0;
    for (size_t high = function->rows.count; low < high;) {
        const size_t middle = (low + high) / 2;
        if (function->rows.items[middle].start <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? function->rows.items[low - 1].rule : NULL;
}

const struct wk_table_format wk_sframe_format = {
    .name = "sframe", .rule_at = rule_at, .has_only_fp = true};
