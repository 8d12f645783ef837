/* Every call into a walker, and the way back if it does not return. */
#include "base/names.h"
#include "check/ask.h"

#include <inttypes.h>
#include <stdio.h>

/* Makes one call under the warden. False after a mishap. */
static bool protect(struct wk_moment *session, struct wk_examinee *examinee,
                    void (*call)(struct wk_examinee *examinee, void *argument), void *argument)
{
    struct wk_warden *warden = session->warden;
    volatile bool returned = false;
    warden->escape = &session->escape;
    if (WK_SET_ESCAPE(&session->escape) == 0) {
        if (wk_warden_enter(warden, examinee->walker)) {
            call(examinee, argument);
            returned = true;
        } else {
            session->escape.mishap = wk_warden_take_death(warden);
        }
    }
    wk_warden_leave(warden);
    return returned;
}

struct opening {
    struct wk_setup setup;
    enum wk_open_status status;
};

static void call_open(struct wk_examinee *examinee, void *argument)
{
    struct opening *opening = argument;
    opening->status = examinee->walker->open(&opening->setup, &examinee->state);
}

static void call_close(struct wk_examinee *examinee, void *argument)
{
    (void)argument;
    examinee->walker->close(examinee->state);
}

static char *why_not_applicable(const struct wk_walker *walker, const struct wk_notes *notes)
{
    const char *runtime = notes ? notes->runtime : "native";
    const uint32_t lacking = notes ? walker->needs & ~notes->provides : 0;
    if (!wk_list_has(walker->runtimes ? walker->runtimes : "native", runtime))
        return wk_format("does not walk the %s runtime", runtime);
    if (lacking & WK_NEEDS_FRAME_POINTERS)
        return wk_strdup("needs frame pointers");
    return lacking & WK_NEEDS_RIGHT_TABLES ? wk_strdup("needs right unwind tables") : NULL;
}

bool wk_examinee_open(struct wk_moment *session, struct wk_examinee *examinee,
                      struct wk_error *error)
{
    const struct wk_subject *subject = examinee->subject;
    examinee->walker = subject->walker;
    examinee->reason = why_not_applicable(subject->walker, session->notes);
    examinee->status = WK_RUN_NOT_APPLICABLE;
    if (examinee->reason)
        return true;
    const struct wk_module program = wk_image_module(session->job->launch.image, 0);
    struct opening opening = {.setup = {
                                  .size = sizeof opening.setup,
                                  .target = &wk_image_arch(session->job->launch.image)->target,
                                  .runtime = session->notes ? session->notes->runtime : "native",
                                  .options = subject->options ? subject->options : "",
                                  .data = subject->walker->data,
                                  .program = &program,
                              }};
    if (subject->walker->open && !protect(session, examinee, call_open, &opening)) {
        examinee->status = WK_RUN_INCOMPLETE;
        examinee->reason = wk_format("the walker did not come back from `open`: %s",
                                     session->escape.mishap.detail);
        return true;
    }
    const char *reason = opening.setup.reason ? opening.setup.reason : "no reason given";
    if (opening.status == WK_OPEN_NOT_APPLICABLE) {
        examinee->reason = wk_strdup(reason);
        return true;
    }
    if (opening.status != WK_OPEN_READY)
        return wk_fail(error, "walker %s: %s", subject->name, reason);
    examinee->status = WK_RUN_COMPLETE;
    examinee->is_open = examinee->is_asked = true;
    return true;
}

void wk_examinee_close(struct wk_moment *session, struct wk_examinee *examinee)
{
    const bool was_open = examinee->is_open;
    examinee->is_open = examinee->is_asked = false;
    if (was_open && examinee->walker->close && !protect(session, examinee, call_close, NULL) &&
        !examinee->reason) {
        examinee->status = WK_RUN_INCOMPLETE;
        examinee->reason = wk_format("the walker did not come back from `close`: %s",
                                     session->escape.mishap.detail);
    }
}

static enum wk_verdict suffer(struct wk_moment *session, enum wk_verdict verdict,
                              const char *detail)
{
    session->escape.mishap = (struct wk_mishap){.verdict = verdict};
    snprintf(session->escape.mishap.detail, sizeof session->escape.mishap.detail, "%s",
             detail ? detail : "");
    return verdict;
}

static void retire(struct wk_moment *session, struct wk_examinee *examinee)
{
    session->adapter_gave_up = false;
    session->quick.until = 0;
    examinee->is_asked = false;
    examinee->status = WK_RUN_INCOMPLETE;
    examinee->reason = wk_format(
        "the walker died or hung too often, and was not asked after step %" PRIu64, session->step);
}

/* True if it was over. */
static bool cut_to_budget(struct wk_walk *walk)
{
    const bool was_over = WK_MAX(walk->count, walk->pc_count) > walk->capacity;
    walk->count = WK_MIN(walk->count, walk->capacity);
    walk->pc_count = WK_MIN(walk->pc_count, walk->capacity);
    return was_over;
}

enum wk_verdict wk_examinee_ending(struct wk_moment *session, struct wk_examinee *examinee,
                                   struct wk_walk *walk, enum wk_walk_status status)
{
    if (status == WK_WALK_DONE && session->snapshot.reads_left >= 0 && wk_walk_is_sound(walk))
        return WK_EXACT;
    if (session->adapter_gave_up)
        retire(session, examinee);
    if (cut_to_budget(walk))
        return suffer(session, WK_HANG, "used up its budget of frames");
    if (status == WK_WALK_CRASHED)
        return suffer(session, WK_CRASH, walk->reason);
    if (session->snapshot.reads_left < 0)
        return suffer(session, WK_HANG, "used up its budget of reads");
    if (status == WK_WALK_DONE)
        return suffer(session, WK_CRASH, "gave both pcs and frames");
    if (status == WK_WALK_PACKED)
        return wk_unpack_walk(&session->snapshot, walk)
                   ? WK_EXACT
                   : suffer(session, WK_CRASH, "returned a malformed packed walk");
    if (status == WK_WALK_HUNG)
        return suffer(session, WK_HANG, walk->reason ? walk->reason : "used up its budget");
    if (status == WK_WALK_WILD_READ)
        return suffer(session, WK_WILD_READ, walk->reason);
    return status == WK_WALK_DECLINED ? WK_DECLINED
                                      : suffer(session, WK_CRASH, "returned an unknown status");
}

enum wk_verdict wk_examinee_recover(struct wk_moment *session, struct wk_examinee *examinee,
                                    struct wk_walk *walk)
{
    wk_warden_leave(session->warden);
    cut_to_budget(walk);
    if (session->escape.mishap.give_up)
        retire(session, examinee);
    return session->escape.mishap.verdict;
}

enum wk_verdict wk_examinee_ask(struct wk_moment *session, struct wk_examinee *examinee,
                                struct wk_walk *walk)
{
    if (WK_SET_ESCAPE(&session->escape) != 0)
        return wk_examinee_recover(session, examinee, walk);
    enum wk_walk_status status;
    return wk_examinee_call(session, examinee, walk, &status)
               ? wk_examinee_ending(session, examinee, walk, status)
               : wk_examinee_recover(session, examinee, walk);
}
