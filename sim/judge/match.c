#include "judge/match.h"

static bool equals_now(struct wk_truth *truth, struct wk_outline *outline,
                       const struct wk_walk *walk)
{
    *outline = wk_outline_of(truth->stack);
    return wk_equals_packed_stack(truth->registers, outline, walk);
}

/* Nearly always only the first run is new: a prologue has saved one more register, say. */
bool wk_equals_repacked_stack(struct wk_truth *truth, struct wk_outline *outline,
                              const struct wk_walk *walk)
{
    if (wk_equals_packed_stack(truth->registers, outline, walk))
        return true;
    if (outline->judged == 1 || walk->packed_end == walk->packed)
        return false;
    wk_repack_newest(truth, walk->packed[WK_PACKED_MASK]);
    if (equals_now(truth, outline, walk))
        return true;
    wk_repack_as(truth, outline->judged - 1, walk);
    return equals_now(truth, outline, walk);
}
