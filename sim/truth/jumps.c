#include "truth/jumps.h"

#include "truth/moves.h"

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

struct wk_jump wk_jump_describe(struct wk_truth *truth, struct wk_site *from,
                                const struct wk_site *to)
{
    const struct wk_target *target = truth->target;
    const uint64_t sp = wk_registers_get(truth->registers, target->sp);
    uint64_t planted = 0;
    if (target->link == WK_REG_NONE)
        wk_machine_read_word(truth->machine, sp, &planted);
    else
        planted = wk_registers_get(truth->registers, target->link);
    return (struct wk_jump){
        .from = from,
        .to = to,
        .step = *truth->setup.step,
        .sp = sp,
        .planted = {planted & target->code_mask, sp + wk_call_push_size(target)},
        .is_return = from->instruction.flow == WK_FLOW_RETURN,
        .is_direct =
            from->instruction.flow == WK_FLOW_PLAIN || from->instruction.flow == WK_FLOW_CALL,
        .loaded_sp = truth->registers->maybe_written & WK_LOADED_SP,
    };
}

bool wk_is_in_own_frame(struct wk_truth *truth, uint64_t sp)
{
    const struct wk_call *running = wk_running(truth);
    const uint64_t entry_sp = running->frame.sp - wk_call_push_size(truth->target);
    return (sp <= entry_sp && wk_in_same_mapping(truth, sp, entry_sp)) ||
           (sp <= running->away_sp && wk_in_same_mapping(truth, sp, running->away_sp));
}

/* An sp that comes from the frame and stays in it is no change of stack. One from a slot or a
 * register has to release something, since that may hold an argument which names another stack. */
bool wk_has_loaded_sp(struct wk_truth *truth, struct wk_site *from)
{
    if (!wk_site_may_keep_stack(from))
        return from->instruction.flags & WK_INSN_LOADS_SP;
    const struct wk_call *running = wk_running(truth);
    const struct wk_jump now = wk_jump_describe(truth, from, from);
    const bool has_risen =
        now.sp >= truth->old_sp && wk_in_same_mapping(truth, now.sp, truth->old_sp);
    const bool is_in_frame = wk_is_in_own_frame(truth, now.sp);
    /* A tail call that passes fewer arguments on the stack has moved the frame up. */
    const bool is_in_place =
        now.planted.pc == running->frame.pc && wk_in_same_mapping(truth, now.sp, running->frame.sp);
    switch (from->sp_source) {
    case WK_SP_COMPUTED:
        return !is_in_frame && !(is_in_place && now.sp <= truth->old_sp);
    case WK_SP_RELOADED:
        return !has_risen || !(is_in_frame || is_in_place);
    default: /* a throw to the caller would leave no frame */
        return !has_risen || !is_in_frame || wk_is_frameless(truth, &now);
    }
}

bool wk_is_frameless(const struct wk_truth *truth, const struct wk_jump *jump)
{
    return jump->sp == wk_running(truth)->frame.sp && !wk_running(truth)->away_sp;
}

bool wk_is_at_entry(const struct wk_jump *jump, const struct wk_call *call)
{
    return jump->planted.pc == call->frame.pc && jump->planted.sp == call->frame.sp &&
           !call->interrupted;
}

bool wk_find_entry(struct wk_truth *truth, const struct wk_jump *jump, struct wk_landing *landing)
{
    if (!wk_stacks_find_return(truth, jump->planted, true, landing))
        return false;
    landing->depth++;
    return wk_is_at_entry(jump, wk_activation(landing->stack, landing->depth));
}

static bool is_in_a_register(const struct wk_truth *truth, uint64_t return_address)
{
    const struct wk_arch *arch = truth->registers->arch;
    wk_registers_fetch(truth->registers, UINT64_MAX);
    for (uint32_t i = 0; i < arch->register_count; i++) {
        const int32_t number = arch->registers[i].dwarf;
        if (number >= 0 &&
            (wk_registers_get(truth->registers, number) & arch->target.code_mask) == return_address)
            return true;
    }
    return false;
}

