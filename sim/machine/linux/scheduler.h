/* Threads take turns on one processor. Whose turn it is depends only on what the guest has
 * executed, so that every run of a launch has the same schedule. */
#ifndef WK_MACHINE_LINUX_SCHEDULER_H
#define WK_MACHINE_LINUX_SCHEDULER_H

#include "machine/linux/process.h"

#define WK_MAX_THREADS 512

/* With the next id, and last in the order of turns. */
struct wk_linux_thread *wk_thread_create(struct wk_process *process);
void wk_thread_destroy(struct wk_linux_thread *thread);
/* NULL if there is none. */
struct wk_linux_thread *wk_thread_with_id(const struct wk_process *process, uint32_t id);

/* For a handler that cannot finish yet, to return: -EINTR if a signal is to be acted on, `if_late`
 * from the deadline on, and otherwise WK_WAITS. */
int64_t wk_wait(struct wk_machine *machine, enum wk_wait wait, uint64_t deadline, int64_t if_late);

/* Before the machine runs. */
void wk_schedule_start(struct wk_machine *machine);
/* After a system call or a pause: rings timers, ends waits, and leaves the machine ready to run the
 * thread whose turn it is. If none can ever run, that ends the run. */
void wk_schedule(struct wk_machine *machine);
/* Whether the machine is to pause before the next instruction. */
bool wk_schedule_is_due(const struct wk_machine *machine, bool is_good_place);
/* For a hook: asks for a pause as soon as may be. */
void wk_schedule_pause_now(struct wk_machine *machine);

/* Ends the run with what each thread waits for. */
void wk_report_deadlock(struct wk_machine *machine);

#endif
