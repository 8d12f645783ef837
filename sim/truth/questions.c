#include "truth/questions.h"

#include "truth/moves.h"

enum evidence {
    WAS_CALL = 1 << 0,
    WAS_NO_CALL = 1 << 1,
    WAS_ESCAPE = 1 << 2,
    WAS_NO_ESCAPE = 1 << 3,
    WAS_START = 1 << 4,
    WAS_NO_START = 1 << 5,
    IS_LANDING_PAD = 1 << 6,
};

static uint32_t evidence_at(const struct wk_questions *questions, uint64_t address)
{
    return (uint32_t)(uintptr_t)wk_map_get(&questions->evidence, address);
}

static void add_evidence(struct wk_questions *questions, uint64_t address, enum evidence evidence)
{
    wk_map_put(&questions->evidence, address,
               (void *)(uintptr_t)(evidence_at(questions, address) | evidence));
}

struct wk_open_questions *wk_questions_of(struct wk_questions *questions,
                                          const struct wk_call *activation, bool create)
{
    struct wk_open_questions *open = wk_map_get(&questions->open, activation->serial);
    if (!open && create) {
        open = WK_NEW(struct wk_open_questions);
        wk_map_put(&questions->open, activation->serial, open);
    }
    return open;
}

size_t wk_decide(struct wk_questions *questions, struct wk_decision decision)
{
    struct wk_decisions *decisions = &questions->decisions;
    if (decisions->list.count == WK_MAX_DECISIONS && !decisions->horizon)
        decisions->horizon = *questions->truth->setup.step;
    questions->truth->failed |= decisions->horizon != 0;
    WK_APPEND(&decisions->list, decision);
    return decisions->list.count;
}

static struct wk_decision *decision_at(const struct wk_questions *questions, size_t number)
{
    return &questions->decisions.list.items[number - 1];
}

/* Whether it comes back to just after the branch that first led to it, as a cold part does. */
static bool ends_detour(const struct wk_truth *truth, const struct wk_jump *jump)
{
    enum {
        MOST_SITES = 1024 /* to bound the work */
    };
    const struct wk_site *site = jump->from;
    for (int i = 0; site && i < MOST_SITES; i++) {
        /* A callee may first have run for another caller. */
        const struct wk_site *call = wk_map_get(&truth->return_addresses, site->address);
        site = call && call != site ? call : site->predecessor;
        if (site && site->after == jump->to->address)
            return true;
    }
    return false;
}

/* What follows a function's last jump is the next function, which any pointer may name. */
static bool may_be_pointer(const struct wk_truth *truth, const struct wk_jump *jump)
{
    if (wk_site_starts_function(jump->to))
        return false;
    return jump->from->place.is_function ? jump->planted.pc >= jump->from->place.end
                                         : ends_detour(truth, jump);
}

static enum wk_presumption presume_call(const struct wk_questions *questions,
                                        const struct wk_jump *jump)
{
    const bool enters_function =
        jump->is_direct || jump->to->was_called || wk_leaves_function(jump);
    if (jump->planted.pc == jump->to->address && !wk_site_starts_function(jump->to))
        return WK_PRESUME_UNKNOWN;
    /* The first code of a stack often does no more than plant a return address and hand over. */
    const struct wk_stack *stack = questions->truth->stack;
    if (!enters_function && stack->is_guest_made && !stack->returns.count)
        return WK_PRESUME_NO;
    if (wk_returns_past_jump(jump))
        return enters_function && !may_be_pointer(questions->truth, jump) ? WK_PRESUME_YES
                                                                          : WK_PRESUME_UNKNOWN;
    /* A link register keeps the address of a call that has returned. */
    const struct wk_site *maker = wk_map_get(&questions->planted, jump->planted.pc);
    if (maker && maker != jump->from)
        return WK_PRESUME_NO;
    if (wk_looks_like_call(jump))
        return WK_PRESUME_UNKNOWN;
    return jump->to->was_called && !jump->from->place.is_function ? WK_PRESUME_UNKNOWN
                                                                  : WK_PRESUME_NO;
}

static struct wk_question *newest_call(const struct wk_open_questions *open)
{
    return open && open->calls.count ? &open->calls.items[open->calls.count - 1] : NULL;
}

/* An interpreter's calls may return to an address that says nothing of where they were made. */
static bool has_called_before(const struct wk_questions *questions, const struct wk_site *site)
{
    return evidence_at(questions, site->address) & WAS_CALL;
}

