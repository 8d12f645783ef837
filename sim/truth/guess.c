#include "truth/guess.h"

enum frame_fit {
    OUTSIDE,
    INSIDE,
    EXACT, /* the activation has had this very sp at a call */
};

/* A signal can come while a function has no frame, and then its sp is its caller's. */
static bool is_from_signal(const struct wk_truth *truth, struct wk_return point)
{
    const struct wk_site *site = wk_map_get(&truth->return_addresses, point.pc);
    return site && site->address == point.pc;
}

static bool has_had_sp(struct wk_questions *questions, struct wk_landing at, uint64_t sp)
{
    const struct wk_stack *stack = at.stack;
    const struct wk_call *activation = wk_activation(stack, at.depth);
    const size_t end = at.depth < stack->calls.count ? stack->calls.items[at.depth].first_return
                                                     : stack->returns.count;
    for (size_t i = activation->first_return; i < end; i++)
        if (stack->returns.items[i].sp == sp &&
            !(sp == activation->frame.sp &&
              is_from_signal(questions->truth, stack->returns.items[i])))
            return true;
    const struct wk_open_questions *open = wk_questions_of(questions, activation, false);
    for (size_t i = 0; open && i < open->calls.count; i++)
        if (open->calls.items[i].planted.sp == sp &&
            open->calls.items[i].presumption != WK_PRESUME_NO)
            return true;
    return open && !at.depth && activation->unsure_depth != WK_SURE && open->trial.sp == sp;
}

/* A frame reaches from the sp of the call that it is making, or at which it was left, up to its own
 * return address. One that has moved to other memory has a part in each. */
static enum frame_fit fit_of(struct wk_questions *questions, struct wk_landing at, uint64_t sp,
                             uint64_t left_sp)
{
    const struct wk_call *activation = wk_activation(at.stack, at.depth);
    const struct wk_open_questions *open = wk_questions_of(questions, activation, false);
    const struct wk_call *call =
        at.depth < at.stack->calls.count ? &at.stack->calls.items[at.depth] : NULL;
    if (call && call->to_handler)
        return OUTSIDE;
    if (has_had_sp(questions, at, sp))
        return EXACT;
    if (open && open->home_sp && activation->has_switched && sp >= open->home_sp &&
        sp < activation->frame.sp &&
        wk_in_same_mapping(questions->truth, open->home_sp, activation->frame.sp))
        return sp == open->home_sp ? EXACT : INSIDE;
    if (at.stack != questions->truth->stack)
        left_sp = open ? open->left_sp : 0;
    const uint64_t low = call ? call->frame.sp : left_sp;
    const uint64_t end =
        activation->away_sp ? activation->away_sp + activation->has_switched : activation->frame.sp;
    return low && sp >= low && sp < end && wk_in_same_mapping(questions->truth, sp, low) ? INSIDE
                                                                                         : OUTSIDE;
}

static enum frame_fit locate(struct wk_questions *questions, uint64_t sp, uint64_t left_sp,
                             struct wk_landing *at)
{
    const wk_stack_list *near = wk_stacks_near(questions->truth, sp);
    WK_EACH (stack, near) {
        at->stack = *stack;
        for (at->depth = at->stack->calls.count + 1; at->depth-- > 0;) {
            const enum frame_fit fit = fit_of(questions, *at, sp, left_sp);
            if (fit != OUTSIDE)
                return fit;
        }
    }
    at->stack = NULL;
    return OUTSIDE;
}

/* Whether symbols say that the target is in the function that this activation is running. */
static bool is_named(struct wk_landing at, const struct wk_site *to)
{
    return at.depth < at.stack->calls.count && !wk_site_starts_function(to) &&
           wk_in_same_function(at.stack->calls.items[at.depth].site, to);
}

static struct wk_guess stays(enum wk_presumption escape)
{
    return (struct wk_guess){.kind = WK_GUESS_STAYS, .escape = escape};
}

/* Whether the call's return address is where a tail call leaves it. A stack is full of old ones, so
 * after a return it has to be in its own slot. */
static bool is_in_place(const struct wk_jump *jump, const struct wk_call *call)
{
    return jump->planted.pc == call->frame.pc &&
           (!jump->is_return || jump->planted.sp == jump->sp || wk_is_at_entry(jump, call));
}

/* sp is in the caller's frame, yet the newest call's return address is held. So the callee may go
 * on with no frame, or may have thrown to its caller and left a copy behind. */
