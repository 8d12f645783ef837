/* The walker runs on the probe: a second emulator and process over the same memory. */
#include "machine/probe/probe.h"

#include "machine/firmware/firmware.h"
#include "machine/probe/handler.h"

#include <stdio.h>

#define SPARE_STACK ((uint64_t)256 << 10)
#define LEAST_STACK ((uint64_t)32 << 10)
#define SCRATCH_SIZE (SPARE_STACK + WK_MAX_PROBE_WORDS * sizeof(uint64_t))
/* Between the last mapping and the stack. */
#define SCRATCH_DISTANCE ((uint64_t)1 << 20)
#define SIGACTION_BYTES 256
#define SIGACTION_STEPS 100000

static bool on_store(void *memory, uint64_t address, uint32_t size)
{
    return wk_memory_remember_store(memory, address, size);
}

static struct wk_machine *create_probe(struct wk_machine *machine)
{
    struct wk_machine *probe = WK_NEW(struct wk_machine);
    probe->launch = machine->launch;
    probe->arch = machine->arch;
    probe->stack = machine->stack;
    struct wk_error ignored;
    probe->emulator = wk_emulator_open(probe->arch, &ignored);
    if (!probe->emulator)
        abort();
    struct wk_memory *memory = &probe->memory;
    const uint64_t scratch = machine->process->mappings.end + SCRATCH_DISTANCE;
    wk_emulator_guard_stores(probe->emulator, on_store, memory);
    wk_memory_open(memory, probe->emulator);
    wk_memory_borrow(memory, &machine->memory, (struct wk_range){scratch, scratch + SCRATCH_SIZE});
    memory->journal = WK_NEW(struct wk_journal);
    wk_memory_add(memory, memory->own[0], WK_READ_WRITE);
    wk_memory_mirror(memory);
    probe->process = WK_NEW(struct wk_process);
    probe->process->abi = machine->process->abi;
    if (!machine->probes_precisely)
        wk_emulator_coarsen_hook(probe->emulator);
    wk_emulator_enter_linux(probe->emulator);
    return probe;
}

static uint64_t results_of(const struct wk_machine *probe)
{
    return probe->memory.own[0].start + SPARE_STACK;
}

/* For a target on which some stores go unseen: all that a walker has reason to write. */
static void remember_data(struct wk_machine *probe, const struct wk_machine *machine, uint64_t sp)
{
    for (uint64_t page = wk_page_down(sp) - 2 * LEAST_STACK; page <= sp; page += WK_PAGE)
        wk_memory_remember(&probe->memory, page, WK_PAGE);
    WK_EACH (entry, &machine->memory.regions) {
        const struct wk_region *region = *entry;
        if (region->permissions & WK_PROT_WRITE && region->end != machine->stack.end &&
            wk_memory_owns(&machine->memory, region->start))
            wk_memory_remember(&probe->memory, region->start, region->end - region->start);
    }
}

/* A handler finds the interrupted frame pointer, and may count on that. */
static void take_frame_registers(struct wk_machine *probe, const struct wk_machine *interrupted)
{
    const struct wk_target *target = &probe->arch->target;
    for (uint32_t i = 0; i < target->saved_count; i++)
        wk_machine_set(probe, target->saved[i], wk_machine_get(interrupted, target->saved[i]));
    wk_machine_set(probe, target->sp, wk_machine_get(interrupted, target->sp));
    wk_machine_set(probe, target->link, wk_machine_get(interrupted, target->link));
}

/* Returns the frame, or 0. */
static uint64_t enter(struct wk_machine *machine, const struct wk_probe_call *call,
                      struct wk_signal_action *action)
{
    struct wk_machine *probe = machine->probe;
    struct wk_machine *interrupted = call->interrupted ? call->interrupted : machine;
    const uint64_t sp = wk_machine_get(interrupted, machine->arch->target.sp);
    wk_machine_extend_stack(interrupted, sp - SPARE_STACK);
    if (!wk_memory_mirror(&probe->memory))
        return 0;
    wk_memory_begin(&probe->memory);
    wk_process_copy(probe->process, machine->process);
    probe->modules = machine->modules;
    struct wk_checkpoint *registers = wk_emulator_save(machine->emulator);
    wk_emulator_restore(probe->emulator, registers);
    wk_checkpoint_destroy(registers);
    if (interrupted != machine)
        take_frame_registers(probe, interrupted);
    if (wk_emulator_hides_stores(probe->emulator))
        remember_data(probe, machine, sp);
    /* A profiler that samples anywhere needs an alternate stack, so the walker is given one. */
    if (sp - wk_machine_stack(interrupted, sp).start < LEAST_STACK ||
        !wk_memory_allows(&probe->memory, sp - LEAST_STACK, LEAST_STACK, WK_PROT_WRITE)) {
        probe->process->thread->alternate_stack =
            (struct wk_range){probe->memory.own[0].start, results_of(probe)};
        action->flags |= SA_ONSTACK;
    }
    return wk_handler_enter(probe, interrupted, call->pc, action);
}

static void leave(struct wk_machine *probe)
{
    memset(&probe->modules, 0, sizeof probe->modules);
    wk_memory_undo(&probe->memory);
}

/* Whether a handler returns through the C library is up to that library, so its sigaction is tried.
 * The libraries' structures differ, and this one has SA_SIGINFO wherever the flags may be. */
