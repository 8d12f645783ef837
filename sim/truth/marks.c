#include "truth/marks.h"

#include "truth/jumps.h"

/* A throw in two hops goes to a stub first. Its mark's `value` is then one more than the number of
 * the register that holds the handler's address. */
static bool catches(const struct wk_truth *truth, const struct wk_site *call,
                    const struct wk_site *to, const struct wk_mark *mark)
{
    if (!mark->value)
        return wk_in_same_function(call, to);
    const uint64_t handler = wk_registers_get(truth->registers, (int32_t)(mark->value - 1));
    return handler >= call->place.start && handler < call->place.end;
}

static void throw_to(struct wk_truth *truth, const struct wk_site *to, const struct wk_mark *mark)
{
    struct wk_stack *stack = truth->stack;
    for (size_t depth = stack->calls.count; depth-- > 0;) {
        if (catches(truth, stack->calls.items[depth].site, to, mark)) {
            wk_stacks_land(truth, (struct wk_landing){stack, depth}, to->address);
            return;
        }
    }
    wk_stack_doubt(truth);
}

static void return_to(struct wk_truth *truth, const struct wk_site *to)
{
    const struct wk_call *newest = wk_newest_call(truth->stack);
    if (newest && newest->frame.pc == to->address)
        wk_stack_return(truth, 0);
    else
        wk_stack_doubt(truth);
}

static void enter(struct wk_truth *truth, struct wk_site *from, const struct wk_mark *mark)
{
    const struct wk_frame frame = {.pc = mark->pc, .flags = WK_FRAME_VALUE, .value = mark->value};
    if (truth->logical.count >= truth->setup.max_depth)
        wk_truth_too_deep(truth, from);
    else
        WK_APPEND(&truth->logical, (struct wk_call){.frame = frame, .site = from});
}

static void move_or_leave(struct wk_truth *truth, struct wk_site *from, const struct wk_mark *mark)
{
    if (!truth->logical.count) {
        wk_stack_doubt(truth);
    } else if (mark->kind == WK_MARK_LEAVE) {
        truth->logical.count--;
    } else {
        truth->logical.items[truth->logical.count - 1].frame.pc = mark->pc;
        truth->logical.items[truth->logical.count - 1].site = from;
    }
}

static bool follow_mark(struct wk_truth *truth, struct wk_site *from, const struct wk_site *to,
                        const struct wk_mark *mark)
{
    const bool pushes = from->instruction.flow == WK_FLOW_CALL;
    switch (mark->kind) {
    case WK_MARK_CALL:
        wk_stack_call(truth, from, to, mark->pc, pushes ? wk_call_push_size(truth->target) : 0);
        return true;
    case WK_MARK_RETURN:
        return_to(truth, to);
        return true;
    case WK_MARK_JUMP:
        return true;
    case WK_MARK_THROW:
        throw_to(truth, to, mark);
        return true;
    case WK_MARK_START_STACK:
        wk_stacks_start(truth, *truth->setup.step, to->address,
                        wk_registers_get(truth->registers, truth->target->sp));
        return true;
    case WK_MARK_ENTER:
        enter(truth, from, mark);
        return false;
    case WK_MARK_MOVE:
    case WK_MARK_LEAVE:
        move_or_leave(truth, from, mark);
        return false;
    default:
        return false;
    }
}

bool wk_follow_marks(struct wk_truth *truth, struct wk_site *from, struct wk_site *to)
{
    bool explained = false;
    for (size_t i = 0; i < from->mark_count && !truth->failed; i++)
        explained |= follow_mark(truth, from, to, &from->marks[i]);
    return explained || truth->failed;
}
