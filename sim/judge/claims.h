/* A walk's claims on the callee-saved floating-point, vector and condition registers. */
#ifndef WK_JUDGE_CLAIMS_H
#define WK_JUDGE_CLAIMS_H

#include "truth/truth.h"

/* What a walk says of those registers in one frame. Masks go by index in wk_target.others. */
struct wk_claimed {
    const struct wk_registers *registers;
    const struct wk_other_claim *next;
    const struct wk_other_claim *end;
    uint64_t known;
    uint64_t renewed; /* those with a new value in this frame */
    const uint64_t *values[WK_MAX_OTHERS];
};

/* Before frame 0. With `recovers`, the walker has WK_RECOVERS_OTHERS. */
void wk_claimed_start(struct wk_claimed *claimed, struct wk_registers *registers,
                      const struct wk_walk *walk, bool recovers);
/* Call it for each frame in turn. */
void wk_claimed_advance(struct wk_claimed *claimed, size_t frame);
/* `truth` may be NULL, in a frame whose registers are not known. */
uint64_t wk_claimed_wrong(const struct wk_claimed *claimed, const struct wk_others *truth);

#endif
