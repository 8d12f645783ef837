#include "truth/stack.h"

#include <inttypes.h>

/* An activation that calls at ever new values of sp, as alloca in a loop does, forgets the rest. */
enum {
    MAX_RETURNS = 4096
};

static struct wk_stack *create_stack(bool open)
{
    struct wk_stack *stack = WK_NEW(struct wk_stack);
    stack->bookmark = WK_NO_BOOKMARK;
    stack->open = open;
    return stack;
}

static void destroy_stack(void *value)
{
    struct wk_stack *stack = value;
    free(stack->calls.items);
    free(stack->returns.items);
    free(stack);
}

void wk_truth_init(struct wk_truth *truth, struct wk_machine *machine,
                   struct wk_registers *registers, const struct wk_annotations *annotations,
                   uint32_t max_depth, const struct wk_truth_observer *observer)
{
    *truth = (struct wk_truth){.stack = create_stack(false),
                               .registers = registers,
                               .machine = machine,
                               .target = &registers->arch->target,
                               .max_depth = max_depth,
                               .observer = observer};
    const bool has_own = annotations && annotations->stack_register >= 0 &&
                         wk_arch_register(registers->arch, annotations->stack_register);
    truth->stack_register = has_own ? annotations->stack_register : truth->target->sp;
}

uint64_t wk_truth_stack_top(const struct wk_truth *truth)
{
    const uint64_t sp = wk_registers_get(truth->registers, truth->target->sp);
    const uint64_t own = wk_registers_get(truth->registers, truth->stack_register);
    return own < sp && own >= wk_machine_stack(truth->machine, sp).start ? own : sp;
}

void wk_truth_clear(struct wk_truth *truth)
{
    destroy_stack(truth->stack);
    wk_map_clear(&truth->suspended, destroy_stack);
    wk_map_clear(&truth->return_addresses, NULL);
    free(truth->logical.items);
}

void wk_truth_lose(struct wk_truth *truth, const struct wk_site *from, const struct wk_site *to)
{
    truth->failed = truth->lost = true;
    wk_fail(&truth->failure,
            "truth lost: the %s at %s+0x%" PRIx64 " went to %s+0x%" PRIx64
            ", which no call accounts for",
            from->instruction.flow == WK_FLOW_RETURN ? "return" : "jump", from->place.function,
            from->address - from->place.start, to->place.function, to->address - to->place.start);
}

void wk_truth_too_deep(struct wk_truth *truth, const struct wk_site *at)
{
    truth->failed = true;
    wk_fail(&truth->failure,
            "depth limit of %" PRIu32 " calls reached at %s+0x%" PRIx64
            " (raise it with --max-depth)",
            truth->max_depth, at->place.function, at->address - at->place.start);
}

static void announce(struct wk_truth *truth, const struct wk_landing *landing, uint64_t pc)
{
    if (truth->observer->wants_changes)
        truth->observer->changing(truth->observer->context, landing, pc);
}

static void remember_return(struct wk_stack *stack, const struct wk_call *caller,
                            struct wk_site *from, struct wk_return point)
{
    const uint64_t activation = caller ? caller->serial : (uintptr_t)stack;
    if (from->last_activation == activation && from->last_sp == point.sp)
        return;
    from->last_activation = activation;
    from->last_sp = point.sp;
    const size_t first = caller ? caller->first_return : 0;
    for (size_t i = stack->returns.count; i > first; i--)
        if (stack->returns.items[i - 1].pc == point.pc &&
            stack->returns.items[i - 1].sp == point.sp)
            return;
    if (stack->returns.count - first == MAX_RETURNS)
        stack->returns.count--;
    if (stack->returns.count == stack->returns.capacity)
        WK_APPEND(&stack->returns, point);
    else
        stack->returns.items[stack->returns.count++] = point;
}

