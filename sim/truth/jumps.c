#include "truth/jumps.h"

#include "truth/stack.h"

#include <string.h>

enum {
    /* A tail call or a lazy-binding stub moves sp by less than this; a stack switch, by more. */
    NEARBY = 1024,
    /* The most that a callee may leave sp off by and still be taken to return. */
    UNBALANCED = 65536,
};

static uint64_t distance(uint64_t a, uint64_t b)
{
    return a > b ? a - b : b - a;
}

static size_t hot_name_length(const char *name)
{
    const char *cold = strstr(name, ".cold");
    return cold ? (size_t)(cold - name) : strlen(name);
}

bool wk_in_same_function(const struct wk_site *a, const struct wk_site *b)
{
    if (!a->place.is_function || !b->place.is_function)
        return false;
    if (a->place.start == b->place.start)
        return true;
    const char *first = a->place.function;
    const char *second = b->place.function;
    const size_t length = hot_name_length(first);
    return strncmp(first, second, length) == 0 && length == hot_name_length(second) &&
           (first[length] || second[length]);
}

static bool find_return_on(struct wk_stack *stack, struct wk_return point,
                           struct wk_landing *landing)
{
    size_t depth = stack->calls.count;
    for (size_t i = stack->returns.count; i-- > 0;) {
        while (depth && stack->calls.items[depth - 1].first_return > i)
            depth--;
        if (stack->returns.items[i].pc == point.pc && stack->returns.items[i].sp == point.sp) {
            *landing = (struct wk_landing){stack, depth};
            return true;
        }
    }
    return false;
}

/* longjmp, and a switch back to a suspended stack, arrive where a call returns or once did. */
static bool find_return(struct wk_truth *truth, struct wk_return point, struct wk_landing *landing)
{
    if (!wk_map_get(&truth->return_addresses, point.pc))
        return false;
    struct wk_stack *likely = wk_map_get(&truth->suspended, point.sp);
    if ((likely && find_return_on(likely, point, landing)) ||
        find_return_on(truth->stack, point, landing))
        return true;
    for (size_t i = 0; i < truth->suspended.capacity; i++) {
        struct wk_stack *stack = truth->suspended.slots[i].value;
        if (stack && find_return_on(stack, point, landing))
            return true;
    }
    return false;
}

static bool could_be_handler(const struct wk_stack *stack, size_t depth, const struct wk_site *to,
                             uint64_t sp)
{
    const struct wk_call *call = &stack->calls.items[depth];
    if (sp < call->frame.sp || call->to_handler)
        return false;
    if (to->place.is_function && call->site->place.is_function) {
        const uint64_t limit = depth ? call[-1].frame.sp : UINT64_MAX;
        return wk_in_same_function(to, call->site) && (sp <= limit || limit < call->frame.sp);
    }
    /* Without symbols only sp can tell: it is the call's, less any arguments pushed for it. */
    return to->place.module == call->site->place.module && sp - call->frame.sp < NEARBY / 4;
}

/* An exception arrives elsewhere in a function that is making a call, with about that call's sp. */
static bool find_handler(struct wk_stack *stack, const struct wk_site *to, uint64_t sp,
                         struct wk_landing *landing)
{
    bool found = false;
    for (size_t depth = stack->calls.count; !wk_site_starts_function(to) && depth-- > 0;) {
        if (found && stack->calls.items[depth].frame.sp > sp)
            break;
        if (could_be_handler(stack, depth, to, sp)) {
            *landing = (struct wk_landing){stack, depth};
            found = true;
        }
    }
    return found;
}

static bool land(struct wk_truth *truth, struct wk_landing landing, const struct wk_site *to)
{
    if (landing.stack != truth->stack || landing.depth != truth->stack->calls.count)
        wk_stack_land(truth, landing, to->address);
    return true;
}

bool wk_land_in_older_activation(struct wk_truth *truth, const struct wk_site *to)
{
    const uint64_t sp = wk_registers_get(truth->registers, truth->target->sp);
    struct wk_landing landing;
    return (find_return(truth, (struct wk_return){to->address, sp}, &landing) ||
            find_handler(truth->stack, to, sp, &landing)) &&
           land(truth, landing, to);
}

/* Whether the newest call's return address is where a function expects it on entry. */
static bool return_address_is_ready(struct wk_truth *truth, const struct wk_call *newest,
                                    uint64_t sp)
{
    uint64_t address = 0;
    if (truth->target->link == WK_REG_NONE)
        wk_machine_read_word(truth->machine, sp, &address);
    else
        address = wk_registers_get(truth->registers, truth->target->link);
    return (address & truth->target->code_mask) == newest->frame.pc;
}

