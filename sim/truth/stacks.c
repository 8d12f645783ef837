#include "truth/stacks.h"

static struct wk_stack *create_stack(struct wk_truth *truth, uint64_t serial, uint64_t base_sp)
{
    struct wk_stack *stack = WK_NEW(struct wk_stack);
    stack->bookmark = WK_NO_BOOKMARK;
    stack->base = (struct wk_call){.frame.sp = base_sp, .serial = serial, .unsure_depth = WK_SURE};
    wk_map_put(&truth->stacks, serial, stack);
    return stack;
}

static void destroy_stack(void *value)
{
    struct wk_stack *stack = value;
    WK_EACH (call, &stack->calls)
        wk_others_release(call->others);
    free(stack->calls.items);
    free(stack->returns.items);
    free(stack->chunks.items);
    free(stack);
}

void wk_truth_init(struct wk_truth *truth, const struct wk_truth_setup *setup)
{
    const struct wk_arch *arch = setup->registers->arch;
    const struct wk_annotations *annotations = setup->annotations;
    *truth = (struct wk_truth){.registers = setup->registers,
                               .machine = setup->machine,
                               .target = &arch->target,
                               .setup = *setup};
    const bool has_own = annotations && annotations->stack_register >= 0 &&
                         wk_arch_register(arch, annotations->stack_register);
    truth->stack_register = has_own ? annotations->stack_register : arch->target.sp;
    const uint64_t sp = wk_machine_get(setup->machine, arch->target.sp);
    truth->stack = create_stack(truth, wk_stack_serial_of(0),
                                WK_MAX(sp + 1, wk_machine_stack(setup->machine, sp).end) - 1);
    /* A reset leaves all ones in the link register, and the reset handler may save that. */
    if (arch->runs_firmware)
        truth->stack->base.frame.pc =
            wk_machine_get(setup->machine, arch->target.link) & arch->target.code_mask;
}

void wk_truth_finish(struct wk_truth *truth)
{
    wk_announce(truth, NULL, 0);
    for (struct wk_stack *stack = truth->stack; stack; stack = wk_stacks_after(truth, stack))
        wk_stack_abandon(truth, stack, 0);
}

void wk_truth_clear(struct wk_truth *truth)
{
    wk_map_clear(&truth->stacks, destroy_stack);
    wk_map_clear(&truth->suspended_by_sp, NULL);
    wk_map_clear(&truth->parked, free);
    wk_stack_index_clear(truth);
    wk_map_clear(&truth->return_addresses, NULL);
    wk_map_clear(&truth->planted, NULL);
    free(truth->logical.items);
}

/* A stack is resumed from its newest call, or from the last one before it moved to other memory,
 * such as a scheduler's stack. */
static bool may_resume_from(const struct wk_stack *stack, size_t depth)
{
    return depth == stack->calls.count || (depth && stack->calls.items[depth].switched);
}

static void link_first(struct wk_truth *truth, struct wk_stack *stack)
{
    stack->newer = NULL;
    stack->older = truth->suspended;
    if (stack->older)
        stack->older->newer = stack;
    truth->suspended = stack;
}

static void unlink_stack(struct wk_truth *truth, const struct wk_stack *stack)
{
    *(stack->newer ? &stack->newer->older : &truth->suspended) = stack->older;
    if (stack->older)
        stack->older->newer = stack->newer;
}

static void unlist(struct wk_truth *truth, struct wk_stack *stack)
{
    for (size_t depth = 0; depth <= stack->calls.count; depth++) {
        const uint64_t sp = wk_activation(stack, depth)->frame.sp;
        if (may_resume_from(stack, depth) && wk_map_get(&truth->suspended_by_sp, sp) == stack)
            wk_map_take(&truth->suspended_by_sp, sp);
    }
    wk_stack_index_remove(truth, stack);
    unlink_stack(truth, stack);
}

void wk_stacks_discard(struct wk_truth *truth, struct wk_stack *stack)
{
    unlist(truth, stack);
    wk_stack_abandon(truth, stack, 0);
    destroy_stack(wk_map_take(&truth->stacks, stack->base.serial));
}

static void suspend(struct wk_truth *truth, struct wk_stack *stack);
static struct wk_stack *split_off(struct wk_truth *truth, struct wk_stack *stack, size_t depth);

