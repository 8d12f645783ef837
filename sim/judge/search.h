/* Looks for one list of pcs in another, in time that grows only with their lengths. A recursion's
 * lists repeat themselves, so trying each place afresh would take the square of the depth. */
#ifndef WK_JUDGE_SEARCH_H
#define WK_JUDGE_SEARCH_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define WK_NOWHERE SIZE_MAX

struct wk_pcs {
    const uint64_t *items;
    size_t count;
};

/* How many pcs, from the first on, are the same in both. */
size_t wk_pcs_agree(struct wk_pcs one, struct wk_pcs other);

/* The first place in `list` at which `wanted`, which is not empty, begins; or WK_NOWHERE. With
 * `may_overhang` it is enough that they agree until `list` ends. */
size_t wk_pcs_find(struct wk_pcs wanted, struct wk_pcs list, bool may_overhang);

/* Empty if `start` is past the end. */
static inline struct wk_pcs wk_pcs_from(struct wk_pcs pcs, size_t start)
{
    return start < pcs.count ? (struct wk_pcs){pcs.items + start, pcs.count - start}
                             : (struct wk_pcs){pcs.items, 0};
}

#endif