/* On s390x a function saves registers in its caller's frame. */
static bool is_in_save_area(struct wk_truth *truth, struct wk_return point)
{
    const uint32_t word = truth->target->word_size;
    uint64_t value;
    for (uint64_t offset = 0; offset < (uint64_t)truth->target->cfa_offset; offset += word)
        if (wk_machine_read_word(truth->machine, point.sp + offset, &value) && value == point.pc)
            return true;
    return false;
}

bool wk_is_still_held(struct wk_truth *truth, const struct wk_jump *jump, struct wk_return point)
{
    return jump->planted.pc == point.pc || is_in_a_register(truth, point.pc) ||
           (!jump->loaded_sp && !jump->is_return && is_in_save_area(truth, point));
}

bool wk_may_be_call(const struct wk_truth *truth, const struct wk_jump *jump)
{
    const uint64_t pc = jump->planted.pc;
    const struct wk_call *running = wk_running(truth);
    if (jump->from->instruction.flow == WK_FLOW_CALL)
        return true;
    const bool is_recursion =
        wk_site_starts_function(jump->to) && !strstr(jump->to->place.function, ".cold");
    if ((pc == jump->to->address && (jump->is_return || !wk_returns_past_jump(jump))) ||
        wk_is_at_entry(jump, running) ||
        (wk_in_same_function(jump->from, jump->to) && !is_recursion))
        return false;
    const struct wk_region *region = wk_machine_region(truth->machine, pc);
    if (!region || !(region->permissions & WK_PROT_EXEC))
        return false;
    /* Registers and slots are full of what real calls have left behind. */
    return !wk_map_get(&truth->return_addresses, pc);
}

bool wk_returns_past_jump(const struct wk_jump *jump)
{
    const struct wk_site *from = jump->from;
    return !jump->is_stale && jump->planted.pc >= from->after &&
           jump->planted.pc <= from->after + from->arch->instruction_alignment;
}

bool wk_looks_like_call(const struct wk_jump *jump)
{
    const struct wk_place *caller = &jump->from->place;
    const uint64_t pc = jump->planted.pc;
    return wk_returns_past_jump(jump) ||
           (!jump->is_stale && caller->is_function && wk_site_starts_function(jump->to) &&
            pc > jump->from->address && pc < caller->end);
}

/* It may pass more or fewer arguments on the stack than it was given. */
static bool is_tail_call(struct wk_truth *truth, const struct wk_jump *jump)
{
    const struct wk_call *newest = wk_newest_call(truth->stack);
    return newest && !jump->loaded_sp && !jump->is_return && jump->planted.pc == newest->frame.pc &&
           wk_in_same_mapping(truth, jump->sp, newest->frame.sp);
}

/* A jump table, a tail call or threaded dispatch: the frame is there, and so the return address. */
static bool keeps_frame(struct wk_truth *truth, const struct wk_jump *jump)
{
    const struct wk_call *running = wk_running(truth);
    const bool is_outermost = !truth->stack->calls.count;
    const bool pushes = truth->target->link == WK_REG_NONE;
    if (pushes && (wk_is_at_entry(jump, running) || is_tail_call(truth, jump)))
        return true;
    /* sp says nothing of a runtime that has a stack register of its own. */
    if (truth->stack_register != truth->target->sp)
        return !jump->is_return;
    if (is_outermost && !truth->stack->is_guest_made && !truth->suspended)
        return wk_in_same_mapping(truth, jump->sp, running->frame.sp);
    if (is_outermost && !jump->loaded_sp)
        return wk_in_same_mapping(truth, jump->sp,
                                  running->away_sp ? running->away_sp : running->frame.sp);
    if (!wk_is_in_own_frame(truth, jump->sp))
        return false;
    if (wk_in_same_function(jump->from, jump->to) && !jump->is_return)
        return !jump->loaded_sp || !truth->suspended;
    /* With no frame, only the link register can show that the call is still in progress. */
    return !jump->loaded_sp && (!wk_is_frameless(truth, jump) || wk_is_at_entry(jump, running));
}

