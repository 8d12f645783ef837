#include "check/session.h"

#include <string.h>

static void adopt_warden(struct wk_moment *session, struct wk_warden *warden)
{
    if (!warden) {
        session->own_pulse = aligned_alloc(_Alignof(struct wk_pulse), sizeof(struct wk_pulse));
        *session->own_pulse = (struct wk_pulse){0};
        session->own_warden.pulse = session->own_pulse;
        warden = &session->own_warden;
    }
    session->warden = warden;
}

static bool any_asked(const struct wk_moment *session, uint32_t features)
{
    for (size_t i = 0; i < session->examinee_count; i++)
        if (session->examinees[i].is_asked &&
            (session->examinees[i].walker->features & features) == features)
            return true;
    return false;
}

static void prepare_to_follow(struct wk_moment *session)
{
    const struct wk_settings *settings = &session->job->settings;
    const struct wk_arch *arch = wk_image_arch(session->job->launch.image);
    session->sites = (struct wk_sites){.machine = session->machine,
                                       .arch = arch,
                                       .notes = session->notes,
                                       .anchor = settings->within,
                                       .entry_stub = settings->entry_stub,
                                       .only = settings->only};
    wk_snapshot_init(session, &arch->target);
    wk_registers_init(&session->registers, &session->snapshot, wk_machine_engine(session->machine),
                      arch);
    wk_truth_init(&session->truth, session->machine, &session->registers, session->notes,
                  settings->max_depth ? settings->max_depth : WK_DEFAULT_MAX_DEPTH);
    session->view_is_plain = wk_view_is_plain(session->notes);
    wk_hindsight_init(&session->hindsight, &session->truth, session->view_is_plain);
    if (session->job->judged) {
        session->hindsight.context = session;
        session->hindsight.settled = wk_session_settled;
    }
    if ((any_asked(session, WK_HAS_GUARD) && !settings->corruption) ||
        (session->replay && session->replay->label_values))
        session->provenance = wk_provenance_create(&session->truth, session->notes);

    const uint64_t usual_steps = session->notes ? WK_DEFAULT_SCENARIO_STEPS : WK_DEFAULT_MAX_STEPS;
    session->max_steps = settings->max_steps ? settings->max_steps : usual_steps;
    session->needs_anchor = settings->within != NULL;
    session->clobbers =
        settings->clobber_below_sp || (session->notes && session->notes->clobber_below_sp);
    session->has_extras = session->provenance || session->clobbers || session->replay ||
                          session->job->judged || settings->signal || settings->corruption ||
                          settings->every > 1 || settings->max_visits || settings->first_step ||
                          settings->last_step || !session->view_is_plain;
}

struct wk_moment *wk_session_create(const struct wk_job *job, struct wk_warden *warden,
                                    const struct wk_replay *replay, struct wk_error *error)
{
    struct wk_moment *session = WK_NEW(struct wk_moment);
    session->job = job;
    session->replay = replay;
    session->notes = wk_image_notes(job->launch.image);
    adopt_warden(session, warden);
    session->examinees = wk_zalloc(job->subject_count, sizeof *session->examinees);
    bool ready = true;
    while (ready && session->examinee_count < job->subject_count) {
        struct wk_examinee *examinee = &session->examinees[session->examinee_count];
        examinee->subject = &job->subjects[session->examinee_count++];
        ready = wk_examinee_open(session, examinee, error);
    }
    if (ready && (replay || !job->subject_count || any_asked(session, 0))) {
        session->machine = wk_machine_create(&job->launch, error);
        ready = session->machine != NULL;
    }
    if (!ready) {
        wk_session_destroy(session);
        return NULL;
    }
    if (session->machine)
        prepare_to_follow(session);
    return session;
}

void wk_session_destroy(struct wk_moment *session)
{
    /* Walkers go first: they may hold pointers into the machine's modules. */
    for (size_t i = 0; i < session->examinee_count; i++) {
        wk_examinee_close(session, &session->examinees[i]);
        wk_ledger_clear(&session->examinees[i].ledger);
        free(session->examinees[i].reason);
    }
    if (session->machine) {
        wk_machine_destroy(session->machine);
        wk_provenance_destroy(session->provenance);
        wk_hindsight_clear(&session->hindsight);
        wk_truth_clear(&session->truth);
        wk_sites_clear(&session->sites);
    }
    wk_map_clear(&session->visits, NULL);
    free(session->examinees);
    wk_walk_clear(&session->walk);
    wk_walk_clear(&session->unguarded);
    free(session->parts.rest);
    wk_frames_clear(&session->frames);
    free(session->reads.items);
    free(session->true_frames.items);
    free(session->attempt_detail);
    free(session->own_pulse);
    free(session);
}

void wk_session_stop(struct wk_moment *session)
{
    session->stopped = session->has_extras = true;
    session->quick.until = 0;
    wk_machine_stop(session->machine);
}
