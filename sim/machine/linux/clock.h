/* The guest's time, in nanoseconds. An instruction takes one, and when every thread waits the clock
 * jumps to the next thing that can happen. */
#ifndef WK_MACHINE_LINUX_CLOCK_H
#define WK_MACHINE_LINUX_CLOCK_H

#include "machine/linux/process.h"

#define WK_SECOND ((uint64_t)1000000000)
#define WK_MILLISECOND ((uint64_t)1000000)
#define WK_MICROSECOND ((uint64_t)1000)
#define WK_EPOCH (1700000000 * WK_SECOND) /* what the wall clocks read at the start */

/* The wall clock, the process's processor time, or the id of a thread for that thread's. */
enum {
    WK_WALL_CLOCK,
    WK_PROCESS_CLOCK
};

/* When a timer runs out, and then again. */
struct wk_countdown {
    uint64_t expires; /* 0 if it is not running */
    uint64_t interval;
};

struct wk_timer {
    bool exists;
    uint32_t clock;
    struct wk_countdown countdown;
    struct wk_signal_cause cause; /* signal 0 for none */
    uint32_t thread;              /* its only receiver, or 0 */
};

static inline uint64_t wk_time_add(uint64_t time, uint64_t more)
{
    return time + more < time ? WK_NEVER : time + more;
}

/* Charges the running thread. */
void wk_clock_spend(struct wk_process *process, uint64_t time);
/* From a clockid_t. False if there is no such clock. */
bool wk_clock_named(const struct wk_process *process, uint64_t id, uint32_t *clock);
/* Without WK_EPOCH. */
uint64_t wk_clock_read(const struct wk_process *process, uint32_t clock);

/* A timespec if `unit` is 1, and a timeval if it is WK_MICROSECOND, as wide as the system call
 * under way has them. These return 0 or an error. */
int64_t wk_time_in(struct wk_machine *machine, uint64_t address, uint64_t unit, uint64_t *time);
int64_t wk_time_out(struct wk_machine *machine, uint64_t address, uint64_t unit, uint64_t time);
/* From a timespec, or WK_NEVER if the address is 0. A delay counts from the start of the call. */
int64_t wk_deadline_in(struct wk_machine *machine, uint64_t address, bool is_absolute,
                       uint64_t *deadline);

/* Moves the countdown on past `now`, and returns how often it ran out. */
uint64_t wk_countdown_advance(struct wk_countdown *countdown, uint64_t now);
/* Sends the signals of the timers that have run out. */
void wk_timers_ring(struct wk_process *process);
/* Of the timers whose signals would matter: when the next one on the wall clock runs out, and how
 * long the running thread has until one on a processor's clock does. WK_NEVER if there is none. */
uint64_t wk_timers_next(const struct wk_process *process);
uint64_t wk_timers_processor_time_left(const struct wk_process *process);

#endif
