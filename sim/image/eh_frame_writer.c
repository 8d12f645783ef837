#include "image/eh_frame_writer.h"

#include <dwarf.h>

#define POINTER_ENCODING (DW_EH_PE_pcrel | DW_EH_PE_sdata4)
#define START_FIELD 8 /* offset of an entry's first address */

struct wk_rule wk_entry_row(const struct wk_arch *arch)
{
    const struct wk_target *target = &arch->target;
    const int32_t pushed = target->link == WK_REG_NONE ? (int32_t)target->word_size : 0;
    struct wk_rule row = {
        .cfa = {.kind = WK_LOCATION_REGISTER,
                .reg = target->sp,
                .offset = target->cfa_offset + pushed},
    };
    if (pushed)
        row.return_address = (struct wk_location){.kind = WK_LOCATION_AT_CFA, .offset = -pushed};
    return row;
}

static void put_byte(struct wk_eh_frame *frame, uint64_t value)
{
    WK_APPEND(&frame->bytes, (uint8_t)value);
}

static void put(struct wk_eh_frame *frame, uint64_t value, size_t size)
{
    wk_put_integer(&frame->bytes, value, size, (int)frame->arch->target.big_endian);
}

static void patch(struct wk_eh_frame *frame, size_t offset, uint64_t value)
{
    wk_bytes field = {frame->bytes.items + offset, 0, 4};
    wk_put_integer(&field, value, 4, (int)frame->arch->target.big_endian);
}

static void put_with_register(struct wk_eh_frame *frame, uint8_t opcode, int32_t reg)
{
    put_byte(frame, opcode);
    wk_put_uleb(&frame->bytes, (uint64_t)reg);
}

static int64_t factored(const struct wk_eh_frame *frame, int64_t offset)
{
    return offset / -(int64_t)frame->arch->target.word_size;
}

static void put_expression(struct wk_eh_frame *frame, struct wk_location location, bool load)
{
    const size_t length_at = frame->bytes.count;
    put_byte(frame, 0);
    if (location.reg < 32)
        put_byte(frame, DW_OP_breg0 + (uint64_t)location.reg);
    else
        put_with_register(frame, DW_OP_bregx, location.reg);
    wk_put_sleb(&frame->bytes, location.offset);
    if (load)
        put_byte(frame, DW_OP_deref);
    frame->bytes.items[length_at] = (uint8_t)(frame->bytes.count - length_at - 1);
}

/* The plain directives can give a negative offset only in whole words. */
static bool needs_expression(const struct wk_eh_frame *frame, struct wk_location cfa)
{
    return cfa.kind == WK_LOCATION_AT_REGISTER ||
           (cfa.offset < 0 && cfa.offset % (int32_t)frame->arch->target.word_size);
}

static void put_cfa(struct wk_eh_frame *frame, struct wk_location was, struct wk_location cfa)
{
    const bool was_plain = !needs_expression(frame, was) && was.kind == WK_LOCATION_REGISTER;
    if (needs_expression(frame, cfa)) {
        put_byte(frame, DW_CFA_def_cfa_expression);
        put_expression(frame, cfa, cfa.kind == WK_LOCATION_AT_REGISTER);
    } else if (cfa.offset < 0) {
        put_with_register(frame, DW_CFA_def_cfa_sf, cfa.reg);
        wk_put_sleb(&frame->bytes, factored(frame, cfa.offset));
    } else if (was_plain && was.offset == cfa.offset) {
        put_with_register(frame, DW_CFA_def_cfa_register, cfa.reg);
    } else {
        if (was_plain && was.reg == cfa.reg)
            put_byte(frame, DW_CFA_def_cfa_offset);
        else
            put_with_register(frame, DW_CFA_def_cfa, cfa.reg);
        wk_put_uleb(&frame->bytes, (uint64_t)cfa.offset);
    }
}

static void put_rule(struct wk_eh_frame *frame, int32_t column, struct wk_location rule)
{
    const bool is_short = column < 64;
    if (rule.kind == WK_LOCATION_UNCHANGED && is_short) {
        put_byte(frame, (uint64_t)(DW_CFA_restore | column));
    } else if (rule.kind == WK_LOCATION_UNCHANGED) {
        put_with_register(frame, DW_CFA_restore_extended, column);
    } else if (rule.kind == WK_LOCATION_UNDEFINED) {
        put_with_register(frame, DW_CFA_undefined, column);
    } else if (rule.kind == WK_LOCATION_REGISTER) {
        put_with_register(frame, DW_CFA_register, column);
        wk_put_uleb(&frame->bytes, (uint64_t)rule.reg);
    } else if (rule.kind == WK_LOCATION_AT_REGISTER) {
        put_with_register(frame, DW_CFA_expression, column);
        put_expression(frame, rule, false);
    } else if (is_short && rule.offset <= 0) {
        put_byte(frame, (uint64_t)(DW_CFA_offset | column));
        wk_put_uleb(&frame->bytes, (uint64_t)factored(frame, rule.offset));
    } else {
        put_with_register(frame, DW_CFA_offset_extended_sf, column);
        wk_put_sleb(&frame->bytes, factored(frame, rule.offset));
    }
}

