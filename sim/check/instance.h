/* A walker while it runs: every call into it, and the way back if it does not return. */
#ifndef WK_CHECK_INSTANCE_H
#define WK_CHECK_INSTANCE_H

#include "check/job.h"
#include "check/limits.h"
#include "judge/conventions.h"
#include "worker/worker.h"

struct wk_session;

struct wk_instance {
    struct wk_ledger ledger; /* first, so that a ledger leads to its instance */
    const struct wk_walker_config *config;
    const struct wk_walker *walker;
    void *state;
    bool recovers_others; /* its walker claims registers of a kind that this program has */
    bool is_open;
    bool is_asked;
    enum wk_run_status status;
    char *reason;
    char *explanation; /* see wk_snapshot_explain_walker */
    struct wk_format_limits limits;
    struct wk_convention_signs signs;
};

bool wk_instance_open(struct wk_session *session, struct wk_instance *instance,
                      struct wk_error *error);
void wk_instance_close(struct wk_session *session, struct wk_instance *instance);

/* Stands for the status of a walk that did not return. */
#define WK_WALK_ABORTED ((enum wk_walk_status)0x41425254)
enum wk_walk_status wk_instance_walk(struct wk_session *session, struct wk_instance *instance,
                                     struct wk_walk *walk);

/* Brings a walk of any form into the one that wk_diagnose reads. The result is WK_EXACT if the walk
 * finished, WK_DECLINED, or the verdict of the crash record in the session's scratch. */
enum wk_verdict wk_instance_accept(struct wk_session *session, struct wk_instance *instance,
                                   struct wk_walk *walk, enum wk_walk_status status);

#endif
