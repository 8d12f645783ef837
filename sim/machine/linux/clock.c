/* The clocks, and the system calls that read them and sleep on them. */
#include "machine/linux/clock.h"

#include "machine/linux/scheduler.h"

#include <sys/resource.h>
#include <time.h>

#define TICK (10 * WK_MILLISECOND)

void wk_clock_spend(struct wk_process *process, uint64_t time)
{
    process->clock += time;
    process->cpu_time += time;
    process->thread->cpu_time += time;
}

uint64_t wk_machine_now(struct wk_machine *machine)
{
    struct wk_process *process = machine->process;
    const uint64_t *steps = machine->events ? machine->events->steps : NULL;
    if (!process)
        return steps ? *steps : 0;
    if (steps) {
        wk_clock_spend(process, *steps - process->steps_seen);
        process->steps_seen = *steps;
    }
    return process->clock;
}

bool wk_clock_named(const struct wk_process *process, uint64_t id, uint32_t *clock)
{
    /* A negative id has the complement of a process's or thread's id above three bits. */
    enum {
        OWNER_SHIFT = 3,
        OF_THREAD = 4
    };
    const bool is_encoded = (int32_t)id < 0;
    const uint32_t owner = is_encoded ? ~(uint32_t)id >> OWNER_SHIFT : 0;
    if (is_encoded ? id & OF_THREAD : id == CLOCK_THREAD_CPUTIME_ID) {
        *clock = owner ? owner : process->thread->id;
        return wk_thread_with_id(process, *clock);
    }
    *clock = is_encoded || id == CLOCK_PROCESS_CPUTIME_ID ? WK_PROCESS_CLOCK : WK_WALL_CLOCK;
    return is_encoded || id <= CLOCK_TAI;
}

uint64_t wk_clock_read(const struct wk_process *process, uint32_t clock)
{
    if (clock <= WK_PROCESS_CLOCK)
        return clock == WK_WALL_CLOCK ? process->clock : process->cpu_time;
    const struct wk_linux_thread *thread = wk_thread_with_id(process, clock);
    return thread ? thread->cpu_time : 0;
}

int64_t wk_time_in(struct wk_machine *machine, uint64_t address, uint64_t unit, uint64_t *time)
{
    const uint32_t size = machine->process->thread->call.known->time_size;
    uint64_t parts[2];
    *time = 0;
    if (wk_integers_in(machine, address, parts, WK_COUNT(parts), size))
        return -EFAULT;
    /* The rest of a 64-bit fraction is padding on a 32-bit target. */
    const uint64_t fraction = (uint32_t)parts[1] * unit;
    if (parts[0] >> (8 * size - 1) || fraction >= WK_SECOND)
        return -EINVAL;
    *time = parts[0] >= WK_NEVER / WK_SECOND / 2 ? WK_NEVER : parts[0] * WK_SECOND + fraction;
    return 0;
}

int64_t wk_time_out(struct wk_machine *machine, uint64_t address, uint64_t unit, uint64_t time)
{
    const uint64_t parts[] = {time / WK_SECOND, time % WK_SECOND / unit};
    const uint32_t size = machine->process->thread->call.known->time_size;
    return address ? wk_integers_out(machine, address, parts, WK_COUNT(parts), size) : 0;
}

int64_t wk_deadline_in(struct wk_machine *machine, uint64_t address, bool is_absolute,
                       uint64_t *deadline)
{
    *deadline = WK_NEVER;
    const int64_t status = address ? wk_time_in(machine, address, 1, deadline) : 0;
    if (!is_absolute)
        *deadline = wk_time_add(machine->process->thread->call.started, *deadline);
    else if (*deadline != WK_NEVER)
        *deadline -= WK_MIN(*deadline, WK_EPOCH);
    return status;
}

static int64_t call_clock_gettime(struct wk_machine *machine, const uint64_t *arguments)
{
    uint32_t clock;
    if (!wk_clock_named(machine->process, arguments[0], &clock))
        return -EINVAL;
    const uint64_t time = wk_clock_read(machine->process, clock);
    return wk_time_out(machine, arguments[1], 1, time + (clock == WK_WALL_CLOCK ? WK_EPOCH : 0));
}

static int64_t call_clock_getres(struct wk_machine *machine, const uint64_t *arguments)
{
    uint32_t clock;
    return wk_clock_named(machine->process, arguments[0], &clock)
               ? wk_time_out(machine, arguments[1], 1, 1)
               : -EINVAL;
}

static int64_t call_gettimeofday(struct wk_machine *machine, const uint64_t *arguments)
{
    return wk_time_out(machine, arguments[0], WK_MICROSECOND, WK_EPOCH + machine->process->clock);
}

static int64_t call_time(struct wk_machine *machine, const uint64_t *arguments)
{
    const uint64_t now = (WK_EPOCH + machine->process->clock) / WK_SECOND;
    if (arguments[0] && wk_integers_out(machine, arguments[0], &now, 1, wk_word_size(machine)))
        return -EFAULT;
    return (int64_t)now;
}

static int64_t call_times(struct wk_machine *machine, const uint64_t *arguments)
{
    const uint64_t ticks[4] = {machine->process->cpu_time / TICK};
    if (arguments[0] &&
        wk_integers_out(machine, arguments[0], ticks, WK_COUNT(ticks), wk_word_size(machine)))
        return -EFAULT;
    return (int64_t)(machine->process->clock / TICK);
}

static int64_t call_getrusage(struct wk_machine *machine, const uint64_t *arguments)
{
    const struct wk_process *process = machine->process;
    const int32_t who = (int32_t)arguments[0];
    const uint64_t time = who == RUSAGE_SELF     ? process->cpu_time
                          : who == RUSAGE_THREAD ? process->thread->cpu_time
                                                 : 0;
    const uint64_t words[18] = {time / WK_SECOND, time % WK_SECOND / WK_MICROSECOND};
    return wk_integers_out(machine, arguments[1], words, WK_COUNT(words), wk_word_size(machine));
}

static int64_t call_clock_nanosleep(struct wk_machine *machine, const uint64_t *arguments)
{
    const bool is_absolute = arguments[1] & TIMER_ABSTIME;
    struct wk_system_call *call = &machine->process->thread->call;
    int64_t status = !arguments[2] ? -EFAULT
                     : call->has_waited
                         ? 0
                         : wk_deadline_in(machine, arguments[2], is_absolute, &call->deadline);
    status = status ? status : wk_wait(machine, WK_WAITS_FOR_SIGNAL, call->deadline, 0);
    if (status == -EINTR && !is_absolute)
        wk_time_out(machine, arguments[3], 1, call->deadline - machine->process->clock);
    return status;
}

static int64_t call_nanosleep(struct wk_machine *machine, const uint64_t *arguments)
{
    return call_clock_nanosleep(machine, (const uint64_t[]){0, 0, arguments[0], arguments[1]});
}

const struct wk_call_handler wk_clock_calls[] = {
    {"clock_gettime", call_clock_gettime},
    {"clock_getres", call_clock_getres},
    {"gettimeofday", call_gettimeofday},
    {"time", call_time},
    {"times", call_times},
    {"getrusage", call_getrusage},
    {"nanosleep", call_nanosleep},
    {"clock_nanosleep", call_clock_nanosleep},
    {NULL, NULL},
};
