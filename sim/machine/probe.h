/* Runs a walker inside the guest, as a profiling signal's handler would, and leaves no trace. */
#ifndef WK_MACHINE_PROBE_H
#define WK_MACHINE_PROBE_H

#include "machine/machine.h"

#define WK_MAX_PROBE_FRAMES ((size_t)1 << 20)

/* A call of `size_t function(void *ucontext, void **pcs, size_t max)`. */
struct wk_probe_call {
    uint64_t function; /* without a mode bit */
    uint64_t pc;       /* the interrupted instruction */
    uint64_t *pcs;     /* receives what the function stored, unchanged */
    size_t max;        /* at most WK_MAX_PROBE_FRAMES are used */
    uint64_t max_steps;

    size_t count;        /* as returned, which may exceed `max` */
    uint64_t trampoline; /* the function's own return address */
    char detail[160];    /* unless it returned: what happened, and where */
};

enum wk_probe_ending {
    WK_PROBE_RETURNED,
    WK_PROBE_WILD_READ,
    WK_PROBE_CRASHED, /* any other fault, abort or exit */
    WK_PROBE_HUNG,    /* out of steps, or waiting for a lock that the program holds */
};

/* For the instruction hook of a Linux program. The function runs under a signal frame with siginfo
 * and may make system calls; whatever it changes is undone, and its output is dropped. */
enum wk_probe_ending wk_machine_probe(struct wk_machine *machine, struct wk_probe_call *call);

#endif
