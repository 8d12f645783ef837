#include "truth/exceptions.h"

#include "base/exception_frame.h"
#include "truth/learner.h"

#define EVERY_REGISTER (~(WK_BIT_SP | WK_BIT_PC))

/* Of the newest handler whose EXC_RETURN has these bits; 0 if there is none. */
static size_t handler_depth(const struct wk_stack *stack, uint64_t bits)
{
    size_t depth = stack->calls.count;
    while (depth && !(wk_activation(stack, depth)->to_handler &&
                      (wk_activation(stack, depth)->frame.pc & bits) == bits))
        depth--;
    return depth;
}

/* The suspended stack that was interrupted at this point; NULL if there is none. */
static struct wk_stack *task_at(const struct wk_truth *truth, struct wk_return point)
{
    struct wk_stack *stack = wk_map_get(&truth->suspended_by_sp, point.sp);
    const struct wk_call *call = stack ? wk_newest_call(stack) : NULL;
    return call && call->interrupted && call->frame.pc == point.pc && call->frame.sp == point.sp
               ? stack
               : NULL;
}

/* Likewise for the frame at psp, which is basic or extended as `*exception_return` then says. */
static struct wk_stack *task_at_psp(const struct wk_truth *truth, uint64_t *exception_return)
{
    const uint64_t frame = wk_machine_get(truth->machine, WK_REG_PSP);
    uint64_t pc;
    uint64_t status;
    if (!wk_machine_read_word(truth->machine, frame + WK_STACKED_PC, &pc) ||
        !wk_machine_read_word(truth->machine, frame + WK_STACKED_XPSR, &status))
        return NULL;
    for (uint64_t basic = 0; basic <= WK_RETURN_BASIC; basic += WK_RETURN_BASIC) {
        *exception_return =
            WK_EXCEPTION_RETURN | basic | WK_RETURN_THREAD | WK_RETURN_PROCESS_STACK;
        const uint64_t sp =
            frame + wk_exception_frame_size(basic) + (status & WK_XPSR_PADDED ? 4 : 0);
        struct wk_stack *task = task_at(truth, (struct wk_return){pc, sp});
        if (task)
            return task;
    }
    return NULL;
}

/* While a handler switches tasks, registers and EXC_RETURN are partly one task's and partly the
 * other's, and no rule is required to say which. This tells the judge so of the call at `depth`. */
static void excuse_switch(struct wk_truth *truth, size_t depth, uint64_t other_return)
{
    const struct wk_call *call = wk_activation(truth->stack, depth);
    const bool differs = call->to_handler && other_return != call->frame.pc;
    wk_announce_departure(truth, truth->stack, call,
                          (struct wk_departure){WK_JUMPED_OUT,
                                                EVERY_REGISTER | (differs ? WK_BIT_PC : 0),
                                                other_return});
}

/* Takes over the reference to `old->others`. */
static void call_again(struct wk_truth *truth, const struct wk_call *old)
{
    struct wk_call *call =
        truth->failed ? NULL : wk_stack_call(truth, old->site, NULL, old->frame.pc, 0);
    wk_others_release(call ? call->others : old->others);
    if (!call)
        return;
    call->frame = old->frame;
    call->others = old->others;
    call->entry = old->entry;
    call->stack_top = old->stack_top;
    call->maybe_written = WK_SAVED_BITS;
    call->interrupted = old->interrupted;
    call->to_handler = old->to_handler;
    call->by_jump = old->by_jump;
}

