#include "truth/learner.h"

#include "truth/guess.h"

/* A word that has just become the top of the stack. */
struct stack_top {
    uint64_t sp;
    uint64_t word;
    bool was_pushed;
};

struct wk_learner {
    struct wk_truth *truth;
    const struct wk_sites *sites;
    struct wk_truth_observer observer;
    struct wk_questions questions;
    uint64_t sp;
    uint64_t last_call; /* its step */
    /* The step at which the link register was last given an address, and that address. Where calls
     * push, the step of the last call or indirect jump. */
    uint64_t last_planting;
    uint64_t planted_link;
    uint64_t planter; /* the activation that did so: a signal's handler plants for itself alone */
    struct wk_motion motion;
    struct stack_top tops[2]; /* a call by jump may push its target too */
    /* Without symbols a direct jump after a change of stack may be a mere branch on the way to the
     * real arrival. It is that arrival only if a call comes first. */
    struct wk_jump deferred;
    struct wk_guess deferred_guess;
    struct wk_map parked; /* a copy of the learner for each waiting thread, by id */
};

static void on_departure(void *context, const struct wk_stack *stack, const struct wk_call *call,
                         const struct wk_departure *departure)
{
    (void)stack;
    struct wk_learner *learner = context;
    if (departure->kind == WK_RETURNED || departure->kind == WK_ABANDONED)
        wk_settle_activation(&learner->questions, call->serial, departure->kind == WK_RETURNED);
}

struct wk_learner *wk_learner_create(struct wk_truth *truth, struct wk_sites *sites)
{
    struct wk_learner *learner = WK_NEW(struct wk_learner);
    learner->truth = learner->questions.truth = truth;
    learner->sp = wk_machine_get(truth->machine, truth->target->sp);
    learner->observer =
        (struct wk_truth_observer){learner, .wants_departures = true, .departed = on_departure};
    learner->sites = sites;
    sites->are_for_learner = true;
    truth->learner = learner;
    truth->setup.observer = &learner->observer;
    return learner;
}

static void forget_motion(struct wk_learner *learner)
{
    learner->motion = (struct wk_motion){0};
    learner->deferred.from = NULL;
}

/* A mere copy in a callee-saved register may be how a function keeps its return address. */
static bool uses_link(const struct wk_truth *truth, const struct wk_instruction *instruction)
{
    const int32_t link = truth->target->link;
    const uint32_t operands = instruction->operands.registers;
    return link >= 0 && link < 32 && (operands >> link & 1) &&
           (operands != 1U << link || !(truth->registers->saved & ~instruction->preserved));
}

void wk_learn_step(struct wk_learner *learner, struct wk_site *from, bool has_loaded_sp)
{
    struct wk_truth *truth = learner->truth;
    struct wk_motion *motion = &learner->motion;
    if (wk_plants_link(truth->target, &from->instruction)) {
        learner->last_planting = *truth->setup.step;
        learner->planter = wk_running(truth)->serial;
        learner->planted_link =
            wk_registers_get(truth->registers, truth->target->link) & truth->target->code_mask;
    }
    if (uses_link(truth, &from->instruction))
        wk_settle_reading_of_pc(&learner->questions,
                                wk_registers_get(truth->registers, truth->target->link) &
                                    truth->target->code_mask);
    if (from->instruction.preserved & truth->registers->sp_bit)
        return;
    const uint64_t sp = wk_registers_get(truth->registers, truth->target->sp);
    if (has_loaded_sp) {
        motion->left_sp = motion->left_sp ? motion->left_sp : learner->sp;
        motion->highest = 0;
        motion->source = from->sp_source;
        learner->deferred.from = NULL;
    }
    if (truth->target->link == WK_REG_NONE && sp < learner->sp) {
        learner->tops[1] = learner->tops[0];
        learner->tops[0] =
            (struct stack_top){sp, .was_pushed = learner->sp - sp == truth->target->word_size};
        wk_machine_read_word(truth->machine, sp, &learner->tops[0].word);
    }
    learner->sp = sp;
    motion->highest = WK_MAX(motion->highest, sp);
    const struct wk_call *running = wk_running(truth);
    if (!motion->site && sp + wk_call_push_size(truth->target) > running->frame.sp &&
        sp > running->away_sp) {
        motion->site = from;
        motion->step = *truth->setup.step;
    }
}

/* The running stack is about to be left. */
static void note_left_sp(struct wk_learner *learner)
{
    if (learner->motion.left_sp)
        wk_questions_of(&learner->questions, wk_running(learner->truth), true)->left_sp =
            learner->motion.left_sp;
}