static bool may_well_be_call(const struct wk_questions *questions, const struct wk_question *call)
{
    return call->presumption != WK_PRESUME_NO || has_called_before(questions, call->site);
}

struct wk_question *wk_newest_question_of_call(struct wk_questions *questions)
{
    const struct wk_open_questions *open =
        wk_questions_of(questions, wk_running(questions->truth), false);
    for (size_t i = open ? open->calls.count : 0; i-- > 0;)
        if (may_well_be_call(questions, &open->calls.items[i]))
            return &open->calls.items[i];
    return NULL;
}

/* Whether the call's callee still has its frame, and may have made the same address anew. Every
 * call that an interpreter makes may return to one place. */
static bool is_planted_anew(const struct wk_question *call, const struct wk_jump *jump)
{
    const uint64_t pushed = jump->planted.sp - jump->sp;
    return !jump->is_stale && call->last_seen < jump->planted_since &&
           jump->highest_sp + pushed < call->planted.sp;
}

/* Whether the planted address belongs to a call that has just returned, or to one that is already
 * in question, which is then seen again. */
static bool is_spoken_for(const struct wk_questions *questions, struct wk_open_questions *open,
                          const struct wk_jump *jump)
{
    WK_EACH (call, &open->calls) {
        if (call->planted.pc == jump->planted.pc &&
            (call->planted.sp <= jump->planted.sp ||
             (call->presumption != WK_PRESUME_NO && !is_planted_anew(call, jump)))) {
            call->last_seen = jump->step;
            return true;
        }
    }
    return questions->truth->target->link != WK_REG_NONE && open->returned_to == jump->planted.pc &&
           open->returned_at >= jump->planted_since;
}

/* Whether the jump only hands on that call's return address, as a stub does that moves it to adapt
 * the arguments. */
static bool hands_on(const struct wk_question *call, const struct wk_jump *jump)
{
    return call->planted.pc == jump->planted.pc && call->site != jump->from && !jump->loaded_sp &&
           !is_planted_anew(call, jump);
}

static bool is_likelier(const struct wk_questions *questions, const struct wk_question *question,
                        const struct wk_question *other)
{
    return question->presumption != other->presumption
               ? question->presumption > other->presumption
               : has_called_before(questions, question->site) &&
                     !has_called_before(questions, other->site);
}

void wk_note_landing_pad(struct wk_questions *questions, uint64_t pc)
{
    add_evidence(questions, pc, IS_LANDING_PAD);
}

void wk_ask_if_call(struct wk_questions *questions, const struct wk_jump *jump)
{
    if ((evidence_at(questions, jump->planted.pc) & IS_LANDING_PAD) &&
        jump->planted.pc != jump->from->after)
        return;
    struct wk_open_questions *open = wk_questions_of(questions, wk_running(questions->truth), true);
    const struct wk_question question = {.site = jump->from,
                                         .step = jump->step,
                                         .planted = jump->planted,
                                         .presumption = presume_call(questions, jump),
                                         .end = jump->planted.sp,
                                         .last_seen = jump->step};
    struct wk_question *last = newest_call(open);
    if (last && hands_on(last, jump) && !wk_returns_past_jump(jump) &&
        !is_likelier(questions, &question, last)) {
        last->last_seen = jump->step;
        last->end = WK_MAX(last->end, jump->planted.sp);
        return;
    }
    const struct wk_site *maker = wk_map_get(&questions->planted, jump->planted.pc);
    const bool is_its_own = wk_returns_past_jump(jump) || maker == jump->from;
    /* The callee's own jumps, its tail call among them, find the same address in place. So do the
     * caller's after the return, while a link register keeps it. */
    if (!is_its_own && maker && question.presumption == WK_PRESUME_NO &&
        is_spoken_for(questions, open, jump))
        return;
    if (!maker || is_its_own)
        wk_map_put(&questions->planted, jump->planted.pc, jump->from);
    /* A slot that has been given back held no return address. */
    while (newest_call(open) && newest_call(open)->end < jump->planted.sp &&
           newest_call(open)->presumption <= question.presumption)
        open->calls.count--;
    last = newest_call(open);
    if (!last || last->end > jump->planted.sp)
        WK_APPEND(&open->calls, question);
    else if (is_likelier(questions, &question, last) || wk_returns_past_jump(jump) ||
             (last->planted.pc != jump->planted.pc && last->presumption == WK_PRESUME_NO))
        *last = question;
}

