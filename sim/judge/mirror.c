#include "judge/mirror.h"

/* The copy starts again from nothing. Past its end is a run that lists every register, so that a
 * stack with no calls never seems out of date. */
static void make_room(struct wk_mirror *mirror, size_t calls)
{
    free(mirror->calls);
    free(mirror->room);
    mirror->depth = 0;
    mirror->capacity = WK_MAX(2 * calls, (size_t)16);
    const size_t packed_words = mirror->capacity * WK_PACKED_LONGEST;
    const size_t words = packed_words + WK_PACKED_VALUES + mirror->capacity;
    mirror->calls = wk_zalloc(mirror->capacity, sizeof *mirror->calls);
    mirror->room = wk_resize(NULL, words, sizeof *mirror->room);
    mirror->packed_end = mirror->room + packed_words;
    mirror->packed_end[WK_PACKED_MASK] = UINT64_MAX;
    mirror->pcs_end = mirror->room + words;
}

void wk_mirror_clear(struct wk_mirror *mirror)
{
    free(mirror->calls);
    free(mirror->room);
    free(mirror->verified.items);
}

/* Writes the run of the call at `depth` below those of older calls. */
static inline void pack(struct wk_mirror *mirror, size_t depth, uint32_t mask)
{
    const struct wk_call *call = &mirror->truth->stack->calls.items[depth - 1];
    uint64_t *run = mirror->packed_end - mirror->calls[depth - 1].words;
    for (uint32_t left = mask; left;) {
        const int i = 31 - __builtin_clz(left);
        *--run = call->frame.saved[i];
        left ^= 1U << i;
    }
    run -= WK_PACKED_VALUES;
    run[WK_PACKED_PC] = *(mirror->pcs_end - depth) = call->frame.pc;
    run[WK_PACKED_SP] = call->frame.sp;
    run[WK_PACKED_FP] = call->frame.saved[mirror->registers->fp_index];
    run[WK_PACKED_MASK] = mask;
    const bool shares_others = depth > 1 && call[-1].others == call->others;
    mirror->calls[depth] = (struct wk_mirrored_call){
        .serial = call->serial,
        .words = (uint32_t)(mirror->packed_end - run),
        .others_from = shares_others ? mirror->calls[depth - 1].others_from : (uint32_t)depth,
        .mask = mask};
}

/* `mask`, and the registers that are different at the next call. */
static inline uint32_t with_changed_by_callee(const struct wk_call *call, uint32_t mask)
{
    for (uint32_t left = call[1].maybe_written & WK_SAVED_BITS & ~mask; left; left &= left - 1) {
        const int i = __builtin_ctz(left);
        mask |= (uint32_t)(call[0].frame.saved[i] != call[1].frame.saved[i]) << i;
    }
    return mask;
}

static inline void summarise(struct wk_mirror *mirror)
{
    const struct wk_stack *stack = mirror->truth->stack;
    const size_t depth = mirror->depth;
    const struct wk_call *running = wk_activation(stack, depth);
    enum wk_stack_end end;
    const size_t judged = wk_judged_frames(stack, depth, running->unsure_depth, &end);
    const uint32_t words = mirror->calls[depth].words;
    mirror->summary = (struct wk_stack_summary){
        .judged = (uint32_t)judged,
        .spare = end == WK_END_OUTERMOST ? 0 : INT32_MAX,
        .pcs = mirror->pcs_end - depth,
        .packed = mirror->packed_end - words,
        .packed_size = (words - mirror->calls[depth + 1 - judged].words) * sizeof(uint64_t),
        .path = ((uint64_t)judged << 32) + running->path + running->frame.pc + end,
        .others = mirror->calls[depth].others_from + judged <= depth + 2 ? running->others : NULL,
        .is_partial = end == WK_END_IN_DOUBT,
        .anchored = stack->bookmark != WK_NO_BOOKMARK};
}

void wk_mirror_update(struct wk_mirror *mirror)
{
    const struct wk_call *calls = mirror->truth->stack->calls.items;
    const size_t depth = mirror->truth->stack->calls.count;
    if (depth >= mirror->capacity)
        make_room(mirror, depth);
    size_t kept = mirror->layout == mirror->truth->layout ? WK_MIN(mirror->depth, depth) : 0;
    mirror->layout = mirror->truth->layout;
    while (kept && mirror->calls[kept].serial != calls[kept - 1].serial)
        kept--;
    if (kept && kept < depth) {
        const uint32_t mask = with_changed_by_callee(&calls[kept - 1], mirror->calls[kept].mask);
        if (mask != mirror->calls[kept].mask)
            pack(mirror, kept, mask);
    }
    for (size_t at = kept + 1; at <= depth; at++)
        pack(mirror, at, at < depth ? with_changed_by_callee(&calls[at - 1], 0) : 0);
    mirror->depth = depth;
    mirror->verified_version = 0;
    summarise(mirror);
}

void wk_mirror_repack(struct wk_mirror *mirror, size_t count, const struct wk_walk *walk)
{
    const struct wk_truth *truth = mirror->truth;
    const struct wk_call *calls = truth->stack->calls.items;
    const size_t depth = mirror->depth;
    const uint64_t *run = walk->packed;
    for (size_t i = 0; i < count && run < walk->packed_end && run < walk->packed_limit; i++) {
        const uint32_t mask =
            (uint32_t)run[WK_PACKED_MASK] & ((1U << truth->target->saved_count) - 1);
        mirror->calls[depth - i].mask = mask;
        run += WK_PACKED_VALUES + __builtin_popcount(mask);
    }
    for (size_t at = depth + 1 - count; at < depth; at++)
        pack(mirror, at, with_changed_by_callee(&calls[at - 1], mirror->calls[at].mask));
    const uint32_t listed = mirror->calls[depth].mask;
    pack(mirror, depth,
         listed | wk_registers_differing(truth->registers, &calls[depth - 1].frame, ~listed));
    summarise(mirror);
}
