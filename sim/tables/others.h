/* Which columns describe the callee-saved floating-point, vector and condition registers. */
#ifndef WK_TABLES_OTHERS_H
#define WK_TABLES_OTHERS_H

#include "tables/words.h"

/* A column gives a number of `size` bytes. Shifted left, it is the `bits` of others[index]. */
struct wk_other_part {
    int32_t index; /* -1 if the column describes none of them */
    uint32_t size;
    uint32_t shift;
    uint64_t bits; /* of the low half; all ones for a whole register */
};

struct wk_other_part wk_other_part_of(const struct wk_target *target, int32_t column);

/* `size` is 4, 8 or 16 bytes, in the target's byte order. */
static inline void wk_other_from(const uint8_t *bytes, uint32_t size, bool big_endian,
                                 uint64_t value[2])
{
    if (size <= 8) {
        value[0] = wk_word_from(bytes, size, big_endian);
        value[1] = 0;
    } else {
        value[big_endian] = wk_word_from(bytes, 8, big_endian);
        value[!big_endian] = wk_word_from(bytes + 8, 8, big_endian);
    }
}

#endif