/* A doubt that stays open is a decision in doubt, until wk_questions_finish weighs the evidence. */
static void leave_open(struct wk_questions *questions, const struct wk_question *question,
                       enum wk_decision_kind kind)
{
    if (question->site &&
        (question->presumption != WK_PRESUME_NO ||
         (kind == WK_DECIDED_CALL && has_called_before(questions, question->site))))
        wk_decide(questions,
                  (struct wk_decision){.step = question->step,
                                       .address = question->site->address,
                                       .kind = kind,
                                       .in_doubt = question->presumption != WK_PRESUME_YES});
}

void wk_settle_reading_of_pc(struct wk_questions *questions, uint64_t link)
{
    struct wk_open_questions *open =
        wk_questions_of(questions, wk_running(questions->truth), false);
    const struct wk_question *call = newest_call(open);
    if (call && call->site->instruction.flow == WK_FLOW_CALL && call->planted.pc == link)
        open->calls.count--;
}

void wk_settle_new_frame(struct wk_questions *questions, uint64_t since)
{
    struct wk_open_questions *open =
        wk_questions_of(questions, wk_running(questions->truth), false);
    if (open && open->escape.presumption == WK_PRESUME_NO && open->escape.step > since)
        open->escape.site = NULL;
}

void wk_ask_if_escape(struct wk_questions *questions, const struct wk_site *site, uint64_t step,
                      enum wk_presumption presumption)
{
    struct wk_open_questions *open = wk_questions_of(questions, wk_running(questions->truth), true);
    if (!open->escape.site || open->escape.presumption == WK_PRESUME_NO)
        open->escape = (struct wk_question){.site = site, .step = step, .presumption = presumption};
}

void wk_settle_activation(struct wk_questions *questions, uint64_t serial, bool returned)
{
    struct wk_open_questions *open = wk_map_take(&questions->open, serial);
    if (!open)
        return;
    WK_EACH (call, &open->calls) {
        if (returned)
            add_evidence(questions, call->site->address, WAS_NO_CALL);
        else
            leave_open(questions, call, WK_DECIDED_CALL);
    }
    if (!returned)
        leave_open(questions, &open->escape, WK_DECIDED_STAY);
    else if (open->escape.site)
        add_evidence(questions, open->escape.site->address, WAS_NO_ESCAPE);
    free(open->calls.items);
    free(open);
}

/* The running activation's return shows where the transfers in it had led: to `activation`. */
static void settle_escapes(struct wk_questions *questions, const struct wk_jump *jump, size_t depth,
                           struct wk_decision decision)
{
    const struct wk_stack *stack = questions->truth->stack;
    for (size_t i = depth; i < stack->calls.count; i++)
        if (stack->calls.items[i].switched && stack->calls.items[i].frame.sp > jump->sp)
            return;
    for (size_t at = stack->calls.count; at > depth; at--) {
        struct wk_open_questions *open =
            wk_questions_of(questions, wk_activation(stack, at), false);
        /* A jump that loads sp is the escape itself. So is a return that does, unless an earlier
         * jump was already suspect: then the load is part of an epilogue. Further out, only
         * suspect jumps count, since a real call has been made after them. */
        if (!open || !open->escape.site ||
            ((jump->loaded_sp || at != stack->calls.count) &&
             open->escape.presumption == WK_PRESUME_NO) ||
            (jump->loaded_sp && !jump->is_return))
            return;
        decision.step = open->escape.step;
        decision.address = open->escape.site->address;
        wk_decide(questions, decision);
        add_evidence(questions, decision.address, WAS_ESCAPE);
        open->escape.site = NULL;
    }
}

static void settle_trial(struct wk_questions *questions, struct wk_trial_stack *trial,
                         const struct wk_decision *landing)
{
    struct wk_decision *decision = decision_at(questions, trial->decision);
    trial->decision = 0;
    decision->in_doubt = false;
    add_evidence(questions, decision->address, landing ? WAS_NO_START : WAS_START);
    if (landing) {
        decision->kind = WK_DECIDED_LAND;
        decision->activation = landing->activation;
        decision->sp = landing->sp;
    }
}

/* The first function of a trial stack returns to a call of another stack. If it gets there without
 * help, it had been that call's activation all along. */
static void settle_own_trial(struct wk_questions *questions, const struct wk_jump *jump,
                             const struct wk_stack *target, const struct wk_decision *landing)
{
    const struct wk_stack *stack = questions->truth->stack;
    struct wk_open_questions *own = wk_questions_of(questions, &stack->base, false);
    const struct wk_open_questions *other = wk_questions_of(questions, &target->base, false);
    if (stack->calls.count || !own || !own->trial.decision ||
        (other && other->resumed_at > own->trial.step) || target->base.serial > stack->base.serial)
        return;
    if (!jump->loaded_sp || own->trial.suspected == landing->activation)
        settle_trial(questions, &own->trial, landing);
    else
        own->trial.decision = 0;
}

