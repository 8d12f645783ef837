/* Cortex-M's exceptions. One is entered as a signal is, with EXC_RETURN for the trampoline. But
 * what lies beneath a handler is whichever frame psp points at, so a handler can switch tasks. */
#ifndef WK_TRUTH_EXCEPTIONS_H
#define WK_TRUTH_EXCEPTIONS_H

#include "truth/truth.h"

/* psp has been written. If it is now the frame of another task that was interrupted, the handlers'
 * frames move onto that task's stack. */
void wk_follow_process_stack(struct wk_truth *truth);
/* The handler has returned through this EXC_RETURN, and the registers are those at `to`. */
void wk_truth_exception_left(struct wk_truth *truth, uint64_t exception_return, struct wk_site *to);

#endif