void wk_follow_process_stack(struct wk_truth *truth)
{
    struct wk_stack *left = truth->stack;
    const size_t depth = handler_depth(left, WK_RETURN_PROCESS_STACK);
    uint64_t exception_return;
    struct wk_stack *task = depth ? task_at_psp(truth, &exception_return) : NULL;
    if (!task)
        return;
    wk_announce(truth, NULL, 0);
    for (size_t at = left->calls.count; at >= depth; at--)
        excuse_switch(truth, at, exception_return);
    const size_t count = left->calls.count + 1 - depth;
    struct wk_call *calls = wk_copy(wk_activation(left, depth), count * sizeof *calls);
    const struct wk_call *beneath = wk_newest_call(task);
    truth->left_exception_return = calls[0].frame.pc;
    calls[0].frame.pc = exception_return;
    calls[0].others = beneath->others;
    memcpy(calls[0].frame.saved, beneath->frame.saved, sizeof calls[0].frame.saved);
    for (size_t i = 0; i < count; i++)
        wk_others_keep(calls[i].others);

    wk_stack_abandon(truth, left, depth - 1);
    wk_stacks_land(truth, (struct wk_landing){task, task->calls.count}, beneath->frame.pc);
    for (size_t i = 0; i < count; i++)
        call_again(truth, &calls[i]);
    free(calls);
    wk_registers_forget(truth->registers);
    truth->registers->maybe_written &= ~WK_LOADED_SP;
}

/* The frame was no interrupted one that is still known, so the guest made it to start a task. */
static void start_task(struct wk_truth *truth, struct wk_return point)
{
    struct wk_stack *stack = wk_stacks_start(truth, *truth->setup.step, point.pc, point.sp);
    stack->is_guest_made = true;
    stack->base.frame.pc =
        wk_registers_get(truth->registers, truth->target->link) & truth->target->code_mask;
}

/* The interrupted call stays, as the place at which its task will go on. */
static void leave_task(struct wk_truth *truth, struct wk_return point)
{
    const struct wk_call *interrupted = wk_newest_call(truth->stack);
    truth->site = NULL;
    if (truth->learner) {
        wk_learn_context(truth->learner);
        wk_learn_return(truth->learner);
    }
    if (interrupted)
        wk_announce_departure(truth, truth->stack, interrupted,
                              (struct wk_departure){WK_JUMPED_OUT, UINT64_MAX, point.pc});
    struct wk_stack *task = task_at(truth, point);
    if (!task) {
        start_task(truth, point);
        return;
    }
    wk_stacks_land(truth, (struct wk_landing){task, task->calls.count}, point.pc);
    wk_stack_return(truth, 0);
}

/* A task that has used no floating-point register has basic frames, and kernels keep none of those
 * registers for it. Whatever the last task left there is then as good as what its calls found. */
static void adopt_floats(struct wk_truth *truth)
{
    struct wk_others *now = wk_registers_others(truth->registers);
    WK_EACH (call, &truth->stack->calls) {
        wk_others_release(call->others);
        call->others = wk_others_keep(now);
    }
    truth->layout++;
}

void wk_truth_exception_left(struct wk_truth *truth, uint64_t exception_return, struct wk_site *to)
{
    if (truth->failed)
        return;
    struct wk_stack *stack = truth->stack;
    const struct wk_return point = {to->address,
                                    wk_registers_get(truth->registers, truth->target->sp)};
    const size_t depth = handler_depth(stack, 0);
    const bool stays = depth > 1 && wk_activation(stack, depth - 1)->frame.sp == point.sp;
    const bool was_switched =
        truth->left_exception_return && depth == handler_depth(stack, WK_RETURN_PROCESS_STACK);
    wk_announce(truth, NULL, 0);
    if (truth->learner && depth && depth < stack->calls.count)
        wk_learn_exception_return(truth->learner, depth, to);
    if (depth) {
        wk_stack_abandon(truth, stack, depth);
        if (!stays || was_switched)
            excuse_switch(truth, depth,
                          was_switched ? truth->left_exception_return : exception_return);
        wk_stack_return(truth, 0);
    }
    if (stays)
        wk_truth_handler_left(truth, to);
    else
        leave_task(truth, point);
    if (was_switched)
        truth->left_exception_return = 0;
    if ((!stays || was_switched) && exception_return & WK_RETURN_BASIC)
        adopt_floats(truth);
}
