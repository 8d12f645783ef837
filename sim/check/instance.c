#include "base/names.h"
#include "base/runtimes.h"
#include "check/verdict.h"

#include <inttypes.h>
#include <stdio.h>

#define UNREADABLE_REASON "gave a `reason` that cannot be read"

/* Makes one call under the worker. False if it did not return. */
static bool protect(struct wk_session *session, struct wk_instance *instance,
                    void (*call)(struct wk_instance *instance, void *argument), void *argument)
{
    struct wk_worker *worker = session->worker;
    volatile bool returned = false;
    worker->recovery = &session->scratch.recovery;
    if (WK_SET_JUMP(&session->scratch.recovery) == 0) {
        if (wk_worker_enter(worker, instance->walker)) {
            call(instance, argument);
            returned = true;
        } else {
            session->scratch.recovery.crash = wk_worker_take_death(worker);
        }
    }
    wk_worker_leave(worker);
    return returned;
}

struct opening {
    struct wk_setup setup;
    enum wk_open_status status;
};

static void call_open(struct wk_instance *instance, void *argument)
{
    struct opening *opening = argument;
    opening->status = instance->walker->open(&opening->setup, &instance->state);
}

static void call_close(struct wk_instance *instance, void *argument)
{
    (void)argument;
    instance->walker->close(instance->state);
}

static void read_text(struct wk_instance *instance, void *text)
{
    (void)instance;
    for (const volatile char *letter = text; *letter; letter++)
        continue;
}

/* For text that a walker gives. NULL is in order. */
static bool is_readable(struct wk_session *session, struct wk_instance *instance, const char *text)
{
    return !text || protect(session, instance, read_text, (void *)text);
}

static char *why_not_applicable(const struct wk_walker *walker, const struct wk_session *session)
{
    const char *runtime = wk_session_runtime(session);
    const uint32_t lacking = session->scenario ? walker->needs & ~session->scenario->provides : 0;
    /* A walker that names no runtime, as one in the guest cannot, is taken to be the file's. */
    const bool is_taken = session->job->runtime_file && !walker->runtimes;
    if (!is_taken && !wk_list_has(wk_runtimes_of(walker), runtime))
        return wk_format("does not walk the %s runtime", runtime);
    if (lacking & WK_NEEDS_FRAME_POINTERS)
        return wk_strdup("needs frame pointers");
    return lacking & WK_NEEDS_RIGHT_TABLES ? wk_strdup("needs right unwind tables") : NULL;
}

bool wk_instance_open(struct wk_session *session, struct wk_instance *instance,
                      struct wk_error *error)
{
    const struct wk_walker_config *config = instance->config;
    instance->walker = config->walker;
    instance->reason = why_not_applicable(config->walker, session);
    instance->status = WK_RUN_NOT_APPLICABLE;
    if (instance->reason)
        return true;
    const struct wk_module program = wk_image_module(session->job->launch.image, 0);
    struct opening opening = {.setup = {
                                  .size = sizeof opening.setup,
                                  .target = &wk_image_arch(session->job->launch.image)->target,
                                  .runtime = wk_session_runtime(session),
                                  .options = config->options ? config->options : "",
                                  .data = config->walker->data,
                                  .program = &program,
                              }};
    if (config->walker->open && !protect(session, instance, call_open, &opening)) {
        instance->status = WK_RUN_INCOMPLETE;
        instance->reason = wk_format("the walker did not come back from `open`: %s",
                                     session->scratch.recovery.crash.detail);
        return true;
    }
    if (opening.status != WK_OPEN_READY && !is_readable(session, instance, opening.setup.reason))
        return wk_fail(error, "walker %s: `open` " UNREADABLE_REASON, config->name);
    const char *reason = opening.setup.reason ? opening.setup.reason : "no reason given";
    if (opening.status == WK_OPEN_NOT_APPLICABLE) {
        instance->reason = wk_strdup(reason);
        return true;
    }
    if (opening.status != WK_OPEN_READY)
        return wk_fail(error, "walker %s: %s", config->name, reason);
    instance->status = WK_RUN_COMPLETE;
    instance->is_open = instance->is_asked = true;
    return true;
}

void wk_instance_close(struct wk_session *session, struct wk_instance *instance)
{
    const bool was_open = instance->is_open;
    instance->is_open = instance->is_asked = false;
    if (was_open && instance->walker->close && !protect(session, instance, call_close, NULL) &&
        !instance->reason) {
        instance->status = WK_RUN_INCOMPLETE;
        instance->reason = wk_format("the walker did not come back from `close`: %s",
                                     session->scratch.recovery.crash.detail);
    }
}

