/* Between instructions: interrupts, waiting, and what each trap means with no operating system. */
#include "machine/firmware/core.h"

#include <stdarg.h>
#include <stdio.h>

enum {
    BRANCH_TO_SELF = 0xe7fe,
    BRANCH_ONE_BACK = 0xe7fd,
    /* Each also has a wide form, whose second half has the same low bits. */
    YIELD = 0xbf10,
    WAIT_FOR_EVENT = 0xbf20,
    WIDE_HINT = 0xf3af,
};

void wk_firmware_note(struct wk_machine *machine, const char *kind, const char *format, ...)
{
    struct wk_firmware *firmware = machine->firmware;
    WK_EACH (note, &firmware->notes) {
        if (strcmp(note->kind, kind) == 0) {
            note->count++;
            return;
        }
    }
    const uint64_t *steps = machine->events ? machine->events->steps : NULL;
    char text[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    WK_APPEND(&firmware->notes, (struct wk_machine_note){kind, wk_machine_keep_text(machine, text),
                                                         firmware->last_pc, 1, steps ? *steps : 0});
}

const struct wk_machine_note *wk_machine_note(const struct wk_machine *machine, size_t index)
{
    const struct wk_firmware *firmware = machine->firmware;
    return firmware && index < firmware->notes.count ? &firmware->notes.items[index] : NULL;
}

static uint16_t half_at(struct wk_machine *machine, uint64_t address)
{
    uint16_t half = 0;
    wk_machine_read(machine, address, &half, sizeof half);
    return half;
}

/* False inside an IT block, where the emulator cannot stop. */
static bool pause_at(struct wk_machine *machine, uint64_t pc, uint32_t number)
{
    const struct wk_region *code = wk_machine_region(machine, pc);
    if (!code || !wk_emulator_can_resume_at(machine->emulator, code->host + (pc - code->start),
                                            pc - code->start))
        return false;
    machine->firmware->pause.pc = pc;
    machine->firmware->pause.number = number;
    machine->firmware->pause.is_asked = true;
    wk_emulator_stop(machine->emulator);
    return true;
}

bool wk_firmware_interrupt(struct wk_machine *machine, uint64_t pc, uint32_t number)
{
    return (machine->firmware->is_program || machine->launch->call) && number >= WK_NMI &&
           wk_nvic_admits(machine, number) && pause_at(machine, pc, number);
}

void wk_firmware_step(struct wk_engine *engine, uint64_t pc, uint32_t size, void *context)
{
    struct wk_machine *machine = context;
    struct wk_firmware *firmware = machine->firmware;
    if (firmware->pause.is_asked)
        return;
    const uint32_t request = firmware->nvic.has_request ? wk_nvic_request(&firmware->nvic) : 0;
    if (request && wk_nvic_admits(machine, request) && pause_at(machine, pc, request))
        return;
    if (pc == firmware->last_pc && firmware->is_program && half_at(machine, pc) == BRANCH_TO_SELF &&
        pause_at(machine, pc, 0))
        return;
    if (machine->events->instruction)
        machine->events->instruction(engine, pc, size, machine->events->context);
    if (firmware->pause.is_asked)
        return;
    firmware->last_pc = pc;
    if (firmware->systick.control)
        wk_systick_count(firmware);
}

static bool masks_interrupts(const struct wk_machine *machine)
{
    return wk_machine_get(machine, WK_REG_PRIMASK) || wk_machine_get(machine, WK_REG_FAULTMASK) ||
           wk_machine_get(machine, WK_REG_BASEPRI);
}

static void end_idle(struct wk_machine *machine)
{
    uint32_t number = WK_FIRST_IRQ;
    while (number < WK_EXCEPTIONS && !wk_set_has(machine->firmware->nvic.enabled, number))
        number++;
    char hint[64] = "";
    if (number < WK_EXCEPTIONS)
        snprintf(hint, sizeof hint, "; IRQ %u is enabled, and --signal %u raises it",
                 number - WK_FIRST_IRQ, number);
    wk_firmware_note(machine, "idle",
                     "waits for an interrupt that nothing here will raise, so the run ended%s",
                     hint);
    wk_machine_exit(machine, 0);
}

/* Nothing that is modelled can happen any more. In thread mode that is how firmware ends, but a
 * loop with interrupts masked is how it gives up. */
static void end_waiting(struct wk_machine *machine, bool is_asleep)
{
    const struct wk_firmware *firmware = machine->firmware;
    const uint32_t number = wk_running_exception(machine);
    if (number >= WK_HARD_FAULT && number <= WK_USAGE_FAULT && firmware->fault.kind) {
        machine->trap = firmware->fault;
        wk_machine_report_fault(machine);
    } else if (number) {
        wk_machine_give_up(machine, firmware->last_pc, "the handler of exception %u waits for ever",
                           number);
    } else if (!is_asleep && masks_interrupts(machine)) {
        wk_machine_give_up(machine, firmware->last_pc,
                           "loops for ever with interrupts masked, as after a failed check");
    } else {
        end_idle(machine);
    }
}

/* Skips ahead to the timer's interrupt. One that is masked wakes a sleeper, but ends no loop. */
static void wait_for_interrupt(struct wk_machine *machine, bool is_asleep)
{
    struct wk_firmware *firmware = machine->firmware;
    if (!firmware->is_program || (is_asleep && firmware->nvic.has_request))
        return;
    if (!wk_systick_interrupts(&firmware->systick) ||
        !(is_asleep || wk_nvic_admits(machine, WK_SYSTICK))) {
        end_waiting(machine, is_asleep);
        return;
    }
    firmware->systick.current = 1;
    wk_systick_count(firmware);
}

static void take_fault(struct wk_machine *machine)
{
    struct wk_firmware *firmware = machine->firmware;
    const struct wk_trap *trap = &machine->trap;
    /* An instruction that is illegal here may be sound on a later core, so only udf is a fault. */
    const uint16_t half = half_at(machine, trap->pc);
    const bool is_undefined = half >> 8 == 0xde || half >> 4 == 0xf7f;
    const bool is_fault = trap->signal == SIGSEGV || (trap->signal == SIGILL && is_undefined);
    const uint32_t number = is_fault && firmware->has_vectors ? wk_system_record_fault(machine) : 0;
    if (!number || !wk_nvic_admits(machine, number)) {
        wk_machine_report_fault(machine);
        return;
    }
    if (trap->kind == WK_TRAP_MEMORY)
        wk_emulator_undo_fault(machine->emulator);
    firmware->fault = *trap;
    wk_firmware_note(machine, "fault", "faulted, and the handler of exception %u ran", number);
    wk_exception_enter(machine, number, trap->pc);
}

static void take_supervisor_call(struct wk_machine *machine)
{
    const uint64_t pc = machine->trap.pc;
    if (machine->firmware->has_vectors && !wk_nvic_admits(machine, WK_SVCALL))
        wk_machine_give_up(machine, pc, "guest fault: svc where its exception cannot be taken");
    else
        wk_exception_enter(machine, WK_SVCALL, pc + 2);
}

/* The emulator runs yield and wfe, and then reports them as illegal. */
static bool has_run_hint(struct wk_machine *machine)
{
    const uint64_t pc = machine->firmware->last_pc;
    const uint16_t first = half_at(machine, pc);
    const uint32_t hint =
        first == WIDE_HINT ? 0xbf00U | ((uint32_t)half_at(machine, pc + 2) & 15U) << 4 : first;
    return machine->trap.kind == WK_TRAP_INSTRUCTION && (hint == YIELD || hint == WAIT_FOR_EVENT);
}

static bool only_waits_for_events(struct wk_machine *machine)
{
    const uint64_t pc = machine->firmware->last_pc;
    return half_at(machine, pc) == WAIT_FOR_EVENT && half_at(machine, pc + 2) == BRANCH_ONE_BACK;
}

void wk_firmware_serve(struct wk_machine *machine)
{
    struct wk_firmware *firmware = machine->firmware;
    const struct wk_trap *trap = &machine->trap;
    const bool was_paused = firmware->pause.is_asked;
    firmware->pause.is_asked = false;
    machine->resume = (was_paused ? firmware->pause.pc : trap->pc) | 1;
    if (was_paused && firmware->pause.number) {
        wk_exception_enter(machine, firmware->pause.number, firmware->pause.pc);
    } else if (was_paused || trap->kind == WK_TRAP_HALT) {
        wait_for_interrupt(machine, !was_paused);
    } else if (trap->kind == WK_TRAP_SYSTEM_CALL) {
        take_supervisor_call(machine);
    } else if (trap->pc >= WK_EXCEPTION_RETURN && wk_machine_is_probe(machine)) {
        machine->reached_stop = true;
        wk_machine_exit(machine, 0);
    } else if (trap->pc >= WK_EXCEPTION_RETURN && wk_running_exception(machine)) {
        wk_exception_return(machine, trap->pc);
    } else if (trap->signal == SIGTRAP && half_at(machine, trap->pc) == WK_SEMIHOSTING_CALL) {
        wk_semihost(machine);
        machine->resume += 2;
    } else if (!has_run_hint(machine)) {
        take_fault(machine);
    } else if (only_waits_for_events(machine)) {
        wait_for_interrupt(machine, true);
    }
}
