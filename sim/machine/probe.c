/* The walker runs on a twin: a second emulator and process over the same memory. */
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

static struct wk_machine *create_twin(struct wk_machine *machine)
{
    struct wk_machine *twin = WK_NEW(struct wk_machine);
    twin->launch = machine->launch;
    twin->arch = machine->arch;
    twin->stack = machine->stack;
    struct wk_error ignored;
    twin->emulator = wk_emulator_open(twin->arch, &ignored);
    if (!twin->emulator)
        abort();
    struct wk_memory *memory = &twin->memory;
    wk_memory_borrow(memory, twin->emulator, &machine->memory);
    memory->own = machine->process->mappings.end + SCRATCH_DISTANCE;
    wk_memory_add(memory, (struct wk_range){memory->own, memory->own + SCRATCH_SIZE},
                  WK_READ_WRITE);
    wk_memory_mirror(memory, &machine->memory);
    twin->process = WK_NEW(struct wk_process);
    twin->process->abi = machine->process->abi;
    wk_emulator_enter_linux(twin->emulator);
    wk_emulator_watch(twin->emulator, WK_PROT_WRITE, on_write, memory);
    return twin;
}

static void remember_all_data(struct wk_machine *twin, uint64_t sp)
{
    WK_EACH (entry, &twin->memory.regions) {
        const struct wk_region *region = *entry;
        const bool is_stack =
            region->end == twin->stack.end && sp >= region->start + SPARE_STACK && sp < region->end;
        const uint64_t start = is_stack ? sp - 2 * LEAST_STACK : region->start;
        if (region->permissions & WK_PROT_WRITE && region->start != twin->memory.own)
            wk_memory_remember(&twin->memory, start, region->end - start);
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

static bool enter(struct wk_machine *twin, struct wk_machine *machine, struct wk_probe_call *call)
{
    if (!wk_memory_mirror(&twin->memory, &machine->memory))
        return false;
    struct wk_process *process = twin->process;
    *process = *machine->process;
    process->interrupted = (struct wk_map){0};
    memset(&process->perf_line, 0, sizeof process->perf_line);
    process->pending = process->alarm = 0;
    struct wk_checkpoint *registers = wk_emulator_save(machine->emulator);
    wk_emulator_restore(twin->emulator, registers);
    wk_checkpoint_destroy(registers);

    const struct wk_arch *arch = twin->arch;
    const uint64_t sp = wk_machine_get(machine, arch->target.sp);
    if (wk_emulator_hides_stores(twin->emulator))
        remember_all_data(twin, sp);
    struct wk_signal_action action = action_for(machine, call->function);
    const uint64_t pcs = twin->memory.own + SPARE_STACK;
    /* A profiler that samples anywhere needs an alternate stack, so the walker is given one. */
    if (!wk_memory_allows(&twin->memory, sp - LEAST_STACK, LEAST_STACK, WK_PROT_WRITE)) {
        process->alternate_stack = (struct wk_range){twin->memory.own, pcs};
        action.flags |= SA_ONSTACK;
    }
    const struct wk_signal_cause cause = {wk_signal_for_target(process, SIGPROF), SI_TKILL, 0};
    const uint64_t frame = wk_signal_push_frame(twin, machine, call->pc, &action, cause);
    const uint64_t arguments[] = {frame + process->abi->info_frame.context, pcs,
                                  WK_MIN(call->max, WK_MAX_PROBE_FRAMES)};
    for (size_t i = 0; i < WK_COUNT(arguments); i++) {
        if (arch->convention->argument_count)
            wk_machine_set(twin, arch->convention->arguments[i], arguments[i]);
        else
            wk_machine_write_word(twin, frame + (i + 1) * arch->target.word_size, arguments[i]);
    }
    call->trampoline = wk_signal_restorer(process, &action) & arch->target.code_mask;
    return frame;
}

static enum wk_probe_ending judge(struct wk_machine *twin, struct wk_probe_call *call)
{
    if (twin->reached_stop) {
        call->count = wk_machine_get(twin, twin->arch->convention->result);
        const size_t stored = WK_MIN(call->count, WK_MIN(call->max, WK_MAX_PROBE_FRAMES));
        for (size_t i = 0; i < stored; i++)
            wk_machine_read_word(twin, twin->memory.own + SPARE_STACK + i * wk_word_size(twin),
                                 &call->pcs[i]);
        return WK_PROBE_RETURNED;
    }
    if (twin->ending.kind == WK_ENDED_BY_EXIT) {
        snprintf(call->detail, sizeof call->detail, "called exit(%d)", twin->ending.status);
        return WK_PROBE_CRASHED;
    }
    snprintf(call->detail, sizeof call->detail, "%.159s", twin->ending.cause.message);
    if (twin->trap.kind == WK_TRAP_MEMORY && twin->trap.access == WK_PROT_READ)
        return WK_PROBE_WILD_READ;
    return twin->process->deadlocked ? WK_PROBE_HUNG : WK_PROBE_CRASHED;
}

enum wk_probe_ending wk_machine_probe(struct wk_machine *machine, struct wk_probe_call *call)
{
    call->count = 0;
    snprintf(call->detail, sizeof call->detail, "no signal can be delivered here");
    if (!machine->process)
        return WK_PROBE_CRASHED;
    struct wk_machine *twin = machine->probe ? machine->probe : create_twin(machine);
    machine->probe = twin;
    enum wk_probe_ending ending = WK_PROBE_CRASHED;
    twin->modules = machine->modules;
    if (enter(twin, machine, call)) {
        ending = WK_PROBE_HUNG;
        if (wk_machine_run_unseen(twin, call->trampoline, call->max_steps))
            ending = judge(twin, call);
        else
            snprintf(call->detail, sizeof call->detail,
                     "still running after %" PRIu64 " instructions", call->max_steps);
    }
    memset(&twin->modules, 0, sizeof twin->modules);
    wk_signal_forget_frames(twin->process);
    wk_memory_undo(&twin->memory);
    return ending;
}
