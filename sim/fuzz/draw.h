/* The generator's decisions: from a seed, or from a fuzzer's bytes. */
#ifndef WK_FUZZ_DRAW_H
#define WK_FUZZ_DRAW_H

#include "base/map.h"
#include "base/random.h"

#include <stdbool.h>

/* Once the bytes run out every draw is 0, which is always the plainest choice. */
struct wk_draw {
    struct wk_random random;
    bool from_bytes;
    const uint8_t *bytes;
    size_t left;
};

static inline struct wk_draw wk_draw_seeded(uint64_t seed, uint64_t index)
{
    return (struct wk_draw){.random = {wk_hash(wk_hash(0, seed), index)}};
}

static inline struct wk_draw wk_draw_bytes(const uint8_t *bytes, size_t size)
{
    return (struct wk_draw){.from_bytes = true, .bytes = bytes, .left = size};
}

static inline bool wk_draw_is_spent(const struct wk_draw *draw)
{
    return draw->from_bytes && !draw->left;
}

/* `bound` is above zero. */
static inline uint32_t wk_draw_below(struct wk_draw *draw, uint64_t bound)
{
    if (!draw->from_bytes)
        return (uint32_t)wk_random_below(&draw->random, bound);
    uint64_t value = 0;
    for (uint64_t rest = bound - 1; rest && draw->left; rest >>= 8, draw->left--)
        value = value << 8 | *draw->bytes++;
    return (uint32_t)(value % bound);
}

static inline bool wk_draw_one_in(struct wk_draw *draw, uint32_t odds)
{
    return wk_draw_below(draw, odds) == odds - 1;
}

#endif