static enum wk_verdict record_crash(struct wk_session *session, enum wk_verdict verdict,
                                    const char *detail)
{
    session->scratch.recovery.crash = (struct wk_crash_record){.verdict = verdict};
    snprintf(session->scratch.recovery.crash.detail, sizeof session->scratch.recovery.crash.detail,
             "%s", detail ? detail : "");
    return verdict;
}

static void retire(struct wk_session *session, struct wk_instance *instance)
{
    session->scratch.adapter_gave_up = false;
    session->quick.until = 0;
    instance->is_asked = false;
    instance->status = WK_RUN_INCOMPLETE;
    instance->reason = wk_format(
        "the walker died or hung too often, and was not asked after step %" PRIu64, session->step);
}

/* True if it was over. */
static bool cut_to_budget(struct wk_walk *walk)
{
    const bool was_over = WK_MAX(walk->count, walk->pc_count) > walk->capacity;
    walk->claim_count = WK_MIN(walk->claim_count, walk->claim_capacity);
    walk->count = WK_MIN(walk->count, walk->capacity);
    walk->pc_count = WK_MIN(walk->pc_count, walk->capacity);
    return was_over;
}

struct walking {
    struct wk_snapshot *snapshot;
    struct wk_walk *walk;
    enum wk_walk_status status;
};

static void call_walk(struct wk_instance *instance, void *argument)
{
    struct walking *walking = argument;
    walking->status = instance->walker->walk(instance->state, walking->snapshot, walking->walk);
}

enum wk_walk_status wk_instance_walk(struct wk_session *session, struct wk_instance *instance,
                                     struct wk_walk *walk)
{
    struct walking walking = {&session->thread->snapshot, walk, WK_WALK_ABORTED};
    wk_walk_start(session, walk);
    protect(session, instance, call_walk, &walking);
    return walking.status;
}

static enum wk_verdict ending_of(struct wk_session *session, struct wk_instance *instance,
                                 struct wk_walk *walk, enum wk_walk_status status)
{
    if (status == WK_WALK_DONE && wk_walk_is_sound(session, walk, status))
        return WK_EXACT;
    const bool was_aborted = status == WK_WALK_ABORTED;
    if (was_aborted ? session->scratch.recovery.crash.give_up : session->scratch.adapter_gave_up)
        retire(session, instance);
    const bool was_over_budget = cut_to_budget(walk);
    if (was_aborted)
        return session->scratch.recovery.crash.verdict;
    if (was_over_budget)
        return record_crash(session, WK_HANG, "used up its budget of frames");
    if (status != WK_WALK_DONE && status != WK_WALK_PACKED &&
        !is_readable(session, instance, walk->reason)) {
        walk->reason = NULL;
        return record_crash(session, WK_CRASH, UNREADABLE_REASON);
    }
    if (status == WK_WALK_CRASHED)
        return record_crash(session, WK_CRASH, walk->reason);
    if (session->thread->snapshot.reads_left < 0)
        return record_crash(session, WK_HANG, "used up its budget of reads");
    if (status == WK_WALK_DONE)
        return record_crash(session, WK_CRASH, "gave both pcs and frames");
    if (status == WK_WALK_PACKED)
        return wk_unpack_walk(&session->thread->snapshot, walk)
                   ? WK_EXACT
                   : record_crash(session, WK_CRASH, "returned a malformed packed walk");
    if (status == WK_WALK_HUNG)
        return record_crash(session, WK_HANG, walk->reason ? walk->reason : "used up its budget");
    if (status == WK_WALK_WILD_READ)
        return record_crash(session, WK_WILD_READ, walk->reason);
    return status == WK_WALK_DECLINED
               ? WK_DECLINED
               : record_crash(session, WK_CRASH, "returned an unknown status");
}

enum wk_verdict wk_instance_accept(struct wk_session *session, struct wk_instance *instance,
                                   struct wk_walk *walk, enum wk_walk_status status)
{
    const enum wk_verdict ending = ending_of(session, instance, walk, status);
    wk_list_pcs(walk);
    if (instance->config->conventions && ending != WK_DECLINED) {
        wk_view_true_frames(session);
        wk_undo_conventions(instance->config->conventions, &session->sites,
                            &session->scratch.frames, walk);
    }
    return ending;
}
