#include "judge/search.h"

#include "base/alloc.h"

size_t wk_pcs_agree(struct wk_pcs one, struct wk_pcs other)
{
    const size_t most = WK_MIN(one.count, other.count);
    size_t count = 0;
    while (count < most && one.items[count] == other.items[count])
        count++;
    return count;
}

/* Knuth, Morris and Pratt's table: when pc i of `wanted` does not fit, the earlier one to try in
 * its place, or -1 if none can fit. */
static int32_t *find_fallbacks(struct wk_pcs wanted)
{
    int32_t *fallbacks = wk_resize(NULL, wanted.count, sizeof *fallbacks);
    fallbacks[0] = -1;
    int32_t overlap = 0;
    for (size_t i = 1; i < wanted.count; i++, overlap++) {
        fallbacks[i] = wanted.items[i] == wanted.items[overlap] ? fallbacks[overlap] : overlap;
        while (overlap >= 0 && wanted.items[i] != wanted.items[overlap])
            overlap = fallbacks[overlap];
    }
    return fallbacks;
}

size_t wk_pcs_find(struct wk_pcs wanted, struct wk_pcs list, bool may_overhang)
{
    int32_t *fallbacks = NULL; /* most searches never need them */
    size_t start = 0;
    size_t agreed = 0;
    for (;;) {
        while (!agreed && start < list.count && list.items[start] != wanted.items[0])
            start++;
        agreed += wk_pcs_agree(wk_pcs_from(wanted, agreed), wk_pcs_from(list, start + agreed));
        if (agreed == wanted.count || start + agreed == list.count)
            break;
        if (!fallbacks)
            fallbacks = find_fallbacks(wanted);
        const int32_t fallback = fallbacks[agreed];
        start += (size_t)((int64_t)agreed - fallback);
        agreed = (size_t)WK_MAX(fallback, 0);
    }
    free(fallbacks);
    return agreed == wanted.count || (agreed && may_overhang) ? start : WK_NOWHERE;
}
