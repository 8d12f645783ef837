#include "check/threads.h"

#include "check/session.h"
#include "result/run.h"
#include "truth/threads.h"

#include <inttypes.h>

void wk_on_pause_wanted(void *context, uint64_t step)
{
    struct wk_session *session = context;
    session->pause_step = step;
    session->quick.until = WK_MIN(session->quick.until, step);
}

void wk_on_thread_switch(void *context, const struct wk_thread_switch *change)
{
    struct wk_session *session = context;
    session->quick.until = 0;
    session->thread->snapshot.thread_id = change->to;
    wk_truth_switch_thread(&session->thread->truth, change);
    if (session->provenance)
        wk_provenance_switch_thread(session->provenance, change);
}

/* A switch of threads settles the faults that a non-local jump might still have excused. None is
 * under way at a call or at the head of a loop, so turns end there. A return is accounted for at
 * the next step, and so is never parted from it. */
bool wk_offer_pause(struct wk_session *session, uint64_t address)
{
    const struct wk_truth *truth = &session->thread->truth;
    const struct wk_site *from = truth->site;
    if (!from || from->instruction.flow == WK_FLOW_RETURN ||
        (from->instruction.flags & WK_INSN_DELAY_SLOT) ||
        (truth->delayed && truth->delayed->instruction.flow == WK_FLOW_RETURN))
        return false;
    const struct wk_site *branch = truth->delayed ? truth->delayed : from;
    const bool is_good = branch->instruction.flow == WK_FLOW_CALL ||
                         (branch->instruction.flow == WK_FLOW_PLAIN && address <= branch->address);
    return wk_machine_pause(session->machine, address, is_good);
}

static bool is_inside_elsewhere(struct wk_elsewhere *elsewhere, const struct wk_truth *truth)
{
    while (elsewhere->inside.count) {
        const struct wk_stack *stack =
            wk_map_get(&truth->stacks, elsewhere->inside.items[elsewhere->inside.count - 1]);
        if (stack && stack->bookmark != WK_NO_BOOKMARK)
            return true;
        elsewhere->inside.count--;
    }
    return false;
}

static void remember_inside(struct wk_elsewhere *elsewhere)
{
    WK_EACH (serial, &elsewhere->inside)
        if (*serial == elsewhere->stack)
            return;
    WK_APPEND(&elsewhere->inside, elsewhere->stack);
}

void wk_count_elsewhere(struct wk_session *session)
{
    struct wk_elsewhere *elsewhere = &session->elsewhere;
    const struct wk_truth *truth = &session->thread->truth;
    const bool is_inside = truth->stack->bookmark != WK_NO_BOOKMARK;
    const bool is_same_stack = elsewhere->stack == truth->stack->base.serial;
    elsewhere->count += elsewhere->is_left_out ? session->step - elsewhere->counted_to : 0;
    if (!is_same_stack && elsewhere->was_inside)
        remember_inside(elsewhere);
    if (!is_same_stack || is_inside != elsewhere->was_inside)
        elsewhere->is_left_out = !is_inside && is_inside_elsewhere(elsewhere, truth);
    elsewhere->stack = truth->stack->base.serial;
    elsewhere->was_inside = is_inside;
    elsewhere->counted_to = session->step;
    if (elsewhere->is_left_out && !elsewhere->step)
        elsewhere->step = session->step;
}

static void add_note(struct wk_run *run, const char *kind, char *text, uint64_t count,
                     uint64_t step)
{
    wk_run_add_note(
        run, &(struct wk_note){.kind = (char *)kind, .text = text, .count = count, .step = step});
    free(text);
}

void wk_report_process(const struct wk_session *session, struct wk_run *run)
{
    const struct wk_elsewhere *elsewhere = &session->elsewhere;
    const uint64_t rest = elsewhere->is_left_out ? session->step + 1 - elsewhere->counted_to : 0;
    if (elsewhere->step)
        add_note(run, "outside-within",
                 wk_format("while %s was in progress, code that it had not called ran on another "
                           "thread or stack, "
                           "and was not checked",
                           session->job->settings.within),
                 elsewhere->count + rest, elsewhere->step);
    const struct wk_refusal *refusal;
    for (size_t i = 0; (refusal = wk_machine_refusal(session->machine, i)); i++)
        add_note(run, "refused-call",
                 wk_format("%s failed with %s", refusal->call, refusal->reason), refusal->count,
                 refusal->step);
    for (size_t i = 0; !wk_machine_has_threads(session->machine) && i < run->finding_count; i++)
        run->findings[i]->thread = 0;
}
