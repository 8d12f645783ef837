#include "truth/threads.h"

#include "truth/learner.h"
#include "truth/stacks.h"

/* What a thread leaves behind, besides its stack. */
struct parked {
    struct wk_site *site; /* it has run, and the truth has yet to follow it */
    struct wk_site *delayed;
    uint64_t old_sp;
    uint32_t maybe_written;
    uint64_t last_suspended; /* the serial of the stack that it left last */
};

static void park(struct wk_truth *truth, uint32_t thread)
{
    const struct parked parked = {truth->site, truth->delayed, truth->old_sp,
                                  truth->registers->maybe_written,
                                  truth->suspended ? truth->suspended->base.serial : 0};
    wk_map_put(&truth->parked, thread, wk_copy(&parked, sizeof parked));
    truth->stack->thread = thread;
}

/* For a thread that began before the truth did, the callers are not known. */
static struct wk_stack *first_stack(struct wk_truth *truth, bool is_new)
{
    const struct wk_target *target = truth->target;
    const uint64_t sp = wk_registers_get(truth->registers, target->sp);
    struct wk_stack *stack = wk_stacks_add(truth, wk_thread_serial_of(*truth->setup.step),
                                           sp + wk_call_push_size(target));
    stack->is_guest_made = true;
    if (target->link == WK_REG_NONE)
        wk_machine_read_word(truth->machine, sp, &stack->base.frame.pc);
    else
        stack->base.frame.pc = wk_registers_get(truth->registers, target->link) & target->code_mask;
    if (!is_new)
        stack->base.unsure_depth = 0;
    return stack;
}

void wk_truth_switch_thread(struct wk_truth *truth, const struct wk_thread_switch *change)
{
    wk_announce(truth, NULL, 0);
    if (truth->learner)
        wk_learn_switch(truth->learner, change);
    if (!change->has_ended)
        park(truth, change->from);
    struct parked *parked = wk_map_take(&truth->parked, change->to);
    truth->site = parked ? parked->site : NULL;
    truth->delayed = parked ? parked->delayed : NULL;
    truth->old_sp = parked ? parked->old_sp : 0;
    truth->registers->maybe_written = parked ? parked->maybe_written : 0;
    wk_registers_forget(truth->registers);

    struct wk_stack *left = truth->stack;
    struct wk_stack *stack = parked ? truth->suspended : NULL;
    while (stack && stack->thread != change->to)
        stack = stack->older;
    wk_stacks_exchange(truth, stack ? stack : first_stack(truth, change->is_new));
    if (change->has_ended)
        wk_stacks_discard(truth, left);
    if (parked)
        wk_stacks_put_first(truth, parked->last_suspended);
    free(parked);
}
