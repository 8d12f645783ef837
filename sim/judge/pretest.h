/* The quick test that comes before wk_diagnose, where the view is the call stack. It runs at every
 * instruction, and passes only walks that wk_diagnose would call exact. */
#ifndef WK_JUDGE_PRETEST_H
#define WK_JUDGE_PRETEST_H

#include "judge/compare.h"

#define WK_HOT static inline __attribute__((always_inline))
#define WK_UNLIKELY(condition) __builtin_expect(!!(condition), 0)

/* Parts of wk_is_plainly_exact. */
bool wk_pretest_frames(const struct wk_mirror *mirror, const struct wk_walk *walk);
bool wk_pretest_claims(struct wk_mirror *mirror, const struct wk_walk *walk, bool recovers);
bool wk_pretest_repacked(struct wk_mirror *mirror, const struct wk_walk *walk);

/* Too short a walk wraps around to more than any `spare`. */
WK_HOT bool wk_has_judged_length(size_t length, size_t judged, const struct wk_mirror *mirror)
{
    return length - judged <= mirror->summary.spare;
}

/* Older runs always hold. The newest does for as long as it lists all that may have changed. */
WK_HOT bool wk_equals_packed_mirror(const struct wk_mirror *mirror, const struct wk_walk *walk)
{
    const struct wk_stack_summary *summary = &mirror->summary;
    return wk_has_judged_length((uintptr_t)walk->packed_end - (uintptr_t)walk->packed,
                                summary->packed_size, mirror) &&
           !(mirror->registers->maybe_written & WK_SAVED_BITS &
             ~(uint32_t)summary->packed[WK_PACKED_MASK]) &&
           memcmp(walk->packed, summary->packed, summary->packed_size) == 0;
}

WK_HOT bool wk_has_right_claims(struct wk_mirror *mirror, const struct wk_walk *walk, bool recovers)
{
    const struct wk_registers *registers = mirror->registers;
    if (!walk->claim_count && (!recovers || (registers->others == mirror->summary.others &&
                                             !(registers->maybe_written & WK_OTHERS_STALE))))
        return true;
    return wk_pretest_claims(mirror, walk, recovers);
}

/* For a walk that ended with `status`, within its budgets and in one form. With `recovers`, the
 * walker has WK_RECOVERS_OTHERS. */
WK_HOT bool wk_is_plainly_exact(struct wk_mirror *mirror, enum wk_walk_status status,
                                const struct wk_walk *walk, bool recovers)
{
    const struct wk_stack_summary *summary = &mirror->summary;
    if (WK_UNLIKELY(!wk_has_right_claims(mirror, walk, recovers)))
        return false;
    if (status == WK_WALK_PACKED)
        return wk_equals_packed_mirror(mirror, walk) || wk_pretest_repacked(mirror, walk);
    if (walk->count)
        return wk_pretest_frames(mirror, walk);
    return wk_has_judged_length(walk->pc_count, summary->judged, mirror) &&
           walk->pcs[0] == mirror->truth->site->address &&
           wk_same_pcs(walk->pcs + 1, summary->pcs, summary->judged - 1);
}

#endif
