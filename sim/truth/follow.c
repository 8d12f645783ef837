/* What each executed instruction, and each signal, means for the shadow stack. */
#include "truth/follow.h"
#include "truth/jumps.h"
#include "truth/marks.h"

#include <inttypes.h>

/* A transfer whose condition failed, or a call that only reads pc. A noreturn call may well be
 * followed by its own callee, which is why a function's start does not count. */
static bool fell_through(const struct wk_site *from, const struct wk_site *to)
{
    return to->address == from->after && !wk_site_starts_function(to);
}

static void follow_call(struct wk_truth *truth, struct wk_site *from, const struct wk_site *to)
{
    const bool is_far_jump = (from->instruction.flags & WK_INSN_MAY_BE_JUMP) &&
                             !wk_site_starts_function(to) && wk_in_same_function(from, to);
    /* The emulator starts an instruction again if its store touched a page of code. */
    if (!is_far_jump && !fell_through(from, to) && to != from)
        wk_stack_call(truth, from, from->after, wk_call_push_size(truth->target));
}

static bool has_linked(struct wk_truth *truth, const struct wk_site *from)
{
    return (from->instruction.flags & WK_INSN_MAY_LINK) &&
           (wk_registers_get(truth->registers, truth->target->link) & truth->target->code_mask) ==
               from->after;
}

static void follow_jump(struct wk_truth *truth, struct wk_site *from, const struct wk_site *to)
{
    if (wk_returns_to_caller(truth, from, to))
        wk_stack_return(truth, 0);
    else if (fell_through(from, to))
        return;
    else if (has_linked(truth, from))
        wk_stack_call(truth, from, from->after, 0);
    else
        wk_account_for_jump(truth, from, to);
}

static void follow_site(struct wk_truth *truth, struct wk_site *from, struct wk_site *to)
{
    if (from->mark_count && wk_follow_marks(truth, from, to))
        return;
    if (from->instruction.flow == WK_FLOW_CALL)
        follow_call(truth, from, to);
    else if (from->instruction.flow != WK_FLOW_PLAIN)
        follow_jump(truth, from, to);
}

void wk_truth_follow(struct wk_truth *truth, struct wk_site *to)
{
    struct wk_site *from = truth->site;
    if (!from || truth->failed)
        return;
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

/* A return into unmapped memory fires no hook, and shows only as the guest's fault. */
void wk_truth_guest_faulted(struct wk_truth *truth, const char *cause)
{
    const struct wk_site *from = truth->delayed ? truth->delayed : truth->site;
    if (truth->failed || !from || from->instruction.flow != WK_FLOW_RETURN)
        return;
    truth->failed = truth->lost = true;
    wk_fail(&truth->failure, "truth lost: the return at %s+0x%" PRIx64 " reached no caller: %s",
            from->place.function, from->address - from->place.start, cause);
}

void wk_truth_interrupted(struct wk_truth *truth, struct wk_site *at)
{
    /* If the hook has fired for this instruction, it is the one that did not get to run. */
    if (truth->site != at && truth->delayed != at)
        wk_truth_follow(truth, at);
    truth->site = truth->delayed = NULL;
    const bool had_called = at->has_called;
    at->has_called = true; /* an interrupted pc is no return address */
    struct wk_call *call = truth->failed ? NULL : wk_stack_call(truth, at, at->address, 0);
    at->has_called = had_called;
    at->last_activation = 0;
    if (call)
        call->interrupted = true;
}

void wk_truth_handler_entered(struct wk_truth *truth, struct wk_site *trampoline)
{
    struct wk_call *call = truth->failed ? NULL
                                         : wk_stack_call(truth, trampoline, trampoline->address,
                                                         wk_call_push_size(truth->target));
    if (call)
        call->to_handler = true;
}

void wk_truth_handler_left(struct wk_truth *truth, struct wk_site *to)
{
    const struct wk_site *from = truth->site ? truth->site : to;
    truth->site = truth->delayed = NULL;
    const struct wk_call *newest = wk_newest_call(truth->stack);
    /* A handler may make the system call itself, without returning to its trampoline. */
    for (; newest && !newest->interrupted; newest = wk_newest_call(truth->stack))
        wk_stack_return(truth, 0);
    if (!newest) {
        wk_truth_lose(truth, from, to);
        return;
    }
    const struct wk_site *interrupted = newest->site;
    const bool sp_changed =
        wk_registers_get(truth->registers, truth->target->sp) != newest->frame.sp;
    const bool pc_changed = to->address != newest->frame.pc;
    wk_stack_return(truth, (sp_changed ? WK_BIT_SP : 0) | (pc_changed ? WK_BIT_PC : 0));
    /* The handler rewrote the context. Skipping an instruction leaves the stack as it is. */
    const bool skipped = !sp_changed && to->place.start == interrupted->place.start;
    if (pc_changed && !skipped && !wk_land_in_older_activation(truth, to))
        wk_stack_start_new(truth, true, to->address);
}