static void land(struct wk_learner *learner, const struct wk_jump *jump, struct wk_landing landing,
                 uint64_t sp)
{
    struct wk_truth *truth = learner->truth;
    const struct wk_call *activation = wk_activation(landing.stack, landing.depth);
    if (wk_is_within_call(landing, sp))
        sp = 0;
    /* A call by jump whose frame a tail call has moved up lives on above its own sp. */
    const struct wk_open_questions *asked = wk_questions_of(&learner->questions, activation, false);
    for (size_t i = asked ? asked->calls.count : 0; i-- > 0;)
        if (asked->calls.items[i].end > sp && asked->calls.items[i].planted.sp <= sp)
            sp = asked->calls.items[i].planted.sp - 1;
    const size_t decision = wk_decide(
        &learner->questions, (struct wk_decision){jump->step, jump->from->address,
                                                  activation->serial, sp, .kind = WK_DECIDED_LAND});
    wk_settle_arrival(&learner->questions, jump, landing, false);
    const struct wk_call *dropped = landing.depth < landing.stack->calls.count
                                        ? &landing.stack->calls.items[landing.depth]
                                        : NULL;
    if (dropped &&
        (wk_is_at_entry(jump, dropped) || (dropped == wk_newest_call(truth->stack) &&
                                           (!jump->loaded_sp || wk_is_frameless(truth, jump))))) {
        struct wk_open_questions *open = wk_questions_of(&learner->questions, activation, true);
        open->dropped = (struct wk_return){dropped->frame.pc, dropped->frame.sp};
        open->dropped_by = decision;
        open->dropped_serial = dropped->serial;
    }
    note_left_sp(learner);
    wk_jump_apply(truth, jump, (struct wk_outcome){WK_OUTCOME_LANDS, landing});
}

static void start_trial_stack(struct wk_learner *learner, const struct wk_jump *jump,
                              const struct wk_guess *guess)
{
    struct wk_truth *truth = learner->truth;
    struct wk_questions *questions = &learner->questions;
    const struct wk_trial_stack trial = {
        .decision = wk_decide(questions, (struct wk_decision){jump->step, jump->from->address,
                                                              .kind = WK_DECIDED_START,
                                                              .in_doubt = !guess->is_new}),
        .sp = guess->sp,
        .step = jump->step,
        .suspected = guess->landing.stack
                         ? wk_activation(guess->landing.stack, guess->landing.depth)->serial
                         : 0,
        .is_new = guess->is_new,
    };
    note_left_sp(learner);
    wk_questions_of(questions, &truth->stack->base, true)->started = wk_stack_serial_of(jump->step);
    wk_jump_start_stack(truth, jump, !guess->is_new);
    wk_questions_of(questions, &truth->stack->base, true)->trial = trial;
}

static void follow_guess(struct wk_learner *learner, const struct wk_jump *jump,
                         const struct wk_guess *guess)
{
    if (guess->kind == WK_GUESS_LANDS) {
        land(learner, jump, guess->landing, guess->sp);
        if (guess->escape != WK_PRESUME_NO)
            wk_ask_if_escape(&learner->questions, jump->from, jump->step, guess->escape);
    } else if (guess->kind == WK_GUESS_ELSEWHERE) {
        start_trial_stack(learner, jump, guess);
    } else {
        wk_ask_if_escape(&learner->questions, jump->from, jump->step, guess->escape);
        wk_stack_accept_sp(learner->truth, jump->sp);
    }
}

void wk_learn_call(struct wk_learner *learner, struct wk_site *to)
{
    struct wk_truth *truth = learner->truth;
    const struct wk_call *running = wk_running(truth);
    if (to && learner->sp + wk_call_push_size(truth->target) < running->frame.sp)
        wk_settle_new_frame(&learner->questions, learner->last_call);
    learner->last_call = *truth->setup.step;
    if (truth->target->link == WK_REG_NONE)
        learner->last_planting = learner->last_call;
    if (learner->deferred.from)
        follow_guess(learner, &learner->deferred, &learner->deferred_guess);
    else if (learner->motion.site && to)
        wk_ask_if_escape(&learner->questions, learner->motion.site, learner->motion.step,
                         WK_PRESUME_NO);
    if (to)
        to->was_called = true;
    running = wk_running(truth);
    if (learner->motion.left_sp && learner->motion.left_sp <= running->frame.sp &&
        !wk_in_same_mapping(learner->truth, learner->motion.left_sp, learner->sp))
        wk_questions_of(&learner->questions, running, true)->home_sp = learner->motion.left_sp;
    forget_motion(learner);
}

