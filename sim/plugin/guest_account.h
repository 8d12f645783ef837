/* What to tell the user of a walker in the guest that gives nothing usable. */
#ifndef WK_PLUGIN_GUEST_ACCOUNT_H
#define WK_PLUGIN_GUEST_ACCOUNT_H

#include "machine/probe/probe.h"

/* One call in words: all that it gave, and the system calls that were refused. `machine` has the
 * function. The caller frees the result. */
char *wk_guest_account(const char *walker, struct wk_machine *machine,
                       const struct wk_probe_call *call, enum wk_probe_ending ending);

#endif
