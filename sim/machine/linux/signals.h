/* Signal delivery, with the frames that the kernel builds. */
#ifndef WK_MACHINE_LINUX_SIGNALS_H
#define WK_MACHINE_LINUX_SIGNALS_H

#include "machine/linux/process.h"

#define WK_CLASSIC_SIGNALS 32
#define WK_HAS_RESTORER 0x04000000U /* SA_RESTORER */

enum {
    WK_SIGNAL_DEFAULT,
    WK_SIGNAL_IGNORED
};

static inline uint64_t wk_signal_bit(int32_t signal)
{
    return (uint64_t)1 << (signal - 1);
}

/* The target's number for a signal that is given by its x86 and ARM number. */
int32_t wk_signal_for_target(const struct wk_process *process, int32_t signal);
/* The other way. */
int32_t wk_signal_usual_number(const struct wk_process *process, int32_t signal);
/* Whether a handler would run, and the program could go on at pc afterwards. */
bool wk_signal_deliverable(struct wk_machine *machine, uint64_t pc, int32_t signal);
/* Enters the handler from `machine->resume`, which it changes. Ends the run if it cannot. */
void wk_signal_deliver(struct wk_machine *machine, struct wk_signal_cause cause);
/* Acts on every signal that is pending for the running thread, and not blocked. */
void wk_signal_deliver_pending(struct wk_machine *machine);
void wk_signal_return(struct wk_machine *machine, const struct wk_signal_layout *layout);
void wk_signal_forget_frames(struct wk_process *process);

/* Makes a signal pending: for `thread`, or if not `is_private` for another that does not block it.
 * Returns 0 or -EAGAIN. */
int64_t wk_signal_send(struct wk_process *process, struct wk_linux_thread *thread, bool is_private,
                       struct wk_signal_cause cause);
/* Whether sending it could have any effect. */
bool wk_signal_matters(const struct wk_process *process, struct wk_signal_cause cause);
/* These three are about `process->thread`. */
uint64_t wk_signal_pending(const struct wk_process *process);
/* The signal that it will act on next; 0 if none. */
int32_t wk_signal_next(const struct wk_process *process);
/* Removes the lowest pending signal of the set. False if there is none. */
bool wk_signal_take(struct wk_process *process, uint64_t set, struct wk_signal_cause *cause);
/* Blocks the set at `address`, unless that is 0, in place of the thread's own until its system call
 * is over. Returns 0 or -EFAULT. */
int64_t wk_signal_suspend(struct wk_machine *machine, uint64_t address);

/* Builds a frame from `source`'s registers, interrupted at pc, and points `machine`'s registers at
 * the handler. Returns the frame's address, or 0 if the stack has no room. */
uint64_t wk_signal_push_frame(struct wk_machine *machine, const struct wk_machine *source,
                              uint64_t pc, const struct wk_signal_action *action,
                              struct wk_signal_cause cause);
const struct wk_signal_layout *wk_signal_layout_for(const struct wk_process *process,
                                                    const struct wk_signal_action *action);
uint64_t wk_signal_restorer(const struct wk_process *process,
                            const struct wk_signal_action *action);

/* A siginfo_t, over zeros. */
void wk_signal_put_info(const struct wk_machine *machine, uint8_t *info,
                        struct wk_signal_cause cause);
/* A set of signals is stored as words, the lowest first. */
uint64_t wk_signal_get_set(const struct wk_target *target, const uint8_t *bytes);
void wk_signal_put_set(const struct wk_target *target, uint8_t *bytes, uint64_t set);
bool wk_signal_on_alternate_stack(const struct wk_process *process, uint64_t sp);
/* A stack_t for the alternate stack, as a program with this sp sees it. */
void wk_signal_put_stack(const struct wk_machine *machine, uint8_t *bytes, uint64_t sp);

#endif
