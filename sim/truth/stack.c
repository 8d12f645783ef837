#include "truth/stack.h"

#include <inttypes.h>

/* Of the places that one activation's calls return to. Past that, as with alloca in a loop, each
 * new one replaces the last, and a longjmp to a forgotten one is an unclear jump. */
enum {
    MAX_RETURNS = 4096
};

uint64_t wk_truth_stack_top(const struct wk_truth *truth)
{
    const uint64_t sp = wk_registers_get(truth->registers, truth->target->sp);
    const uint64_t own = wk_registers_get(truth->registers, truth->stack_register);
    return own < sp && own >= wk_machine_stack(truth->machine, sp).start ? own : sp;
}

/* An empty stack's sp is the end of its mapping. */
static bool mapping_holds(struct wk_range mapping, uint64_t sp)
{
    return sp > mapping.start && sp <= mapping.end;
}

bool wk_in_same_mapping(struct wk_truth *truth, uint64_t sp, uint64_t other)
{
    if (!mapping_holds(truth->mapping, sp) || !mapping_holds(truth->mapping, other))
        truth->mapping = wk_machine_stack(truth->machine, sp - 1);
    return mapping_holds(truth->mapping, other);
}

void wk_truth_too_deep(struct wk_truth *truth, const struct wk_site *at)
{
    truth->failed = true;
    wk_fail(&truth->failure,
            "depth limit of %" PRIu32 " calls reached at %s+0x%" PRIx64
            " (raise it with --max-depth)",
            truth->setup.max_depth, at->place.function, at->address - at->place.start);
}

static void remember_return(struct wk_truth *truth, const struct wk_call *caller,
                            struct wk_site *from, struct wk_return point)
{
    struct wk_stack *stack = truth->stack;
    if (from->last_activation == caller->serial && from->last_return == point.pc &&
        from->last_sp == point.sp)
        return;
    if (from->last_return != point.pc)
        wk_map_put(&truth->return_addresses, point.pc, from);
    from->last_activation = caller->serial;
    from->last_return = point.pc;
    from->last_sp = point.sp;
    for (size_t i = stack->returns.count; i > caller->first_return; i--)
        if (stack->returns.items[i - 1].pc == point.pc &&
            stack->returns.items[i - 1].sp == point.sp)
            return;
    if (stack->returns.count - caller->first_return == MAX_RETURNS)
        stack->returns.count--;
    if (stack->returns.count == stack->returns.capacity)
        WK_APPEND(&stack->returns, point);
    else
        stack->returns.items[stack->returns.count++] = point;
}

/* `top` is where the frame would end if a call were made now. */
static void go_on_at(struct wk_truth *truth, struct wk_call *running, uint64_t sp, uint64_t top)
{
    const bool has_loaded = truth->registers->maybe_written & WK_LOADED_SP;
    if (!has_loaded && (top <= running->frame.sp || sp <= running->away_sp))
        return;
    const bool is_home = running->away_sp && top <= running->frame.sp &&
                         wk_in_same_mapping(truth, sp, running->frame.sp) &&
                         !wk_in_same_mapping(truth, sp, running->away_sp);
    if (is_home) {
        running->has_switched = false;
        running->away_sp = 0;
        return;
    }
    running->has_switched |= has_loaded || !wk_in_same_mapping(truth, sp, running->frame.sp);
    running->away_sp = sp;
}

void wk_stack_accept_sp(struct wk_truth *truth, uint64_t sp)
{
    go_on_at(truth, wk_running(truth), sp, sp + wk_call_push_size(truth->target));
    truth->registers->maybe_written &= ~WK_LOADED_SP;
}

