/* What happens before each instruction. The usual step is kept short: it is the hot path. */
#include "check/ask.h"
#include "judge/match.h"

#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

static __attribute__((noinline)) struct wk_site *look_up_site(struct wk_moment *session,
                                                              uint64_t address, uint32_t size)
{
    struct wk_site *from = session->truth.site;
    struct wk_site *site = wk_sites_at(&session->sites, address, size ? size : UINT32_MAX);
    if (from) {
        from->successors[1] = from->successors[0];
        from->successors[0] = site;
    }
    return site;
}

WK_HOT struct wk_site *site_at(struct wk_moment *session, uint64_t address, uint32_t size)
{
    const struct wk_site *from = session->truth.site;
    if (from) {
        struct wk_site *guess = from->successors[0];
        if (guess->address != address)
            guess = from->successors[1];
        if (guess->address == address && !guess->unsettled)
            return guess;
    }
    return look_up_site(session, address, size);
}

/* Follows whatever the last instruction did. False if there is no step to check. */
WK_HOT bool follow(struct wk_moment *session, struct wk_site *site)
{
    struct wk_truth *truth = &session->truth;
    if (UNLIKELY(site == truth->site) && (site->instruction.flags & WK_INSN_REPEATS))
        return false;
    wk_truth_follow(truth, site);
    const size_t depth = truth->stack->calls.count + truth->logical.count;
    if (UNLIKELY(session->walk.capacity <= 2 * depth) && !truth->failed) {
        wk_snapshot_provide(session, &session->walk);
        wk_session_scout(session);
    }
    if (UNLIKELY(truth->failed))
        wk_session_stop(session);
    return !truth->failed;
}

WK_HOT void arrive(struct wk_moment *session, struct wk_site *site)
{
    session->step++;
    session->truth.site = site;
    session->snapshot.pc = site->address;
    session->snapshot.target = &site->arch->target;
}

/* Brings the truth and the snapshot to `site`. False if there is no step to check. */
WK_HOT bool advance(struct wk_moment *session, struct wk_site *site)
{
    const struct wk_site *from = session->truth.site;
    wk_registers_keep(&session->registers, from ? from->instruction.keeps : 0);
    if (!follow(session, site))
        return false;
    if (UNLIKELY(session->step == session->max_steps)) {
        session->reached_max_steps = true;
        wk_session_stop(session);
        return false;
    }
    struct wk_stack *stack = session->truth.stack;
    if (site->in_anchor && stack->anchor == WK_NO_ANCHOR)
        stack->anchor = stack->calls.count;
    session->outline = wk_outline_of(stack);
    arrive(session, site);
    return true;
}

WK_HOT bool settles_quickly(struct wk_moment *session, const struct wk_examinee *examinee)
{
    const struct wk_site *site = session->truth.site;
    const struct wk_outline *outline = &session->outline;
    return (site->has_repeats && wk_count_repeat(examinee->ledger.repeats,
                                                 wk_situation(outline, site), &session->walk)) ||
           wk_matches_call_stack(&session->truth, outline, &session->walk, site->address);
}

static void examine(struct wk_moment *session, struct wk_examinee *examinee)
{
    struct wk_walk *walk = &session->walk;
    examinee->ledger.checked++;
    if (UNLIKELY(WK_SET_ESCAPE(&session->escape) != 0)) {
        wk_session_record(session, examinee,
                          wk_examinee_recover(session, examinee, &session->walk));
        return;
    }
    const enum wk_verdict ending = wk_examinee_call(session, examinee, walk);
    if (UNLIKELY(ending != WK_EXACT || session->has_extras) || !settles_quickly(session, examinee))
        wk_session_record(session, examinee, ending);
}

static __attribute__((noinline)) void examine_all(struct wk_moment *session)
{
    for (size_t i = 0; i < session->examinee_count; i++)
        if (session->examinees[i].is_asked)
            examine(session, &session->examinees[i]);
}

WK_HOT void check(struct wk_moment *session)
{
    session->truth.site->checks++;
    if (session->examinee_count == 1 && session->examinees->is_asked)
        examine(session, session->examinees);
    else
        examine_all(session);
}

static bool deliver_signal(struct wk_moment *session, const struct wk_site *site)
{
    const struct wk_settings *settings = &session->job->settings;
    const struct wk_site *from = session->truth.site;
    struct wk_function function;
    if (!settings->signal_in)
        session->signal_is_due = session->step + 1 >= settings->signal_step;
    else if (!session->signal_is_due &&
             wk_machine_function_named(session->machine, settings->signal_in, &function))
        session->signal_is_due = site->address == function.start + settings->signal_offset;
    const bool in_delay_slot = from && (from->instruction.flags & WK_INSN_DELAY_SLOT);
    session->signal_delivered =
        session->signal_is_due && !in_delay_slot &&
        wk_machine_interrupt(session->machine, site->address, settings->signal);
    return session->signal_delivered;
}

