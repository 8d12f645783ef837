/* What happens before an instruction, in general. quick.c stands in for this where it can. */
#include "check/step.h"
#include "check/ask.h"

enum {
    /* A prime, so that a guest's loop does not meet it at the same depth each time. */
    STEPS_BETWEEN_CHORES = 1021,
};

struct wk_site *wk_session_look_up_site(struct wk_moment *session, uint64_t address, uint32_t size)
{
    struct wk_site *from = session->truth.site;
    struct wk_site *site = wk_sites_at(&session->sites, address, size ? size : UINT32_MAX);
    if (from) {
        from->successors[1] = from->successors[0];
        from->successors[0] = site;
    }
    return site;
}

static void examine(struct wk_moment *session, struct wk_examinee *examinee)
{
    examinee->ledger.checked++;
    if (WK_SET_ESCAPE(&session->escape) != 0) {
        wk_session_record(session, examinee,
                          wk_examinee_recover(session, examinee, &session->walk));
        return;
    }
    enum wk_walk_status status;
    if (wk_examinee_call(session, examinee, &session->walk, &status))
        wk_session_conclude(session, examinee, status);
    else
        wk_session_record(session, examinee,
                          wk_examinee_recover(session, examinee, &session->walk));
}

static void check(struct wk_moment *session)
{
    session->truth.site->checks++;
    for (size_t i = 0; i < session->examinee_count; i++)
        if (session->examinees[i].is_asked)
            examine(session, &session->examinees[i]);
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

/* Brings the truth to `site`. False if there is no step to check. */
static bool advance(struct wk_moment *session, struct wk_site *site)
{
    struct wk_truth *truth = &session->truth;
    if (truth->site)
        wk_session_leave(session, truth->site);
    else
        wk_registers_forget(&session->registers);
    if (site == truth->site && (site->instruction.flags & WK_INSN_REPEATS))
        return false;
    wk_truth_follow(truth, site);
    return true;
}

/* False if the run stops here. */
static bool enter(struct wk_moment *session, struct wk_site *site)
{
    struct wk_truth *truth = &session->truth;
    if (wk_session_is_short_of_frames(session) && !truth->failed) {
        wk_snapshot_provide(session, &session->walk);
        wk_session_scout(session);
    }
    session->reached_max_steps = !truth->failed && session->step == session->max_steps;
    if (truth->failed || session->reached_max_steps) {
        wk_session_stop(session);
        return false;
    }
    if (site->in_anchor && truth->stack->anchor == WK_NO_ANCHOR)
        truth->stack->anchor = truth->stack->calls.count;
    session->outline = wk_outline_of(truth->stack);
    session->snapshot.target = &site->arch->target;
    wk_session_arrive(session, site);
    return true;
}

static void step_with_extras(struct wk_moment *session, uint64_t address, uint32_t size)
{
    if (session->stopped)
        return;
    const struct wk_site *from = session->truth.site;
    struct wk_site *site = wk_session_site_at(session, address, size);
    if (session->job->settings.signal && !session->signal_delivered &&
        deliver_signal(session, site))
        return;
    if (!advance(session, site) || !enter(session, site))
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

static void do_chores(struct wk_moment *session)
{
    /* The tracing of values needs to hear of every store. */
    if (session->step && !session->provenance)
        wk_machine_quicken_stores(
            session->machine,
            wk_arch_get(session->sites.arch, session->registers.engine, session->truth.target->sp));
    session->next_chores = session->step + STEPS_BETWEEN_CHORES;
}

void wk_session_finish_step(struct wk_moment *session, struct wk_site *site)
{
    session->quick.until = 0;
    if (!enter(session, site) || !wk_session_in_scope(session))
        return;
    check(session);
    wk_session_allow_quick_steps(session, WK_MIN(session->max_steps, session->next_chores));
}

void wk_session_step(struct wk_moment *session, uint64_t address, uint32_t size)
{
    if (session->step >= session->next_chores)
        do_chores(session);
    if (session->has_extras) {
        step_with_extras(session, address, size);
        return;
    }
    struct wk_site *site = wk_session_site_at(session, address, size);
    if (advance(session, site))
        wk_session_finish_step(session, site);
}

static void tell_truth(struct wk_moment *session, uint64_t pc,
                       void (*event)(struct wk_truth *truth, struct wk_site *site))
{
    if (session->stopped)
        return;
    session->quick.until = 0;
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
        .instruction = wk_session_on_instruction,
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
