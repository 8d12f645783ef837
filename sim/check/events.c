/* Runs a session's machine, and passes on what it reports. */
#include "check/driver.h"
#include "check/quick.h"
#include "check/scout.h"
#include "check/snapshot.h"
#include "truth/exceptions.h"
#include "worker/interrupt.h"

/* The site at `pc`; NULL if the session has stopped. */
static struct wk_site *prepare_for_event(struct wk_session *session, uint64_t pc)
{
    if (session->state != WK_SESSION_RUNNING)
        return NULL;
    session->quick.until = 0;
    wk_registers_forget(&session->thread->registers);
    return wk_sites_at(&session->sites, NULL, pc, 0);
}

static void tell_truth(struct wk_session *session, uint64_t pc,
                       void (*event)(struct wk_truth *truth, struct wk_site *site))
{
    struct wk_site *site = prepare_for_event(session, pc);
    if (site)
        event(&session->thread->truth, site);
}

static void on_interrupted(void *context, uint64_t pc)
{
    tell_truth(context, pc, wk_truth_interrupted);
}

static void on_handler_entered(void *context, uint64_t return_address)
{
    const struct wk_session *session = context;
    tell_truth(context, return_address & session->sites.arch->target.code_mask,
               wk_truth_handler_entered);
}

static void on_handler_left(void *context, uint64_t pc)
{
    tell_truth(context, pc, wk_truth_handler_left);
}

static void on_exception_left(void *context, uint64_t exception_return, uint64_t pc)
{
    struct wk_session *session = context;
    struct wk_site *site = prepare_for_event(session, pc);
    if (site)
        wk_truth_exception_left(&session->thread->truth, exception_return, site);
}

static void on_remapped(void *context, uint64_t start, uint64_t end)
{
    struct wk_session *session = context;
    wk_snapshot_forget_memory(session->thread);
    session->quick.until = 0;
    wk_sites_unsettle(&session->sites, start, end);
}

void wk_session_run(struct wk_session *session)
{
    const struct wk_machine_events events = {
        .context = session,
        .instruction = wk_on_instruction,
        .steps = &session->step,
        .pause_wanted = wk_on_pause_wanted,
        .switched = wk_on_thread_switch,
        .interrupted = on_interrupted,
        .handler_entered = on_handler_entered,
        .handler_left = on_handler_left,
        .exception_left = on_exception_left,
        .remapped = on_remapped,
    };
    const struct wk_driver *driver = session->job->launch.driver;
    if (!driver)
        wk_machine_run(session->machine, &events, &session->ending);
    else if (!driver->drive(driver->context, session, &session->ending.cause))
        session->ending.kind = WK_ENDED_EARLY;
    session->foresight->furthest_step = WK_MAX(session->foresight->furthest_step, session->step);
    /* The guest may have ended only because the interruption cut its input short. */
    if (session->state == WK_SESSION_RUNNING && wk_is_interrupted())
        session->state = WK_SESSION_INTERRUPTED;
    struct wk_thread *thread = session->thread;
    wk_registers_forget(&thread->registers);
    /* The last return may be all that shows what an earlier jump was. */
    if (thread->truth.learner && session->ending.pc)
        wk_truth_follow(&thread->truth, wk_sites_at(&session->sites, NULL, session->ending.pc, 0));
    wk_truth_finish(&thread->truth);
}

void wk_session_stop(struct wk_session *session)
{
    session->state = WK_SESSION_STOPPED;
    session->quick.until = 0;
    wk_machine_stop(session->machine);
}
