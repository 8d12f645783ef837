#include "machine/linux/scheduler.h"

#include "machine/linux/clock.h"
#include "machine/linux/open_files.h"
#include "machine/linux/signals.h"

/* In nanoseconds, which is to say instructions. */
enum {
    TURN = 20000,
    SHORTEST_RANDOM_TURN = 50,
    RANDOM_TURN_DOUBLINGS = 9,
    LONGEST_OVERRUN = 4096, /* in search of a good place to end a turn */
};

struct wk_linux_thread *wk_thread_create(struct wk_process *process)
{
    struct wk_linux_thread *thread = WK_NEW(struct wk_linux_thread);
    thread->id = ++process->newest_id;
    WK_APPEND(&process->threads, thread);
    return thread;
}

void wk_thread_destroy(struct wk_linux_thread *thread)
{
    wk_checkpoint_destroy(thread->registers);
    free(thread->pending.items);
    free(thread);
}

struct wk_linux_thread *wk_thread_with_id(const struct wk_process *process, uint32_t id)
{
    WK_EACH (thread, &process->threads)
        if ((*thread)->id == id)
            return *thread;
    return NULL;
}

uint32_t wk_machine_thread(const struct wk_machine *machine)
{
    return machine->process ? machine->process->thread->id : WK_GUEST_PID;
}

bool wk_machine_has_threads(const struct wk_machine *machine)
{
    return machine->process && machine->process->newest_id != WK_GUEST_PID;
}

int64_t wk_wait(struct wk_machine *machine, enum wk_wait wait, uint64_t deadline, int64_t if_late)
{
    struct wk_process *process = machine->process;
    struct wk_system_call *call = &process->thread->call;
    if (process->clock >= deadline)
        return if_late;
    if (wk_signal_next(process))
        return -EINTR;
    call->waits = wait;
    call->has_waited = true;
    call->deadline = deadline;
    return WK_WAITS;
}

static bool may_go_on(const struct wk_process *process, const struct wk_linux_thread *thread)
{
    const struct wk_system_call *call = &thread->call;
    return call->waits == WK_WAITS_FOR_FILES || call->is_woken ||
           process->clock >= call->deadline || thread->pending.count;
}

/* One thread's read can make room for another's write, and so on. */
static void end_waits(struct wk_machine *machine)
{
    struct wk_process *process = machine->process;
    struct wk_linux_thread *running = process->thread;
    uint64_t activity;
    do {
        activity = process->activity;
        WK_EACH (thread, &process->threads) {
            process->thread = *thread;
            if ((*thread)->call.waits && may_go_on(process, *thread))
                wk_call_attempt(machine);
        }
    } while (activity != process->activity);
    process->thread = running;
}

static bool can_run(const struct wk_linux_thread *thread)
{
    return !thread->call.waits && !thread->has_ended;
}

static size_t count_runnable(const struct wk_process *process)
{
    size_t count = 0;
    WK_EACH (thread, &process->threads)
        count += can_run(*thread);
    return count;
}

/* When time alone next ends a wait or sends a signal. */
static uint64_t next_event(const struct wk_process *process)
{
    uint64_t next = wk_timers_next(process);
    bool waits_for_files = false;
    WK_EACH (thread, &process->threads) {
        if ((*thread)->call.waits)
            next = WK_MIN(next, (*thread)->call.deadline);
        waits_for_files |= (*thread)->call.waits == WK_WAITS_FOR_FILES;
    }
    const uint64_t of_files = waits_for_files ? wk_descriptors_next_expiry(process) : WK_NEVER;
    return WK_MIN(next, of_files);
}

static size_t place_of_running(const struct wk_process *process)
{
    size_t place = 0;
    while (process->threads.items[place] != process->thread)
        place++;
    return place;
}

