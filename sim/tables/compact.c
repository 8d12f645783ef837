#include "tables/compact.h"

#include "tables/cursor.h"
#include "tables/draft.h"
#include "tables/words.h"

#include <elf.h>

enum {
    OFFSET_MASK = 0xffffff, /* of a compressed entry; its top byte is the index of an encoding */
    RBP = 6,
    X64_REGISTERS = 6,
};

/* An array whose offset and count stand at `at`, in fields of `width` bytes. */
static struct wk_section array_in(struct wk_section record, uint64_t at, uint32_t width,
                                  uint32_t item_size)
{
    return wk_slice(record, wk_field(record, at, width),
                    wk_field(record, at + width, width) * item_size);
}

static struct wk_compact_entry entry_in_page(struct wk_section info, struct wk_section page,
                                             uint64_t first, uint64_t offset)
{
    const uint64_t kind = wk_field(page, 0, 4);
    if (kind == WK_COMPACT_REGULAR_PAGE) {
        const struct wk_section rows = array_in(page, 4, 2, 8);
        const uint64_t at = 8 * (wk_rows_up_to(rows, 8, UINT32_MAX, offset) - 1);
        return (struct wk_compact_entry){(uint32_t)wk_field(rows, at, 4),
                                         (uint32_t)wk_field(rows, at + 4, 4)};
    }
    const struct wk_section rows = array_in(page, 4, 2, 4);
    const uint64_t count = wk_rows_up_to(rows, 4, OFFSET_MASK, offset - first);
    if (kind != WK_COMPACT_COMPRESSED_PAGE || !count)
        return (struct wk_compact_entry){0};
    const uint64_t row = wk_field(rows, 4 * (count - 1), 4);
    const struct wk_section common = array_in(info, 4, 4, 4);
    const uint64_t at = 4 * (row >> 24);
    const uint64_t encoding = at < common.size
                                  ? wk_field(common, at, 4)
                                  : wk_field(array_in(page, 8, 2, 4), at - common.size, 4);
    return (struct wk_compact_entry){(uint32_t)(first + (row & OFFSET_MASK)), (uint32_t)encoding};
}

/* The index's last row only marks the end. */
struct wk_compact_entry wk_compact_entry_at(struct wk_section unwind_info, uint64_t offset)
{
    const struct wk_section index = array_in(unwind_info, 20, 4, WK_COMPACT_INDEX_ROW);
    const uint64_t count = wk_rows_up_to(index, WK_COMPACT_INDEX_ROW, UINT32_MAX, offset);
    if (wk_field(unwind_info, 0, 4) != 1 || !count || count * WK_COMPACT_INDEX_ROW == index.size)
        return (struct wk_compact_entry){0};
    const uint64_t row = (count - 1) * WK_COMPACT_INDEX_ROW;
    const uint64_t page = wk_field(index, row + 4, 4);
    return entry_in_page(unwind_info, wk_slice(unwind_info, page, unwind_info.size - page),
                         wk_field(index, row, 4), offset);
}

uint64_t wk_compact_lsda_of(struct wk_section unwind_info, uint64_t function)
{
    const struct wk_section index = array_in(unwind_info, 20, 4, WK_COMPACT_INDEX_ROW);
    const uint64_t start = wk_field(index, 8, 4);
    const struct wk_section rows =
        wk_slice(unwind_info, start, wk_field(index, index.size - 4, 4) - start);
    const uint64_t at = 8 * (wk_rows_up_to(rows, 8, UINT32_MAX, function) - 1);
    return wk_field(rows, at, 4) == function ? wk_field(rows, at + 4, 4) : 0;
}

/* The format numbers them from 1. */
static const int32_t x64_columns[X64_REGISTERS] = {3, 12, 13, 14, 15, RBP};

/* Five slots upward from some way below rbp, each with three bits for its register. */
static bool draft_x64_frame(uint32_t encoding, struct wk_draft *draft)
{
    draft->rule.cfa = wk_register_plus(RBP, 0);
    for (uint32_t i = 0; i < 5; i++) {
        const uint32_t number = wk_bit_field(encoding, 3 * i, 3);
        if (number >= X64_REGISTERS)
            return false;
        if (number)
            wk_draft_load(draft, x64_columns[number - 1], draft->rule.cfa,
                          8 * ((int64_t)i - wk_bit_field(encoding, 16, 8)));
    }
    wk_draft_pop(draft, RBP);
    return true;
}

/* The registers lie under the return address. Their order is a number in mixed radix: each digit
 * picks one of those that are left. */
