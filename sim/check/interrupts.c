/* Interrupts made on purpose: a signal, and what one would overwrite below sp. */
#include "check/session.h"

enum {
    CLOBBERED_BYTES = 256,
    CLOBBER_BYTE = 0xde,
};

struct signal_state {
    bool is_due;
    bool is_delivered;
};

static bool deliver_signal(void *state, struct wk_session *session, const struct wk_site *site)
{
    struct signal_state *signal = state;
    const struct wk_settings *settings = &session->job->settings;
    const struct wk_site *from = session->thread->truth.site;
    struct wk_function function;
    if (signal->is_delivered)
        return false;
    if (!settings->signal_in)
        signal->is_due = session->step + 1 >= settings->signal_step;
    else if (!signal->is_due &&
             wk_machine_function_named(session->machine, settings->signal_in, &function))
        signal->is_due = site->address == function.start + settings->signal_offset;
    const bool in_delay_slot = from && (from->instruction.flags & WK_INSN_DELAY_SLOT);
    signal->is_delivered = signal->is_due && !in_delay_slot &&
                           wk_machine_interrupt(session->machine, site->address, settings->signal);
    return signal->is_delivered;
}

static void report_signal(const void *state, struct wk_run *run)
{
    const struct signal_state *signal = state;
    if (!run->reason && !signal->is_delivered)
        run->reason = wk_format("the signal was never delivered: %s",
                                signal->is_due ? "it was blocked or had no handler"
                                               : "its instruction was not reached");
}

void wk_add_signal_hook(struct wk_session *session)
{
    if (session->job->settings.signal)
        WK_APPEND(&session->hooks,
                  (struct wk_step_hook){WK_NEW(struct signal_state), .diverts = deliver_signal,
                                        .report = report_signal});
}

static void clobber_below_sp(void *state, struct wk_session *session, const struct wk_site *from)
{
    (void)state, (void)from;
    const struct wk_target *target = session->thread->snapshot.target;
    const uint64_t sp = wk_truth_stack_top(&session->thread->truth);
    const struct wk_range stack = wk_machine_stack(session->machine, sp);
    if (stack.start >= stack.end || sp < stack.start + target->red_zone)
        return;
    const uint64_t end = (sp - target->red_zone) & -(uint64_t)target->word_size;
    const struct wk_range range = {end - WK_MIN(end - stack.start, (uint64_t)CLOBBERED_BYTES), end};
    for (uint64_t at = range.start; at < range.end;) {
        const struct wk_region *region = wk_machine_region(session->machine, at);
        if (!region || !(region->permissions & WK_PROT_WRITE))
            return;
        const uint64_t size = WK_MIN(range.end, region->end) - at;
        memset(region->host + (at - region->start), CLOBBER_BYTE, size);
        at += size;
    }
    if (session->provenance)
        wk_provenance_overwritten(session->provenance, range);
}

void wk_add_clobber_hook(struct wk_session *session)
{
    if (session->job->settings.clobber_below_sp ||
        (session->scenario && session->scenario->clobber_below_sp))
        WK_APPEND(&session->hooks, (struct wk_step_hook){.arrived = clobber_below_sp});
}
