/* Numbers in a target's size and byte order. */
#ifndef WK_TABLES_WORDS_H
#define WK_TABLES_WORDS_H

#include <walkcheck/walker.h>

static inline uint64_t wk_word_mask(const struct wk_target *target)
{
    return target->word_size == 8 ? UINT64_MAX : UINT32_MAX;
}

/* The low `width` bits of `value`, as a two's-complement number. */
static inline int64_t wk_sign_extend(uint64_t value, uint32_t width)
{
    return (int64_t)(value << (64 - width)) >> (64 - width);
}

/* For loops in which the size and byte order are constants. */
static inline uint64_t wk_word_from(const uint8_t *bytes, uint32_t word_size, bool big_endian)
{
    const bool swapped = big_endian != (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
    if (word_size == 8) {
        uint64_t word;
        memcpy(&word, bytes, sizeof word);
        return swapped ? __builtin_bswap64(word) : word;
    }
    uint32_t word;
    memcpy(&word, bytes, sizeof word);
    return swapped ? __builtin_bswap32(word) : word;
}

/* Integers of 1 to 8 bytes. */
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

/* Reads a number of up to eight bytes in the target's byte order; false if it is unmapped. */
static inline bool wk_read_number(struct wk_snapshot *snapshot, uint64_t address, size_t size,
                                  uint64_t *value)
{
    uint8_t bytes[8];
    if (size > sizeof bytes || !snapshot->host->read(snapshot, address, bytes, size))
        return false;
    *value = wk_load_integer(snapshot->target, bytes, size);
    return true;
}

/* The position of a register in wk_target.saved; -1 if it is not callee-saved. */
static inline int32_t wk_saved_index(const struct wk_target *target, int32_t number)
{
    for (uint32_t i = 0; i < target->saved_count; i++)
        if (target->saved[i] == number)
            return (int32_t)i;
    return -1;
}

#endif
