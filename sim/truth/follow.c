/* What each executed instruction, and each signal, means for the shadow stack. */
#include "truth/follow.h"

#include "truth/exceptions.h"
#include "truth/learner.h"
#include "truth/marks.h"

#include <inttypes.h>

void wk_truth_adopt(struct wk_truth *truth, struct wk_sites *sites,
                    const struct wk_decisions *decisions)
{
    truth->decisions = decisions;
    wk_sites_watch(sites, &decisions->addresses);
}

static const struct wk_decision *take_decision(struct wk_truth *truth, const struct wk_site *from)
{
    const struct wk_decisions *decisions = truth->decisions;
    while (decisions && truth->next_decision < decisions->list.count) {
        const struct wk_decision *decision = &decisions->list.items[truth->next_decision];
        if (decision->step > *truth->setup.step)
            break;
        truth->next_decision++;
        if (decision->step == *truth->setup.step && decision->address == from->address)
            return decision;
    }
    return NULL;
}

static void land_as_decided(struct wk_truth *truth, const struct wk_jump *jump,
                            const struct wk_decision *decision)
{
    struct wk_landing at;
    if (!wk_stacks_find_activation(truth, decision->activation, &at)) {
        wk_jump_start_stack(truth, jump, true);
        return;
    }
    /* The look-ahead had no frames for calls by jump. */
    const struct wk_call *calls = at.stack->calls.items;
    while (at.depth < at.stack->calls.count && calls[at.depth].by_jump &&
           calls[at.depth].frame.sp > decision->sp)
        at.depth++;
    wk_jump_apply(truth, jump, (struct wk_outcome){WK_OUTCOME_LANDS, at});
}

static void follow_decision(struct wk_truth *truth, const struct wk_jump *jump,
                            const struct wk_decision *decision)
{
    if (decision->kind == WK_DECIDED_START) {
        wk_jump_start_stack(truth, jump, decision->in_doubt);
        return;
    }
    if (decision->kind == WK_DECIDED_LAND)
        land_as_decided(truth, jump, decision);
    if (decision->kind == WK_DECIDED_CALL) {
        struct wk_call *call = wk_stack_call(truth, jump->from, jump->to, jump->planted.pc,
                                             wk_call_push_size(truth->target));
        if (call)
            call->by_jump = true;
    }
    if (decision->in_doubt && !truth->failed)
        wk_stack_doubt(truth);
}

/* An interpreter may both call and return by jumps that look local. Then the only sign is that
 * one jump arrives at the address and the sp that were in place for another. */
static bool undoes_earlier_jump(struct wk_truth *truth, const struct wk_jump *jump)
{
    if (!jump->is_direct &&
        wk_map_get(&truth->planted, wk_hash(wk_hash(0, jump->sp), jump->to->address)))
        return true;
    if ((jump->is_direct || !jump->from->was_followed) && wk_may_be_call(truth, jump))
        wk_map_put(&truth->planted, wk_hash(wk_hash(0, jump->planted.sp), jump->planted.pc), truth);
    jump->from->was_followed = true;
    return false;
}

/* A return past the newest call shows that frames died, but not when. */
static bool needs_future(struct wk_truth *truth, const struct wk_jump *jump,
                         struct wk_outcome outcome)
{
    if (outcome.kind == WK_OUTCOME_RESUMES)
        return outcome.landing.stack == truth->stack;
    if (outcome.kind != WK_OUTCOME_STAYS)
        return outcome.kind == WK_OUTCOME_UNCLEAR;
    return (wk_looks_like_call(jump) && wk_may_be_call(truth, jump)) ||
           undoes_earlier_jump(truth, jump);
}

static struct wk_outcome outcome_of(struct wk_truth *truth, const struct wk_jump *jump)
{
    if (!jump->is_direct)
        return wk_jump_outcome(truth, jump);
    return (struct wk_outcome){.kind = wk_direct_jump_stays(truth, jump) ? WK_OUTCOME_STAYS
                                                                         : WK_OUTCOME_UNCLEAR};
}

static void follow_jump(struct wk_truth *truth, const struct wk_jump *jump)
{
    if (truth->learner) {
        wk_learn_jump(truth->learner, jump);
        return;
    }
    const struct wk_outcome outcome = outcome_of(truth, jump);
    if (!truth->decisions && needs_future(truth, jump, outcome)) {
        truth->setup.look_ahead(truth->setup.context);
        const struct wk_decision *decision =
            truth->failed ? NULL : take_decision(truth, jump->from);
        if (decision)
            follow_decision(truth, jump, decision);
        if (decision || truth->failed)
            return;
    }
    if (truth->decisions && truth->decisions->horizon &&
        *truth->setup.step >= truth->decisions->horizon) {
        truth->failed = true;
        wk_fail(&truth->failure, "limit of %u unclear jumps reached at step %" PRIu64,
                WK_MAX_DECISIONS, truth->decisions->horizon);
    } else if (!jump->is_direct) {
        wk_jump_apply(truth, jump, outcome);
    }
}