bool wk_direct_jump_stays(struct wk_truth *truth, const struct wk_jump *jump)
{
    return wk_in_same_function(jump->from, jump->to) || wk_is_at_entry(jump, wk_running(truth)) ||
           is_tail_call(truth, jump) || (!jump->loaded_sp && wk_is_in_own_frame(truth, jump->sp)) ||
           (truth->stack_register != truth->target->sp);
}

/* A call in progress whose return address is the target, on a stack that has been copied. */
static bool find_moved(struct wk_truth *truth, const struct wk_jump *jump,
                       struct wk_landing *landing)
{
    size_t found = 0;
    for (struct wk_stack *stack = truth->stack; stack; stack = wk_stacks_after(truth, stack)) {
        for (size_t depth = stack->calls.count; depth-- > 0;) {
            const struct wk_call *call = &stack->calls.items[depth];
            const struct wk_landing caller = {stack, depth};
            /* A frame that a tail call has moved up leaves what looks like a copy behind. */
            const bool was_raised = call->away_sp && !call->has_switched &&
                                    jump->sp == call->away_sp + wk_call_push_size(truth->target);
            if (call->frame.pc == jump->to->address && !was_raised &&
                (call == wk_newest_call(stack) || call[1].switched) &&
                wk_stack_was_copied(truth, caller, call->frame.sp, jump->sp)) {
                *landing = caller;
                found++;
                break;
            }
        }
        if (found && stack == truth->stack)
            break;
    }
    return found == 1;
}

static struct wk_outcome outcome_at_return(struct wk_landing landing, const struct wk_jump *jump)
{
    const struct wk_stack *stack = landing.stack;
    const struct wk_call *call =
        landing.depth < stack->calls.count ? &stack->calls.items[landing.depth] : NULL;
    const bool is_live = call && call->frame.pc == jump->to->address;
    return (struct wk_outcome){is_live ? WK_OUTCOME_RESUMES : WK_OUTCOME_LANDS, landing};
}

/* The tests go from the strongest evidence to the weakest. Each asks where a return address is. */
struct wk_outcome wk_jump_outcome(struct wk_truth *truth, const struct wk_jump *jump)
{
    struct wk_stack *stack = truth->stack;
    const struct wk_call *newest = wk_newest_call(stack);
    const struct wk_outcome stays = {WK_OUTCOME_STAYS, {stack, stack->calls.count}};
    const struct wk_landing in_caller = {stack, stack->calls.count - 1};
    const bool has_frame = keeps_frame(truth, jump);
    const bool at_return_address = wk_map_get(&truth->return_addresses, jump->to->address);
    if (has_frame && !jump->is_return &&
        (!at_return_address || wk_in_same_function(jump->from, jump->to)))
        return stays;

    /* longjmp, or a switch of stacks, arrives where a call returns or once did. */
    struct wk_landing landing;
    const struct wk_return point = {jump->to->address, jump->sp - jump->from->instruction.popped};
    const bool is_to_newest =
        newest && !newest->interrupted && jump->to->address == newest->frame.pc;
    /* In a recursion, a callee that pops its arguments can come to an older call's sp. */
    if (wk_stacks_find_return(truth, point, false, &landing) &&
        !(is_to_newest && jump->is_return && !jump->loaded_sp && landing.stack == stack))
        return outcome_at_return(landing, jump);
    if (at_return_address && find_moved(truth, jump, &landing))
        return (struct wk_outcome){WK_OUTCOME_MOVES, landing};

