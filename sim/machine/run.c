/* The run loop: system calls, signals and faults are served between runs of the emulator. */
#include "machine/firmware/firmware.h"
#include "machine/linux/file_mappings.h"
#include "machine/linux/scheduler.h"
#include "machine/linux/signals.h"

#define USUAL_INSTRUCTION_SIZE 4U

static void deliver_at(struct wk_machine *machine, uint64_t pc, struct wk_signal_cause cause)
{
    machine->resume = pc | wk_machine_mode(machine)->mode_bit;
    wk_signal_deliver(machine, cause);
}

static void handle_fault(struct wk_machine *machine)
{
    const struct wk_trap *trap = &machine->trap;
    const bool has_address = trap->kind == WK_TRAP_MEMORY;
    /* A fault in a probe is the walker's own, whatever handlers the program has. */
    const int32_t signal = machine->process && !wk_machine_is_probe(machine)
                               ? wk_signal_for_target(machine->process, trap->signal)
                               : 0;
    if (!signal || !wk_signal_deliverable(machine, trap->pc, signal)) {
        wk_machine_report_fault(machine);
        return;
    }
    /* An x86 breakpoint is the one fault after which a program goes on at the next instruction. */
    const bool is_past = trap->signal == SIGTRAP && machine->arch->target.link == WK_REG_NONE;
    const uint64_t pc = is_past ? wk_machine_get(machine, WK_REG_PC) : trap->pc;
    if (has_address)
        wk_emulator_undo_fault(machine->emulator);

    const bool is_protected = has_address && wk_memory_find(&machine->memory, trap->address);
    deliver_at(machine, pc,
               (struct wk_signal_cause){signal, is_protected ? SEGV_ACCERR : SEGV_MAPERR,
                                        .value = has_address ? trap->address : trap->pc});
}

static void serve_trap(struct wk_machine *machine)
{
    const struct wk_trap *trap = &machine->trap;
    const int32_t signal = machine->interrupt.signal;
    machine->interrupt.signal = 0;
    if (machine->process)
        wk_file_mappings_refresh_code(machine);
    if (trap->kind == WK_TRAP_STOPPED && signal) {
        deliver_at(machine, machine->interrupt.pc,
                   (struct wk_signal_cause){signal, .code = SI_TKILL});
    } else if (trap->kind == WK_TRAP_STOPPED) {
        machine->resume = machine->interrupt.pc | wk_machine_mode(machine)->mode_bit;
        wk_schedule(machine);
    } else if (trap->kind == WK_TRAP_SYSTEM_CALL) {
        wk_process_system_call(machine);
        wk_schedule(machine);
    } else if (trap->kind == WK_TRAP_END) {
        machine->reached_stop = true;
        wk_machine_exit(machine, 0);
        machine->ending.pc = trap->pc;
    } else {
        handle_fault(machine);
    }
}

static bool extend_stack(void *machine, uint64_t address)
{
    return wk_machine_extend_stack(machine, address);
}

static uint64_t read_clock(void *machine)
{
    return wk_machine_now(machine);
}

static void execute(struct wk_machine *machine, const struct wk_machine_events *events)
{
    machine->events = events;
    if (machine->firmware)
        wk_emulator_on_instruction(machine->emulator, wk_firmware_step, machine);
    else
        wk_emulator_on_instruction(machine->emulator, events->instruction, events->context);
    wk_emulator_set_clock(machine->emulator, read_clock, machine);
    if (machine->stack_ready > machine->stack.start)
        wk_emulator_map_on_demand(machine->emulator, extend_stack, machine);
    if (machine->process)
        wk_schedule_start(machine);
    while (!machine->ended) {
        machine->trap = wk_emulator_run(machine->emulator, machine->resume, machine->stop);
        if (machine->ended)
            break;
        if (machine->firmware && machine->trap.kind != WK_TRAP_END)
            wk_firmware_serve(machine);
        else
            serve_trap(machine);
    }
    if (machine->process)
        wk_machine_now(machine);
    machine->events = NULL;
}