static uint64_t ask_for_restorer(struct wk_machine *machine, const struct wk_probe_call *call)
{
    struct wk_machine *probe = machine->probe;
    struct wk_function sigaction;
    if (!wk_machine_function_named(machine, "__libc_sigaction", &sigaction) &&
        !wk_machine_function_named(machine, "sigaction", &sigaction))
        return 0;
    struct wk_signal_action action = wk_handler_action(machine, sigaction.start);
    uint8_t request[SIGACTION_BYTES];
    for (size_t i = 0; i < sizeof request; i += 4)
        wk_store_integer(&machine->arch->target, request + i, 4, action.flags);
    const int32_t signal = wk_signal_for_target(machine->process, SIGPROF);
    const uint64_t frame = enter(machine, call, &action);
    uint64_t restorer = 0;
    if (frame && wk_memory_write(&probe->memory, results_of(probe), request, sizeof request, 0) &&
        wk_handler_run(probe, frame, &action, (uint64_t[]){(uint64_t)signal, results_of(probe), 0},
                       SIGACTION_STEPS) &&
        probe->process->actions[signal].flags & WK_HAS_RESTORER)
        restorer = probe->process->actions[signal].restorer;
    leave(probe);
    return restorer;
}

static void copy_snapshot(struct wk_machine *probe, uint64_t frame,
                          const struct wk_snapshot *snapshot)
{
    const struct wk_linux_abi *abi = probe->process->abi;
    uint64_t slot = frame + abi->info_frame.registers;
    if (probe->arch->target.big_endian)
        slot += abi->frame_slot_size - wk_word_size(probe);
    for (uint32_t i = 0; i < abi->frame_register_count; i++, slot += abi->frame_slot_size) {
        const uint32_t number = (uint32_t)abi->frame_registers[i];
        if (number < WK_CACHED_REGISTERS && snapshot->loaded >> number & 1)
            wk_machine_write_word(probe, slot, snapshot->registers[number]);
    }
}

static void take_results(struct wk_machine *probe, struct wk_probe_call *call)
{
    const struct wk_target *target = &probe->arch->target;
    call->count = wk_machine_get(probe, probe->arch->convention->result);
    const size_t words = WK_MIN(call->count, call->max) * call->frame_words;
    for (size_t i = 0; i < words; i++)
        wk_machine_read_word(probe, results_of(probe) + i * target->word_size, &call->words[i]);
    /* Stores that go unseen would otherwise stay. */
    if (wk_emulator_hides_stores(probe->emulator))
        wk_memory_write(&probe->memory, results_of(probe), NULL, words * target->word_size, 0);
}

static enum wk_probe_ending outcome_of(struct wk_machine *probe, struct wk_probe_call *call)
{
    if (probe->reached_stop) {
        take_results(probe, call);
        return WK_PROBE_RETURNED;
    }
    if (probe->ending.kind == WK_ENDED_BY_EXIT) {
        snprintf(call->detail, sizeof call->detail, "called exit(%d)", probe->ending.status);
        return WK_PROBE_CRASHED;
    }
    snprintf(call->detail, sizeof call->detail, "%.159s", probe->ending.cause.message);
    if (probe->trap.kind == WK_TRAP_MEMORY && probe->trap.access == WK_PROT_READ)
        return WK_PROBE_WILD_READ;
    return probe->process->deadlocked ? WK_PROBE_HUNG : WK_PROBE_CRASHED;
}

static enum wk_probe_ending run(struct wk_machine *probe, uint64_t frame,
                                const struct wk_signal_action *action, struct wk_probe_call *call)
{
    if (call->snapshot)
        copy_snapshot(probe, frame, call->snapshot);
    call->trampoline = wk_signal_restorer(probe->process, action) & probe->arch->target.code_mask;
    const uint64_t arguments[] = {frame + probe->process->abi->info_frame.context,
                                  results_of(probe), call->max};
    if (wk_handler_run(probe, frame, action, arguments, call->max_steps))
        return outcome_of(probe, call);
    snprintf(call->detail, sizeof call->detail,
             "still running after about %" PRIu64 " instructions", call->max_steps);
    return WK_PROBE_HUNG;
}

enum wk_probe_ending wk_machine_probe(struct wk_machine *machine, struct wk_probe_call *call)
{
    if (machine->firmware)
        return wk_firmware_probe(machine, call);
    call->count = 0;
    snprintf(call->detail, sizeof call->detail, "no signal can be delivered here");
    if (!machine->process)
        return WK_PROBE_CRASHED;
    if (!machine->probe)
        machine->probe = create_probe(machine);
    struct wk_machine *probe = machine->probe;
    if (probe->generation != machine->generation) {
        probe->generation = machine->generation;
        probe->restorer = ask_for_restorer(machine, call);
    }
    struct wk_signal_action action = wk_handler_action(machine, call->function);
    action.restorer = probe->restorer;
    action.flags |= WK_HAS_RESTORER;
    const uint64_t frame = enter(machine, call, &action);
    const enum wk_probe_ending ending = frame ? run(probe, frame, &action, call) : WK_PROBE_CRASHED;
    leave(probe);
    if (ending == WK_PROBE_RETURNED || ending == WK_PROBE_HUNG || machine->probes_precisely)
        return ending;
    /* To say where it went wrong, it is run again, and from now on, with a hook at every step. */
    machine->probes_precisely = true;
    machine->probe = NULL;
    wk_machine_destroy(probe);
    return wk_machine_probe(machine, call);
}

const struct wk_refusal *wk_probe_refusal(const struct wk_machine *machine, size_t index)
{
    return machine->probe ? wk_machine_refusal(machine->probe, index) : NULL;
}
