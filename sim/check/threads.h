/* What a session does about the guest's threads. */
#ifndef WK_CHECK_THREADS_H
#define WK_CHECK_THREADS_H

#include "truth/truth.h"

struct wk_session;

/* Steps that --within left out while its function was in progress on another stack. */
struct wk_elsewhere {
    WK_ARRAY(uint64_t) inside; /* the serials of the stacks that were left inside it */
    uint64_t stack;            /* the serial of the one that ran last... */
    bool was_inside;           /* ...and whether it was */
    bool is_left_out;          /* by that one, now */
    uint64_t count;
    uint64_t counted_to; /* the step that `count` stops short of */
    uint64_t step;       /* the first */
};

/* For wk_machine_events, with a session as their context. */
void wk_on_pause_wanted(void *context, uint64_t step);
void wk_on_thread_switch(void *context, const struct wk_thread_switch *change);

/* True if the machine stops before the instruction at `address`, so that this is no step yet. */
bool wk_offer_pause(struct wk_session *session, uint64_t address);

/* For each general step of a session with --within. */
void wk_count_elsewhere(struct wk_session *session);
/* Adds the notes on that and on refused system calls. Findings name a thread only if there was more
 * than one. */
void wk_report_process(const struct wk_session *session, struct wk_run *run);

#endif