/* Control comes back to the stack that gave way to a trial stack. If it resumes a call that would
 * be dead had the jump been a landing, the trial stack is a real one. */
static void settle_started_trial(struct wk_questions *questions, struct wk_landing landing,
                                 bool resumes)
{
    struct wk_open_questions *starter = wk_questions_of(questions, &landing.stack->base, true);
    struct wk_open_questions *started = wk_map_get(&questions->open, starter->started);
    starter->started = 0;
    starter->resumed_at = *questions->truth->setup.step;
    struct wk_trial_stack *trial = started ? &started->trial : NULL;
    struct wk_landing suspected;
    if (!trial || !trial->decision)
        return;
    const bool is_placed =
        trial->suspected &&
        wk_stacks_find_activation(questions->truth, trial->suspected, &suspected) &&
        suspected.stack == landing.stack;
    if (resumes && (!is_placed || landing.depth >= suspected.depth))
        settle_trial(questions, trial, NULL);
    else if (is_placed && landing.depth <= suspected.depth && !trial->is_new)
        settle_trial(questions, trial,
                     &(struct wk_decision){.activation = trial->suspected, .sp = trial->sp});
}

/* If the arrival is a return, `returning` is the decision for any open jump that led to the
 * activation which returns. Otherwise it is NULL. */
static void arrive(struct wk_questions *questions, const struct wk_jump *jump,
                   struct wk_landing landing, size_t returning_depth,
                   const struct wk_decision *returning)
{
    struct wk_truth *truth = questions->truth;
    if (landing.stack != truth->stack) {
        if (returning)
            settle_own_trial(questions, jump, landing.stack, returning);
        settle_started_trial(questions, landing, returning != NULL);
    } else if (returning) {
        settle_escapes(questions, jump, returning_depth, *returning);
    }
    struct wk_open_questions *open =
        wk_questions_of(questions, wk_activation(landing.stack, landing.depth), false);
    while (newest_call(open) && !wk_is_within_call(landing, jump->sp)) {
        const struct wk_question *call = newest_call(open);
        if (call->end > jump->sp ||
            (call->planted.sp == jump->planted.sp && call->planted.pc == jump->planted.pc &&
             call->planted.pc != jump->to->address))
            break;
        leave_open(questions, call, WK_DECIDED_CALL);
        open->calls.count--;
    }
}

void wk_settle_arrival(struct wk_questions *questions, const struct wk_jump *jump,
                       struct wk_landing landing, bool resumes)
{
    struct wk_decision returning = {.kind = WK_DECIDED_LAND, .sp = UINT64_MAX};
    if (resumes)
        returning.activation = landing.stack->calls.items[landing.depth].serial;
    struct wk_open_questions *open =
        wk_questions_of(questions, wk_activation(landing.stack, landing.depth), false);
    if (open && open->dropped_by && open->dropped.pc == jump->to->address &&
        open->dropped.sp == jump->sp && landing.stack == questions->truth->stack &&
        landing.depth == landing.stack->calls.count && !jump->loaded_sp) {
        decision_at(questions, open->dropped_by)->activation = open->dropped_serial;
        if (open->escape.step == decision_at(questions, open->dropped_by)->step)
            open->escape.site = NULL;
        open->dropped_by = 0;
    }
    arrive(questions, jump, landing, landing.depth + 1, resumes ? &returning : NULL);
}

/* The newest question of the activation that has the jump's target as its return address. */
static struct wk_question *find_call(struct wk_open_questions *open, const struct wk_jump *jump,
                                     bool any_sp)
{
    for (size_t i = open ? open->calls.count : 0; i-- > 0;) {
        struct wk_question *call = &open->calls.items[i];
        if (call->planted.pc == jump->to->address &&
            (call->planted.sp == jump->sp ||
             call->planted.sp + jump->from->instruction.popped == jump->sp || any_sp))
            return call;
    }
    return NULL;
}

