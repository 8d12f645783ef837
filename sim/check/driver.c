#include "check/driver.h"

#include "check/step.h"
#include "truth/stack.h"

static struct wk_site *go_to(struct wk_session *session, struct wk_shown_step step)
{
    wk_machine_set(session->machine, WK_REG_PC, step.pc);
    return wk_sites_at(&session->sites, NULL, step.pc & session->sites.arch->target.code_mask,
                       step.size);
}

void wk_driver_call(struct wk_session *session, struct wk_shown_step call,
                    struct wk_shown_step entry, uint64_t return_address)
{
    struct wk_truth *truth = &session->thread->truth;
    struct wk_site *from = go_to(session, call);
    const struct wk_site *to = go_to(session, entry);
    session->step = entry.number - 1;
    wk_registers_forget(truth->registers);
    wk_stack_call(truth, from, to, return_address & truth->target->code_mask,
                  wk_call_push_size(truth->target));
    truth->stack->bookmark = 1;
}

void wk_driver_set_register(struct wk_session *session, int32_t dense, const uint64_t value[2])
{
    struct wk_registers *registers = &session->thread->registers;
    wk_emulator_set_wide(registers->emulator, dense, value);
    if (dense < WK_CACHED_REGISTERS && (registers->existing >> dense & 1)) {
        registers->cache->registers[dense] = value[0];
        registers->maybe_written |= registers->all_written & WK_SAVED_BITS;
    } else {
        registers->maybe_written |= registers->all_written;
    }
}

void wk_driver_step(struct wk_session *session, struct wk_shown_step step)
{
    struct wk_site *site = go_to(session, step);
    session->step = step.number - 1;
    wk_step_finish(session, NULL, site);
}

void wk_driver_return(struct wk_session *session, uint64_t unrestored, uint64_t changed,
                      struct wk_shown_step returning)
{
    struct wk_truth *truth = &session->thread->truth;
    const struct wk_call *call = wk_newest_call(truth->stack);
    wk_announce(truth, NULL, 0);
    wk_announce_departure(truth, truth->stack, call,
                          (struct wk_departure){WK_RETURNED, unrestored, call->frame.pc});
    if (changed && truth->setup.returns_changed) {
        const uint64_t step = session->step;
        truth->site = go_to(session, returning);
        session->step = returning.number;
        truth->setup.returns_changed(truth->setup.context, call, changed);
        session->step = step;
    }
    wk_stack_abandon(truth, truth->stack, 0);
}
