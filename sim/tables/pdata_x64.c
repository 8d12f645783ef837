/* Windows' unwind data on x64. The codes describe only the prologue. In version 1 an epilogue is
 * recognised from its instructions, and must have one of a few forms. Version 2 lists where each
 * is, and takes it to mirror the prologue. */
#include "tables/pdata.h"
#include "tables/words.h"

enum {
    PUSH_NONVOL,
    ALLOC_LARGE,
    ALLOC_SMALL,
    SET_FPREG,
    SAVE_NONVOL,
    SAVE_NONVOL_FAR,
    EPILOG,
    SAVE_XMM128 = 8,
    SAVE_XMM128_FAR,
    PUSH_MACHFRAME,
};

enum {
    HANDLERS = 3,
    CHAINED = 4,
    MAX_CHAIN = 32,
    MAX_POPS = 32,
    RSP = 7,
    XMM0 = 17,
};

/* By the numbers that instructions and unwind codes use. */
static const int32_t columns[16] = {0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15};

/* A RUNTIME_FUNCTION with its UNWIND_INFO. */
struct x64_entry {
    uint64_t start;
    uint64_t end;
    uint32_t version;
    bool is_chained;
    uint32_t prologue_size;
    uint32_t frame_register; /* 0 for none */
    int64_t frame_offset;
    uint32_t slot_count;
    uint8_t slots[2 * 256 + WK_PDATA_X64_ROW]; /* padded to an even count; then the parent's row */
};

struct x64_reader {
    struct wk_snapshot *snapshot;
    const struct wk_module *module;
};

static bool read_at(const struct x64_reader *in, uint64_t offset, void *bytes, size_t size)
{
    return in->snapshot->host->read(in->snapshot, in->module->base + offset, bytes, size);
}

static size_t slots_size(const struct x64_entry *entry)
{
    return 2 * (size_t)(entry->slot_count + entry->slot_count % 2);
}

/* A row with an odd pointer stands for the row that it points at. */
static bool read_entry(const struct x64_reader *in, struct wk_section row, struct x64_entry *entry)
{
    uint8_t other[WK_PDATA_X64_ROW];
    if (wk_field(row, 8, 4) & 1) {
        if (!read_at(in, wk_field(row, 8, 4) - 1, other, sizeof other))
            return false;
        row = (struct wk_section){other, sizeof other, 0};
    }
    const uint64_t info = wk_field(row, 8, 4);
    uint8_t header[4];
    if (!read_at(in, info, header, sizeof header))
        return false;
    entry->start = wk_field(row, 0, 4);
    entry->end = wk_field(row, 4, 4);
    entry->version = header[0] & 7;
    entry->is_chained = header[0] >> 3 & CHAINED;
    entry->prologue_size = header[1];
    entry->slot_count = header[2];
    entry->frame_register = header[3] & 15;
    entry->frame_offset = header[3] & 0xf0;
    const size_t size =
        entry->is_chained ? slots_size(entry) + WK_PDATA_X64_ROW : 2 * (size_t)entry->slot_count;
    return (entry->version == 1 || entry->version == 2) &&
           (!size || read_at(in, info + sizeof header, entry->slots, size));
}

static bool move_to_parent(const struct x64_reader *in, struct x64_entry *entry)
{
    return read_entry(
        in, (struct wk_section){entry->slots + slots_size(entry), WK_PDATA_X64_ROW, 0}, entry);
}

/* Empty if no row covers the offset. */
static struct wk_section row_over(const struct x64_reader *in, uint64_t offset)
{
    const struct wk_section row = wk_pdata_row(in->module, WK_PDATA_X64_ROW, offset);
    return offset < wk_field(row, 4, 4) ? row : (struct wk_section){0};
}

