#include "judge/parts.h"

#include "truth/packed.h"

#define WORD sizeof(uint64_t)

/* Huge if the walker has put the end before the start. */
static size_t words_up_to(const struct wk_walk *walk, const uint64_t *end)
{
    return ((uintptr_t)end - (uintptr_t)walk->packed) / WORD;
}

bool wk_parts_take(struct wk_parts *parts, struct wk_truth *truth, struct wk_outline *outline,
                   struct wk_walk *walk)
{
    const size_t count = words_up_to(walk, walk->packed_end);
    if (count >= words_up_to(walk, walk->packed_limit) - parts->taken)
        return false;
    if (!count)
        return true;
    if (!parts->taken) {
        parts->agreed = 0;
        if (outline->judged > 1)
            wk_repack_newest(truth, walk->packed[WK_PACKED_MASK]);
        *outline = wk_outline_of(truth->stack);
    }
    size_t same = WK_MIN(count, outline->packed_size / WORD - parts->agreed);
    if (parts->agreed != parts->taken ||
        memcmp(walk->packed, outline->packed + parts->agreed, same * WORD) != 0)
        same = 0;
    memcpy(parts->rest + parts->taken + same, walk->packed + same, (count - same) * WORD);
    parts->agreed += same;
    parts->taken += count;
    walk->packed_end = walk->packed;
    return true;
}

bool wk_parts_are_exact(const struct wk_parts *parts, const struct wk_outline *outline)
{
    return parts->agreed * WORD == outline->packed_size &&
           (parts->taken == parts->agreed || outline->spare);
}

void wk_parts_give_back(struct wk_parts *parts, const struct wk_outline *outline,
                        struct wk_walk *walk)
{
    const size_t taken = parts->taken;
    if (!taken)
        return;
    parts->taken = 0;
    const size_t limit = words_up_to(walk, walk->packed_limit);
    const size_t count = words_up_to(walk, walk->packed_end);
    if (count < limit + WK_PACKED_LONGEST) {
        const size_t fitting = WK_MIN(count, limit - taken);
        memmove(walk->packed + taken, walk->packed, fitting * WORD);
        walk->packed_end = walk->packed + taken + fitting;
    }
    memcpy(walk->packed, outline->packed, parts->agreed * WORD);
    memcpy(walk->packed + parts->agreed, parts->rest + parts->agreed,
           (taken - parts->agreed) * WORD);
}
