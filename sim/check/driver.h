/* A session whose steps are not run but shown to it, as an audit's are. Its machine is idle, and
 * the driver puts each step's registers and stack there. The true stack is one call deep. */
#ifndef WK_CHECK_DRIVER_H
#define WK_CHECK_DRIVER_H

#include "check/session.h"

struct wk_driver {
    void *context;
    /* Shows every step, in rising order, while the session is running. */
    bool (*drive)(void *context, struct wk_session *session, struct wk_error *error);
    /* What a value is, at the step being shown. The caller frees it. */
    char *(*label)(void *context, uint64_t value);
};

struct wk_shown_step {
    uint64_t number;
    uint64_t pc; /* with its mode bit */
    uint32_t size;
};

/* The machine is as `call` leaves it at `entry`. What called the caller is left open. */
void wk_driver_call(struct wk_session *session, struct wk_shown_step call,
                    struct wk_shown_step entry, uint64_t return_address);
void wk_driver_set_register(struct wk_session *session, int32_t dense, const uint64_t value[2]);
void wk_driver_step(struct wk_session *session, struct wk_shown_step step);
/* Ends the call. No rule is required to recover `unrestored`. Of those, `returning` hands back
 * `changed`, unless that is 0. */
void wk_driver_return(struct wk_session *session, uint64_t unrestored, uint64_t changed,
                      struct wk_shown_step returning);

#endif
