#include "check/described.h"
#include "check/scope.h"
#include "check/scout.h"
#include "check/verdict.h"
#include "machine/jit/announcements.h"

static bool any_asked(const struct wk_session *session, uint32_t features)
{
    for (size_t i = 0; i < session->instance_count; i++)
        if (session->instances[i].is_asked &&
            (session->instances[i].walker->features & features) == features)
            return true;
    return false;
}

static bool any_has_conventions(const struct wk_session *session)
{
    for (size_t i = 0; i < session->instance_count; i++)
        if (session->instances[i].config->conventions)
            return true;
    return false;
}

static struct wk_thread *create_thread(struct wk_session *session)
{
    const uint32_t max_depth = session->job->settings.max_depth;
    struct wk_thread *thread = WK_NEW(struct wk_thread);
    thread->session = session;
    wk_snapshot_init(thread, &session->sites.arch->target);
    wk_registers_init(&thread->registers, &thread->snapshot, wk_machine_emulator(session->machine),
                      session->sites.arch, wk_machine_convention(session->machine));
    /* A scenario keeps its runtime's convention by construction, and a VM has one of its own. */
    const bool remarks =
        session->instance_count && !session->scenario && !session->job->runtime_file;
    wk_truth_init(&thread->truth,
                  &(struct wk_truth_setup){
                      .machine = session->machine,
                      .registers = &thread->registers,
                      .annotations = session->annotations,
                      .step = &session->step,
                      .max_depth = max_depth ? max_depth : WK_DEFAULT_MAX_DEPTH,
                      .observer = &thread->hindsight.observer,
                      .context = session,
                      .look_ahead = wk_scout_transfers,
                      .returns_changed = remarks ? wk_remark_changed_registers : NULL,
                  });
    if (session->foresight->has_decisions)
        wk_truth_adopt(&thread->truth, &session->sites, &session->foresight->decisions);
    thread->mirror = (struct wk_mirror){.truth = &thread->truth, .registers = &thread->registers};
    wk_hindsight_init(&thread->hindsight, &thread->mirror, session->view_is_plain);
    thread->hindsight.context = session;
    thread->hindsight.settled = session->job->judged ? wk_keep_judgement : NULL;
    return thread;
}

static void destroy_thread(struct wk_thread *thread)
{
    wk_hindsight_clear(&thread->hindsight);
    wk_mirror_clear(&thread->mirror);
    wk_truth_clear(&thread->truth);
    wk_registers_clear(&thread->registers);
    free(thread);
}

static void follow_values(void *state, struct wk_session *session, const struct wk_site *from)
{
    (void)state;
    wk_provenance_follow(session->provenance, from);
}

static void trace_values(struct wk_session *session)
{
    session->provenance = wk_provenance_create(&session->thread->truth, session->annotations);
    WK_APPEND(&session->hooks, (struct wk_step_hook){.arrived = follow_values});
}

static void describe_site(void *context, struct wk_site *site)
{
    const struct wk_session *session = context;
    wk_scope_describe(session, site);
    if (session->described)
        wk_described_site(session, site);
    site->usage.is_announcement = wk_is_announcement(&site->place, site->address);
    site->never_restores =
        (uintptr_t)wk_map_get(&session->foresight->never_restores, site->address);
}

