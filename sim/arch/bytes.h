/* Integers of 1 to 8 bytes in a target's byte order. */
#ifndef WK_ARCH_BYTES_H
#define WK_ARCH_BYTES_H

#include <walkcheck/walker.h>

static inline uint64_t wk_load_integer(const struct wk_target *target, const uint8_t *bytes,
                                       size_t size)
{
    uint64_t value = 0;
    for (size_t i = 0; i < size; i++)
        value = value << 8 | bytes[target->big_endian ? i : size - 1 - i];
    return value;
}

static inline void wk_store_integer(const struct wk_target *target, uint8_t *bytes, size_t size,
                                    uint64_t value)
{
    for (size_t i = 0; i < size; i++, value >>= 8)
        bytes[target->big_endian ? size - 1 - i : i] = (uint8_t)value;
}

#endif