static struct wk_question *find_call_anywhere(struct wk_questions *questions,
                                              const struct wk_jump *jump, struct wk_landing *at)
{
    struct wk_truth *truth = questions->truth;
    struct wk_open_questions *own = wk_questions_of(questions, wk_running(truth), false);
    /* A callee may pop its arguments, or have moved the stack. */
    struct wk_question *newest = jump->is_return ? find_call(own, jump, true) : NULL;
    const bool is_likely = newest && !jump->loaded_sp && may_well_be_call(questions, newest);
    const wk_stack_list *near = wk_stacks_near(truth, jump->sp);
    for (size_t i = 0; !is_likely && i < near->count; i++) {
        at->stack = near->items[i];
        for (at->depth = at->stack->calls.count + 1; at->depth-- > 0;) {
            struct wk_question *call =
                find_call(wk_questions_of(questions, wk_activation(at->stack, at->depth), false),
                          jump, false);
            if (call)
                return call;
        }
    }
    *at = (struct wk_landing){truth->stack, truth->stack->calls.count};
    return newest;
}

/* An address that is reached while it is still on the stack was no return address. Nor was one that
 * a direct jump comes back to, since a callee is not built for one caller. */
void wk_dismiss_call(struct wk_questions *questions, const struct wk_jump *jump)
{
    struct wk_open_questions *open =
        wk_questions_of(questions, wk_running(questions->truth), false);
    const struct wk_question *call = newest_call(open);
    if (!call || jump->is_return || call->planted.sp != jump->planted.sp)
        return;
    const uint64_t pc = jump->to->address;
    /* What lies between a call by jump and its return address is padding, and never runs. */
    const bool is_padding = pc == call->site->after && call->planted.pc > pc;
    /* A callee whose frame a tail call has moved up may come to have its caller's sp. */
    const bool is_local = jump->is_direct && call->end == call->planted.sp;
    if (is_padding || (pc == call->planted.pc && (is_local || call->planted.sp != jump->sp))) {
        add_evidence(questions, call->site->address, WAS_NO_CALL);
        open->calls.count--;
    }
}

/* An address that only happened to be in place is reached by a real call's return, or, since a link
 * register is scratch within a frame, by a mere jump. */
static bool is_coincidence(struct wk_truth *truth, const struct wk_question *call,
                           const struct wk_jump *jump)
{
    const struct wk_call *newest = wk_newest_call(truth->stack);
    const bool is_mere_jump = !jump->is_return && truth->target->link != WK_REG_NONE;
    struct wk_landing caller;
    if (jump->is_return && newest && newest->entry && newest->frame.pc == jump->to->address)
        return true;
    /* A jump that plants the address just past itself is a call in its own right. */
    if (call->presumption != WK_PRESUME_NO)
        return is_mere_jump && wk_returns_past_jump(jump);
    return is_mere_jump ||
           wk_stacks_find_return(truth, (struct wk_return){jump->to->address, jump->sp}, true,
                                 &caller);
}

bool wk_settle_call(struct wk_questions *questions, const struct wk_jump *jump)
{
    struct wk_truth *truth = questions->truth;
    struct wk_landing at;
    const struct wk_question *found = wk_map_get(&questions->planted, jump->to->address)
                                          ? find_call_anywhere(questions, jump, &at)
                                          : NULL;
    if (!found || is_coincidence(truth, found, jump))
        return false;
    const struct wk_question call = *found;
    const struct wk_call *owner = wk_activation(at.stack, at.depth);
    struct wk_open_questions *open = wk_questions_of(questions, owner, false);
    const bool is_ordinary = owner == wk_running(truth) && jump->is_return && !jump->loaded_sp;
    for (; newest_call(open) != found; open->calls.count--)
        if (!is_ordinary)
            leave_open(questions, newest_call(open), WK_DECIDED_CALL);
    open->calls.count--;
    wk_decide(questions,
              (struct wk_decision){call.step, call.site->address, .kind = WK_DECIDED_CALL});
    add_evidence(questions, call.site->address, WAS_CALL);
    open->returned_to = call.planted.pc;
    open->returned_at = jump->step;
    /* What seemed to happen to the caller's frame since then happened to the callee's. */
    if (is_ordinary && open->escape.step >= call.step)
        open->escape.site = NULL;
    arrive(questions, jump, at, at.depth,
           &(struct wk_decision){
               .kind = WK_DECIDED_LAND, .activation = owner->serial, .sp = call.planted.sp - 1});
    wk_jump_apply(truth, jump, (struct wk_outcome){WK_OUTCOME_LANDS, at});
    if (call.planted.sp != jump->sp && wk_stack_was_copied(truth, at, call.planted.sp, jump->sp)) {
        wk_questions_move(questions, call.planted.sp, jump->sp);
        wk_stack_move(truth, call.planted.sp, jump->sp);
    }
    return true;
}

