#include "image/sframe_writer.h"

#include "tables/sframe.h"

enum {
    VERSION = 2,
    DESCRIPTOR_SIZE = 20,
};

void wk_sframe_begin_function(struct wk_sframe_writer *writer, uint64_t start, uint64_t end)
{
    if (wk_sframe_abi_of(writer->target))
        WK_APPEND(&writer->functions, (struct wk_sframe_descriptor){
                                          start, end - start, .first_row = writer->rows.count});
}

/* The format gives a size of 1, 2 or 4 bytes as 0, 1 or 2. */
static uint32_t start_size_code(const struct wk_sframe_descriptor *function)
{
    return (uint32_t)(function->size > UINT8_MAX) + (function->size > UINT16_MAX);
}

static int64_t word_for(struct wk_location place)
{
    return place.kind == WK_LOCATION_REGISTER ? 2 * (int64_t)place.reg + 1 : place.offset;
}

/* All of a row but its start. */
static void encode(const struct wk_target *target, const struct wk_rule *row, wk_bytes *out)
{
    const struct wk_sframe_abi *abi = wk_sframe_abi_of(target);
    int64_t words[3] = {(row->cfa.offset - target->cfa_offset) / abi->cfa_unit};
    uint32_t count = 1;
    if (!abi->fixed_return_offset)
        words[count++] = word_for(row->return_address);
    words[count++] = word_for(wk_rule_column(row, abi->fp));
    while (count > 1 && !words[count - 1])
        count--;
    uint32_t size_code = 0;
    for (uint32_t i = 0; i < count; i++)
        size_code = WK_MAX(size_code, (uint32_t)(words[i] != (int8_t)words[i]) +
                                          (words[i] != (int16_t)words[i]));
    WK_APPEND(out, (uint8_t)((uint32_t)row->is_signed << 7 | size_code << 5 | count << 1 |
                             (row->cfa.reg == target->sp)));
    for (uint32_t i = 0; i < count; i++)
        wk_put_integer(out, (uint64_t)words[i], 1U << size_code, (int)target->big_endian);
}

void wk_sframe_row(struct wk_sframe_writer *writer, uint64_t pc, const struct wk_rule *row)
{
    if (!writer->functions.count)
        return;
    struct wk_sframe_descriptor *function = &writer->functions.items[writer->functions.count - 1];
    wk_bytes *rows = &writer->rows;
    function->is_spoilt |= !wk_sframe_can_say(writer->target, row);
    if (function->is_spoilt) {
        rows->count = function->first_row;
        function->row_count = 0;
        return;
    }
    const size_t before = rows->count;
    wk_put_integer(rows, pc - function->start, 1U << start_size_code(function),
                   (int)writer->target->big_endian);
    const size_t at = rows->count;
    encode(writer->target, row, rows);
    if (function->row_count && before - writer->last_row == rows->count - at &&
        memcmp(rows->items + writer->last_row, rows->items + at, rows->count - at) == 0) {
        rows->count = before;
    } else {
        writer->last_row = at;
        function->row_count++;
    }
}

static void put_section(const struct wk_sframe_writer *writer, uint64_t address, wk_bytes *out)
{
    const struct wk_sframe_abi *abi = wk_sframe_abi_of(writer->target);
    const int big_endian = (int)writer->target->big_endian;
    uint64_t count = 0;
    uint64_t row_count = 0;
    WK_EACH (function, &writer->functions) {
        count += function->row_count > 0;
        row_count += function->row_count;
    }
    wk_put_integer(out, WK_SFRAME_MAGIC, 2, big_endian);
    const uint8_t bytes[] = {VERSION, WK_SFRAME_SORTED | WK_SFRAME_PC_RELATIVE, abi->identifier,
                             0,       (uint8_t)abi->fixed_return_offset,        0};
    wk_put_bytes(out, bytes, sizeof bytes);
    const uint64_t header[] = {count, row_count, writer->rows.count, 0, count * DESCRIPTOR_SIZE};
    for (size_t i = 0; i < WK_COUNT(header); i++)
        wk_put_integer(out, header[i], 4, big_endian);
    WK_EACH (function, &writer->functions) {
        if (!function->row_count)
            continue;
        const uint64_t fields[] = {function->start - (address + out->count), function->size,
                                   function->first_row, function->row_count};
        for (size_t i = 0; i < WK_COUNT(fields); i++)
            wk_put_integer(out, fields[i], 4, big_endian);
        wk_put_integer(out, start_size_code(function), 4, false); /* the first of four bytes */
    }
    wk_put_bytes(out, writer->rows.items, writer->rows.count);
}

wk_bytes wk_sframe_finish(struct wk_sframe_writer *writer, uint64_t address)
{
    wk_bytes out = {0};
    if (writer->functions.count)
        put_section(writer, address, &out);
    free(writer->functions.items);
    free(writer->rows.items);
    return out;
}
