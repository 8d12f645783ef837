/* The run loop. Hooks only note why the engine stops; the work is done between runs, where
 * Unicorn's state is whole and memory can be remapped. */
#include "machine/state.h"

static void on_exception(uc_engine *engine, uint32_t number, void *context)
{
    struct wk_machine *machine = context;
    if (machine->trap.kind == WK_TRAP_NONE)
        machine->trap = (struct wk_trap){
            .kind = WK_TRAP_EXCEPTION, .pc = wk_machine_get(machine, WK_REG_PC), .number = number};
    uc_emu_stop(engine);
}

static bool on_bad_access(uc_engine *engine, uc_mem_type access, uint64_t address, int size,
                          int64_t value, void *context)
{
    (void)size, (void)value;
    struct wk_machine *machine = context;
    if (wk_machine_extend_stack(machine, address))
        return true;
    if (machine->trap.kind != WK_TRAP_NONE)
        return false;
    const bool fetching = access == UC_MEM_FETCH_UNMAPPED || access == UC_MEM_FETCH_PROT;
    machine->trap = (struct wk_trap){.kind = WK_TRAP_MEMORY,
                                     .pc = fetching ? address : wk_machine_get(machine, WK_REG_PC),
                                     .access = access,
                                     .address = address};
    /* Unicorn lets the failed instruction go on to change registers. */
    if (machine->at_fault || uc_context_alloc(engine, &machine->at_fault) == UC_ERR_OK)
        uc_context_save(engine, machine->at_fault);
    return false;
}

void wk_machine_watch(struct wk_machine *machine)
{
    uc_hook hook;
    uc_hook_add(machine->engine, &hook, UC_HOOK_INTR, on_exception, machine, 1, 0);
    uc_hook_add(machine->engine, &hook, UC_HOOK_MEM_INVALID, on_bad_access, machine, 1, 0);
}

static void handle_plain_stop(struct wk_machine *machine, uc_err failure)
{
    const uint64_t pc = wk_machine_get(machine, WK_REG_PC);
    if (failure == UC_ERR_INSN_INVALID)
        machine->trap = (struct wk_trap){.kind = WK_TRAP_INSTRUCTION, .pc = pc};
    else if (failure != UC_ERR_OK)
        wk_machine_give_up(machine, pc, "the emulator failed: %s", uc_strerror(failure));
    else if (pc == 0)
        machine->trap = (struct wk_trap){.kind = WK_TRAP_MEMORY, .access = UC_MEM_FETCH_UNMAPPED};
    else if (pc == machine->stop)
        wk_machine_exit(machine, 0);
    else
        wk_machine_give_up(machine, pc, "the guest halted the processor");
}

void wk_machine_execute(struct wk_machine *machine)
{
    while (!machine->ended) {
        machine->trap.kind = WK_TRAP_NONE;
        const uc_err failure = uc_emu_start(machine->engine, machine->resume, machine->stop, 0, 0);
        if (!machine->ended && machine->trap.kind == WK_TRAP_NONE)
            handle_plain_stop(machine, failure);
        if (!machine->ended)
            wk_machine_report_fault(machine);
    }
}

void wk_machine_run(struct wk_machine *machine, const struct wk_machine_events *events,
                    struct wk_ending *ending)
{
    machine->events = events;
    uc_hook hook;
    if (events->instruction)
        uc_hook_add(machine->engine, &hook, UC_HOOK_CODE, events->instruction, events->context, 1,
                    0);
    wk_machine_execute(machine);
    machine->events = NULL;
    *ending = machine->ending;
}

void wk_machine_stop(struct wk_machine *machine)
{
    if (!machine->ended)
        machine->ending.kind = WK_ENDED_BY_REQUEST;
    machine->ended = true;
    uc_emu_stop(machine->engine);
}

void wk_machine_exit(struct wk_machine *machine, int32_t status)
{
    machine->ended = true;
    machine->ending.kind = WK_ENDED_BY_EXIT;
    machine->ending.status = status;
}
