/* Starting a walker's process. */
#ifndef WK_MACHINE_PROBE_WALKER_START_H
#define WK_MACHINE_PROBE_WALKER_START_H

#include "machine/probe/walker_process.h"

#define WK_WALKER_START_STEPS 1000000000U

/* Sets `machine`, `function` and `area`. The library's constructors have then run, and the machine
 * stands in an outermost frame. After a failure `machine` is still to be destroyed. */
bool wk_walker_process_start(struct wk_walker_process *process, struct wk_error *error);

#endif
