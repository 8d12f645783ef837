/* Options that add work to a step. The quick step is taken only while none of them has any to do.
 */
#ifndef WK_CHECK_HOOKS_H
#define WK_CHECK_HOOKS_H

#include "check/job.h"
#include "truth/sites.h"

struct wk_session;

/* In the order of a step. Any function may be NULL. The session frees `state`. */
struct wk_step_hook {
    void *state;
    uint64_t next_step; /* it has nothing to do before this one; 0 if it cannot tell */
    /* True if something else runs first, so that this is no step yet. */
    bool (*diverts)(void *state, struct wk_session *session, const struct wk_site *site);
    /* The truth has followed the guest on from `from`, which may be NULL. */
    void (*arrived)(void *state, struct wk_session *session, const struct wk_site *from);
    /* True to pass over a step that is in scope. */
    bool (*skips)(void *state, struct wk_session *session);
    void (*before_walks)(void *state, struct wk_session *session);
    void (*after_walks)(void *state, struct wk_session *session);
    /* Once for each run, after the guest has ended. */
    void (*report)(const void *state, struct wk_run *run);
    void (*clear)(void *state);
};

/* Sets `next_step` for the hook with this state. */
void wk_hook_sleep(struct wk_session *session, const void *state, uint64_t next_step);

/* Each adds its hook if the session's settings ask for it. */
void wk_add_signal_hook(struct wk_session *session);
void wk_add_clobber_hook(struct wk_session *session);
void wk_add_sampling_hook(struct wk_session *session);
void wk_add_corruption_hook(struct wk_session *session);

/* Calls one of the functions that give no result, on every hook that has it. */
#define WK_CALL_HOOKS(session, function, ...)                                                      \
    WK_EACH (hook_, &(session)->hooks)                                                             \
        if (hook_->function)                                                                       \
    hook_->function(hook_->state, __VA_ARGS__)

#endif