void wk_questions_move(struct wk_questions *questions, uint64_t old_sp, uint64_t new_sp)
{
    const struct wk_stack *stack = questions->truth->stack;
    for (size_t depth = stack->calls.count + 1; depth-- > 0;) {
        struct wk_open_questions *open =
            wk_questions_of(questions, wk_activation(stack, depth), false);
        for (size_t i = 0; open && i < open->calls.count; i++) {
            open->calls.items[i].planted.sp += new_sp - old_sp;
            open->calls.items[i].end += new_sp - old_sp;
        }
        if (depth < stack->calls.count && stack->calls.items[depth].switched)
            break;
    }
}

static int by_step(const void *left, const void *right)
{
    const struct wk_decision *a = left;
    const struct wk_decision *b = right;
    return a->step != b->step ? WK_ORDER(a->step, b->step) : WK_ORDER(a->kind, b->kind);
}

static int has_step(const void *key, const void *item)
{
    return WK_ORDER(*(const uint64_t *)key, ((const struct wk_decision *)item)->step);
}

/* An instruction that has always been settled in one way is taken to have done the same. */
static void weigh_evidence(const struct wk_questions *questions, struct wk_decision *decision)
{
    const uint32_t evidence = evidence_at(questions, decision->address);
    if (decision->kind == WK_DECIDED_START) {
        decision->in_doubt = (evidence & (WAS_START | WAS_NO_START)) != WAS_START;
    } else if (decision->kind == WK_DECIDED_STAY) {
        if ((evidence & (WAS_ESCAPE | WAS_NO_ESCAPE)) == WAS_NO_ESCAPE)
            decision->kind = WK_DECIDED_NOTHING;
    } else if ((evidence & (WAS_CALL | WAS_NO_CALL)) == WAS_NO_CALL) {
        decision->kind = WK_DECIDED_NOTHING;
    } else {
        decision->in_doubt = (evidence & (WAS_CALL | WAS_NO_CALL)) != WAS_CALL;
    }
}

/* A trial stack that proved to be none stands for the activation that its jump landed in. */
static void resolve_trial_stack(const struct wk_decisions *decisions, size_t earlier,
                                struct wk_decision *decision)
{
    const uint64_t step = decision->activation / WK_SERIALS_PER_STEP;
    const struct wk_decision *start =
        decision->activation == wk_stack_serial_of(step) && earlier
            ? bsearch(&step, decisions->list.items, earlier, sizeof *start, has_step)
            : NULL;
    if (start && start->kind == WK_DECIDED_LAND)
        decision->activation = start->activation;
}

/* A landing may have raised a further question, which left a doubt or led to an older activation.
 */
static void merge(struct wk_decision *first, const struct wk_decision *second)
{
    if (first->kind != WK_DECIDED_LAND)
        return;
    if (second->kind == WK_DECIDED_STAY)
        first->in_doubt = true;
    else if (second->kind == WK_DECIDED_LAND && second->activation < first->activation)
        *first = *second;
}

struct wk_decisions wk_questions_finish(struct wk_questions *questions)
{
    struct wk_decisions *decisions = &questions->decisions;
    WK_ARRAY(uint64_t) serials = {0};
    for (size_t i = 0; i < questions->open.capacity; i++)
        if (questions->open.slots[i].value)
            WK_APPEND(&serials, questions->open.slots[i].key);
    WK_EACH (serial, &serials)
        wk_settle_activation(questions, *serial, false);
    free(serials.items);
    WK_SORT(&decisions->list, by_step);
    size_t kept = 0;
    WK_EACH (decision, &decisions->list) {
        if (decision->in_doubt)
            weigh_evidence(questions, decision);
        if (decision->kind == WK_DECIDED_LAND)
            resolve_trial_stack(decisions, kept, decision);
        if (decision->kind == WK_DECIDED_NOTHING)
            continue;
        struct wk_decision *last = kept ? &decisions->list.items[kept - 1] : NULL;
        if (last && last->step == decision->step) {
            merge(last, decision);
            continue;
        }
        wk_map_put(&decisions->addresses, decision->address, decisions);
        decisions->list.items[kept++] = *decision;
    }
    decisions->list.count = kept;
    wk_map_clear(&questions->open, NULL);
    wk_map_clear(&questions->planted, NULL);
    wk_map_clear(&questions->evidence, NULL);
    return *decisions;
}
