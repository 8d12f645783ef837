/* Entering and leaving signal handlers. */
#include "machine/linux/signals.h"

/* Floating-point and vector registers wait here instead of in the frame. */
struct interruption {
    struct wk_checkpoint *registers;
    uint64_t blocked;
};

int32_t wk_signal_for_target(const struct wk_process *process, int32_t signal)
{
    const uint8_t *numbers = process->abi->numbers->signals;
    return numbers && signal > 0 && signal < WK_CLASSIC_SIGNALS ? numbers[signal] : signal;
}

int32_t wk_signal_usual_number(const struct wk_process *process, int32_t signal)
{
    for (int32_t usual = 1; usual < WK_CLASSIC_SIGNALS; usual++)
        if (wk_signal_for_target(process, usual) == signal)
            return usual;
    return signal;
}

bool wk_signal_deliverable(struct wk_machine *machine, uint64_t pc, int32_t signal)
{
    const struct wk_process *process = machine->process;
    return signal > 0 && signal < WK_SIGNAL_COUNT &&
           !(process->thread->blocked & wk_signal_bit(signal)) &&
           process->actions[signal].handler > WK_SIGNAL_IGNORED &&
           wk_machine_can_resume_at(machine, pc);
}

static void release_interruption(void *value)
{
    struct interruption *interruption = value;
    if (interruption)
        wk_checkpoint_destroy(interruption->registers);
    free(interruption);
}

void wk_signal_forget_frames(struct wk_process *process)
{
    wk_map_clear(&process->interrupted, release_interruption);
}

static uint64_t resume_pc(const struct wk_machine *machine)
{
    return machine->resume & machine->arch->target.code_mask;
}

void wk_signal_deliver(struct wk_machine *machine, struct wk_signal_cause cause)
{
    struct wk_process *process = machine->process;
    const struct wk_machine_events *events = machine->events;
    const struct wk_signal_action action = process->actions[cause.signal];
    const uint64_t pc = resume_pc(machine);
    wk_machine_jump(machine, machine->resume);
    if (events->interrupted)
        events->interrupted(events->context, pc);
    if (machine->ended)
        return;

    const uint64_t blocked = process->thread->blocked;
    if (process->thread->suspended)
        process->thread->blocked = process->thread->mask_before_suspending;
    process->thread->suspended = false;
    struct interruption *interruption = WK_NEW(struct interruption);
    interruption->blocked = process->thread->blocked;
    interruption->registers = wk_emulator_save(machine->emulator);
    /* A built image's stack is mapped as it is used. */
    wk_machine_extend_stack(machine, wk_machine_get(machine, machine->arch->target.sp) -
                                         process->abi->info_frame.size - WK_PAGE);
    const uint64_t frame = wk_signal_push_frame(machine, machine, pc, &action, cause);
    release_interruption(wk_map_put(&process->interrupted, frame, interruption));
    if (!frame) {
        wk_machine_give_up(machine, pc, "guest fault: the stack has no room for a signal frame");
        return;
    }
    process->thread->blocked =
        blocked | action.mask | (action.flags & SA_NODEFER ? 0 : wk_signal_bit(cause.signal));
    if (action.flags & SA_RESETHAND)
        process->actions[cause.signal].handler = WK_SIGNAL_DEFAULT;
    if (events->handler_entered)
        events->handler_entered(events->context, wk_signal_restorer(process, &action) &
                                                     machine->arch->target.code_mask);
}

void wk_signal_deliver_pending(struct wk_machine *machine)
{
    struct wk_process *process = machine->process;
    struct wk_linux_thread *thread = process->thread;
    struct wk_signal_cause cause;
    for (int32_t signal; !machine->ended && (signal = wk_signal_next(process));) {
        wk_signal_take(process, wk_signal_bit(signal), &cause);
        if (process->actions[signal].handler != WK_SIGNAL_DEFAULT)
            wk_signal_deliver(machine, cause);
        else
            wk_machine_give_up(machine, resume_pc(machine),
                               "the guest was killed by signal %d (%s)", signal,
                               strsignal(wk_signal_usual_number(process, signal)));
    }
    /* What is left and not blocked is ignored. */
    while (wk_signal_take(process, ~thread->blocked, &cause))
        continue;
    if (thread->suspended)
        thread->blocked = thread->mask_before_suspending;
    thread->suspended = false;
}

/* Returns the pc. Only what the handler changed is written, since writing has side effects. */
static uint64_t take_registers(struct wk_machine *machine, const uint8_t *slot)
{
    const struct wk_linux_abi *abi = machine->process->abi;
    uint64_t pc = 0;
    for (uint32_t i = 0; i < abi->frame_register_count; i++, slot += abi->frame_slot_size) {
        const int32_t number = abi->frame_registers[i];
        const uint64_t value = wk_load_integer(&machine->arch->target, slot, abi->frame_slot_size);
        if (number == WK_REG_PC)
            pc = value & machine->arch->target.code_mask;
        else if (value != wk_machine_get(machine, number))
            wk_machine_set(machine, number, value);
    }
    return pc;
}

void wk_signal_return(struct wk_machine *machine, const struct wk_signal_layout *layout)
{
    struct wk_process *process = machine->process;
    const struct wk_target *target = &machine->arch->target;
    const uint32_t popped = (uint32_t)(target->link == WK_REG_NONE) + layout->trampoline_pops;
    const uint64_t address = wk_machine_get(machine, target->sp) - popped * target->word_size;
    uint8_t *frame = wk_zalloc(layout->size, 1);
    if (wk_copy_in(machine, address, frame, layout->size)) {
        wk_machine_give_up(machine, machine->trap.pc, "guest fault: sigreturn finds no frame");
        free(frame);
        return;
    }
    struct interruption *interruption = wk_map_take(&process->interrupted, address);
    if (interruption) {
        wk_emulator_restore(machine->emulator, interruption->registers);
        process->thread->blocked = interruption->blocked;
    }
    release_interruption(interruption);
    if (layout == &process->abi->info_frame)
        process->thread->blocked = wk_signal_get_set(target, frame + layout->mask);
    const uint64_t pc = take_registers(machine, frame + layout->registers);
    free(frame);
    wk_machine_jump(machine, pc | wk_machine_mode(machine)->mode_bit);
    process->registers_replaced = true;
    if (machine->events->handler_left)
        machine->events->handler_left(machine->events->context, pc);
}
