/* Interval timers, POSIX timers and timer descriptors. */
#include "machine/linux/clock.h"
#include "machine/linux/open_files.h"
#include "machine/linux/scheduler.h"
#include "machine/linux/signals.h"

#include <sys/time.h>
#include <time.h>

enum {
    INTERVAL_TIMERS = 3, /* they come first in `timers`, by their ITIMER_... */
    MAX_TIMERS = 1024,
};

uint64_t wk_countdown_advance(struct wk_countdown *countdown, uint64_t now)
{
    if (!countdown->expires || now < countdown->expires)
        return 0;
    const uint64_t interval = countdown->interval;
    const uint64_t missed = interval ? (now - countdown->expires) / interval : 0;
    countdown->expires =
        interval ? wk_time_add(countdown->expires + missed * interval, interval) : 0;
    return missed + 1;
}

/* A processor's clock signals the thread that has used the time, as a profiler needs. */
void wk_timers_ring(struct wk_process *process)
{
    WK_EACH (timer, &process->timers) {
        const uint64_t count =
            wk_countdown_advance(&timer->countdown, wk_clock_read(process, timer->clock));
        if (!count || !timer->cause.signal)
            continue;
        timer->cause.overruns = (uint32_t)WK_MIN(count - 1, (uint64_t)INT32_MAX);
        struct wk_linux_thread *thread = timer->thread ? wk_thread_with_id(process, timer->thread)
                                         : timer->clock == WK_WALL_CLOCK ? process->threads.items[0]
                                                                         : process->thread;
        if (thread)
            wk_signal_send(process, thread, timer->thread, timer->cause);
    }
}

static bool matters(const struct wk_process *process, const struct wk_timer *timer)
{
    return timer->countdown.expires && timer->cause.signal &&
           (!timer->thread || wk_thread_with_id(process, timer->thread)) &&
           (!timer->countdown.interval || wk_signal_matters(process, timer->cause));
}

uint64_t wk_timers_next(const struct wk_process *process)
{
    uint64_t next = WK_NEVER;
    WK_EACH (timer, &process->timers)
        if (timer->clock == WK_WALL_CLOCK && matters(process, timer))
            next = WK_MIN(next, timer->countdown.expires);
    return next;
}

uint64_t wk_timers_processor_time_left(const struct wk_process *process)
{
    uint64_t least = WK_NEVER;
    WK_EACH (timer, &process->timers) {
        if ((timer->clock != WK_PROCESS_CLOCK && timer->clock != process->thread->id) ||
            !timer->countdown.expires)
            continue;
        const uint64_t now = wk_clock_read(process, timer->clock);
        least = WK_MIN(least, timer->countdown.expires - WK_MIN(now, timer->countdown.expires));
    }
    return least;
}

/* One use of an itimerval or an itimerspec. */
struct setting {
    struct wk_countdown *countdown;
    uint32_t clock;
    uint64_t unit;
    bool is_absolute;
    uint64_t wanted, old; /* addresses; either may be 0 */
};

static int64_t apply(struct wk_machine *machine, struct setting setting)
{
    const uint64_t now = wk_clock_read(machine->process, setting.clock);
    const uint64_t second_half = 2 * (uint64_t)machine->process->thread->call.known->time_size;
    const struct wk_countdown old = *setting.countdown;
    if (setting.wanted) {
        uint64_t interval;
        uint64_t delay;
        int64_t status = wk_time_in(machine, setting.wanted, setting.unit, &interval);
        status = status ? status
                        : wk_time_in(machine, setting.wanted + second_half, setting.unit, &delay);
        if (status)
            return status;
        const uint64_t epoch = setting.clock == WK_WALL_CLOCK && delay != WK_NEVER ? WK_EPOCH : 0;
        const uint64_t expires =
            setting.is_absolute ? WK_MAX(delay, epoch + 1) - epoch : wk_time_add(now, delay);
        *setting.countdown = (struct wk_countdown){delay ? expires : 0, interval};
    }
    if (!setting.old)
        return 0;
    const uint64_t left = old.expires ? WK_MAX(old.expires, now + setting.unit) - now : 0;
    const int64_t status = wk_time_out(machine, setting.old, setting.unit, old.interval);
    return status ? status : wk_time_out(machine, setting.old + second_half, setting.unit, left);
}

static void add_interval_timers(struct wk_process *process)
{
    static const int32_t signals[INTERVAL_TIMERS] = {SIGALRM, SIGVTALRM, SIGPROF};
    for (size_t i = process->timers.count; i < INTERVAL_TIMERS; i++)
        WK_APPEND(&process->timers,
                  (struct wk_timer){
                      .exists = true,
                      .clock = i == ITIMER_REAL ? WK_WALL_CLOCK : WK_PROCESS_CLOCK,
                      .cause = {wk_signal_for_target(process, signals[i]), .code = SI_KERNEL}});
}

static int64_t call_setitimer(struct wk_machine *machine, const uint64_t *arguments)
{
    if ((uint32_t)arguments[0] >= INTERVAL_TIMERS)
        return -EINVAL;
    add_interval_timers(machine->process);
    struct wk_timer *timer = &machine->process->timers.items[(uint32_t)arguments[0]];
    return apply(machine, (struct setting){&timer->countdown, timer->clock, WK_MICROSECOND, false,
                                           arguments[1], arguments[2]});
}

static int64_t call_getitimer(struct wk_machine *machine, const uint64_t *arguments)
{
    return call_setitimer(machine, (const uint64_t[]){arguments[0], 0, arguments[1]});
}