/* Where the function that has the code starts, going by chained entries; 0 if that is unknown. */
static uint64_t function_of(const struct x64_reader *in, uint64_t offset)
{
    const struct wk_section row = row_over(in, offset);
    struct x64_entry entry;
    bool is_sound = row.size && read_entry(in, row, &entry);
    for (uint32_t i = 0; is_sound && entry.is_chained; i++)
        is_sound = i < MAX_CHAIN && move_to_parent(in, &entry);
    return is_sound ? entry.start : 0;
}

/* Signed; 0 if it cannot be read. */
static int64_t number_at(const struct x64_reader *in, uint64_t offset, uint32_t size)
{
    uint64_t value = 0;
    wk_read_number(in->snapshot, in->module->base + offset, size, &value);
    return wk_sign_extend(value, 8 * size);
}

static uint32_t byte_at(const struct x64_reader *in, uint64_t offset)
{
    return (uint8_t)number_at(in, offset, 1);
}

/* `add rsp, N`, or `lea rsp, [frame register + N]`. Returns its size, or 0 for anything else. */
static uint32_t take_release(const struct x64_reader *in, const struct x64_entry *entry,
                             uint64_t at, struct wk_location *sp)
{
    const uint32_t rex = byte_at(in, at);
    if ((rex & 0xfe) != 0x48)
        return 0;
    const uint32_t opcode = byte_at(in, at + 1);
    const uint32_t modrm = byte_at(in, at + 2);
    if (rex == 0x48 && (opcode == 0x83 || opcode == 0x81) && modrm == 0xc4) {
        const uint32_t size = opcode == 0x83 ? 1 : 4;
        sp->offset = number_at(in, at + 3, size);
        return 3 + size;
    }
    const uint32_t base = (rex & 1) << 3 | (modrm & 7);
    if (opcode != 0x8d || !base || base != entry->frame_register ||
        ((modrm & 0xf8) != 0x60 && (modrm & 0xf8) != 0xa0))
        return 0;
    const uint32_t before = (modrm & 7) == 4 ? 4 : 3; /* r12 takes a SIB byte */
    const uint32_t size = modrm < 0x80 ? 1 : 4;
    *sp = wk_register_plus(columns[base], number_at(in, at + before, size));
    return before + size;
}

/* A return, or a jump that can only be a tail call. A jump through a register needs REX.W to be
 * one, which tells it from a switch's. */
static bool leaves(const struct x64_reader *in, uint64_t at)
{
    const uint64_t start = at;
    at += byte_at(in, at) == 0xf2; /* bnd */
    const uint32_t first = byte_at(in, at);
    if (first == 0xeb || first == 0xe9) {
        const uint32_t size = first == 0xeb ? 1 : 4;
        const uint64_t target = at + 1 + size + (uint64_t)number_at(in, at + 1, size);
        const uint64_t function = function_of(in, start);
        return target == function || function_of(in, target) != function;
    }
    const uint32_t second = byte_at(in, at + 1);
    return first == 0xc3 || first == 0xc2 || (first == 0xf3 && second == 0xc3) ||
           (first == 0xff && second == 0x25) ||
           ((first & 0xf8) == 0x48 && second == 0xff && (byte_at(in, at + 2) & 0x38) == 0x20);
}

/* False, with the draft untouched, unless the code at `at` is the rest of an epilogue. */
static bool draft_epilogue(const struct x64_reader *in, const struct x64_entry *entry, uint64_t at,
                           struct wk_draft *draft)
{
    struct wk_location sp = draft->rule.cfa;
    at += take_release(in, entry, at, &sp);
    int32_t popped[MAX_POPS];
    size_t count = 0;
    while (count < MAX_POPS) {
        const uint32_t first = byte_at(in, at);
        const bool has_rex = (first & 0xf0) == 0x40;
        const uint32_t opcode = has_rex ? byte_at(in, at + 1) : first;
        if ((opcode & 0xf8) != 0x58)
            break;
        popped[count++] = columns[(has_rex ? first & 1 : 0) << 3 | (opcode & 7)];
        at += 1U + has_rex;
    }
    if (!leaves(in, at))
        return false;
    draft->rule.cfa = sp;
    for (size_t i = 0; i < count; i++)
        wk_draft_pop(draft, popped[i]);
    return true;
}

