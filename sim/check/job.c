#include "check/described.h"
#include "check/identity.h"
#include "check/restores.h"
#include "check/scope.h"
#include "check/scout.h"
#include "judge/expectations.h"
#include "result/run.h"
#include "worker/interrupt.h"

#include <inttypes.h>

/* Why the guest did not run to its end; NULL if it did. */
static char *why_incomplete(const struct wk_session *session)
{
    const struct wk_site *site = session->thread->truth.site;
    if (session->thread->truth.failed)
        return wk_strdup(session->thread->truth.failure.message);
    if (session->state == WK_SESSION_OUT_OF_STEPS && site)
        return wk_format(
            "step limit of %" PRIu64 " reached at %s+0x%" PRIx64 " (raise it with --max-steps)",
            session->max_steps, site->place.function, site->address - site->place.start);
    if (session->state == WK_SESSION_INTERRUPTED)
        return wk_format("interrupted at step %" PRIu64 "%s", session->step,
                         session->thread->hindsight.blamed_callees.count &&
                                 wk_urgency() > WK_WIND_UP
                             ? ", with no time to confirm the findings on registers"
                             : "");
    if (session->ending.kind != WK_ENDED_BY_EXIT)
        return wk_strdup(session->ending.cause.message);
    return NULL;
}

static char *why_nothing_checked(const struct wk_session *session)
{
    const struct wk_settings *settings = &session->job->settings;
    if (settings->only && *settings->only)
        return wk_strdup("nothing was checked: no function that --only names ran in scope");
    if (wk_excludes_code(settings))
        return wk_strdup("nothing was checked: all that ran in scope was left out");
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

static struct wk_run *start_run(const struct wk_session *session,
                                const struct wk_instance *instance)
{
    struct wk_run *run = WK_NEW(struct wk_run);
    run->input = wk_strdup(session->job->input);
    run->arch = wk_strdup(arch_name(session->job->launch.image));
    run->runtime = wk_strdup(wk_session_runtime(session));
    run->walker = wk_strdup(instance->config->name);
    run->status = instance->status;
    run->reason = wk_strdup(instance->reason);
    return run;
}

static void apply_expectations(const struct wk_session *session,
                               const struct wk_sorted_sites *sorted,
                               const struct wk_instance *instance, struct wk_run *run)
{
    const struct wk_settings *settings = &session->job->settings;
    if (!session->scenario || settings->ignore_expectations || settings->corruption)
        return;
    wk_mark_expected(session->scenario, run->walker, run);
    if (instance->config->expect_as)
        wk_mark_expected(session->scenario, instance->config->expect_as, run);
    /* What a run did not look at, it cannot have failed to find. */
    const bool narrowed = run->sampled || settings->within || wk_excludes_code(settings) ||
                          (settings->only && *settings->only);
    if (run->status == WK_RUN_COMPLETE && !narrowed && !settings->safety_only)
        wk_list_unmet(session->scenario, sorted, &instance->ledger, run);
}

/* A table that cannot be read is not to be blamed for what it seems to lack. */
static char *why_tables_unread(const struct wk_session *session, struct wk_instance *instance)
{
    uint64_t faults = 0;
    for (size_t verdict = WK_MISSING_FRAME; verdict < WK_VERDICT_COUNT; verdict++)
        faults += instance->ledger.verdicts[verdict];
    const struct wk_loaded *loaded;
    for (size_t i = 0; faults && (instance->walker->features & WK_READS_TABLES) &&
                       (loaded = wk_machine_module(session->machine, i));
         i++) {
        if (wk_image_unread_table(loaded->image)) {
            wk_ledger_withdraw_faults(&instance->ledger);
            return wk_format("%s: %s", loaded->module.name, wk_image_unread_table(loaded->image));
        }
    }
    return NULL;
}

static void note_survival(const struct wk_settings *settings, struct wk_run *run)
{
    char *text = wk_format("%sonly crashes, hangs and wild reads were judged",
                           settings->corruption ? "snapshots were damaged, so " : "");
    wk_run_add_note(run,
                    &(struct wk_note){.kind = (char *)WK_NOTE_SURVIVAL, .text = text, .count = 1});
    free(text);
}

static bool has_unexpected_finding(const struct wk_run *run)
{
    for (size_t i = 0; i < run->finding_count; i++)
        if (!run->findings[i]->expected)
            return true;
    return false;
}

static void finish_run(const struct wk_session *session, struct wk_sorted_sites *sorted,
                       struct wk_instance *instance, struct wk_run *run)
{
    const enum wk_detail detail = session->job->settings.detail;
    if (!run->reason)
        run->reason = why_tables_unread(session, instance);
    const bool saw_every_check = !run->reason;
    if (!run->reason)
        run->reason = why_incomplete(session);
    WK_CALL_HOOKS(session, report, run);
    /* An audit's other parts may have checked something. */
    if (!run->reason && !instance->ledger.checked && !session->job->launch.driver)
        run->reason = why_nothing_checked(session);
    if (!run->reason && session->described)
        run->reason = wk_described_why_empty(session);
    run->status = run->reason ? WK_RUN_INCOMPLETE : WK_RUN_COMPLETE;
    run->steps = session->step;
    run->guest_exited = session->ending.kind == WK_ENDED_BY_EXIT && !session->scenario;
    run->guest_status = run->guest_exited ? session->ending.status : 0;
    run->has_guard = instance->walker->features & WK_HAS_GUARD;
    wk_settle_limits(instance, sorted, run->status == WK_RUN_COMPLETE && !run->sampled);
    wk_fill_counts(&instance->ledger, run);
    wk_fill_findings(sorted, &instance->ledger, run);
    apply_expectations(session, sorted, instance, run);
    if (detail != WK_DETAIL_NONE)
        wk_fill_details(sorted, detail == WK_DETAIL_ALL, run);
    if (detail == WK_DETAIL_ALL && saw_every_check)
        wk_fill_listing(sorted, &instance->ledger, run);
    wk_note_limits(&instance->limits, run);
    if (wk_judges_only_survival(&session->job->settings))
        note_survival(&session->job->settings, run);
    else
        wk_remarks_report(&session->remarks, sorted, run);
    for (size_t i = 0; i < run->finding_count; i++)
        wk_identify(&session->job->launch, session->machine, &sorted->blamed.items[i]->place,
                    run->findings[i]);
    wk_scope_leave_out(session, sorted, run);
    wk_report_process(session, run);
    if (session->described)
        wk_described_report(session, instance, run);
    if (has_unexpected_finding(run))
        wk_note_conventions(&instance->signs, instance->config->conventions, run);
    /* Under a runtime file a right walk need not have two frames of machine code. Under
     * --safety-only a walker that gives up at once would otherwise pass without a word. */
    if ((has_unexpected_finding(run) || session->job->settings.safety_only) &&
        instance->explanation && !session->described)
        wk_run_add_note(run, &(struct wk_note){.kind = (char *)WK_NOTE_UNUSABLE,
                                               .text = instance->explanation,
                                               .count = 1});
    wk_remark_machine_notes(session->machine, run);
    if (instance->walker->features & WK_READS_TABLES)
        wk_remark_missing_headers(session->machine, run);
}

static bool names_exist(const struct wk_session *session, struct wk_error *error)
{
    const struct wk_settings *settings = &session->job->settings;
    const char *const names[] = {settings->within, settings->entry_stub, settings->signal_in};
    struct wk_function found;
    for (size_t i = 0; i < WK_COUNT(names); i++)
        if (names[i] && !wk_machine_function_named(session->machine, names[i], &found) &&
            !wk_machine_had_function(session->machine, names[i]))
            return wk_fail(error, "%s: no function is named %s", session->job->input, names[i]);
    return true;
}

static bool run_guest(struct wk_session *session, struct wk_error *error)
{
    /* A library's symbols appear only once the guest has loaded it. */
    const bool may_load_more =
        wk_image_layout(session->job->launch.image)->interpreter || session->job->launch.perf_map;
    if (!may_load_more && !names_exist(session, error))
        return false;
    wk_session_run(session);
    if (session->bad_input)
        return wk_fail(error, "%s", session->bad_input);
    return session->ending.kind != WK_ENDED_BY_EXIT || session->state == WK_SESSION_INTERRUPTED ||
           (names_exist(session, error) &&
            (!session->described || wk_described_names_exist(session, error)));
}

/* NULL on bad input. The future can show twice that a session judged wrongly: when it settles a
 * transfer that had seemed clear, and when a callee proves not to restore a register. */
static struct wk_session *run_until_sound(const struct wk_job *job, struct wk_worker *worker,
                                          struct wk_foresight *foresight, struct wk_error *error)
{
    for (bool has_tried_restores = false;;) {
        struct wk_session *session = wk_session_create(job, worker, NULL, foresight, error);
        if (!session || !session->machine)
            return session;
        const bool has_run = run_guest(session, error);
        bool again = session->was_misled;
        if (has_run && !again && !has_tried_restores && !session->scenario && !job->launch.driver) {
            has_tried_restores = true;
            again = wk_try_restores(session);
            if (wk_urgency() > WK_WIND_UP) {
                session->state = WK_SESSION_INTERRUPTED;
                again = false;
            }
        }
        foresight->has_seen_end |= has_run;
        if (has_run && !again)
            return session;
        wk_session_destroy(session);
        if (!has_run)
            return NULL;
    }
}

static void report(const struct wk_job *job, struct wk_session *session, struct wk_run **runs)
{
    WK_EACH (judgement, &session->judgements)
        job->judged(job->context, judgement);
    struct wk_sorted_sites sorted;
    wk_sorted_sites_init(&sorted, &session->sites);
    for (size_t i = 0; i < job->config_count; i++) {
        struct wk_instance *instance = &session->instances[i];
        const bool took_part = instance->is_open;
        wk_instance_close(session, instance);
        runs[i] = start_run(session, instance);
        if (took_part)
            finish_run(session, &sorted, instance, runs[i]);
    }
    if (job->finished && session->machine)
        job->finished(job->context, &(struct wk_moment){.session = session}, runs);
    wk_sorted_sites_clear(&sorted);
}

bool wk_job_run(const struct wk_job *job, struct wk_worker *worker, struct wk_run **runs,
                struct wk_error *error)
{
    struct wk_foresight own = {0};
    struct wk_session *session =
        run_until_sound(job, worker, job->foresight ? job->foresight : &own, error);
    if (session) {
        report(job, session, runs);
        wk_session_destroy(session);
    }
    wk_foresight_clear(&own);
    return session;
}
