/* Threads share one truth, since a coroutine that one of them suspends may be resumed by another.
 * While a thread waits for its turn, its stack is one of the suspended ones. */
#ifndef WK_TRUTH_THREADS_H
#define WK_TRUTH_THREADS_H

#include "truth/truth.h"

/* The registers are already the new thread's. */
void wk_truth_switch_thread(struct wk_truth *truth, const struct wk_thread_switch *change);

#endif
