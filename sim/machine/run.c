/* The run loop. Hooks only note why the engine stops; the work is done between runs, where
 * Unicorn's state is whole and memory can be remapped. */
#include "machine/linux/signals.h"

static bool has_stale_pc(const struct wk_machine *machine)
{
    return machine->arch->linux_abi && machine->arch->linux_abi->stale_pc;
}

static uint64_t running_pc(const struct wk_machine *machine)
{
    return has_stale_pc(machine) ? machine->last_pc : wk_machine_get(machine, WK_REG_PC);
}

static void on_exception(uc_engine *engine, uint32_t number, void *context)
{
    struct wk_machine *machine = context;
    uc_emu_stop(engine);
    if (machine->trap.kind != WK_TRAP_NONE)
        return;
    struct wk_trap *trap = &machine->trap;
    *trap =
        (struct wk_trap){.kind = WK_TRAP_EXCEPTION, .pc = running_pc(machine), .number = number};
    const struct wk_linux_abi *abi = machine->arch->linux_abi;
    for (const struct wk_linux_exception *known = abi ? abi->exceptions : NULL;
         known && known->signal; known++) {
        if (known->number != number)
            continue;
        trap->pc -= known->overrun == WK_ONE_INSTRUCTION
                        ? wk_machine_mode(machine)->instruction_alignment
                        : (uint32_t)known->overrun;
        trap->signal = known->signal;
        trap->doubt = known->doubt;
        if (known->signal == WK_EXCEPTION_SYSTEM_CALL && machine->process)
            trap->kind = WK_TRAP_SYSTEM_CALL;
    }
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
                                     .pc = fetching ? address : running_pc(machine),
                                     .signal = SIGSEGV,
                                     .access = access,
                                     .address = address};
    /* Unicorn lets the failed instruction go on to change registers. */
    if (machine->at_fault || uc_context_alloc(engine, &machine->at_fault) == UC_ERR_OK)
        uc_context_save(engine, machine->at_fault);
    return false;
}

bool wk_machine_open_engine(struct wk_machine *machine, struct wk_error *error)
{
    const uc_err failure = wk_arch_open(machine->arch, &machine->engine);
    if (failure != UC_ERR_OK) {
        machine->engine = NULL;
        return wk_fail(error, "Unicorn cannot emulate %s: %s", machine->arch->target.name,
                       uc_strerror(failure));
    }
    uc_hook hook;
    uc_hook_add(machine->engine, &hook, UC_HOOK_INTR, on_exception, machine, 1, 0);
    uc_hook_add(machine->engine, &hook, UC_HOOK_MEM_INVALID, on_bad_access, machine, 1, 0);
    return true;
}

static void explain_silent_stop(struct wk_machine *machine, uc_err failure)
{
    const uint64_t pc = wk_machine_get(machine, WK_REG_PC);
    if (failure == UC_ERR_INSN_INVALID) {
        machine->trap = (struct wk_trap){
            .kind = WK_TRAP_INSTRUCTION, .pc = running_pc(machine), .signal = SIGILL};
    } else if (failure != UC_ERR_OK) {
        wk_machine_give_up(machine, running_pc(machine), "guest fault: %s", uc_strerror(failure));
    } else if (pc == 0) {
        machine->trap = (struct wk_trap){
            .kind = WK_TRAP_MEMORY, .signal = SIGSEGV, .access = UC_MEM_FETCH_UNMAPPED};
    } else if (pc == machine->stop ||
               (has_stale_pc(machine) && machine->last_pc + machine->last_size == machine->stop)) {
        machine->reached_stop = true;
        wk_machine_exit(machine, 0);
    } else {
        wk_machine_give_up(machine, running_pc(machine), "the guest halted the processor");
    }
}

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
    if (has_address && trap->pc && machine->at_fault)
        uc_context_restore(machine->engine, machine->at_fault);

    const bool is_protected = has_address && wk_memory_find(&machine->memory, trap->address);
    deliver_at(machine, pc,
               (struct wk_signal_cause){signal, is_protected ? SEGV_ACCERR : SEGV_MAPERR,
                                        has_address ? trap->address : trap->pc});
}

