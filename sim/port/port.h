/* Is the simulator's port sound, and is a walker as good there as on a port that is trusted? */
#ifndef WK_PORT_PORT_H
#define WK_PORT_PORT_H

#include "library/check.h"
#include "port/checklist.h"

#define WK_PORT_DEFAULT_PROGRAMS 200

struct wk_port {
    const struct wk_arch *arch;
    const struct wk_arch *against; /* or NULL */
    /* Gives the one walker, the number of workers, the walk timeout and the watcher. */
    struct wk_check *check;
    uint64_t seed;
    uint64_t programs;   /* to generate, for each item that does */
    const char *program; /* how to call the command, in reproducers */
    const char *out;     /* an existing folder for generated reproducers; or NULL */
};

/* False on bad input. The caller clears the checklist either way. */
bool wk_port_validate(const struct wk_port *port, wk_checklist *checklist, struct wk_error *error);

/* The caller frees these. */
char *wk_port_text(const struct wk_port *port, const wk_checklist *checklist,
                   const struct wk_style *style);
char *wk_port_json(const struct wk_port *port, const wk_checklist *checklist);

#endif