struct wk_call *wk_stack_call(struct wk_truth *truth, struct wk_site *from,
                              const struct wk_site *to, uint64_t return_address, uint32_t pushed)
{
    struct wk_stack *stack = truth->stack;
    struct wk_registers *registers = truth->registers;
    wk_announce(truth, NULL, 0);
    if (stack->calls.count >= truth->setup.max_depth) {
        wk_truth_too_deep(truth, from);
        return NULL;
    }
    if (stack->calls.count == stack->calls.capacity)
        stack->calls.items = wk_make_room(stack->calls.items, stack->calls.count,
                                          &stack->calls.capacity, sizeof(struct wk_call));
    struct wk_call *caller = wk_running(truth);
    struct wk_call *call = &stack->calls.items[stack->calls.count];
    wk_registers_capture(registers, &call->frame);
    call->frame.pc = return_address;
    call->frame.sp += pushed;
    call->maybe_written = registers->maybe_written & (to ? WK_SAVED_BITS : ~WK_OTHERS_STALE);
    if (to)
        go_on_at(truth, caller, call->frame.sp, call->frame.sp + pushed);
    call->others = wk_others_keep(wk_registers_others(registers));
    registers->maybe_written = 0;
    remember_return(truth, caller, from, (struct wk_return){return_address, call->frame.sp});
    stack->calls.count++;
    call->stack_top =
        truth->stack_register == truth->target->sp ? call->frame.sp : wk_truth_stack_top(truth);
    call->site = from;
    call->entry = to;
    call->serial = truth->serial =
        WK_MAX(truth->serial + 1, wk_serial_of(*truth->setup.step) + !to);
    call->path = wk_hash(caller->path, return_address);
    call->away_sp = call->reported = 0;
    call->first_return = stack->returns.count;
    call->unsure_depth = caller->unsure_depth;
    call->switched = caller->has_switched;
    call->interrupted = call->to_handler = call->by_jump = call->has_switched = false;
    return call;
}

/* The callee-saved registers that are not as they were at the newest call. */
static uint64_t changed_registers(const struct wk_truth *truth, const struct wk_call *call)
{
    struct wk_registers *registers = truth->registers;
    uint64_t changed = 0;
    if (registers->maybe_written & WK_SAVED_BITS)
        changed = wk_registers_differing(registers, &call->frame, WK_SAVED_BITS);
    if (wk_registers_get(registers, truth->target->fp) != call->frame.saved[registers->fp_index])
        changed |= 1U << registers->fp_index;
    changed &= call->frame.known;
    const struct wk_others *others = wk_registers_others(registers);
    if (others != call->others)
        changed |= wk_others_differing(registers, others, call->others) << WK_MAX_SAVED;
    /* Equal values are shared, so that most comparisons are of two pointers. */
    if (others != call->others && !(changed >> WK_MAX_SAVED))
        wk_registers_share_others(registers, call->others);
    return changed | (call->entry ? call->entry->never_restores : 0);
}

static void pop(struct wk_stack *stack)
{
    const struct wk_call *call = &stack->calls.items[--stack->calls.count];
    wk_others_release(call->others);
    stack->returns.count = call->first_return;
    if (stack->calls.count < stack->bookmark)
        stack->bookmark = WK_NO_BOOKMARK;
}

void wk_stack_return(struct wk_truth *truth, uint64_t changed)
{
    wk_announce(truth, NULL, 0);
    struct wk_stack *stack = truth->stack;
    const struct wk_call *call = wk_newest_call(stack);
    changed |= changed_registers(truth, call);
    wk_announce_departure(truth, stack, call,
                          (struct wk_departure){WK_RETURNED, changed, call->frame.pc});
    if (changed && call->entry && truth->setup.returns_changed)
        wk_activation(stack, stack->calls.count - 1)->reported |=
            truth->setup.returns_changed(truth->setup.context, call, changed);
    truth->registers->maybe_written =
        (truth->registers->maybe_written & ~WK_LOADED_SP) | call->maybe_written;
    pop(stack);
}

void wk_stack_jump_out(struct wk_truth *truth, const struct wk_landing *landing, uint64_t pc)
{
    const struct wk_stack *stack = truth->stack;
    const struct wk_call *call = wk_newest_call(stack);
    wk_announce(truth, landing, pc);
    if (call) {
        const bool to_caller = landing->stack == stack && landing->depth + 1 == stack->calls.count;
        const bool sp_differs =
            wk_registers_get(truth->registers, truth->target->sp) != call->frame.sp;
        const uint64_t changed = changed_registers(truth, call) | (to_caller ? WK_BIT_PC : 0) |
                                 (to_caller && sp_differs && pc == call->frame.pc ? WK_BIT_SP : 0);
        wk_announce_departure(truth, stack, call,
                              (struct wk_departure){WK_JUMPED_OUT, changed, pc});
    }
    wk_registers_forget(truth->registers);
    truth->registers->maybe_written &= ~WK_LOADED_SP;
}

void wk_stack_abandon(struct wk_truth *truth, struct wk_stack *stack, size_t depth)
{
    while (stack->calls.count > depth) {
        wk_announce_departure(truth, stack, wk_newest_call(stack),
                              (struct wk_departure){.kind = WK_ABANDONED});
        pop(stack);
    }
}

void wk_stack_doubt(struct wk_truth *truth)
{
    wk_announce(truth, NULL, 0);
    wk_running(truth)->unsure_depth = (uint32_t)truth->stack->calls.count;
}