static void call(struct wk_truth *truth, struct wk_site *from, struct wk_site *to, uint32_t pushed)
{
    if (truth->learner)
        wk_learn_call(truth->learner, to);
    wk_stack_call(truth, from, to, from->after, pushed);
}

/* As in `mov lr, pc; bx r3`. A link that was set earlier is left to the look-ahead. */
static bool has_linked(struct wk_truth *truth, const struct wk_site *from)
{
    return (from->instruction.flags & WK_INSN_MAY_LINK) && from->predecessor &&
           !(from->predecessor->preserved >> truth->target->link & 1) &&
           (wk_registers_get(truth->registers, truth->target->link) & truth->target->code_mask) ==
               from->after;
}

/* A call of the next instruction reads pc, or has failed its condition, or never returns and is
 * followed by its callee. Symbols tell which. Without them, a reading of pc pops it at once, or
 * uses the link register soon. */
static void follow_call_of_next(struct wk_truth *truth, struct wk_site *from, struct wk_site *to)
{
    const struct wk_target *target = truth->target;
    if (from->place.is_function || to->place.is_function) {
        if (!wk_in_same_function(from, to) || wk_site_starts_function(to))
            call(truth, from, to, wk_call_push_size(target));
    } else if (target->link == WK_REG_NONE) {
        if (!(from->instruction.flags & WK_INSN_MAY_BE_JUMP))
            call(truth, from, to, wk_call_push_size(target));
    } else if (target->link < 32 && (from->instruction.preserved >> target->link & 1)) {
        call(truth, from, to, 0); /* of RISC-V's millicode, whose link is t0 */
    } else if (from->last_return != from->after &&
               (wk_registers_get(truth->registers, target->link) & target->code_mask) ==
                   from->after) {
        const struct wk_jump jump = wk_jump_describe(truth, from, to);
        follow_jump(truth, &jump);
    }
}

static void follow_call(struct wk_truth *truth, struct wk_site *from, struct wk_site *to)
{
    const bool is_far_jump = (from->instruction.flags & WK_INSN_MAY_BE_JUMP) &&
                             !wk_site_starts_function(to) && wk_in_same_function(from, to);
    /* The emulator starts an instruction again if its store touched a page of code. */
    if (to->address == from->after)
        follow_call_of_next(truth, from, to);
    else if (!is_far_jump && to != from)
        call(truth, from, to, wk_call_push_size(truth->target));
}

/* Its condition failed, unless it has switched stacks or made a call on the way. */
static bool did_nothing(const struct wk_jump *jump)
{
    return !jump->is_direct && jump->to->address == jump->from->after &&
           !wk_site_starts_function(jump->to) && !jump->loaded_sp &&
           jump->planted.pc != jump->from->after;
}

/* A tail call that passes fewer arguments on the stack moves the frame up, each time that it runs.
 */
static bool has_raised_frame(struct wk_truth *truth, struct wk_site *from, const struct wk_site *to)
{
    const struct wk_jump jump = wk_jump_describe(truth, from, to);
    const struct wk_call *newest = wk_newest_call(truth->stack);
    const bool is_raised = newest && !jump.loaded_sp && jump.planted.pc == newest->frame.pc &&
                           jump.planted.sp > newest->frame.sp &&
                           wk_in_same_mapping(truth, jump.sp, newest->frame.sp);
    if (is_raised)
        wk_stack_accept_sp(truth, jump.sp);
    return is_raised;
}

static void follow_transfer(struct wk_truth *truth, struct wk_site *from, struct wk_site *to)
{
    const bool is_direct = from->instruction.flow == WK_FLOW_PLAIN;
    if (is_direct && !truth->learner) {
        /* What a direct jump is shows the first time, or else at some later return. */
        if (!from->was_followed && has_raised_frame(truth, from, to))
            return;
        const bool was_seen = from->was_followed || truth->decisions;
        wk_site_followed(from);
        if (was_seen)
            return;
    }
    if (!is_direct && wk_returns_to_caller(truth, from, to)) {
        if (truth->learner)
            wk_learn_return(truth->learner);
        wk_stack_return(truth, 0);
    } else if (to->address != from->after && has_linked(truth, from)) {
        call(truth, from, to, 0);
    } else {
        const struct wk_jump jump = wk_jump_describe(truth, from, to);
        if (!did_nothing(&jump))
            follow_jump(truth, &jump);
        else if (!(truth->learner && wk_learn_tail_call(truth->learner, &jump)) &&
                 jump.planted.pc == wk_running(truth)->frame.pc)
            wk_stack_accept_sp(truth, jump.sp); /* a tail call of the next function */
    }
}

