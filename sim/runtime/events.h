/* What each instruction of a program does to its stack, as the runtime that emitted it meant it.
 * None of this goes into the image: it is what the inferred truth is tested against. */
#ifndef WK_RUNTIME_EVENTS_H
#define WK_RUNTIME_EVENTS_H

#include "base/alloc.h"

#include <stdint.h>

enum wk_event_kind {
    WK_EVENT_NONE,
    WK_EVENT_CALL,      /* its return address is `value` */
    WK_EVENT_RETURN,    /* ends the newest call, at its return address */
    WK_EVENT_DROP_CALL, /* ends the newest call, somewhere else */
    WK_EVENT_CATCH,     /* the running activation opens a `try` or `setjmp` block */
    WK_EVENT_UNCATCH,   /* it closes `value` of them */
    WK_EVENT_THROW,     /* arrives in the activation that opened the newest one */
    WK_EVENT_FAULT,     /* may raise a signal, and is run again after the handler */
    WK_EVENT_MOVE,      /* sp goes to a copy of the stack; the frames follow at the next return */
    WK_EVENT_EXIT,      /* ends the run */
    /* A switch is announced by RESUME or YIELD, and takes effect at the next SWITCH. */
    WK_EVENT_CHOOSE, /* names the fiber for RESUME: that of function `value` */
    WK_EVENT_RESUME,
    WK_EVENT_YIELD,
    WK_EVENT_SWITCH,    /* with none announced, a return */
    WK_EVENT_EXCEPTION, /* a Cortex-M handler runs, and will return to `value` */
    WK_EVENT_TASK,      /* it will now return to the task that CHOOSE named */
};

/* An event takes effect once the instruction has run. A branch's is on its delay slot. */
struct wk_event {
    uint64_t address;
    enum wk_event_kind kind;
    uint64_t value;
};

typedef WK_ARRAY(struct wk_event) wk_events; /* by address */

#endif
