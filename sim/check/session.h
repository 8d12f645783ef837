/* One execution of a job: the machine, the walkers, and the guest's running thread. */
#ifndef WK_CHECK_SESSION_H
#define WK_CHECK_SESSION_H

#include "check/hooks.h"
#include "check/incremental.h"
#include "check/instance.h"
#include "check/moment.h"
#include "check/remarks.h"
#include "check/threads.h"
#include "judge/guard.h"
#include "judge/hindsight.h"
#include "tables/formats.h"

/* The thread that is running. The guest's threads take turns in it: see truth/threads.h. */
struct wk_thread {
    struct wk_snapshot snapshot; /* first, so that a snapshot leads to its thread */
    struct wk_session *session;
    struct wk_registers registers;
    struct wk_truth truth;
    struct wk_mirror mirror;
    struct wk_hindsight hindsight;
};

/* What one walk needs, and the next may overwrite. */
struct wk_walk_scratch {
    struct wk_walk walk;
    struct wk_walk unguarded;  /* the same walk with the guard off */
    struct wk_walk strict;     /* of the same tables, to find the cause of a fault */
    struct wk_formats formats; /* for that; opened when first needed */
    struct wk_frames frames;   /* the true ones */
    struct wk_recovery recovery;
    int32_t read_budget;
    bool adapter_gave_up;
    bool traces_reads;
    WK_ARRAY(struct wk_range) reads;
};

/* What the quick step keeps at hand. */
struct wk_quick {
    uint64_t until;     /* the step at which the general one takes over; 0 if it has */
    uint64_t asked_for; /* sp and fp, as bits: once a walker has asked, they are read ahead */
    bool is_idle;       /* no walker is to be asked */
    bool is_alone;      /* only one is */
    struct wk_instance *strict; /* the one that `incremental` stands in for, or NULL */
    struct wk_heartbeat *heartbeat;
};

enum wk_session_state {
    WK_SESSION_RUNNING,
    WK_SESSION_STOPPED,
    WK_SESSION_OUT_OF_STEPS,
    WK_SESSION_INTERRUPTED,
};

struct wk_session {
    struct wk_thread *thread;
    uint64_t step;
    uint64_t pause_step; /* from which the machine wants to be offered a pause */
    struct wk_quick quick;
    struct wk_incremental *incremental; /* may be NULL */
    struct wk_instance *instances;
    size_t instance_count;
    struct wk_walk_scratch scratch;
    WK_ARRAY(struct wk_step_hook) hooks;

    const struct wk_job *job;
    const struct wk_annotations *annotations; /* may be NULL */
    const struct wk_notes *scenario;          /* NULL for a real program */
    struct wk_described *described;           /* NULL without a runtime file */
    struct wk_machine *machine;
    struct wk_sites sites;
    struct wk_provenance *provenance; /* NULL unless values are traced */
    struct wk_worker *worker;
    bool view_is_plain;
    bool is_replay;

    enum wk_session_state state;
    struct wk_ending ending;
    char *bad_input; /* from wk_snapshot_fail */
    uint64_t max_steps;
    struct wk_remarks remarks;
    struct wk_elsewhere elsewhere;
    WK_ARRAY(struct wk_judgement) judgements; /* for wk_job.judged */

    struct wk_foresight *foresight;
    bool was_misled; /* it stopped, because a look-ahead showed that its truth had been wrong */
    bool is_scouting_to_end;
    bool has_scouted_depth;
};

/* A session as the other parts see it, while it stands still. */
struct wk_moment {
    struct wk_session *session;
    const struct wk_replay *replay;
    size_t visited; /* of the replay's steps */
    uint64_t next_step;
    WK_ARRAY(struct wk_true_frame) true_frames;
    char *attempt_detail;
    struct wk_guard_event guard_event;
};

/* NULL on bad input. Unless there is a `replay`, the machine stays NULL if no walker applies. */
struct wk_session *wk_session_create(const struct wk_job *job, struct wk_worker *worker,
                                     const struct wk_replay *replay, struct wk_foresight *foresight,
                                     struct wk_error *error);
void wk_session_destroy(struct wk_session *session);

static inline const char *wk_session_runtime(const struct wk_session *session)
{
    return session->annotations ? session->annotations->runtime : "native";
}

void wk_session_run(struct wk_session *session);
void wk_session_stop(struct wk_session *session);

#endif