static bool draft_x64_frameless(uint32_t encoding, int64_t size, struct wk_draft *draft)
{
    const uint32_t count = wk_bit_field(encoding, 10, 3);
    if (count > X64_REGISTERS)
        return false;
    uint32_t digits[X64_REGISTERS];
    uint32_t rest = wk_bit_field(encoding, 0, 10);
    for (uint32_t i = count; i-- > 0; rest /= X64_REGISTERS - i)
        digits[i] = rest % (X64_REGISTERS - i);
    int32_t left[X64_REGISTERS];
    memcpy(left, x64_columns, sizeof left);
    draft->rule.cfa.offset = size - 8 * ((int64_t)count + 1);
    for (uint32_t i = 0; i < count; i++) {
        wk_draft_pop(draft, left[digits[i]]);
        memmove(left + digits[i], left + digits[i] + 1,
                (X64_REGISTERS - 1 - digits[i]) * sizeof *left);
    }
    return !rest;
}

/* A large frame's size is read from the instruction that subtracts it. */
static bool draft_x64(struct wk_snapshot *snapshot, uint64_t function, uint32_t encoding,
                      struct wk_draft *draft)
{
    const uint32_t size = wk_bit_field(encoding, 16, 8);
    const uint32_t mode = wk_bit_field(encoding, WK_COMPACT_MODE_SHIFT, 4);
    uint64_t subtracted;
    const bool drafted =
        mode == WK_COMPACT_X64_FRAME ? draft_x64_frame(encoding, draft)
        : mode == WK_COMPACT_X64_FRAMELESS
            ? draft_x64_frameless(encoding, 8 * (int64_t)size, draft)
            : mode == WK_COMPACT_X64_LARGE_FRAMELESS &&
                  wk_read_number(snapshot, function + size, 4, &subtracted) &&
                  draft_x64_frameless(
                      encoding, (int64_t)subtracted + 8 * (int64_t)wk_bit_field(encoding, 13, 3),
                      draft);
    wk_draft_pop(draft, draft->rule.return_address.column);
    return drafted;
}

/* A bit for each pair of registers. They lie downward from the frame record, or from the CFA. */
static bool draft_arm64(const struct wk_target *target, uint32_t encoding, struct wk_draft *draft)
{
    static const int32_t pairs[] = {19, 21, 23, 25, 27, [8] = 72, 74, 76, 78};
    const uint32_t mode = wk_bit_field(encoding, WK_COMPACT_MODE_SHIFT, 4);
    draft->rule.cfa =
        mode == WK_COMPACT_ARM64_FRAME
            ? wk_register_plus(target->fp, 0)
            : wk_register_plus(target->sp, 16 * (int64_t)wk_bit_field(encoding, 12, 12));
    int64_t offset = 0;
    for (uint32_t i = 0; i < 2 * WK_COUNT(pairs); i++)
        if (pairs[i / 2] && wk_bit_field(encoding, i / 2, 1))
            wk_draft_load(draft, pairs[i / 2] + (int32_t)(i % 2), draft->rule.cfa, offset -= 8);
    if (mode == WK_COMPACT_ARM64_FRAME) {
        wk_draft_pop(draft, target->fp);
        wk_draft_pop(draft, target->link);
    }
    return mode == WK_COMPACT_ARM64_FRAME || mode == WK_COMPACT_ARM64_FRAMELESS;
}

/* The encoding gives the FDE's offset, but only as a hint. */
static const struct wk_rule *escape_to_dwarf(struct wk_table *table, struct wk_snapshot *snapshot,
                                             uint64_t address)
{
    if (!table->escape)
        table->escape = wk_copy(&(struct wk_table){.module = table->module}, sizeof *table);
    return wk_dwarf_format.rule_at(table->escape, snapshot, address);
}

/* A module without __unwind_info is unwound by its __eh_frame alone. */
static const struct wk_rule *rule_at(struct wk_table *table, struct wk_snapshot *snapshot,
                                     uint64_t address)
{
    const struct wk_target *target = snapshot->target;
    const struct wk_module *module = table->module;
    if (target->platform != WK_PLATFORM_APPLE)
        return NULL;
    const bool is_x64 = target->elf_machine == EM_X86_64;
    const struct wk_compact_entry entry =
        wk_compact_entry_at(module->unwind_info, address - module->base);
    if (!module->unwind_info.size || wk_bit_field(entry.encoding, WK_COMPACT_MODE_SHIFT, 4) ==
                                         (is_x64 ? WK_COMPACT_X64_DWARF : WK_COMPACT_ARM64_DWARF))
        return escape_to_dwarf(table, snapshot, address);
    struct wk_draft draft;
    wk_draft_start(&draft, target);
    draft.rule.is_for_body = true;
    const bool drafted =
        is_x64 ? draft_x64(snapshot, module->base + entry.start, entry.encoding, &draft)
               : draft_arm64(target, entry.encoding, &draft);
    return drafted ? wk_draft_keep(&draft, table) : NULL;
}

const struct wk_table_format wk_compact_format = {.name = "compact-unwind", .rule_at = rule_at};
