#include "judge/tail.h"

enum {
    /* Each stack has two that it may lead to, and they may lead back to it. */
    MAX_STACKS_TRIED = 256
};

static bool may_follow(const struct wk_truth *truth, const struct wk_stack *stack,
                       struct wk_pcs tail, uint32_t *budget);

/* The walk may join the stack at any of its calls, and may end early. */
static bool joins(const struct wk_truth *truth, uint64_t serial, struct wk_pcs tail,
                  uint32_t *budget)
{
    const struct wk_stack *stack = wk_map_get(&truth->stacks, serial);
    if (!stack || stack == truth->stack || !*budget)
        return false;
    --*budget;
    for (size_t depth = stack->calls.count; depth; depth--) {
        size_t agreed = 0;
        while (agreed < WK_MIN(depth, tail.count) &&
               tail.items[agreed] == stack->calls.items[depth - 1 - agreed].frame.pc)
            agreed++;
        if (agreed == tail.count ||
            (agreed == depth && may_follow(truth, stack, wk_pcs_from(tail, agreed), budget)))
            return true;
    }
    return false;
}

static bool may_follow(const struct wk_truth *truth, const struct wk_stack *stack,
                       struct wk_pcs tail, uint32_t *budget)
{
    if (!stack->is_guest_made)
        return stack->base.frame.pc && tail.count == 1 && tail.items[0] == stack->base.frame.pc;
    if (stack->base.unsure_depth != WK_SURE)
        return true;
    for (size_t skipped = 0; skipped <= (tail.items[0] == stack->base.frame.pc); skipped++) {
        const struct wk_pcs rest = wk_pcs_from(tail, skipped);
        /* One that has not run since it was split off is resumed along with the running stack. */
        const uint64_t resumer = stack->resumer ? stack->resumer : truth->stack->resumer;
        if (!rest.count || joins(truth, resumer, rest, budget) ||
            (stack->starter != resumer && joins(truth, stack->starter, rest, budget)))
            return true;
    }
    return false;
}

bool wk_tail_is_allowed(const struct wk_truth *truth, struct wk_pcs tail)
{
    uint32_t budget = MAX_STACKS_TRIED;
    return may_follow(truth, truth->stack, tail, &budget);
}
