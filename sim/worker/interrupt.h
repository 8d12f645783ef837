/* Ctrl-C and SIGTERM: work winds up, so that what was found so far can still be reported. */
#ifndef WK_WORKER_INTERRUPT_H
#define WK_WORKER_INTERRUPT_H

#include <stdbool.h>

/* What is left to do, as the seconds after the signal go by. */
enum wk_urgency {
    WK_NOT_INTERRUPTED,
    WK_WIND_UP, /* start nothing new, but complete the findings that there are */
    WK_SEND_RESULTS,
    WK_GIVE_UP, /* workers are killed */
};

enum wk_audience {
    WK_THIS_PROCESS,
    WK_WORKERS_TOO,
};

/* For a command, once, before it starts any worker. A further signal, a second or more after the
 * first, ends the process. */
void wk_catch_interrupts(enum wk_audience audience);

enum wk_urgency wk_urgency(void);

static inline bool wk_is_interrupted(void)
{
    return wk_urgency() != WK_NOT_INTERRUPTED;
}

#endif