static void execute(struct wk_machine *machine)
{
    const struct wk_trap *trap = &machine->trap;
    while (!machine->ended) {
        machine->trap.kind = WK_TRAP_NONE;
        const uc_err failure = uc_emu_start(machine->engine, machine->resume, machine->stop, 0, 0);
        if (!machine->ended && trap->kind == WK_TRAP_NONE)
            explain_silent_stop(machine, failure);
        if (machine->ended)
            break;
        if (trap->kind == WK_TRAP_SYSTEM_CALL) {
            wk_process_system_call(machine);
            wk_signal_deliver_pending(machine);
        } else if (trap->kind == WK_TRAP_SIGNAL) {
            deliver_at(machine, trap->pc, (struct wk_signal_cause){trap->signal, SI_TKILL, 0});
        } else {
            handle_fault(machine);
        }
    }
}

static void note_pc(uc_engine *engine, uint64_t pc, uint32_t size, void *context)
{
    struct wk_machine *machine = context;
    machine->jumped = pc != machine->last_pc + machine->last_size;
    machine->last_pc = pc;
    machine->last_size = size;
    if (machine->stack_ready > machine->stack.start && machine->arch->linux_abi->hides_unmapped)
        wk_machine_extend_stack(machine,
                                wk_machine_get(machine, machine->arch->target.sp) - WK_PAGE);
    if (machine->events->instruction)
        machine->events->instruction(engine, pc, size, machine->events->context);
}

void wk_machine_run(struct wk_machine *machine, const struct wk_machine_events *events,
                    struct wk_ending *ending)
{
    machine->events = events;
    uc_hook hook;
    if (has_stale_pc(machine))
        uc_hook_add(machine->engine, &hook, UC_HOOK_CODE, note_pc, machine, 1, 0);
    else if (events->instruction)
        uc_hook_add(machine->engine, &hook, UC_HOOK_CODE, events->instruction, events->context, 1,
                    0);
    execute(machine);
    machine->events = NULL;
    *ending = machine->ending;
}

static void count_step(uc_engine *engine, uint64_t pc, uint32_t size, void *context)
{
    (void)engine;
    struct wk_machine *machine = context;
    machine->last_pc = pc;
    machine->last_size = size;
    if (machine->steps_left)
        machine->steps_left--;
    else
        wk_machine_stop(machine);
}

bool wk_machine_run_unseen(struct wk_machine *machine, uint64_t stop, uint64_t steps)
{
    static const struct wk_machine_events none = {0};
    if (!machine->counter)
        uc_hook_add(machine->engine, &machine->counter, UC_HOOK_CODE, count_step, machine, 1, 0);
    machine->events = &none;
    machine->stop = stop;
    machine->steps_left = steps;
    machine->reached_stop = false;
    execute(machine);
    machine->events = NULL;
    machine->ended = false;
    return machine->ending.kind != WK_ENDED_BY_REQUEST;
}

void wk_machine_stop_counting(struct wk_machine *machine)
{
    if (machine->counter)
        uc_hook_del(machine->engine, machine->counter);
    machine->counter = 0;
    /* Translations call the hook that they were made with. */
    wk_memory_forget_code(&machine->memory, (struct wk_range){0, UINT64_MAX});
}

bool wk_machine_interrupt(struct wk_machine *machine, uint64_t pc, int32_t signal)
{
    if (!machine->process || machine->trap.kind != WK_TRAP_NONE ||
        (machine->process->abi->loses_flags && !machine->jumped))
        return false;
    signal = wk_signal_for_target(machine->process, signal);
    if (!wk_signal_deliverable(machine, pc, signal))
        return false;
    machine->trap = (struct wk_trap){.kind = WK_TRAP_SIGNAL, .pc = pc, .signal = signal};
    uc_emu_stop(machine->engine);
    return true;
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