/* A jump table, a tail call, a retpoline, or a jump made with a return instruction. */
static bool stays_in_activation(struct wk_truth *truth, const struct wk_site *from,
                                const struct wk_site *to, const struct wk_call *newest, uint64_t sp)
{
    const uint64_t entry_sp = newest->frame.sp - wk_call_push_size(truth->target);
    const bool is_return = from->instruction.flow == WK_FLOW_RETURN;
    if (wk_in_same_function(from, to) && (!is_return || sp <= entry_sp))
        return true;
    if (distance(sp, entry_sp) < NEARBY) {
        const bool slot_is_intact = sp <= entry_sp && truth->target->link == WK_REG_NONE;
        return slot_is_intact || (!is_return && sp <= entry_sp) ||
               return_address_is_ready(truth, newest, sp);
    }
    /* A jump table in a large frame, in code without symbols. */
    if (is_return || sp > entry_sp || to->place.is_function)
        return false;
    const struct wk_range stack = wk_machine_stack(truth->machine, entry_sp);
    return sp >= stack.start;
}

/* The usual indirect jump, settled without searching the stack. */
static bool is_plainly_local(const struct wk_truth *truth, const struct wk_site *from,
                             const struct wk_site *to, const struct wk_call *newest, uint64_t sp)
{
    const uint64_t entry_sp = newest->frame.sp - wk_call_push_size(truth->target);
    if (from->instruction.flow == WK_FLOW_RETURN || sp > entry_sp)
        return false;
    if (to->place.is_function && from->place.start == to->place.start)
        return true;
    return entry_sp - sp < NEARBY && !wk_map_get(&truth->return_addresses, to->address) &&
           (sp < newest->frame.sp || wk_site_starts_function(to) ||
            !wk_in_same_function(to, newest->site));
}

/* A tail call on behalf of the caller, which has no frame: MIPS's lazy binding calls the resolver
 * from a stub, and the resolver goes on with the return address that the stub was given. */
static bool replaces_caller(struct wk_truth *truth, const struct wk_site *from,
                            const struct wk_site *to, const struct wk_call *newest, uint64_t sp)
{
    const struct wk_call *older = truth->stack->calls.count > 1 ? newest - 1 : NULL;
    return older && sp == newest->frame.sp &&
           older->frame.sp == sp + wk_call_push_size(truth->target) &&
           older->frame.pc != newest->frame.pc && !older->interrupted &&
           from->instruction.flow == WK_FLOW_INDIRECT_JUMP && !wk_in_same_function(from, to) &&
           !wk_in_same_function(newest->site, to) && return_address_is_ready(truth, older, sp);
}

static void account_in_outermost(struct wk_truth *truth, const struct wk_site *from,
                                 const struct wk_site *to)
{
    if (!wk_land_in_older_activation(truth, to) && from->instruction.flow == WK_FLOW_RETURN &&
        !truth->stack->open && !wk_in_same_function(from, to))
        wk_truth_lose(truth, from, to);
}

void wk_account_for_jump(struct wk_truth *truth, const struct wk_site *from,
                         const struct wk_site *to)
{
    const struct wk_call *newest = wk_newest_call(truth->stack);
    if (!newest) {
        account_in_outermost(truth, from, to);
        return;
    }
    const uint64_t sp = wk_registers_get(truth->registers, truth->target->sp);
    const uint64_t moved = distance(sp, newest->frame.sp);
    struct wk_landing landing;
    if (replaces_caller(truth, from, to, newest, sp)) {
        wk_stack_return(truth, 0);
        return;
    }
    if (is_plainly_local(truth, from, to, newest, sp))
        return;
    const bool is_known = find_return(truth, (struct wk_return){to->address, sp}, &landing);
    if (!is_known && to->address == newest->frame.pc && moved < UNBALANCED &&
        !newest->interrupted) {
        wk_stack_return(truth, WK_BIT_SP);
    } else if (is_known || find_handler(truth->stack, to, sp, &landing)) {
        land(truth, landing, to);
    } else if (!stays_in_activation(truth, from, to, newest, sp)) {
        if (moved >= NEARBY && !wk_map_get(&truth->return_addresses, to->address))
            wk_stack_start_new(truth, true, to->address);
        else
            wk_truth_lose(truth, from, to);
    }
}