struct wk_call *wk_stack_call(struct wk_truth *truth, struct wk_site *from, uint64_t return_address,
                              uint32_t pushed)
{
    struct wk_stack *stack = truth->stack;
    announce(truth, NULL, 0);
    if (stack->calls.count >= truth->max_depth) {
        wk_truth_too_deep(truth, from);
        return NULL;
    }
    if (!from->has_called) {
        from->has_called = true;
        wk_map_put(&truth->return_addresses, return_address, from);
    }
    if (stack->calls.count == stack->calls.capacity)
        stack->calls.items = wk_make_room(stack->calls.items, stack->calls.count,
                                          &stack->calls.capacity, sizeof(struct wk_call));
    const struct wk_call *caller = wk_newest_call(stack);
    struct wk_call *call = &stack->calls.items[stack->calls.count++];
    wk_registers_capture(truth->registers, &call->frame);
    call->frame.pc = return_address;
    call->frame.sp += pushed;
    call->maybe_written = truth->registers->maybe_written;
    truth->registers->maybe_written = 0;
    remember_return(stack, caller, from, (struct wk_return){return_address, call->frame.sp});
    call->stack_top =
        truth->stack_register == truth->target->sp ? call->frame.sp : wk_truth_stack_top(truth);
    call->site = from;
    call->serial = ++truth->serial;
    call->path = wk_hash(caller ? caller->path : 0, return_address);
    call->first_return = stack->returns.count;
    call->interrupted = call->to_handler = false;
    return call;
}

static void depart(struct wk_truth *truth, struct wk_stack *stack, struct wk_call *call,
                   enum wk_departure how, uint32_t changed)
{
    if (truth->observer->wants_departures)
        truth->observer->departed(truth->observer->context, stack, call, how, changed);
}

static void pop(struct wk_stack *stack)
{
    const struct wk_call *call = &stack->calls.items[--stack->calls.count];
    stack->returns.count = call->first_return;
    if (stack->calls.count < stack->bookmark)
        stack->bookmark = WK_NO_BOOKMARK;
}

void wk_stack_return(struct wk_truth *truth, uint32_t changed)
{
    announce(truth, NULL, 0);
    struct wk_call *call = wk_newest_call(truth->stack);
    depart(truth, truth->stack, call, WK_RETURNED, changed);
    truth->registers->maybe_written |= call->maybe_written;
    pop(truth->stack);
}

static void abandon(struct wk_truth *truth, struct wk_stack *stack, size_t depth)
{
    while (stack->calls.count > depth) {
        depart(truth, stack, wk_newest_call(stack), WK_ABANDONED, 0);
        pop(stack);
    }
}

/* A stack with no call in progress, or one whose memory has been reused, is never resumed. */
static void suspend(struct wk_truth *truth, struct wk_stack *stack)
{
    const struct wk_call *newest = wk_newest_call(stack);
    struct wk_stack *dead = newest ? wk_map_put(&truth->suspended, newest->frame.sp, stack) : stack;
    if (dead) {
        abandon(truth, dead, 0);
        destroy_stack(dead);
    }
}

void wk_stack_land(struct wk_truth *truth, struct wk_landing landing, uint64_t pc)
{
    struct wk_stack *left = truth->stack;
    announce(truth, &landing, pc);
    wk_registers_forget(truth->registers);
    if (left->calls.count)
        depart(truth, left, wk_newest_call(left), WK_JUMPED_OUT, 0);
    if (landing.stack != left) {
        if (landing.stack->calls.count)
            wk_map_take(&truth->suspended, wk_newest_call(landing.stack)->frame.sp);
        truth->stack = landing.stack;
        suspend(truth, left);
    }
    abandon(truth, landing.stack, landing.depth);
}

void wk_stack_start_new(struct wk_truth *truth, bool open, uint64_t pc)
{
    wk_stack_land(truth, (struct wk_landing){create_stack(open), 0}, pc);
}

void wk_truth_finish(struct wk_truth *truth)
{
    announce(truth, NULL, 0);
    abandon(truth, truth->stack, 0);
    for (size_t i = 0; i < truth->suspended.capacity; i++)
        if (truth->suspended.slots[i].value)
            abandon(truth, truth->suspended.slots[i].value, 0);
}