static void put_changes(struct wk_eh_frame *frame, const struct wk_rule *row)
{
    const struct wk_arch *arch = frame->arch;
    const struct wk_rule *was = &frame->row;
    if (!wk_same_location(was->cfa, row->cfa))
        put_cfa(frame, was->cfa, row->cfa);
    for (uint32_t i = 0; i < was->count; i++)
        if (!wk_rule_location(row, was->columns[i].column))
            put_rule(frame, was->columns[i].column, (struct wk_location){0});
    for (uint32_t i = 0; i < row->count; i++)
        if (!wk_same_location(wk_rule_column(was, row->columns[i].column), row->columns[i]))
            put_rule(frame, row->columns[i].column, row->columns[i]);
    if (!wk_same_location(was->return_address, row->return_address))
        put_rule(frame, arch->return_column, row->return_address);
    if (was->is_signed != row->is_signed)
        put_byte(frame, DW_CFA_AARCH64_negate_ra_state);
    frame->row = *row;
}

static void end_record(struct wk_eh_frame *frame, size_t offset)
{
    wk_put_padding(&frame->bytes, frame->arch->target.word_size); /* zero is DW_CFA_nop */
    patch(frame, offset, frame->bytes.count - offset - 4);
}

void wk_eh_frame_add_cie(struct wk_eh_frame *frame, uint32_t return_column, bool is_signal_frame,
                         const struct wk_rule *row)
{
    const struct wk_target *target = &frame->arch->target;
    frame->cie = frame->bytes.count;
    put(frame, 0, 8); /* the length, and the zero that marks a CIE */
    put_byte(frame, 1);
    wk_put_string(&frame->bytes, is_signal_frame ? "zRS" : "zR");
    wk_put_uleb(&frame->bytes, 1);
    wk_put_sleb(&frame->bytes, -(int64_t)target->word_size);
    put_byte(frame, return_column);
    wk_put_uleb(&frame->bytes, 1);
    put_byte(frame, POINTER_ENCODING);
    if (row)
        put_changes(frame, row);
    /* Unwinders take the CFA for the caller's sp unless they are told otherwise. */
    if (row && target->cfa_offset) {
        put_with_register(frame, DW_CFA_val_offset, target->sp);
        wk_put_uleb(&frame->bytes, (uint64_t)factored(frame, -target->cfa_offset));
    }
    end_record(frame, frame->cie);
}

void wk_eh_frame_begin(struct wk_eh_frame *frame, const struct wk_arch *arch)
{
    *frame = (struct wk_eh_frame){.arch = arch};
    const struct wk_rule entry = wk_entry_row(arch);
    wk_eh_frame_add_cie(frame, (uint32_t)arch->return_column, false, &entry);
}

void wk_eh_frame_begin_entry(struct wk_eh_frame *frame, uint64_t start, uint64_t end)
{
    const size_t offset = frame->bytes.count;
    WK_APPEND(&frame->entries, (struct wk_eh_frame_entry){start, offset});
    put(frame, 0, 4);
    put(frame, offset + 4 - frame->cie, 4);
    put(frame, 0, 4);
    put(frame, end - start, 4);
    wk_put_uleb(&frame->bytes, 0);
    frame->pc = start;
    frame->row = wk_entry_row(frame->arch);
}

void wk_eh_frame_row(struct wk_eh_frame *frame, uint64_t pc, const struct wk_rule *row)
{
    if (wk_same_rule(&frame->row, row))
        return;
    const uint64_t distance = pc - frame->pc;
    if (distance > UINT8_MAX) {
        put_byte(frame, DW_CFA_advance_loc4);
        put(frame, distance, 4);
    } else if (distance >= 64) {
        put_byte(frame, DW_CFA_advance_loc1);
        put_byte(frame, distance);
    } else if (distance) {
        put_byte(frame, DW_CFA_advance_loc | distance);
    }
    frame->pc = pc;
    put_changes(frame, row);
}

void wk_eh_frame_end_entry(struct wk_eh_frame *frame)
{
    end_record(frame, frame->entries.items[frame->entries.count - 1].offset);
}

wk_bytes wk_eh_frame_finish(struct wk_eh_frame *frame, uint64_t address)
{
    const int big_endian = (int)frame->arch->target.big_endian;
    /* From the header to .eh_frame, whose last word is still to come. */
    const uint64_t distance =
        frame->header_follows ? -(frame->bytes.count + 4) : 12 + 8 * frame->entries.count;
    address -= frame->header_follows ? distance : 0;
    const uint8_t preamble[] = {1, POINTER_ENCODING, DW_EH_PE_udata4,
                                DW_EH_PE_datarel | DW_EH_PE_sdata4};
    wk_bytes header = {0};
    wk_put_bytes(&header, preamble, sizeof preamble);
    wk_put_integer(&header, distance - sizeof preamble, 4, big_endian);
    wk_put_integer(&header, frame->entries.count, 4, big_endian);
    WK_EACH (entry, &frame->entries) {
        wk_put_integer(&header, entry->start - address, 4, big_endian);
        wk_put_integer(&header, distance + entry->offset, 4, big_endian);
        const size_t field = entry->offset + START_FIELD;
        patch(frame, field, entry->start - (address + distance + field));
    }
    put(frame, 0, 4);
    return header;
}
