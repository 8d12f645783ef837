/* The walker runs on the probe: a second emulator and process over the same memory. */
#include "machine/probe.h"

#include "machine/linux/signals.h"

#include <stdio.h>

#define SPARE_STACK ((uint64_t)256 << 10)
#define LEAST_STACK ((uint64_t)32 << 10)
#define SCRATCH_SIZE (SPARE_STACK + WK_MAX_PROBE_FRAMES * sizeof(uint64_t))
/* Between the last mapping and the stack. */
#define SCRATCH_DISTANCE ((uint64_t)1 << 20)

static void on_write(void *memory, bool writing, uint64_t address, uint32_t size, uint64_t stored)
{
    (void)writing, (void)stored;
    wk_memory_remember(memory, address, size);
}

static struct wk_machine *create_probe(struct wk_machine *machine)
{
    struct wk_machine *probe = WK_NEW(struct wk_machine);
    probe->launch = machine->launch;
    probe->arch = machine->arch;
    probe->stack = machine->stack;
    struct wk_error ignored;
    probe->emulator = wk_emulator_open(probe->arch, &ignored);
    if (!probe->emulator || !wk_emulator_set_model(probe->emulator, probe->launch->model, &ignored))
        abort();
    struct wk_memory *memory = &probe->memory;
    wk_memory_borrow(memory, probe->emulator, &machine->memory);
    memory->own = machine->process->mappings.end + SCRATCH_DISTANCE;
    wk_memory_add(memory, (struct wk_range){memory->own, memory->own + SCRATCH_SIZE},
                  WK_READ_WRITE);
    wk_memory_mirror(memory, &machine->memory);
    probe->process = WK_NEW(struct wk_process);
    probe->process->abi = machine->process->abi;
    wk_emulator_enter_linux(probe->emulator);
    wk_emulator_watch(probe->emulator, WK_PROT_WRITE, on_write, memory);
    return probe;
}

static void remember_all_data(struct wk_machine *probe, uint64_t sp)
{
    WK_EACH (entry, &probe->memory.regions) {
        const struct wk_region *region = *entry;
        const bool is_stack = region->end == probe->stack.end &&
                              sp >= region->start + SPARE_STACK && sp < region->end;
        const uint64_t start = is_stack ? sp - 2 * LEAST_STACK : region->start;
        if (region->permissions & WK_PROT_WRITE && region->start != probe->memory.own)
            wk_memory_remember(&probe->memory, start, region->end - start);
    }
}

/* With its mode bit. */
static uint64_t pointer_to(struct wk_machine *machine, uint64_t address)
{
    const struct wk_loaded *loaded = wk_machine_module_at(machine, address);
    const struct wk_symbol *symbol =
        loaded ? wk_image_function_at(loaded->image, address - loaded->module.bias) : NULL;
    return address | (symbol ? symbol->mode_bit : 0);
}

/* A static ARM program's unwinder searches only its own tables, so where glibc has a trampoline for
 * its sigaction to use, that is the one. */
static struct wk_signal_action action_for(struct wk_machine *machine, uint64_t function)
{
    struct wk_signal_action action = {.handler = pointer_to(machine, function),
                                      .flags = machine->process->abi->numbers->action_siginfo};
    struct wk_function restorer;
    if (wk_machine_function_named(machine, "__default_rt_sa_restorer", &restorer)) {
        action.restorer = pointer_to(machine, restorer.start);
        action.flags |= WK_HAS_RESTORER;
    }
    return action;
}

static bool enter(struct wk_machine *probe, struct wk_machine *machine, struct wk_probe_call *call)
{
    if (!wk_memory_mirror(&probe->memory, &machine->memory))
        return false;
    struct wk_process *process = probe->process;
    wk_process_copy(process, machine->process);
    struct wk_checkpoint *registers = wk_emulator_save(machine->emulator);
    wk_emulator_restore(probe->emulator, registers);
    wk_checkpoint_destroy(registers);

    const struct wk_arch *arch = probe->arch;
    const uint64_t sp = wk_machine_get(machine, arch->target.sp);
    if (wk_emulator_hides_stores(probe->emulator))
        remember_all_data(probe, sp);
    struct wk_signal_action action = action_for(machine, call->function);
    const uint64_t pcs = probe->memory.own + SPARE_STACK;
    /* A profiler that samples anywhere needs an alternate stack, so the walker is given one. */
    if (!wk_memory_allows(&probe->memory, sp - LEAST_STACK, LEAST_STACK, WK_PROT_WRITE)) {
        process->thread->alternate_stack = (struct wk_range){probe->memory.own, pcs};
        action.flags |= SA_ONSTACK;
    }
    const struct wk_signal_cause cause = {wk_signal_for_target(process, SIGPROF), .code = SI_TKILL};
    const uint64_t frame = wk_signal_push_frame(probe, machine, call->pc, &action, cause);
    const uint64_t arguments[] = {frame + process->abi->info_frame.context, pcs,
                                  WK_MIN(call->max, WK_MAX_PROBE_FRAMES)};
    for (size_t i = 0; i < WK_COUNT(arguments); i++) {
        if (arch->convention->argument_count)
            wk_machine_set(probe, arch->convention->arguments[i], arguments[i]);
        else
            wk_machine_write_word(probe, frame + (i + 1) * arch->target.word_size, arguments[i]);
    }
    call->trampoline = wk_signal_restorer(process, &action) & arch->target.code_mask;
    return frame;
}

static enum wk_probe_ending outcome_of(struct wk_machine *probe, struct wk_probe_call *call)
{
    if (probe->reached_stop) {
        call->count = wk_machine_get(probe, probe->arch->convention->result);
        const size_t stored = WK_MIN(call->count, WK_MIN(call->max, WK_MAX_PROBE_FRAMES));
        for (size_t i = 0; i < stored; i++)
            wk_machine_read_word(probe, probe->memory.own + SPARE_STACK + i * wk_word_size(probe),
                                 &call->pcs[i]);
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

enum wk_probe_ending wk_machine_probe(struct wk_machine *machine, struct wk_probe_call *call)
{
    call->count = 0;
    snprintf(call->detail, sizeof call->detail, "no signal can be delivered here");
    if (!machine->process)
        return WK_PROBE_CRASHED;
    struct wk_machine *probe = machine->probe ? machine->probe : create_probe(machine);
    machine->probe = probe;
    enum wk_probe_ending ending = WK_PROBE_CRASHED;
    probe->modules = machine->modules;
    if (enter(probe, machine, call)) {
        ending = WK_PROBE_HUNG;
        if (wk_machine_run_unseen(probe, call->trampoline, call->max_steps))
            ending = outcome_of(probe, call);
        else
            snprintf(call->detail, sizeof call->detail,
                     "still running after %" PRIu64 " instructions", call->max_steps);
    }
    memset(&probe->modules, 0, sizeof probe->modules);
    wk_memory_undo(&probe->memory);
    return ending;
}