/* A thread may wait on its scheduler's stack, under the calls of a coroutine that has ended. */
static bool rescue_thread(struct wk_truth *truth, struct wk_stack *stale, size_t depth)
{
    if (!stale->thread || depth == stale->calls.count || !stale->calls.items[depth].switched)
        return false;
    unlist(truth, stale);
    struct wk_stack *part = split_off(truth, stale, depth);
    link_first(truth, stale);
    wk_stacks_discard(truth, stale);
    suspend(truth, part);
    return true;
}

/* Another stack now has a call at this sp, so the calls of `stale` in that memory are dead. */
static void overwrite(struct wk_truth *truth, struct wk_stack *stale, uint64_t sp)
{
    size_t depth = stale->calls.count;
    while (depth && wk_activation(stale, depth)->frame.sp != sp)
        depth--;
    if (rescue_thread(truth, stale, depth))
        return;
    while (depth && !wk_activation(stale, depth)->switched)
        depth--;
    if (depth <= 1) {
        wk_stacks_discard(truth, stale);
        return;
    }
    for (size_t dead = depth; dead <= stale->calls.count; dead++)
        if (wk_map_get(&truth->suspended_by_sp, wk_activation(stale, dead)->frame.sp) == stale)
            wk_map_take(&truth->suspended_by_sp, wk_activation(stale, dead)->frame.sp);
    wk_stack_abandon(truth, stale, depth - 1);
}

static void suspend(struct wk_truth *truth, struct wk_stack *stack)
{
    link_first(truth, stack);
    wk_stack_index_add(truth, stack);
    for (size_t depth = 0; depth <= stack->calls.count; depth++) {
        if (!may_resume_from(stack, depth))
            continue;
        const uint64_t sp = wk_activation(stack, depth)->frame.sp;
        struct wk_stack *stale = wk_map_put(&truth->suspended_by_sp, sp, stack);
        /* A stack in doubt may be the inner part of a sure one, in the same memory. */
        if (stale && stale != stack &&
            (stack->base.unsure_depth == WK_SURE || stale->base.unsure_depth != WK_SURE))
            overwrite(truth, stale, sp);
    }
}

/* Makes the calls past `depth` a suspended stack, whose first function is the one that made them.
 */
static struct wk_stack *split_off(struct wk_truth *truth, struct wk_stack *stack, size_t depth)
{
    const struct wk_call *oldest = &stack->calls.items[depth];
    const size_t first_return = wk_activation(stack, depth)->first_return;
    struct wk_stack *part =
        create_stack(truth, wk_part_serial_of(oldest->serial), oldest->frame.sp);
    part->is_guest_made = true;
    part->thread = stack->thread;
    part->starter = stack->base.serial;
    /* Nested effect handlers pass a fiber outwards, and each adds its own frames to it. */
    struct wk_stack *inner = wk_map_get(&truth->stacks, stack->last_part);
    if (inner && inner->starter == stack->base.serial && stack->last_cut > depth)
        inner->starter = part->base.serial;
    stack->last_part = part->base.serial;
    stack->last_cut = depth;
    if (stack->bookmark != WK_NO_BOOKMARK)
        part->bookmark = stack->bookmark > depth ? stack->bookmark - depth : 0;
    for (size_t i = depth; i < stack->calls.count; i++) {
        struct wk_call call = stack->calls.items[i];
        call.first_return -= first_return;
        call.switched &= i != depth;
        call.path = wk_hash(wk_activation(part, i - depth)->path, call.frame.pc);
        call.unsure_depth = call.unsure_depth != WK_SURE && call.unsure_depth > depth
                                ? call.unsure_depth - (uint32_t)depth
                                : WK_SURE;
        WK_APPEND(&part->calls, call);
    }
    for (size_t i = first_return; i < stack->returns.count; i++)
        WK_APPEND(&part->returns, stack->returns.items[i]);
    stack->returns.count = oldest->first_return;
    stack->calls.count = depth;
    truth->layout++;
    if (stack->bookmark > depth)
        stack->bookmark = WK_NO_BOOKMARK;
    return part;
}

/* Frames below sp on the same stack are dead. Those on another may be a coroutine's. Returns them.
 */