static void prepare_to_follow(struct wk_session *session, const struct wk_replay *replay)
{
    const struct wk_settings *settings = &session->job->settings;
    session->sites = (struct wk_sites){.machine = session->machine,
                                       .arch = wk_image_arch(session->job->launch.image),
                                       .annotations = session->annotations,
                                       .created = describe_site,
                                       .context = session};
    session->view_is_plain = !session->job->runtime_file && wk_view_is_plain(session->annotations);
    session->thread = create_thread(session);
    for (size_t i = 0; i < session->instance_count; i++)
        session->instances[i].recovers_others =
            session->thread->registers.convention->other_count &&
            (session->instances[i].walker->features & WK_RECOVERS_OTHERS);
    const uint64_t usual_steps =
        session->scenario ? WK_DEFAULT_SCENARIO_STEPS : WK_DEFAULT_MAX_STEPS;
    session->max_steps = settings->max_steps ? settings->max_steps : usual_steps;
    if (session->job->launch.driver)
        session->max_steps = UINT64_MAX;

    wk_add_signal_hook(session);
    wk_add_runtime_file_hook(session);
    if ((any_asked(session, WK_HAS_GUARD) && !wk_judges_only_survival(settings)) ||
        (replay && replay->label_values && !session->job->launch.driver))
        trace_values(session);
    wk_add_clobber_hook(session);
    if (!replay)
        wk_add_sampling_hook(session);
    wk_add_corruption_hook(session);
    /* These add their work to the judging of a walk, which the quick step would leave out. */
    if (settings->general_step || settings->safety_only || session->job->judged ||
        !session->view_is_plain || any_has_conventions(session))
        WK_APPEND(&session->hooks, (struct wk_step_hook){0});
    session->is_replay = replay;
    for (size_t i = 0; !replay && !session->job->launch.driver && !session->hooks.count &&
                       !session->incremental && i < session->instance_count;
         i++) {
        struct wk_instance *instance = &session->instances[i];
        if (instance->is_asked)
            session->incremental =
                wk_incremental_create(instance->walker, wk_machine_emulator(session->machine));
        session->quick.strict = session->incremental ? instance : NULL;
    }
}

struct wk_session *wk_session_create(const struct wk_job *job, struct wk_worker *worker,
                                     const struct wk_replay *replay, struct wk_foresight *foresight,
                                     struct wk_error *error)
{
    struct wk_session *session = WK_NEW(struct wk_session);
    session->job = job;
    session->pause_step = UINT64_MAX;
    session->annotations = wk_launch_annotations(&job->launch);
    session->scenario = wk_image_notes(job->launch.image);
    session->worker = worker ? worker : wk_worker_without_pool();
    session->foresight = foresight;
    session->has_scouted_depth = replay || !job->config_count;
    session->instances = wk_zalloc(job->config_count, sizeof *session->instances);
    bool ready = true;
    while (ready && session->instance_count < job->config_count) {
        struct wk_instance *instance = &session->instances[session->instance_count];
        instance->config = &job->configs[session->instance_count++];
        ready = wk_instance_open(session, instance, error);
    }
    if (ready && (replay || !job->config_count || any_asked(session, 0))) {
        session->machine = wk_machine_create(&job->launch, error);
        ready = session->machine != NULL;
    }
    if (!ready) {
        wk_session_destroy(session);
        return NULL;
    }
    if (session->machine)
        prepare_to_follow(session, replay);
    return session;
}

void wk_session_destroy(struct wk_session *session)
{
    /* Walkers go first: they may hold pointers into the machine's modules. */
    for (size_t i = 0; i < session->instance_count; i++) {
        wk_instance_close(session, &session->instances[i]);
        wk_ledger_clear(&session->instances[i].ledger);
        wk_format_limits_clear(&session->instances[i].limits);
        wk_map_clear(&session->instances[i].signs.sites, NULL);
        free(session->instances[i].reason);
        free(session->instances[i].explanation);
    }
    if (session->machine) {
        wk_machine_destroy(session->machine);
        wk_incremental_destroy(session->incremental);
        wk_provenance_destroy(session->provenance);
        destroy_thread(session->thread);
        wk_sites_clear(&session->sites);
    }
    WK_EACH (hook, &session->hooks) {
        if (hook->clear)
            hook->clear(hook->state);
        free(hook->state);
    }
    free(session->hooks.items);
    wk_remarks_clear(&session->remarks);
    free(session->elsewhere.inside.items);
    free(session->judgements.items);
    free(session->instances);
    free(session->bad_input);
    wk_walk_clear(&session->scratch.walk);
    wk_walk_clear(&session->scratch.unguarded);
    wk_walk_clear(&session->scratch.strict);
    if (session->scratch.formats.tables[WK_DWARF_FORMAT])
        wk_formats_close(&session->scratch.formats);
    wk_frames_clear(&session->scratch.frames);
    free(session->scratch.reads.items);
    free(session);
}
