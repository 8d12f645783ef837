/* SplitMix64: one seed gives the same numbers on every machine. */
#ifndef WK_BASE_RANDOM_H
#define WK_BASE_RANDOM_H

#include <stdint.h>

struct wk_random {
    uint64_t state;
};

static inline uint64_t wk_random_next(struct wk_random *random)
{
    uint64_t bits = random->state += 0x9e3779b97f4a7c15U;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111ebU;
    return bits ^ bits >> 31;
}

/* `bound` is above zero. */
static inline uint64_t wk_random_below(struct wk_random *random, uint64_t bound)
{
    return wk_random_next(random) % bound;
}

#endif