static void switch_to(struct wk_machine *machine, struct wk_linux_thread *next)
{
    struct wk_process *process = machine->process;
    struct wk_linux_thread *last = process->thread;
    const struct wk_thread_switch change = {last->id, next->id, last->has_ended, next->is_new};
    if (last->has_ended) {
        const size_t place = place_of_running(process);
        struct wk_linux_thread **slot = &process->threads.items[place];
        memmove(slot, slot + 1, (--process->threads.count - place) * sizeof *slot);
        wk_thread_destroy(last);
    } else {
        last->registers = wk_emulator_save(machine->emulator);
        last->resume = machine->resume;
    }
    process->thread = next;
    wk_emulator_restore(machine->emulator, next->registers);
    wk_checkpoint_destroy(next->registers);
    next->registers = NULL;
    if (next->is_new && next->first_sp)
        wk_machine_set(machine, machine->arch->target.sp, next->first_sp);
    /* On ia32 it is in a descriptor table, which all threads share here. */
    if (next->thread_pointer && (next->is_new || process->abi->uses_kernel_page))
        wk_emulator_set_thread_pointer(machine->emulator, next->thread_pointer);
    next->is_new = false;
    machine->resume = next->resume;
    if (machine->events->switched)
        machine->events->switched(machine->events->context, &change);
}

/* Some thread can run. */
static void begin_turn(struct wk_machine *machine)
{
    struct wk_process *process = machine->process;
    uint64_t passed_over = 0;
    uint64_t length = TURN;
    if (machine->launch->schedule) {
        passed_over = wk_random_below(&process->schedule, count_runnable(process));
        length = (uint64_t)SHORTEST_RANDOM_TURN
                 << wk_random_below(&process->schedule, RANDOM_TURN_DOUBLINGS);
        length += wk_random_below(&process->schedule, length);
    }
    size_t place = place_of_running(process);
    do
        place = (place + 1) % process->threads.count;
    while (!can_run(process->threads.items[place]) || passed_over--);
    process->turn_ends = process->cpu_time + length;
    if (process->threads.items[place] != process->thread)
        switch_to(machine, process->threads.items[place]);
}

static void announce_pause(struct wk_machine *machine)
{
    struct wk_process *process = machine->process;
    const uint64_t step = WK_MIN(process->pause.for_timer, process->pause.for_turn);
    if (step != process->pause.announced && machine->events->pause_wanted)
        machine->events->pause_wanted(machine->events->context, step);
    process->pause.announced = step;
}

/* The count of steps at which a clock that reads `now` reaches `then`. */
static uint64_t step_of(const struct wk_process *process, uint64_t now, uint64_t then)
{
    return then == WK_NEVER ? WK_NEVER
                            : wk_time_add(process->steps_seen, then > now ? then - now : 1);
}

static void plan_pause(struct wk_machine *machine)
{
    struct wk_process *process = machine->process;
    const uint64_t by_clock = step_of(process, process->clock, next_event(process));
    const uint64_t by_processor = step_of(process, 0, wk_timers_processor_time_left(process));
    process->pause.for_timer = WK_MIN(by_clock, by_processor);
    process->pause.for_turn = step_of(process, process->cpu_time,
                                      count_runnable(process) > 1 ? process->turn_ends : WK_NEVER);
    announce_pause(machine);
}

void wk_schedule_start(struct wk_machine *machine)
{
    machine->process->steps_seen = machine->events->steps ? *machine->events->steps : 0;
    machine->process->pause.announced = WK_NEVER;
    plan_pause(machine);
}

void wk_schedule(struct wk_machine *machine)
{
    struct wk_process *process = machine->process;
    wk_machine_now(machine);
    while (!machine->ended) {
        wk_timers_ring(process);
        end_waits(machine);
        if (count_runnable(process))
            break;
        const uint64_t next = next_event(process);
        if (next == WK_NEVER)
            wk_report_deadlock(machine);
        else
            process->clock = next;
    }
    if (machine->ended)
        return;
    if (!can_run(process->thread) || process->cpu_time >= process->turn_ends)
        begin_turn(machine);
    wk_call_finish(machine);
    wk_signal_deliver_pending(machine);
    plan_pause(machine);
}

bool wk_schedule_is_due(const struct wk_machine *machine, bool is_good_place)
{
    const struct wk_process *process = machine->process;
    const uint64_t steps = *machine->events->steps;
    return steps >= process->pause.for_timer ||
           (steps >= process->pause.for_turn &&
            (is_good_place || steps - process->pause.for_turn >= LONGEST_OVERRUN));
}

void wk_schedule_pause_now(struct wk_machine *machine)
{
    machine->process->pause.for_timer = 0;
    announce_pause(machine);
}
