#include "check/session.h"
#include "judge/expectations.h"

#include <inttypes.h>

/* Why the guest did not run to its end under a sound truth; NULL if it did. */
static char *why_incomplete(const struct wk_moment *session)
{
    const struct wk_settings *settings = &session->job->settings;
    const struct wk_site *site = session->truth.site;
    if (session->truth.failed)
        return wk_strdup(session->truth.failure.message);
    if (session->reached_max_steps && site)
        return wk_format(
            "step limit of %" PRIu64 " reached at %s+0x%" PRIx64 " (raise it with --max-steps)",
            session->max_steps, site->place.function, site->address - site->place.start);
    if (session->ending.kind != WK_ENDED_BY_EXIT)
        return wk_strdup(session->ending.cause.message);
    if (settings->signal && !session->signal_delivered)
        return wk_strdup(session->signal_is_due
                             ? "the signal was never delivered: it was blocked or had no handler"
                             : "the signal was never delivered: its instruction was not reached");
    return NULL;
}

static char *why_nothing_checked(const struct wk_moment *session)
{
    const struct wk_settings *settings = &session->job->settings;
    if (settings->only && *settings->only)
        return wk_strdup("nothing was checked: no function that --only names ran in scope");
    return settings->within ? wk_format("nothing was checked: %s never ran", settings->within)
                            : wk_strdup("nothing was checked");
}

/* An ARM program starts in the C library's instruction set. Its own is that of its `main`. */
static const char *arch_name(const struct wk_image *image)
{
    const struct wk_arch *arch = wk_image_arch(image);
    const struct wk_symbol *own =
        wk_image_notes(image) ? NULL : wk_image_function_named(image, "main");
    if (own)
        arch = wk_arch_in_mode(arch, own->mode_bit);
    return arch->target.name;
}

static struct wk_run *start_run(const struct wk_moment *session, const struct wk_examinee *examinee)
{
    const struct wk_notes *notes = session->notes;
    struct wk_run *run = WK_NEW(struct wk_run);
    run->input = wk_strdup(session->job->input);
    run->arch = wk_strdup(arch_name(session->job->launch.image));
    run->runtime = wk_strdup(notes ? notes->runtime : "native");
    run->walker = wk_strdup(examinee->subject->name);
    run->status = examinee->status;
    run->reason = wk_strdup(examinee->reason);
    return run;
}

static void apply_expectations(const struct wk_moment *session, const struct wk_survey *survey,
                               const struct wk_examinee *examinee, struct wk_run *run)
{
    const struct wk_settings *settings = &session->job->settings;
    if (!session->notes || settings->ignore_expectations || settings->corruption)
        return;
    wk_mark_expected(session->notes, run->walker, run);
    if (examinee->subject->expect_as)
        wk_mark_expected(session->notes, examinee->subject->expect_as, run);
    /* What a run did not look at, it cannot have failed to find. */
    const bool narrowed = run->sampled || settings->within || (settings->only && *settings->only);
    if (run->status == WK_RUN_COMPLETE && !narrowed)
        wk_list_unmet(session->notes, survey, &examinee->ledger, run);
}

static void finish_run(const struct wk_moment *session, struct wk_survey *survey,
                       struct wk_examinee *examinee, struct wk_run *run)
{
    const enum wk_detail detail = session->job->settings.detail;
    /* There is no telling for how long the truth had been wrong. */
    if (session->truth.lost)
        wk_ledger_withdraw_faults(&examinee->ledger);
    const bool saw_every_check = !run->reason && !session->truth.lost;
    if (!run->reason)
        run->reason = why_incomplete(session);
    if (!run->reason && !examinee->ledger.checked)
        run->reason = why_nothing_checked(session);
    run->status = run->reason ? WK_RUN_INCOMPLETE : WK_RUN_COMPLETE;
    run->steps = session->step;
    run->sampled = session->sampled;
    run->guest_exited = session->ending.kind == WK_ENDED_BY_EXIT && !session->notes;
    run->guest_status = run->guest_exited ? session->ending.status : 0;
    run->has_guard = examinee->walker->features & WK_HAS_GUARD;
    wk_fill_counts(&examinee->ledger, run);
    wk_fill_findings(survey, &examinee->ledger, run);
    apply_expectations(session, survey, examinee, run);
    if (detail != WK_DETAIL_NONE)
        wk_fill_details(survey, detail == WK_DETAIL_ALL, run);
    if (detail == WK_DETAIL_ALL && saw_every_check)
        wk_fill_listing(survey, &examinee->ledger, run);
}

static bool names_exist(const struct wk_moment *session, struct wk_error *error)
{
    const struct wk_settings *settings = &session->job->settings;
    const char *const names[] = {settings->within, settings->entry_stub, settings->signal_in};
    struct wk_function found;
    for (size_t i = 0; i < WK_COUNT(names); i++)
        if (names[i] && !wk_machine_function_named(session->machine, names[i], &found))
            return wk_fail(error, "%s: no function is named %s", session->job->input, names[i]);
    return true;
}

static bool run_guest(struct wk_moment *session, struct wk_error *error)
{
    /* A library's symbols appear only once the guest has loaded it. */
    const bool may_load_more =
        wk_image_layout(session->job->launch.image)->interpreter || session->job->launch.perf_map;
    if (!may_load_more && !names_exist(session, error))
        return false;
    wk_session_run(session);
    return session->ending.kind != WK_ENDED_BY_EXIT || names_exist(session, error);
}

bool wk_job_run(const struct wk_job *job, struct wk_warden *warden, struct wk_run **runs,
                struct wk_error *error)
{
    struct wk_moment *session = wk_session_create(job, warden, NULL, error);
    if (!session)
        return false;
    if (session->machine && !run_guest(session, error)) {
        wk_session_destroy(session);
        return false;
    }
    struct wk_survey survey;
    wk_survey_init(&survey, &session->sites);
    for (size_t i = 0; i < job->subject_count; i++) {
        struct wk_examinee *examinee = &session->examinees[i];
        const bool took_part = examinee->is_open;
        wk_examinee_close(session, examinee);
        runs[i] = start_run(session, examinee);
        if (took_part)
            finish_run(session, &survey, examinee, runs[i]);
    }
    if (job->finished && session->machine)
        job->finished(job->context, session, runs);
    wk_survey_clear(&survey);
    wk_session_destroy(session);
    return true;
}