void wk_machine_run(struct wk_machine *machine, const struct wk_machine_events *events,
                    struct wk_ending *ending)
{
    execute(machine, events);
    *ending = machine->ending;
}

static void count_step(struct wk_engine *unused, uint64_t pc, uint32_t size, void *context)
{
    (void)unused, (void)size;
    struct wk_machine *machine = context;
    if (machine->unseen_steps == machine->unseen_limit)
        wk_machine_stop(machine);
    else if (!wk_machine_pause(machine, pc, true))
        machine->unseen_steps++;
}

bool wk_machine_run_unseen(struct wk_machine *machine, uint64_t stop, uint64_t steps)
{
    machine->stop = stop;
    machine->unseen_steps = 0;
    machine->unseen_limit = steps;
    machine->reached_stop = false;
    execute(machine, &(struct wk_machine_events){.context = machine,
                                                 .instruction = count_step,
                                                 .steps = &machine->unseen_steps});
    machine->ended = false;
    return machine->ending.kind != WK_ENDED_BY_REQUEST;
}

static void count_brief_step(struct wk_engine *unused, uint64_t pc, uint32_t size, void *context)
{
    (void)unused;
    struct wk_machine *machine = context;
    machine->unseen_steps += WK_MAX(size / USUAL_INSTRUCTION_SIZE, 1U);
    if (pc == machine->brief_stop) {
        machine->reached_stop = true;
        wk_machine_exit(machine, 0);
        wk_emulator_stop(machine->emulator);
    } else if (machine->unseen_steps > machine->unseen_limit) {
        wk_machine_stop(machine);
    }
}

/* Given an address to stop at, Unicorn would translate the code there again in every run. */
bool wk_machine_run_briefly(struct wk_machine *machine, uint64_t stop, uint64_t steps)
{
    machine->brief_stop = stop;
    machine->unseen_steps = 0;
    machine->unseen_limit = steps;
    machine->reached_stop = false;
    execute(machine, &(struct wk_machine_events){.context = machine,
                                                 .instruction = count_brief_step,
                                                 .steps = &machine->unseen_steps});
    machine->ended = false;
    return machine->ending.kind != WK_ENDED_BY_REQUEST;
}

void wk_machine_stop_counting(struct wk_machine *machine)
{
    wk_emulator_on_instruction(machine->emulator, NULL, NULL);
    wk_memory_forget_code(&machine->memory, (struct wk_range){0, UINT64_MAX});
}

bool wk_machine_interrupt(struct wk_machine *machine, uint64_t pc, int32_t signal)
{
    if (machine->firmware)
        return wk_firmware_interrupt(machine, pc, (uint32_t)signal);
    if (!machine->process || !wk_emulator_can_pause(machine->emulator))
        return false;
    signal = wk_signal_for_target(machine->process, signal);
    if (!wk_signal_deliverable(machine, pc, signal))
        return false;
    machine->interrupt.pc = pc;
    machine->interrupt.signal = signal;
    wk_emulator_stop(machine->emulator);
    return true;
}

bool wk_machine_pause(struct wk_machine *machine, uint64_t pc, bool is_good_place)
{
    if (!machine->process || !wk_schedule_is_due(machine, is_good_place) ||
        !wk_emulator_can_pause(machine->emulator) || !wk_machine_can_resume_at(machine, pc))
        return false;
    machine->interrupt.pc = pc;
    wk_emulator_stop(machine->emulator);
    return true;
}

bool wk_machine_can_resume_at(struct wk_machine *machine, uint64_t pc)
{
    const struct wk_region *region = wk_machine_region(machine, pc);
    return !region ||
           wk_emulator_can_resume_at(machine->emulator, region->host + (pc - region->start),
                                     pc - region->start);
}

void wk_machine_stop(struct wk_machine *machine)
{
    if (!machine->ended)
        machine->ending.kind = WK_ENDED_BY_REQUEST;
    machine->ended = true;
    wk_emulator_stop(machine->emulator);
}

void wk_machine_exit(struct wk_machine *machine, int32_t status)
{
    machine->ended = true;
    machine->ending.kind = WK_ENDED_BY_EXIT;
    machine->ending.status = status;
}
