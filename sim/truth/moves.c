#include "truth/moves.h"

#include "truth/stack.h"

/* The depth of the outermost activation that shares its memory with the one at `at`. */
static size_t outermost_in_memory(struct wk_landing at)
{
    size_t depth = at.depth;
    while (depth && !wk_activation(at.stack, depth)->switched)
        depth--;
    return depth ? depth - 1 : 0;
}

static uint64_t end_of_frames(struct wk_landing at)
{
    const struct wk_call *outermost = wk_activation(at.stack, outermost_in_memory(at));
    return outermost->away_sp ? outermost->away_sp
           : at.depth         ? at.stack->calls.items[outermost_in_memory(at)].frame.sp
                              : outermost->frame.sp;
}

static bool holds(const struct wk_truth *truth, uint64_t address, uint64_t pc)
{
    uint64_t word;
    return wk_machine_read_word(truth->machine, address, &word) &&
           (word & truth->target->code_mask) == pc;
}

bool wk_stack_was_copied(const struct wk_truth *truth, struct wk_landing at, uint64_t old_sp,
                         uint64_t new_sp)
{
    /* A recursion looks like its own copy one frame further down, but that would overlap it. */
    const uint64_t end = end_of_frames(at);
    if (end < old_sp || (new_sp < end && new_sp + (end - old_sp) > old_sp))
        return false;
    size_t depth = at.depth;
    while (depth && wk_activation(at.stack, depth)->frame.sp <= old_sp)
        depth--;
    const struct wk_call *call = wk_activation(at.stack, depth);
    if (!depth || call->frame.sp > end)
        return false;
    /* On s390x and PowerPC a function saves its return address in its caller's frame. */
    const uint32_t word = truth->target->word_size;
    const uint64_t slots_end =
        call->frame.sp + (uint64_t)truth->target->cfa_offset + 2 * (uint64_t)word;
    bool in_old = false;
    bool in_new = false;
    for (uint64_t slot = old_sp; slot < slots_end; slot += word) {
        const bool here = holds(truth, slot, call->frame.pc);
        const bool there = holds(truth, slot - old_sp + new_sp, call->frame.pc);
        if (here && there)
            return true;
        in_old |= here;
        in_new |= there;
    }
    return in_new && !in_old;
}

/* Whether a runtime adjusts pointers into the stack is its own affair, so they are known no more.
 */
static uint64_t forget_pointers(const struct wk_truth *truth, struct wk_call *call,
                                struct wk_range old)
{
    uint32_t forgotten = 0;
    for (uint32_t i = 0; i < truth->target->saved_count; i++)
        forgotten |= (uint32_t)(call->frame.saved[i] >= old.start && call->frame.saved[i] < old.end)
                     << i;
    call->frame.known &= ~forgotten;
    return forgotten;
}

void wk_stack_move(struct wk_truth *truth, uint64_t old_sp, uint64_t new_sp)
{
    struct wk_stack *stack = truth->stack;
    const struct wk_landing at = {stack, stack->calls.count};
    const size_t outermost = outermost_in_memory(at);
    const uint64_t end = end_of_frames(at);
    const uint64_t shift = new_sp - old_sp;
    truth->layout++;
    struct wk_call *base = wk_activation(stack, outermost);
    /* The outermost function's own frame has moved too, unless it came here from elsewhere. */
    const struct wk_range old = {
        old_sp, (base->away_sp || !stack->is_guest_made ? end : base->frame.sp) + 1};
    for (size_t depth = at.depth; depth > outermost; depth--) {
        struct wk_call *call = wk_activation(stack, depth);
        const uint64_t changed = WK_BIT_SP | forget_pointers(truth, call, old);
        call->frame.sp += shift;
        call->stack_top += shift;
        wk_announce_departure(truth, stack, call, (struct wk_departure){WK_MOVED, changed, 0});
    }
    for (size_t i = base->first_return; i < stack->returns.count; i++)
        if (stack->returns.items[i].sp >= old_sp && stack->returns.items[i].sp < old.end)
            stack->returns.items[i].sp += shift;
    if (!outermost && !base->away_sp && stack->is_guest_made)
        base->frame.sp += shift;
    else
        base->away_sp = end + shift;
    if (outermost < at.depth)
        stack->calls.items[outermost].switched = base->away_sp != 0;
}