void wk_learn_context(struct wk_learner *learner)
{
    learner->sp = wk_registers_get(learner->truth->registers, learner->truth->target->sp);
}

static void doubt_deferred(struct wk_learner *learner)
{
    if (learner->deferred.from)
        wk_decide(&learner->questions,
                  (struct wk_decision){learner->deferred.step, learner->deferred.from->address,
                                       .kind = WK_DECIDED_STAY, .in_doubt = true});
    learner->deferred.from = NULL;
}

/* Another thread may change the stack that a deferred guess names. */
void wk_learn_switch(struct wk_learner *learner, const struct wk_thread_switch *change)
{
    if (change->has_ended || learner->deferred_guess.landing.stack)
        doubt_deferred(learner);
    if (!change->has_ended)
        wk_map_put(&learner->parked, change->from, wk_copy(learner, sizeof *learner));
    struct wk_learner *parked = wk_map_take(&learner->parked, change->to);
    struct wk_learner next = {
        .sp = wk_machine_get(learner->truth->machine, learner->truth->target->sp)};
    if (parked)
        next = *parked;
    next.truth = learner->truth;
    next.observer = learner->observer;
    next.questions = learner->questions;
    next.parked = learner->parked;
    *learner = next;
    free(parked);
}

void wk_learn_return(struct wk_learner *learner)
{
    forget_motion(learner);
}

void wk_learn_exception_return(struct wk_learner *learner, size_t depth, const struct wk_site *to)
{
    struct wk_truth *truth = learner->truth;
    const struct wk_jump jump = {.from = truth->site,
                                 .to = to,
                                 .step = *truth->setup.step,
                                 .sp = wk_activation(truth->stack, depth)->frame.sp,
                                 .is_return = true};
    wk_settle_arrival(&learner->questions, &jump, (struct wk_landing){truth->stack, depth - 1},
                      true);
}

/* The jump stays in its activation as far as calls and returns show. It may still leave a function
 * that was called by a jump, or one that has released its frame. */
static void learn_from_stay(struct wk_learner *learner, const struct wk_jump *jump)
{
    struct wk_truth *truth = learner->truth;
    const struct wk_call *newest = wk_newest_call(truth->stack);
    const struct wk_question *call = wk_newest_question_of_call(&learner->questions);
    if (call && !jump->is_direct && jump->sp >= call->end &&
        !wk_is_still_held(truth, jump, call->planted)) {
        land(learner, jump, (struct wk_landing){truth->stack, truth->stack->calls.count}, jump->sp);
    } else if (newest && !jump->is_direct &&
               (learner->motion.site || wk_is_at_entry(jump, newest))) {
        const bool is_vacated = learner->motion.site && jump->planted.pc != newest->frame.pc;
        if (is_vacated ||
            !(wk_site_starts_function(jump->to) || wk_in_same_function(jump->from, jump->to)))
            wk_ask_if_escape(&learner->questions, jump->from, jump->step,
                             is_vacated ? WK_PRESUME_UNKNOWN : WK_PRESUME_NO);
    }
}

static void learn_from_direct_jump(struct wk_learner *learner, const struct wk_jump *jump)
{
    struct wk_truth *truth = learner->truth;
    struct wk_landing landing;
    if (wk_direct_jump_stays(truth, jump)) {
        /* A tail call may have moved the frame up, for fewer arguments. */
        if (!jump->loaded_sp && jump->planted.pc == wk_running(truth)->frame.pc) {
            wk_stack_accept_sp(truth, jump->sp);
            forget_motion(learner);
        }
        if (wk_may_be_call(truth, jump))
            wk_ask_if_call(&learner->questions, jump);
        return;
    }
    if (wk_find_entry(truth, jump, &landing)) {
        land(learner, jump, landing, UINT64_MAX);
        forget_motion(learner);
        return;
    }
    if (learner->deferred.from)
        return;
    const struct wk_guess guess = wk_guess(&learner->questions, jump, &learner->motion);
    if (wk_looks_like_call(jump) && wk_may_be_call(truth, jump)) {
        wk_stack_accept_sp(truth, jump->sp);
        wk_ask_if_call(&learner->questions, jump);
    } else if (wk_leaves_function(jump)) {
        follow_guess(learner, jump, &guess);
    } else if (learner->motion.source == WK_SP_RELOADED && wk_is_in_own_frame(truth, jump->sp)) {
        return; /* a branch after alloca, which took sp from a copy in the frame */
    } else {
        learner->deferred = *jump;
        learner->deferred_guess = guess;
        return;
    }
    forget_motion(learner);
}

