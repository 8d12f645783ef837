/* A walker that is wrong at all is wrong in the same way again and again. The same pcs, walked at
 * the same instruction on the same call path as a fault already confirmed, are only counted. */
#ifndef WK_JUDGE_REPEATS_H
#define WK_JUDGE_REPEATS_H

#include "judge/compare.h"

#define WK_KEPT_PCS 32
#define WK_REPEAT_SLOTS 2048

/* A walk, and where it was made. */
struct wk_sighted_walk {
    uint64_t situation;
    uint32_t count;
    bool only_pcs; /* it claims nothing else, and all of them are kept */
    uint64_t pcs[WK_KEPT_PCS];
};

/* No longer than it needs to be, so that a loop's repeats stay in the processor's nearest cache. */
struct wk_repeat {
    uint64_t situation;
    uint64_t *counters[3];
    uint64_t count;
    uint64_t pcs[];
};

/* The path is a hash already, so the site's share of this one needs no further mixing. */
static inline uint64_t wk_situation(const struct wk_outline *outline, const struct wk_site *site)
{
    return outline->path ^ site->hash;
}

/* A situation has two slots. This is the first, unless another situation has that. */
static inline struct wk_repeat **wk_repeat_slot(struct wk_repeat **repeats, uint64_t situation)
{
    struct wk_repeat **first = &repeats[situation % WK_REPEAT_SLOTS];
    if (__builtin_expect(!*first || (*first)->situation == situation, 1))
        return first;
    return &repeats[(situation >> 32) % WK_REPEAT_SLOTS];
}

/* `repeats` is a ledger's, and may be NULL. */
static inline bool wk_count_repeat(struct wk_repeat **repeats, uint64_t situation,
                                   const struct wk_walk *walk)
{
    if (!repeats)
        return false;
    const struct wk_repeat *known = *wk_repeat_slot(repeats, situation);
    if (!known || known->situation != situation || known->count != walk->count + walk->pc_count)
        return false;
    if (walk->count ? !wk_are_bare_frames_of(walk->frames, known->pcs, walk->count)
                    : !wk_same_pcs(walk->pcs, known->pcs, walk->pc_count))
        return false;
    ++*known->counters[0];
    ++*known->counters[1];
    ++*known->counters[2];
    return true;
}

#endif
