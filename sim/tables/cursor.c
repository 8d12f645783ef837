#include "tables/cursor.h"

#include "tables/words.h"

#include <dwarf.h>

struct wk_section wk_slice(struct wk_section whole, uint64_t offset, uint64_t size)
{
    if (!whole.bytes || offset > whole.size || size > whole.size - offset)
        return (struct wk_section){0};
    return (struct wk_section){whole.bytes + offset, size, whole.address + offset};
}

uint64_t wk_field(struct wk_section record, uint64_t offset, uint32_t size)
{
    static const struct wk_target little_endian;
    const struct wk_section field = wk_slice(record, offset, size);
    return wk_load_integer(&little_endian, field.bytes, field.size);
}

uint64_t wk_rows_up_to(struct wk_section rows, uint32_t row_size, uint32_t mask, uint64_t key)
{
    uint64_t low = 0;
    for (uint64_t high = rows.size / row_size; low < high;) {
        const uint64_t middle = (low + high) / 2;
        if ((wk_field(rows, middle * row_size, 4) & mask) <= key)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct wk_section wk_take_bytes(struct wk_cursor *cursor, uint64_t size)
{
    const struct wk_section *data = &cursor->data;
    cursor->failed |= cursor->offset > data->size || size > data->size - cursor->offset;
    if (cursor->failed || !size)
        return (struct wk_section){0};
    const struct wk_section taken = {data->bytes + cursor->offset, size,
                                     data->address + cursor->offset};
    cursor->offset += size;
    return taken;
}

uint64_t wk_take_unsigned(struct wk_cursor *cursor, uint32_t size)
{
    const struct wk_section taken = wk_take_bytes(cursor, size);
    return wk_load_integer(cursor->target, taken.bytes, taken.size);
}

int64_t wk_take_signed(struct wk_cursor *cursor, uint32_t size)
{
    return wk_sign_extend(wk_take_unsigned(cursor, size), 8 * size);
}

static uint64_t take_leb(struct wk_cursor *cursor, bool is_signed)
{
    uint64_t value = 0;
    for (uint32_t shift = 0; shift < 64; shift += 7) {
        const uint64_t byte = wk_take_unsigned(cursor, 1);
        value |= (byte & 0x7f) << shift;
        if (byte < 0x80)
            return is_signed && shift + 7 < 64 ? (uint64_t)wk_sign_extend(value, shift + 7) : value;
    }
    cursor->failed = true;
    return 0;
}

uint64_t wk_take_uleb(struct wk_cursor *cursor)
{
    return take_leb(cursor, false);
}

int64_t wk_take_sleb(struct wk_cursor *cursor)
{
    return (int64_t)take_leb(cursor, true);
}

int32_t wk_take_column(struct wk_cursor *cursor)
{
    const uint64_t number = wk_take_uleb(cursor);
    return number < INT32_MAX ? (int32_t)number : INT32_MAX;
}

uint64_t wk_take_encoded(struct wk_cursor *cursor, uint8_t encoding)
{
    const bool is_signed = encoding & DW_EH_PE_signed;
    const uint32_t format = encoding & 7;
    if (format == DW_EH_PE_uleb128)
        return take_leb(cursor, is_signed);
    if (format > DW_EH_PE_udata8) {
        cursor->failed = true;
        return 0;
    }
    const uint32_t size =
        format == DW_EH_PE_absptr ? cursor->target->word_size : 1U << (format - 1);
    return is_signed ? (uint64_t)wk_take_signed(cursor, size) : wk_take_unsigned(cursor, size);
}

uint64_t wk_take_address(struct wk_cursor *cursor, uint8_t encoding, uint64_t bias)
{
    uint64_t base = bias;
    if ((encoding & 0xf0) == DW_EH_PE_pcrel)
        base = cursor->data.address + cursor->offset;
    else if ((encoding & 0xf0) == DW_EH_PE_datarel)
        base = cursor->data.address;
    else if ((encoding & 0xf0) != DW_EH_PE_absptr && (encoding & 0xf0) != DW_EH_PE_textrel)
        cursor->failed = true;
    return (base + wk_take_encoded(cursor, encoding)) & wk_word_mask(cursor->target);
}