static int64_t call_alarm(struct wk_machine *machine, const uint64_t *arguments)
{
    struct wk_process *process = machine->process;
    add_interval_timers(process);
    struct wk_countdown *countdown = &process->timers.items[ITIMER_REAL].countdown;
    const uint64_t left = WK_MAX(countdown->expires, process->clock) - process->clock;
    const uint32_t seconds = (uint32_t)arguments[0];
    *countdown = (struct wk_countdown){seconds ? process->clock + seconds * WK_SECOND : 0, 0};
    return (int64_t)((left + WK_SECOND - 1) / WK_SECOND);
}

/* A sigevent is a word for the handler, then the signal, how to notify, and a thread. */
static int64_t read_event(struct wk_machine *machine, uint64_t address, struct wk_timer *timer)
{
    const uint32_t word = wk_word_size(machine);
    uint64_t fields[3];
    if (wk_integers_in(machine, address, &timer->cause.value, 1, word) ||
        wk_integers_in(machine, address + word, fields, WK_COUNT(fields), 4))
        return -EFAULT;
    const bool is_silent = fields[1] == SIGEV_NONE;
    timer->cause.signal = is_silent ? 0 : (int32_t)fields[0];
    timer->thread = fields[1] == SIGEV_THREAD_ID ? (uint32_t)fields[2] : 0;
    return is_silent || (fields[0] && fields[0] < WK_SIGNAL_COUNT) ? 0 : -EINVAL;
}

static int64_t call_timer_create(struct wk_machine *machine, const uint64_t *arguments)
{
    struct wk_process *process = machine->process;
    add_interval_timers(process);
    size_t place = INTERVAL_TIMERS;
    while (place < process->timers.count && process->timers.items[place].exists)
        place++;
    const uint64_t id = place - INTERVAL_TIMERS;
    struct wk_timer timer = {
        .exists = true,
        .cause = {SIGALRM, process->abi->numbers->timer_code, id, .timer = (uint32_t)id}};
    if (id == MAX_TIMERS)
        return -EAGAIN;
    if (!wk_clock_named(process, arguments[0], &timer.clock))
        return -EINVAL;
    int64_t status = arguments[1] ? read_event(machine, arguments[1], &timer) : 0;
    status = status ? status : wk_integers_out(machine, arguments[2], &id, 1, 4);
    if (status)
        return status;
    if (place == process->timers.count)
        WK_APPEND(&process->timers, timer);
    process->timers.items[place] = timer;
    return 0;
}

static struct wk_timer *timer_with_id(const struct wk_process *process, uint64_t id)
{
    const size_t place = INTERVAL_TIMERS + (size_t)(uint32_t)id;
    return place < process->timers.count && process->timers.items[place].exists
               ? &process->timers.items[place]
               : NULL;
}

static int64_t call_timer_settime(struct wk_machine *machine, const uint64_t *arguments)
{
    struct wk_timer *timer = timer_with_id(machine->process, arguments[0]);
    if (!timer)
        return -EINVAL;
    return apply(machine,
                 (struct setting){&timer->countdown, timer->clock, 1, arguments[1] & TIMER_ABSTIME,
                                  arguments[2], arguments[3]});
}

static int64_t call_timer_gettime(struct wk_machine *machine, const uint64_t *arguments)
{
    return call_timer_settime(machine, (const uint64_t[]){arguments[0], 0, 0, arguments[1]});
}

static int64_t call_timer_getoverrun(struct wk_machine *machine, const uint64_t *arguments)
{
    const struct wk_timer *timer = timer_with_id(machine->process, arguments[0]);
    return timer ? (int64_t)timer->cause.overruns : -EINVAL;
}

static int64_t call_timer_delete(struct wk_machine *machine, const uint64_t *arguments)
{
    struct wk_timer *timer = timer_with_id(machine->process, arguments[0]);
    if (!timer)
        return -EINVAL;
    *timer = (struct wk_timer){0};
    return 0;
}

static int64_t call_timerfd_create(struct wk_machine *machine, const uint64_t *arguments)
{
    struct wk_process *process = machine->process;
    return wk_descriptor_add(process, wk_open_create(process, WK_OPEN_TIMER, WK_READABLE),
                             arguments[1]);
}

static int64_t call_timerfd_settime(struct wk_machine *machine, const uint64_t *arguments)
{
    struct wk_open_file *open = wk_descriptor_get(machine->process, arguments[0]);
    if (!open || open->kind != WK_OPEN_TIMER)
        return open ? -EINVAL : -EBADF;
    wk_open_events(machine->process, open);
    if (arguments[2])
        open->count = 0;
    return apply(machine,
                 (struct setting){&open->countdown, WK_WALL_CLOCK, 1, arguments[1] & TIMER_ABSTIME,
                                  arguments[2], arguments[3]});
}

static int64_t call_timerfd_gettime(struct wk_machine *machine, const uint64_t *arguments)
{
    return call_timerfd_settime(machine, (const uint64_t[]){arguments[0], 0, 0, arguments[1]});
}

const struct wk_call_handler wk_timer_calls[] = {
    {"alarm", call_alarm},
    {"setitimer", call_setitimer},
    {"getitimer", call_getitimer},
    {"timer_create", call_timer_create},
    {"timer_settime", call_timer_settime},
    {"timer_gettime", call_timer_gettime},
    {"timer_getoverrun", call_timer_getoverrun},
    {"timer_delete", call_timer_delete},
    {"timerfd_create", call_timerfd_create},
    {"timerfd_settime", call_timerfd_settime},
    {"timerfd_gettime", call_timerfd_gettime},
    {NULL, NULL},
};
