#include "truth/moves.h"

#include "truth/stack.h"

/* A back chain and a saved link register, with their padding. */
enum {
    LINKAGE_BYTES = 16
};

/* The depth of the outermost activation that shares its memory with the one at `at`. */
static size_t outermost_in_memory(struct wk_landing at)
{
    size_t depth = at.depth;
    while (depth && !wk_activation(at.stack, depth)->switched)
        depth--;
    return depth ? depth - 1 : 0;
}

/* The highest sp of a call in that memory. */
static uint64_t end_of_frames(struct wk_landing at, uint64_t sp)
{
    for (size_t depth = at.depth; depth > outermost_in_memory(at); depth--)
        sp = WK_MAX(sp, wk_activation(at.stack, depth)->frame.sp);
    return sp;
}

static bool holds(const struct wk_truth *truth, uint64_t address, uint64_t pc)
{
    uint64_t word;
    return wk_machine_read_word(truth->machine, address, &word) &&
           (word & truth->target->code_mask) == pc;
}

/* Whether each word of [start, end) is also `shift` further on, perhaps adjusted as a pointer.
 * Zeros alone show nothing, so it goes on past them. */
static bool is_mirrored(const struct wk_truth *truth, uint64_t start, uint64_t end, uint64_t shift)
{
    const uint64_t mask = UINT64_MAX >> (64 - 8 * truth->target->word_size);
    bool has_content = false;
    const uint64_t limit = start + WK_MIN(shift, -shift);
    for (uint64_t slot = start; slot < end || (!has_content && slot < limit);
         slot += truth->target->word_size) {
        uint64_t old = 0;
        uint64_t copy = 0;
        if (!wk_machine_read_word(truth->machine, slot, &old) ||
            !wk_machine_read_word(truth->machine, slot + shift, &copy) ||
            (copy != old && copy != ((old + shift) & mask)))
            return false;
        has_content |= old != 0;
    }
    return has_content;
}

bool wk_stack_was_copied(struct wk_truth *truth, struct wk_landing at, uint64_t old_sp,
                         uint64_t new_sp)
{
    /* A recursion looks like its own copy one frame further down, but that would overlap it. */
    const uint64_t end = end_of_frames(at, old_sp);
    if (new_sp <= end && new_sp + (end - old_sp) >= old_sp)
        return false;
    /* The stack that the kernel gave has no room for a copy. */
    const bool is_near = wk_in_same_mapping(truth, old_sp, new_sp);
    if (is_near && !at.stack->starter && wk_in_same_mapping(truth, old_sp, at.stack->base.frame.sp))
        return false;
    /* Arithmetic on sp may only have popped arguments, so then all of the frames must be there. A
     * tail call may have moved the newest up past `end`, but it has at least a record's two words.
     */
    const uint32_t word = truth->target->word_size;
    const uint64_t least_end = old_sp + 2 * (uint64_t)word;
    const uint64_t moved_end = wk_activation(at.stack, at.depth)->away_sp;
    if (is_near && !(truth->registers->maybe_written & WK_LOADED_SP))
        return (new_sp < old_sp || new_sp > WK_MAX(least_end, moved_end)) &&
               is_mirrored(truth, old_sp - wk_call_push_size(truth->target), WK_MAX(end, least_end),
                           new_sp - old_sp);
    /* On s390x and PowerPC a function saves its return address in its caller's frame. */
    const uint64_t header = (uint64_t)truth->target->cfa_offset + 2 * (uint64_t)word;
    for (size_t depth = at.depth; depth > outermost_in_memory(at); depth--) {
        const struct wk_frame *frame = &wk_activation(at.stack, depth)->frame;
        bool was_on_stack = false;
        for (uint64_t slot = old_sp; slot < WK_MAX(frame->sp, old_sp) + header; slot += word) {
            const bool is_in_old = holds(truth, slot, frame->pc);
            if (is_in_old && holds(truth, slot - old_sp + new_sp, frame->pc))
                return true;
            was_on_stack |= is_in_old;
        }
        if (was_on_stack)
            return false;
    }
    /* The addresses are in registers, or the old stack is gone. */
    return true;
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
    const uint64_t end = end_of_frames(at, old_sp);
    const uint64_t shift = new_sp - old_sp;
    truth->layout++;
    struct wk_call *base = wk_activation(stack, outermost);
    /* The outermost function's own frame has moved too, unless it came here from elsewhere. */
    const struct wk_range old = {
        old_sp, (base->has_switched || !stack->is_guest_made ? end : base->frame.sp) + 1};
    /* With it goes the part of that frame which its callee may write. */
    const struct wk_range copied = {old_sp,
                                    old.end + (uint64_t)truth->target->cfa_offset + LINKAGE_BYTES};
    for (size_t depth = at.depth; depth > outermost; depth--) {
        struct wk_call *call = wk_activation(stack, depth);
        const uint64_t changed = WK_BIT_SP | forget_pointers(truth, call, copied);
        call->frame.sp += shift;
        call->stack_top += shift;
        call->away_sp += call->away_sp ? shift : 0;
        wk_announce_departure(truth, stack, call, (struct wk_departure){WK_MOVED, changed, 0});
    }
    for (size_t i = base->first_return; i < stack->returns.count; i++)
        if ((outermost < at.depth && i >= stack->calls.items[outermost].first_return) ||
            (stack->returns.items[i].sp >= old_sp && stack->returns.items[i].sp < old.end))
            stack->returns.items[i].sp += shift;
    if (base->away_sp)
        base->away_sp += shift;
    if (!outermost && !base->has_switched && stack->is_guest_made) {
        base->frame.sp += shift;
        return;
    }
    base->away_sp = WK_MAX(base->away_sp, end + shift);
    base->has_switched = true;
    if (outermost < at.depth)
        stack->calls.items[outermost].switched = true;
}