struct x64_code {
    uint32_t end; /* of its instruction, in the prologue */
    uint32_t operation;
    uint32_t info;
    int64_t operand; /* from the slots that follow, unscaled */
};

static struct x64_code take_code(const struct x64_entry *entry, struct wk_cursor *slots)
{
    const uint64_t slot = wk_take_unsigned(slots, 2);
    struct x64_code code = {wk_bit_field(slot, 0, 8), wk_bit_field(slot, 8, 4),
                            wk_bit_field(slot, 12, 4), 0};
    const uint32_t operation = code.operation;
    if (operation == SAVE_NONVOL_FAR || operation == SAVE_XMM128_FAR ||
        (operation == ALLOC_LARGE && code.info))
        code.operand = (int64_t)wk_take_unsigned(slots, 4);
    else if (operation == SAVE_NONVOL || operation == SAVE_XMM128 || operation == ALLOC_LARGE)
        code.operand = (int64_t)wk_take_unsigned(slots, 2) * (operation == SAVE_XMM128 ? 16 : 8);
    slots->failed |= operation == EPILOG && entry->version < 2;
    return code;
}

static struct wk_cursor slots_of(const struct x64_reader *in, const struct x64_entry *entry)
{
    return (struct wk_cursor){.target = in->snapshot->target,
                              .data = {entry->slots, 2 * (uint64_t)entry->slot_count, 0}};
}

/* Whether the frame register is set once this much of the entry's code has run. */
static bool has_frame(const struct x64_reader *in, const struct x64_entry *entry, uint64_t done)
{
    if (!entry->frame_register || done >= entry->prologue_size || entry->is_chained)
        return entry->frame_register;
    for (struct wk_cursor slots = slots_of(in, entry); wk_cursor_has_more(&slots);) {
        const struct x64_code code = take_code(entry, &slots);
        if (code.operation == SET_FPREG)
            return done >= code.end;
    }
    return false;
}

/* `base` is what the offsets of saved registers count from. */
static bool undo(const struct x64_entry *entry, struct x64_code code, struct wk_location base,
                 struct wk_draft *draft)
{
    struct wk_location *sp = &draft->rule.cfa;
    switch (code.operation) {
    case PUSH_NONVOL:
        wk_draft_pop(draft, columns[code.info]);
        return true;
    case ALLOC_LARGE:
    case ALLOC_SMALL:
        sp->offset += code.operation == ALLOC_LARGE ? code.operand : 8 * ((int64_t)code.info + 1);
        return true;
    case SET_FPREG:
        *sp = wk_register_plus(columns[entry->frame_register], -entry->frame_offset);
        return true;
    case SAVE_NONVOL:
    case SAVE_NONVOL_FAR:
        wk_draft_load(draft, columns[code.info], base, code.operand);
        return true;
    case SAVE_XMM128:
    case SAVE_XMM128_FAR:
        wk_draft_load(draft, XMM0 + (int32_t)code.info, base, code.operand);
        return true;
    case PUSH_MACHFRAME: /* an error code if `info` is 1, then rip, cs, rflags and rsp */
        sp->offset += code.info ? 8 : 0;
        wk_draft_load(draft, draft->rule.return_address.column, *sp, 0);
        sp->kind = WK_LOCATION_AT_REGISTER;
        sp->offset += 24;
        draft->rule.signal_frame = true;
        return true;
    default:
        return code.operation == EPILOG;
    }
}

static bool draft_prologue(const struct x64_reader *in, struct x64_entry *entry, uint64_t offset,
                           struct wk_draft *draft)
{
    const struct wk_location base =
        has_frame(in, entry, offset - entry->start)
            ? wk_register_plus(columns[entry->frame_register], -entry->frame_offset)
            : wk_register_plus(RSP, 0);
    for (uint32_t i = 0; i < MAX_CHAIN; i++) {
        for (struct wk_cursor slots = slots_of(in, entry); wk_cursor_has_more(&slots);) {
            const struct x64_code code = take_code(entry, &slots);
            if (slots.failed || draft->rule.signal_frame ||
                (offset - entry->start >= code.end && !undo(entry, code, base, draft)))
                return false;
        }
        if (!entry->is_chained)
            return true;
        if (!move_to_parent(in, entry))
            return false;
    }
    return false;
}