static void learn_from_indirect_jump(struct wk_learner *learner, const struct wk_jump *jump)
{
    struct wk_truth *truth = learner->truth;
    struct wk_questions *questions = &learner->questions;
    if (wk_settle_call(questions, jump)) {
        learner->planted_link = 0; /* a return by a pop leaves the link of a call that is over */
        return;
    }
    if (jump->is_return && jump->planted.pc == jump->to->address)
        wk_note_landing_pad(questions, jump->to->address);
    const struct wk_outcome outcome = wk_jump_outcome(truth, jump);
    const bool may_be_call = wk_may_be_call(truth, jump);
    if (outcome.kind == WK_OUTCOME_UNCLEAR &&
        !(may_be_call && wk_looks_like_call(jump) &&
          (!jump->is_return || wk_is_in_own_frame(truth, jump->sp)))) {
        const struct wk_guess guess = wk_guess(questions, jump, &learner->motion);
        follow_guess(learner, jump, &guess);
        if (guess.kind == WK_GUESS_STAYS && may_be_call)
            wk_ask_if_call(questions, jump);
        return;
    }
    const uint64_t old_sp = outcome.kind == WK_OUTCOME_MOVES
                                ? outcome.landing.stack->calls.items[outcome.landing.depth].frame.sp
                                : 0;
    if (outcome.kind == WK_OUTCOME_RESUMES || outcome.kind == WK_OUTCOME_LANDS) {
        wk_settle_arrival(questions, jump, outcome.landing, outcome.kind == WK_OUTCOME_RESUMES);
        note_left_sp(learner);
    } else if (outcome.kind == WK_OUTCOME_STAYS || outcome.kind == WK_OUTCOME_UNCLEAR) {
        if (may_be_call && wk_looks_like_call(jump))
            wk_ask_if_call(questions, jump);
        else
            learn_from_stay(learner, jump);
        if (may_be_call && !wk_looks_like_call(jump))
            wk_ask_if_call(questions, jump);
    }
    wk_jump_apply(truth, jump, outcome);
    if (old_sp)
        wk_questions_move(questions, old_sp, jump->sp);
}

/* Stacks are full of old addresses of code. */
static bool is_stale(const struct wk_learner *learner, const struct wk_jump *jump)
{
    /* What lies between a call by jump and its return address is padding, and never runs. */
    const struct wk_site *next = wk_returns_past_jump(jump) && jump->planted.pc != jump->from->after
                                     ? wk_map_get(&learner->sites->by_address, jump->from->after)
                                     : NULL;
    if (next && next->has_run)
        return true;
    for (size_t i = 0; i < WK_COUNT(learner->tops); i++)
        if (learner->tops[i].sp == jump->sp)
            return !learner->tops[i].was_pushed && learner->tops[i].word == jump->planted.pc;
    return learner->truth->target->link == WK_REG_NONE;
}

bool wk_learn_tail_call(struct wk_learner *learner, const struct wk_jump *jump)
{
    struct wk_question *call = wk_newest_question_of_call(&learner->questions);
    if (!call || call->planted.pc != jump->planted.pc || jump->to->address == call->planted.pc ||
        jump->loaded_sp || jump->is_return || wk_returns_past_jump(jump) ||
        jump->planted.sp < call->planted.sp)
        return false;
    call->end = WK_MAX(call->end, jump->planted.sp);
    call->last_seen = jump->step;
    wk_stack_accept_sp(learner->truth, jump->sp);
    forget_motion(learner);
    return true;
}

void wk_learn_jump(struct wk_learner *learner, const struct wk_jump *seen)
{
    struct wk_jump described = *seen;
    described.is_stale = is_stale(learner, seen);
    const bool pushes = learner->truth->target->link == WK_REG_NONE;
    if (pushes || (learner->planted_link == seen->planted.pc &&
                   learner->planter == wk_running(learner->truth)->serial))
        described.planted_since = learner->last_planting;
    described.highest_sp = learner->motion.highest;
    const struct wk_jump *jump = &described;
    if (!jump->is_direct && pushes)
        learner->last_planting = jump->step;
    wk_dismiss_call(&learner->questions, jump);
    if (wk_learn_tail_call(learner, jump))
        return;
    if (jump->is_direct) {
        learn_from_direct_jump(learner, jump);
        return;
    }
    learn_from_indirect_jump(learner, jump);
    forget_motion(learner);
}

struct wk_decisions wk_learner_finish(struct wk_learner *learner)
{
    doubt_deferred(learner);
    wk_map_clear(&learner->parked, free);
    const struct wk_decisions decisions = wk_questions_finish(&learner->questions);
    free(learner);
    return decisions;
}
