/* A process for a walker from a shared library. It has a dynamic loader and a C library of its own,
 * in a part of the address space that the program does not use, and sees all of the program's
 * memory and modules. So the program runs as it would alone, whatever it is linked with. */
#ifndef WK_MACHINE_PROBE_WALKER_PROCESS_H
#define WK_MACHINE_PROBE_WALKER_PROCESS_H

#include "machine/probe/probe.h"

struct wk_walker_library {
    const struct wk_image *image; /* read from a file */
    const char *symbol;
    size_t frame_words;
};

struct wk_walker_process {
    /* These three are for the user. */
    struct wk_machine *machine; /* for wk_machine_probe */
    uint64_t function;
    struct wk_range area; /* all of its memory */

    struct wk_machine *program;
    struct wk_walker_library library;
    struct wk_launch launch;
    WK_ARRAY(const char *) readable;
    uint64_t generation;                      /* the program's, as last followed */
    WK_ARRAY(const struct wk_loaded *) known; /* the program's modules then */
};

/* Both must outlive it. It has not started yet. */
struct wk_walker_process *wk_walker_process_create(struct wk_machine *program,
                                                   struct wk_walker_library library);
void wk_walker_process_destroy(struct wk_walker_process *process);

bool wk_walker_process_is_current(const struct wk_walker_process *process);
/* Starts it, or brings it up to date with the program's modules, and warms the walker up. */
bool wk_walker_process_update(struct wk_walker_process *process, struct wk_error *error);

#endif