    /* What follows a call that never returns is another function, which may be called by a jump. */
    if (is_to_newest && has_frame && !jump->is_return && wk_site_starts_function(jump->to) &&
        wk_looks_like_call(jump))
        return stays;
    /* In a recursion a jump table can lead to the return address too. */
    if (is_to_newest)
        return (struct wk_outcome){jump->is_return || !has_frame || wk_leaves_function(jump)
                                       ? WK_OUTCOME_UNBALANCED
                                       : WK_OUTCOME_UNCLEAR,
                                   in_caller};
    /* A return with the frame in place is unclear, unless it ends the first function of a stack. */
    if (has_frame)
        return jump->is_return && (newest || !wk_is_at_entry(jump, &stack->base)) &&
                       jump->to->address != stack->base.frame.pc
                   ? (struct wk_outcome){WK_OUTCOME_UNCLEAR, stays.landing}
                   : stays;

    /* A tail call on behalf of an older activation, as lazy binding and effect handlers make. A
     * link register does not show that: ARM's unwinder restores it on the way to a landing pad. */
    if ((truth->target->link == WK_REG_NONE || wk_site_starts_function(jump->to)) &&
        !wk_is_at_entry(jump, wk_running(truth)) && !is_tail_call(truth, jump) &&
        wk_find_entry(truth, jump, &landing))
        return (struct wk_outcome){WK_OUTCOME_LANDS, landing};
    /* A return that takes a replaced address, as a retpoline's does, leaves no copy of the old. */
    if (newest && jump->is_return && point.sp == newest->frame.sp &&
        !is_in_a_register(truth, newest->frame.pc))
        return (struct wk_outcome){WK_OUTCOME_LANDS, in_caller};
    return (struct wk_outcome){WK_OUTCOME_UNCLEAR, stays.landing};
}

static void stay(struct wk_truth *truth, const struct wk_jump *jump)
{
    struct wk_stack *stack = truth->stack;
    wk_stack_accept_sp(truth, jump->sp);
    /* The first function of a stack may hand over to another, which has a return address too. */
    if (!stack->calls.count && stack->is_guest_made && wk_may_be_call(truth, jump)) {
        wk_announce(truth, NULL, 0);
        stack->base.frame.pc = jump->planted.pc;
    }
}

void wk_jump_apply(struct wk_truth *truth, const struct wk_jump *jump, struct wk_outcome outcome)
{
    const struct wk_landing landing = outcome.landing;
    const bool is_here =
        landing.stack == truth->stack && landing.depth == truth->stack->calls.count;
    if (outcome.kind == WK_OUTCOME_UNBALANCED) {
        wk_stack_return(truth, jump->sp != wk_running(truth)->frame.sp ? WK_BIT_SP : 0);
    } else if (outcome.kind == WK_OUTCOME_UNCLEAR || is_here) {
        /* sp is one that the activation has had before, so it has not switched stacks. */
        if (outcome.kind == WK_OUTCOME_LANDS && wk_is_in_own_frame(truth, jump->sp))
            truth->registers->maybe_written &= ~WK_LOADED_SP;
        stay(truth, jump);
    } else if (outcome.kind == WK_OUTCOME_MOVES) {
        const uint64_t old_sp = landing.stack->calls.items[landing.depth].frame.sp;
        wk_stacks_land(truth, landing, jump->to->address);
        wk_stack_move(truth, old_sp, jump->sp);
    } else {
        wk_stacks_land(truth, landing, jump->to->address);
    }
}

void wk_jump_start_stack(struct wk_truth *truth, const struct wk_jump *jump, bool in_doubt)
{
    const bool was_bookmarked = truth->stack->bookmark != WK_NO_BOOKMARK;
    struct wk_stack *stack = wk_stacks_start(truth, jump->step, jump->to->address, jump->sp);
    stack->is_guest_made = true;
    stack->base.frame.pc = jump->planted.pc;
    if (in_doubt)
        stack->base.unsure_depth = 0;
    /* It may be no new stack at all. */
    if (in_doubt && was_bookmarked)
        stack->bookmark = 0;
}
