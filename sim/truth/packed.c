#include "truth/packed.h"

#include <string.h>

/* Past `end` is a run that lists everything, so that a stack with no calls is always current. The
 * pcs come after that. */
void wk_packed_make_room(struct wk_stack *stack)
{
    const struct wk_packed_stack old = stack->packed;
    const size_t used = old.room ? (size_t)(old.end - old.newest) : 0;
    const size_t words = stack->calls.capacity * WK_PACKED_LONGEST;
    const size_t all_words = words + WK_PACKED_VALUES + stack->calls.capacity + 1;
    uint64_t *room = wk_resize(NULL, all_words, sizeof *room);
    stack->packed =
        (struct wk_packed_stack){room, room + words - used, room + words, room + all_words};
    stack->packed.end[WK_PACKED_MASK] = UINT64_MAX;
    if (used) {
        const size_t depth = stack->calls.count;
        memcpy(stack->packed.newest, old.newest, used * sizeof *room);
        memcpy(stack->packed.pcs_end - depth, old.pcs_end - depth, depth * sizeof *room);
    }
    free(old.room);
}

static uint32_t only_saved(const struct wk_truth *truth, uint64_t mask)
{
    return (uint32_t)mask & ((1U << truth->target->saved_count) - 1);
}

/* Writes the call's run below those of older calls, and makes it the newest. */
static void pack(struct wk_truth *truth, const struct wk_call *call, uint32_t mask)
{
    uint64_t *values = truth->stack->packed.end - call->older_words;
    for (uint32_t left = mask; left;) {
        const int i = 31 - __builtin_clz(left);
        *--values = call->frame.saved[i];
        left ^= 1U << i;
    }
    wk_packed_put_head(truth, values, call, mask);
}

void wk_repack_newest(struct wk_truth *truth, uint64_t mask)
{
    struct wk_registers *registers = truth->registers;
    const struct wk_call *call = wk_newest_call(truth->stack);
    const uint32_t given = only_saved(truth, mask);
    const uint32_t unlisted = registers->doubtful & ~given;
    uint64_t wanted = 0;
    for (uint32_t left = unlisted; left; left &= left - 1)
        wanted |= UINT64_C(1) << truth->target->saved[__builtin_ctz(left)];
    wk_registers_fetch(registers, wanted);
    for (uint32_t left = unlisted; left; left &= left - 1) {
        const int i = __builtin_ctz(left);
        if (registers->cache->registers[truth->target->saved[i]] == call->frame.saved[i])
            registers->doubtful &= ~(1U << i);
    }
    pack(truth, call, given | (unlisted & registers->doubtful));
}

/* The registers, other than fp, that are different at the next call. */
static uint32_t changed_by_callee(const struct wk_truth *truth, const struct wk_call *call)
{
    uint32_t changed = 0;
    for (uint32_t i = 0; i < truth->target->saved_count; i++)
        changed |= (uint32_t)(call[0].frame.saved[i] != call[1].frame.saved[i]) << i;
    return changed & ~(1U << truth->registers->fp_index);
}

void wk_repack_as(struct wk_truth *truth, size_t count, const struct wk_walk *walk)
{
    struct wk_stack *stack = truth->stack;
    struct wk_call *newest = wk_newest_call(stack);
    const uint64_t *run = walk->packed;
    for (size_t i = 0; i < count; i++) {
        if (run >= walk->packed_end || run >= walk->packed_limit)
            return;
        (newest - i)->asked_mask = only_saved(truth, run[WK_PACKED_MASK]);
        run += WK_PACKED_VALUES + __builtin_popcount((newest - i)->asked_mask);
    }
    for (struct wk_call *call = newest + 1 - count; call != newest; call++) {
        pack(truth, call, call->asked_mask | changed_by_callee(truth, call));
        call[1].older_words = (size_t)(stack->packed.end - stack->packed.newest);
    }
    wk_repack_newest(truth, newest->asked_mask);
}