/* The first code gives the size of every epilogue, and whether one ends the entry. Each of the rest
 * says how far before that end another starts. `*done` becomes the offset in the epilogue. */
static bool is_in_listed_epilogue(const struct x64_reader *in, const struct x64_entry *entry,
                                  uint64_t offset, uint64_t *done)
{
    struct wk_cursor slots = slots_of(in, entry);
    const struct x64_code first = take_code(entry, &slots);
    uint64_t distance = first.info & 1 ? first.end : 0;
    for (struct x64_code code = first; !slots.failed && code.operation == EPILOG;) {
        *done = offset - (entry->end - distance);
        if (distance && *done < first.end)
            return true;
        code = take_code(entry, &slots);
        distance = code.info << 8 | code.end;
    }
    return false;
}

/* Such an epilogue starts once the locals are released. It has a pop for each push, and for a word
 * that was allocated before those, which stands for the flags. */
static bool draft_listed_epilogue(const struct x64_reader *in, struct x64_entry *entry,
                                  uint64_t done, struct wk_draft *draft)
{
    for (uint32_t i = 0; i < MAX_CHAIN; i++) {
        uint64_t size = 0; /* of the pops so far */
        for (struct wk_cursor slots = slots_of(in, entry); wk_cursor_has_more(&slots);) {
            const struct x64_code code = take_code(entry, &slots);
            if (code.operation == PUSH_MACHFRAME) /* its error code has gone */
                return undo(entry, (struct x64_code){.operation = PUSH_MACHFRAME}, draft->rule.cfa,
                            draft);
            if (code.operation == PUSH_NONVOL ||
                (size && code.operation == ALLOC_SMALL && !code.info)) {
                if (size >= done)
                    undo(entry, code, draft->rule.cfa, draft);
                size += code.info < 8 ? 1 : 2;
            }
        }
        if (size || !entry->is_chained)
            return true;
        if (!move_to_parent(in, entry))
            return false;
    }
    return false;
}

static bool draft_entry(const struct x64_reader *in, struct x64_entry *entry, uint64_t offset,
                        struct wk_draft *draft)
{
    uint64_t done;
    if (entry->version == 2 && is_in_listed_epilogue(in, entry, offset, &done))
        return draft_listed_epilogue(in, entry, done, draft);
    return (entry->version == 1 && draft_epilogue(in, entry, offset, draft)) ||
           draft_prologue(in, entry, offset, draft);
}

enum wk_pdata_result wk_pdata_draft_x64(struct wk_snapshot *snapshot,
                                        const struct wk_module *module, uint64_t offset,
                                        struct wk_draft *draft)
{
    const struct x64_reader in = {snapshot, module};
    const struct wk_section row = row_over(&in, offset);
    if (!row.size)
        return WK_PDATA_NO_ENTRY;
    struct x64_entry entry;
    return read_entry(&in, row, &entry) && draft_entry(&in, &entry, offset, draft)
               ? WK_PDATA_DRAFTED
               : WK_PDATA_MALFORMED;
}

struct wk_pdata_outline wk_pdata_outline_x64(struct wk_section row, struct wk_section info)
{
    const uint64_t flags = wk_field(info, 0, 1) >> 3;
    const uint64_t handler = info.address + 4 + 2 * ((wk_field(info, 2, 1) + 1) & ~UINT64_C(1));
    return (struct wk_pdata_outline){wk_field(row, 4, 4) - wk_field(row, 0, 4),
                                     !info.size || (flags & CHAINED),
                                     flags & HANDLERS ? handler + 4 : 0};
}
