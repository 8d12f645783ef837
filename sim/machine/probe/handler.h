/* Calling a guest's function from outside. A signal frame suits every target's ABI for that. */
#ifndef WK_MACHINE_PROBE_HANDLER_H
#define WK_MACHINE_PROBE_HANDLER_H

#include "machine/linux/signals.h"

#define WK_HANDLER_ARGUMENTS 3

/* Of the function at `address` as a handler with siginfo, which returns to the kernel's trampoline.
 */
struct wk_signal_action wk_handler_action(struct wk_machine *machine, uint64_t address);
/* Builds a frame for SIGPROF, as by wk_signal_push_frame. */
uint64_t wk_handler_enter(struct wk_machine *machine, const struct wk_machine *source, uint64_t pc,
                          const struct wk_signal_action *action);
/* Runs the handler, with these arguments, until it returns. As wk_machine_run_unseen otherwise. */
bool wk_handler_run(struct wk_machine *machine, uint64_t frame,
                    const struct wk_signal_action *action,
                    const uint64_t arguments[WK_HANDLER_ARGUMENTS], uint64_t max_steps);

#endif