static void visit(struct wk_moment *session)
{
    const struct wk_replay *replay = session->replay;
    bool wanted = !replay->steps;
    for (; replay->steps && session->replayed < replay->step_count &&
           replay->steps[session->replayed] <= session->step;
         session->replayed++)
        wanted |= replay->steps[session->replayed] == session->step;
    bool go_on = !replay->steps || session->replayed < replay->step_count;
    if (wanted) {
        struct wk_damage damage = {0};
        if (session->job->settings.corruption)
            wk_damage_snapshot(session, &damage);
        go_on &= replay->visit(replay->context, session);
        wk_repair_snapshot(session, &damage);
    }
    if (!go_on)
        wk_session_stop(session);
}

static void check_with_extras(struct wk_moment *session)
{
    struct wk_damage damage;
    const bool corrupts = session->job->settings.corruption != 0;
    if (corrupts)
        wk_damage_snapshot(session, &damage);
    check(session);
    if (corrupts)
        wk_repair_snapshot(session, &damage);
}

static __attribute__((noinline)) void step_with_extras(struct wk_moment *session, uint64_t address,
                                                       uint32_t size)
{
    if (session->stopped)
        return;
    const struct wk_site *from = session->truth.site;
    struct wk_site *site = site_at(session, address, size);
    if (session->job->settings.signal && !session->signal_delivered &&
        deliver_signal(session, site))
        return;
    if (!advance(session, site))
        return;
    if (session->provenance)
        wk_provenance_follow(session->provenance, from);
    if (session->clobbers)
        wk_clobber_below_sp(session);
    if (session->replay)
        visit(session);
    else if (wk_session_in_scope(session) && wk_session_samples(session))
        check_with_extras(session);
}

static __attribute__((noinline)) void step(struct wk_moment *session, uint64_t address,
                                           uint32_t size)
{
    if (advance(session, site_at(session, address, size)) && wk_session_in_scope(session))
        check(session);
}

/* Most instructions follow one that is no call or return, as they did before. That case makes no
 * call until the walker's, and so needs no frame. */
static void on_instruction(uc_engine *engine, uint64_t address, uint32_t size, void *context)
{
    (void)engine;
    struct wk_moment *session = context;
    const struct wk_site *from = session->truth.site;
    if (UNLIKELY(session->has_extras)) {
        step_with_extras(session, address, size);
        return;
    }
    struct wk_site *site = from && from->plain ? from->successors[0] : NULL;
    if (!site || site->address != address || site->unsettled || session->truth.delayed ||
        (site->in_anchor && !session->outline.anchored) || session->step == session->max_steps) {
        step(session, address, size);
        return;
    }
    wk_registers_keep(&session->registers, from->instruction.keeps);
    arrive(session, site);
    if (wk_session_in_scope(session))
        check(session);
}

static void tell_truth(struct wk_moment *session, uint64_t pc,
                       void (*event)(struct wk_truth *truth, struct wk_site *site))
{
    if (session->stopped)
        return;
    wk_registers_forget(&session->registers);
    event(&session->truth, wk_sites_at(&session->sites, pc, 0));
}

static void on_interrupted(void *context, uint64_t pc)
{
    tell_truth(context, pc, wk_truth_interrupted);
}

static void on_handler_entered(void *context, uint64_t return_address)
{
    const struct wk_moment *session = context;
    tell_truth(context, return_address & session->truth.target->code_mask,
               wk_truth_handler_entered);
}

static void on_handler_left(void *context, uint64_t pc)
{
    tell_truth(context, pc, wk_truth_handler_left);
}

static void on_remapped(void *context, uint64_t start, uint64_t end)
{
    struct wk_moment *session = context;
    wk_snapshot_forget_memory(session);
    wk_sites_unsettle(&session->sites, start, end);
}

void wk_session_run(struct wk_moment *session)
{
    const struct wk_machine_events events = {
        .context = session,
        .instruction = on_instruction,
        .interrupted = on_interrupted,
        .handler_entered = on_handler_entered,
        .handler_left = on_handler_left,
        .remapped = on_remapped,
    };
    wk_machine_run(session->machine, &events, &session->ending);
    wk_registers_forget(&session->registers);
    if (session->ending.kind == WK_ENDED_EARLY && !session->stopped)
        wk_truth_guest_faulted(&session->truth, session->ending.cause.message);
    wk_truth_finish(&session->truth);
}