static void follow_site(struct wk_truth *truth, struct wk_site *from, struct wk_site *to)
{
    const struct wk_decision *decision = from->is_watched ? take_decision(truth, from) : NULL;
    if (from->mark_count && wk_follow_marks(truth, from, to))
        return;
    if (decision) {
        const struct wk_jump jump = wk_jump_describe(truth, from, to);
        follow_decision(truth, &jump, decision);
    } else if (from->instruction.flow == WK_FLOW_CALL) {
        follow_call(truth, from, to);
    } else if (from->instruction.flow != WK_FLOW_PLAIN ||
               (from->instruction.flags & WK_INSN_JUMPS)) {
        follow_transfer(truth, from, to);
    } else if (from->instruction.flags & WK_INSN_SETS_PSP) {
        wk_follow_process_stack(truth);
    }
}

void wk_truth_follow(struct wk_truth *truth, struct wk_site *to)
{
    struct wk_site *from = truth->site;
    if (!from || truth->failed)
        return;
    const bool has_loaded = wk_has_loaded_sp(truth, from);
    if (has_loaded)
        truth->registers->maybe_written |= WK_LOADED_SP;
    if (wk_site_may_keep_stack(to))
        truth->old_sp = wk_registers_get(truth->registers, truth->target->sp);
    if (truth->learner)
        wk_learn_step(truth->learner, from, has_loaded);
    if (truth->delayed) {
        struct wk_site *branch = truth->delayed;
        truth->delayed = NULL;
        follow_site(truth, branch, to);
        /* A runtime may have put the branch's mark on its delay slot. */
        if (from->mark_count)
            wk_follow_marks(truth, from, to);
    } else if ((from->instruction.flags & WK_INSN_DELAY_SLOT) &&
               to->address == from->address + from->instruction.size) {
        truth->delayed = from;
    } else {
        follow_site(truth, from, to);
    }
}

void wk_truth_interrupted(struct wk_truth *truth, struct wk_site *at)
{
    /* If the hook has fired for this instruction, it is the one that did not get to run. */
    if (truth->site != at && truth->delayed != at)
        wk_truth_follow(truth, at);
    truth->site = truth->delayed = NULL;
    if (truth->learner)
        wk_learn_call(truth->learner, NULL);
    const uint32_t depth = (uint32_t)truth->stack->calls.count;
    struct wk_call *call = truth->failed ? NULL : wk_stack_call(truth, at, NULL, at->address, 0);
    if (!call)
        return;
    call->interrupted = true;
    /* After a wild call there is no function, and so no way to its caller that could be required.
     */
    const struct wk_region *region = wk_machine_region(truth->machine, at->address);
    if (!region || !(region->permissions & WK_PROT_EXEC))
        call->unsure_depth = depth;
}

void wk_truth_handler_entered(struct wk_truth *truth, struct wk_site *trampoline)
{
    struct wk_call *call = truth->failed
                               ? NULL
                               : wk_stack_call(truth, trampoline, NULL, trampoline->address,
                                               wk_call_push_size(truth->target));
    if (call)
        call->to_handler = true;
    if (truth->learner)
        wk_learn_context(truth->learner);
}

void wk_truth_handler_left(struct wk_truth *truth, struct wk_site *to)
{
    struct wk_site *from = truth->site ? truth->site : to;
    struct wk_stack *stack = truth->stack;
    truth->site = truth->delayed = NULL;
    if (truth->failed)
        return;
    if (truth->learner)
        wk_learn_context(truth->learner);
    size_t depth = stack->calls.count;
    while (depth && !wk_activation(stack, depth)->interrupted)
        depth--;
    uint64_t changed = WK_BIT_SP;
    if (depth) {
        /* A handler may make the system call itself, without returning to its trampoline. */
        wk_announce(truth, NULL, 0);
        wk_stack_abandon(truth, stack, depth);
        const struct wk_call *call = wk_newest_call(stack);
        const uint64_t sp = wk_registers_get(truth->registers, truth->target->sp);
        changed = (sp != call->frame.sp ? WK_BIT_SP : 0) |
                  (to->address != call->frame.pc ? WK_BIT_PC : 0);
        from = call->site;
        if (truth->learner)
            wk_learn_return(truth->learner);
        wk_stack_return(truth, changed);
        if (!(changed & WK_BIT_PC))
            return;
    }
    /* The context was rewritten, so it is as if the interrupted code had jumped. */
    if (changed & WK_BIT_SP)
        truth->registers->maybe_written |= WK_LOADED_SP;
    struct wk_jump jump = wk_jump_describe(truth, from, to);
    jump.is_return = jump.is_direct = false;
    const struct wk_decision *decision = take_decision(truth, from);
    if (decision)
        follow_decision(truth, &jump, decision);
    else
        follow_jump(truth, &jump);
}
