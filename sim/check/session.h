/* The state of one execution of a job, shared by the files of this folder. */
#ifndef WK_CHECK_SESSION_H
#define WK_CHECK_SESSION_H

#include "check/moment.h"
#include "judge/guard.h"
#include "judge/hindsight.h"
#include "judge/parts.h"
#include "worker/warden.h"

/* A subject, while it is being asked. */
struct wk_examinee {
    struct wk_ledger ledger; /* first, so that a ledger leads to its examinee */
    const struct wk_subject *subject;
    const struct wk_walker *walker;
    void *state;
    bool is_open;
    bool is_asked;
    enum wk_run_status status;
    char *reason;
};

/* What the quick path keeps at hand. */
struct wk_quick {
    uint64_t until;     /* the step at which it closes; 0 if it is closed */
    uint64_t asked_for; /* sp and fp, as bits: once a walker has asked, they are read ahead */
    const struct wk_walker *walker;
    void *state;
    struct wk_pulse *pulse;
};

/* To the library's other parts, a session in progress is a moment. */
struct wk_moment {
    struct wk_snapshot snapshot; /* first, so that a snapshot leads to its session */
    struct wk_truth truth;
    struct wk_registers registers;
    struct wk_walk walk;
    struct wk_outline outline;
    struct wk_parts parts; /* of `walk` */
    uint64_t step;
    uint64_t max_steps;
    uint64_t next_chores;
    struct wk_quick quick;
    int32_t read_budget;
    bool stopped;
    bool has_extras; /* anything is asked for that the usual step leaves out */
    bool view_is_plain;
    bool needs_anchor;
    struct wk_examinee *examinees;
    size_t examinee_count;
    struct wk_warden *warden;

    const struct wk_job *job;
    const struct wk_notes *notes;
    struct wk_machine *machine;
    struct wk_sites sites;
    struct wk_frames frames;
    struct wk_hindsight hindsight;
    struct wk_provenance *provenance;
    struct wk_escape escape;
    struct wk_walk unguarded;
    struct wk_ending ending;
    bool reached_max_steps;
    bool adapter_gave_up;
    bool has_scouted;

    bool clobbers;
    bool signal_is_due;
    bool signal_delivered;
    bool sampled;
    uint64_t steps_in_scope;
    struct wk_map visits;

    const struct wk_replay *replay;
    size_t replayed;
    bool traces_reads;
    WK_ARRAY(struct wk_range) reads;
    WK_ARRAY(struct wk_true_frame) true_frames;
    char *attempt_detail;
    struct wk_guard_event guard_event;

    /* Stand-ins for a caller that runs without a pool. */
    struct wk_pulse *own_pulse;
    struct wk_warden own_warden;
};

/* session.c. NULL on bad input. The machine stays NULL if no subject applies. */
struct wk_moment *wk_session_create(const struct wk_job *job, struct wk_warden *warden,
                                    const struct wk_replay *replay, struct wk_error *error);
void wk_session_destroy(struct wk_moment *session);
void wk_session_stop(struct wk_moment *session);

/* step.c */
void wk_session_run(struct wk_moment *session);

/* scout.c. Fails the truth now if the guest is about to pass the depth limit. */
void wk_session_scout(struct wk_moment *session);

/* sampling.c */
bool wk_session_samples(struct wk_moment *session);

/* snapshot.c */
void wk_snapshot_init(struct wk_moment *session, const struct wk_target *target);
void wk_snapshot_forget_memory(struct wk_moment *session);
/* Grows the budgets, and `walk`'s frames, to suit the depth of the stack. */
void wk_snapshot_provide(struct wk_moment *session, struct wk_walk *walk);
void wk_walk_clear(struct wk_walk *walk);

/* walkers.c */
bool wk_examinee_open(struct wk_moment *session, struct wk_examinee *examinee,
                      struct wk_error *error);
void wk_examinee_close(struct wk_moment *session, struct wk_examinee *examinee);
/* WK_EXACT for a finished walk, WK_DECLINED, or a mishap, which `escape.mishap` describes. */
enum wk_verdict wk_examinee_ask(struct wk_moment *session, struct wk_examinee *examinee,
                                struct wk_walk *walk);
/* The same for a call that has returned. A packed walk is unpacked. */
enum wk_verdict wk_examinee_ending(struct wk_moment *session, struct wk_examinee *examinee,
                                   struct wk_walk *walk, enum wk_walk_status status);

/* examine.c */
/* Judges and counts `session->walk`, which has returned. */
void wk_session_conclude(struct wk_moment *session, struct wk_examinee *examinee,
                         enum wk_walk_status status);
void wk_session_diagnose(struct wk_moment *session, enum wk_verdict ending,
                         struct wk_diagnosis *diagnosis);
/* Gives `session->walk` both its frames and its pcs. */
void wk_session_spell_out(struct wk_moment *session);
struct wk_evidence *wk_session_evidence(struct wk_moment *session, enum wk_verdict ending,
                                        const struct wk_diagnosis *diagnosis);
/* Judges the guard's part in `session->walk`, which may take a second walk. */
struct wk_guard_event wk_session_judge_guard(struct wk_moment *session,
                                             struct wk_examinee *examinee, enum wk_verdict ending);
/* Everything about a walk that is not plainly exact. */
void wk_session_record(struct wk_moment *session, struct wk_examinee *examinee,
                       enum wk_verdict ending);
void wk_session_settled(void *context, const struct wk_ledger *ledger,
                        const struct wk_fault *fault);

/* damage.c */
struct wk_damage {
    size_t count;
    struct {
        uint64_t address;
        uint64_t original;
    } words[8];
};
void wk_clobber_below_sp(struct wk_moment *session);
void wk_damage_snapshot(struct wk_moment *session, struct wk_damage *damage);
void wk_repair_snapshot(struct wk_moment *session, const struct wk_damage *damage);

/* Whether a packed walk is right if it is the truth's packing. */
static inline bool wk_session_compares_packed(const struct wk_moment *session)
{
    return session->view_is_plain && !session->job->settings.corruption;
}

/* Fills `session->frames`. */
static inline void wk_session_view_frames(struct wk_moment *session)
{
    wk_view_frames(&session->truth, session->view_is_plain ? NULL : session->notes,
                   &session->frames);
}

static inline bool wk_session_in_scope(const struct wk_moment *session)
{
    return session->truth.site->selected && (!session->needs_anchor || session->outline.anchored);
}

#endif
