/* Runs a walker inside the guest, as a profiling signal's handler would, and leaves no trace. */
#ifndef WK_MACHINE_PROBE_PROBE_H
#define WK_MACHINE_PROBE_PROBE_H

#include "machine/machine.h"

#define WK_MAX_PROBE_WORDS ((size_t)1 << 21)

/* A call of `size_t function(void *ucontext, FRAME *frames, size_t max)`. */
struct wk_probe_call {
    uint64_t function; /* without a mode bit */
    /* Whose registers and stack the signal finds; NULL for the machine that has the function. */
    struct wk_machine *interrupted;
    uint64_t pc;
    /* Optional. The ucontext gets the registers that it has loaded, which may have been damaged. */
    const struct wk_snapshot *snapshot;
    uint64_t *words;    /* receives what the function stored, unchanged */
    size_t frame_words; /* in a FRAME */
    size_t max;         /* frames, of at most WK_MAX_PROBE_WORDS together */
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
/* The system calls that such functions have been refused, as by wk_machine_refusal. */
const struct wk_refusal *wk_probe_refusal(const struct wk_machine *machine, size_t index);

#endif
