/* The callee-saved floating-point, vector and condition registers at one instant. They change
 * seldom, so calls and the register cache share one copy for as long as they do not. */
#ifndef WK_TRUTH_OTHERS_H
#define WK_TRUTH_OTHERS_H

#include <stdint.h>
#include <stdlib.h>

struct wk_others {
    uint32_t references;
    uint64_t values[][2]; /* in the order of wk_target.others, with only the promised bits */
};

/* Both take NULL, which is what a convention without such registers has. */
static inline struct wk_others *wk_others_keep(struct wk_others *others)
{
    if (others)
        others->references++;
    return others;
}

static inline void wk_others_release(struct wk_others *others)
{
    if (others && !--others->references)
        free(others);
}

#endif