static struct wk_guess while_held(const struct wk_jump *jump, const struct wk_call *newest,
                                  struct wk_guess guess)
{
    const bool is_tail_call =
        is_in_place(jump, newest) && (wk_site_starts_function(jump->to) || jump->to->was_called);
    if ((is_tail_call && !jump->loaded_sp) || wk_in_same_function(jump->from, jump->to))
        return stays(WK_PRESUME_NO);
    if (is_named(guess.landing, jump->to)) {
        guess.kind = WK_GUESS_LANDS;
    } else if (!jump->loaded_sp) {
        return stays(is_in_place(jump, newest) ? WK_PRESUME_NO : WK_PRESUME_UNKNOWN);
    } else if (jump->sp == newest->frame.sp) {
        guess.kind = WK_GUESS_LANDS;
        guess.escape = WK_PRESUME_UNKNOWN;
    }
    return guess;
}

/* sp and the link register are as an older call left them: for its callee, or for its caller. */
static struct wk_guess at_older_entry(const struct wk_jump *jump, struct wk_landing callee)
{
    const struct wk_landing caller = {callee.stack, callee.depth - 1};
    if (is_named(caller, jump->to) || (jump->is_return && !jump->to->was_called))
        return (struct wk_guess){WK_GUESS_LANDS, caller, .sp = jump->sp};
    return (struct wk_guess){WK_GUESS_LANDS, callee,
                             jump->to->was_called ? WK_PRESUME_NO : WK_PRESUME_UNKNOWN,
                             .sp = UINT64_MAX};
}

struct wk_guess wk_guess(struct wk_questions *questions, const struct wk_jump *jump,
                         const struct wk_motion *motion)
{
    struct wk_truth *truth = questions->truth;
    const struct wk_stack *stack = truth->stack;
    const struct wk_call *newest = wk_newest_call(stack);
    const bool is_frameless = newest && wk_is_frameless(truth, jump);
    const bool is_local = wk_in_same_function(jump->from, jump->to);
    if (!jump->loaded_sp && !is_frameless && wk_is_in_own_frame(truth, jump->sp)) {
        if (!newest || is_local || is_in_place(jump, newest))
            return stays(WK_PRESUME_NO);
        /* A stub that returns to a new address, as in deoptimisation, has mostly dropped its call.
         */
        return (struct wk_guess){jump->is_return && !newest->to_handler ? WK_GUESS_LANDS
                                                                        : WK_GUESS_STAYS,
                                 {truth->stack, stack->calls.count - 1},
                                 WK_PRESUME_UNKNOWN,
                                 .sp = newest->frame.sp};
    }

    struct wk_guess guess = {.kind = WK_GUESS_ELSEWHERE, .sp = WK_MAX(jump->sp, motion->highest)};
    /* A tail call that passes fewer arguments on the stack than it was given. */
    if (newest && !jump->loaded_sp && !is_frameless && jump->planted.pc == newest->frame.pc &&
        wk_in_same_mapping(truth, jump->sp, newest->frame.sp))
        return stays(WK_PRESUME_NO);
    if (!wk_is_at_entry(jump, wk_running(truth)) && wk_find_entry(truth, jump, &guess.landing))
        return at_older_entry(jump, guess.landing);
    const enum frame_fit fit = locate(questions, guess.sp, motion->left_sp, &guess.landing);
    if (fit == OUTSIDE) {
        if (is_local)
            return stays(WK_PRESUME_NO);
        /* An sp that was stored earlier, and is in no live frame, is not of this stack. */
        const uint64_t old_sp = motion->left_sp ? motion->left_sp : wk_running(truth)->frame.sp;
        guess.is_new =
            (motion->source == WK_SP_FETCHED || !wk_in_same_mapping(truth, jump->sp, old_sp)) &&
            !wk_map_get(&truth->return_addresses, jump->to->address);
        return guess;
    }
    const bool is_here = guess.landing.stack == stack;
    const bool is_innermost = guess.landing.depth == guess.landing.stack->calls.count;
    const bool is_past_call =
        fit == EXACT && jump->loaded_sp && newest && jump->sp != newest->frame.sp;
    if (is_here && guess.landing.depth + 1 == stack->calls.count && !is_past_call &&
        wk_is_still_held(truth, jump, (struct wk_return){newest->frame.pc, newest->frame.sp}))
        return while_held(jump, newest, guess);
    /* Only a loaded sp can be that of a new stack that lies inside a frame. */
    if (fit == EXACT || !jump->loaded_sp || is_named(guess.landing, jump->to) ||
        (is_innermost && (!is_here || !wk_leaves_function(jump))))
        guess.kind = WK_GUESS_LANDS;
    return guess;
}
