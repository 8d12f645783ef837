/* A packed walk that arrives in parts. Each is compared while it is still in the processor's
 * nearest cache, and only what differs from the truth's own packing has to be kept. */
#ifndef WK_JUDGE_PARTS_H
#define WK_JUDGE_PARTS_H

#include "truth/view.h"

/* Counts are in words. The stack must not change while `taken` is above 0. */
struct wk_parts {
    size_t taken;
    size_t agreed;  /* the first of those, which are the truth's */
    uint64_t *rest; /* as large as the walk's `packed`, and filled from `agreed` to `taken` */
};

/* Takes the walk's words, and empties it. False, and does nothing, if its end is out of bounds or
 * all parts together would reach its limit. May repack the truth, and update `outline`. */
bool wk_parts_take(struct wk_parts *parts, struct wk_truth *truth, struct wk_outline *outline,
                   struct wk_walk *walk);

/* Whether what has been taken is a whole, exact walk. If false, it may still be. */
bool wk_parts_are_exact(const struct wk_parts *parts, const struct wk_outline *outline);

/* See wk_host.take_back. */
void wk_parts_give_back(struct wk_parts *parts, const struct wk_outline *outline,
                        struct wk_walk *walk);

#endif