static struct wk_stack *cut(struct wk_truth *truth, struct wk_stack *stack, size_t depth)
{
    const uint64_t sp = wk_registers_get(truth->registers, truth->target->sp);
    size_t switched =
        depth + (depth < stack->calls.count && stack->calls.items[depth].frame.sp == sp);
    while (switched < stack->calls.count && !stack->calls.items[switched].switched)
        switched++;
    struct wk_stack *part =
        switched < stack->calls.count ? split_off(truth, stack, switched) : NULL;
    wk_stack_abandon(truth, stack, depth);
    return part;
}

void wk_stacks_land(struct wk_truth *truth, struct wk_landing landing, uint64_t pc)
{
    struct wk_stack *left = truth->stack;
    wk_stack_jump_out(truth, &landing, pc);
    if (landing.stack != left) {
        unlist(truth, landing.stack);
        landing.stack->resumer = left->base.serial;
        truth->stack = landing.stack;
    }
    struct wk_stack *part = cut(truth, landing.stack, landing.depth);
    landing.stack->thread = 0;
    if (part)
        suspend(truth, part);
    if (landing.stack != left)
        suspend(truth, left);
}

struct wk_stack *wk_stacks_start(struct wk_truth *truth, uint64_t step, uint64_t pc, uint64_t sp)
{
    struct wk_stack *left = truth->stack;
    struct wk_stack *stack =
        create_stack(truth, wk_stack_serial_of(step), sp + wk_call_push_size(truth->target));
    stack->starter = stack->resumer = left->base.serial;
    wk_stack_jump_out(truth, &(struct wk_landing){stack, 0}, pc);
    truth->stack = stack;
    suspend(truth, left);
    return stack;
}

struct wk_stack *wk_stacks_add(struct wk_truth *truth, uint64_t serial, uint64_t base_sp)
{
    struct wk_stack *stack = create_stack(truth, serial, base_sp);
    link_first(truth, stack);
    return stack;
}

void wk_stacks_exchange(struct wk_truth *truth, struct wk_stack *stack)
{
    struct wk_stack *left = truth->stack;
    unlist(truth, stack);
    stack->thread = 0;
    truth->stack = stack;
    suspend(truth, left);
}

void wk_stacks_put_first(struct wk_truth *truth, uint64_t serial)
{
    struct wk_stack *stack = wk_map_get(&truth->stacks, serial);
    if (!stack || stack == truth->stack)
        return;
    unlink_stack(truth, stack);
    link_first(truth, stack);
}

static bool find_return_on(struct wk_stack *stack, struct wk_return point, bool live,
                           struct wk_landing *landing)
{
    size_t end = stack->returns.count;
    for (size_t depth = stack->calls.count + 1; depth-- > 0;) {
        const struct wk_call *call = depth < stack->calls.count ? &stack->calls.items[depth] : NULL;
        bool found = call && call->frame.pc == point.pc && call->frame.sp == point.sp;
        const size_t first = wk_activation(stack, depth)->first_return;
        for (size_t i = first; i < end && !live; i++)
            found |=
                stack->returns.items[i].pc == point.pc && stack->returns.items[i].sp == point.sp;
        if (found) {
            *landing = (struct wk_landing){stack, depth};
            return true;
        }
        end = first;
    }
    return false;
}

bool wk_stacks_find_return(struct wk_truth *truth, struct wk_return point, bool live,
                           struct wk_landing *landing)
{
    if (!wk_map_get(&truth->return_addresses, point.pc))
        return false;
    struct wk_stack *likely = wk_map_get(&truth->suspended_by_sp, point.sp);
    if (find_return_on(truth->stack, point, live, landing) ||
        (likely && find_return_on(likely, point, live, landing)))
        return true;
    const wk_stack_list *near = wk_stacks_near(truth, point.sp);
    WK_EACH (stack, near)
        if (*stack != truth->stack && find_return_on(*stack, point, live, landing))
            return true;
    return false;
}

bool wk_stacks_find_activation(const struct wk_truth *truth, uint64_t serial,
                               struct wk_landing *landing)
{
    for (struct wk_stack *stack = truth->stack; stack; stack = wk_stacks_after(truth, stack)) {
        for (size_t depth = stack->calls.count + 1; depth-- > 0;) {
            if (wk_activation(stack, depth)->serial == serial) {
                *landing = (struct wk_landing){stack, depth};
                return true;
            }
        }
    }
    return false;
}
