/* Appends integers to a growing buffer, in the forms that ELF and DWARF use. */
#ifndef WK_IMAGE_BYTES_H
#define WK_IMAGE_BYTES_H

#include "base/alloc.h"

#include <stdint.h>
#include <string.h>

typedef WK_ARRAY(uint8_t) wk_bytes;

static inline void wk_put_uleb(wk_bytes *out, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        WK_APPEND(out, (uint8_t)(value | 0x80));
    WK_APPEND(out, (uint8_t)value);
}

static inline void wk_put_sleb(wk_bytes *out, int64_t value)
{
    for (; value < -0x40 || value >= 0x40; value >>= 7)
        WK_APPEND(out, (uint8_t)(value | 0x80));
    WK_APPEND(out, (uint8_t)(value & 0x7f));
}

static inline void wk_put_bytes(wk_bytes *out, const void *bytes, size_t size)
{
    if (!size)
        return;
    if (out->count + size > out->capacity) {
        out->capacity = 2 * (out->count + size);
        out->items = wk_resize(out->items, out->capacity, 1);
    }
    memcpy(out->items + out->count, bytes, size);
    out->count += size;
}

/* Returns where it starts. */
static inline uint32_t wk_put_string(wk_bytes *out, const char *text)
{
    wk_put_bytes(out, text, strlen(text) + 1);
    return (uint32_t)(out->count - strlen(text) - 1);
}

static inline uint64_t wk_round_up(uint64_t value, uint64_t unit)
{
    return (value + unit - 1) / unit * unit;
}

static inline void wk_put_padding(wk_bytes *out, size_t unit)
{
    while (out->count % unit)
        WK_APPEND(out, 0);
}

/* The low `size` bytes of `value`. */
static inline void wk_put_integer(wk_bytes *out, uint64_t value, size_t size, int big_endian)
{
    for (size_t i = 0; i < size; i++)
        WK_APPEND(out, (uint8_t)(value >> 8 * (big_endian ? size - 1 - i : i)));
}

#endif
