/* The bytes of a signal frame. */
#include "machine/linux/signals.h"

#define FRAME_ALIGNMENT 16

uint64_t wk_signal_get_set(const struct wk_target *target, const uint8_t *bytes)
{
    if (target->word_size == 8)
        return wk_load_integer(target, bytes, 8);
    return wk_load_integer(target, bytes, 4) | wk_load_integer(target, bytes + 4, 4) << 32;
}

void wk_signal_put_set(const struct wk_target *target, uint8_t *bytes, uint64_t set)
{
    wk_store_integer(target, bytes, target->word_size, set);
    if (target->word_size == 4)
        wk_store_integer(target, bytes + 4, 4, set >> 32);
}

bool wk_signal_on_alternate_stack(const struct wk_process *process, uint64_t sp)
{
    return sp > process->thread->alternate_stack.start &&
           sp <= process->thread->alternate_stack.end;
}

void wk_signal_put_stack(const struct wk_machine *machine, uint8_t *bytes, uint64_t sp)
{
    const struct wk_process *process = machine->process;
    const struct wk_target *target = &machine->arch->target;
    const struct wk_range stack = process->thread->alternate_stack;
    const uint32_t word = target->word_size;
    const uint64_t flags = !stack.end                                  ? SS_DISABLE
                           : wk_signal_on_alternate_stack(process, sp) ? SS_ONSTACK
                                                                       : 0;
    wk_store_integer(target, bytes, word, stack.start);
    wk_store_integer(target, bytes + process->abi->numbers->stack.flags * word, 4, flags);
    wk_store_integer(target, bytes + process->abi->numbers->stack.size * word, word,
                     stack.end - stack.start);
}

const struct wk_signal_layout *wk_signal_layout_for(const struct wk_process *process,
                                                    const struct wk_signal_action *action)
{
    const struct wk_linux_abi *abi = process->abi;
    const bool plain = abi->plain_frame.size && !(action->flags & abi->numbers->action_siginfo);
    return plain ? &abi->plain_frame : &abi->info_frame;
}

uint64_t wk_signal_restorer(const struct wk_process *process, const struct wk_signal_action *action)
{
    if (action->flags & WK_HAS_RESTORER && action->restorer)
        return action->restorer;
    return wk_signal_layout_for(process, action) == &process->abi->info_frame
               ? process->info_trampoline
               : process->plain_trampoline;
}

void wk_signal_put_info(const struct wk_machine *machine, uint8_t *info,
                        struct wk_signal_cause cause)
{
    const struct wk_target *target = &machine->arch->target;
    uint8_t *details = info + (target->word_size == 8 ? 16 : 12);
    wk_store_integer(target, info, 4, (uint64_t)cause.signal);
    wk_store_integer(target, info + machine->process->abi->numbers->info_code, 4,
                     (uint64_t)cause.code);
    if (cause.code > 0) {
        wk_store_integer(target, details, target->word_size, cause.value);
        return;
    }
    const bool is_timer = cause.code == machine->process->abi->numbers->timer_code;
    wk_store_integer(target, details, 4, is_timer ? cause.timer : WK_GUEST_PID);
    wk_store_integer(target, details + 4, 4, is_timer ? cause.overruns : WK_GUEST_UID);
    wk_store_integer(target, details + 8, target->word_size, cause.value);
}

static void put_registers(const struct wk_machine *source, uint8_t *slot, uint64_t pc)
{
    const struct wk_linux_abi *abi = source->arch->linux_abi;
    for (uint32_t i = 0; i < abi->frame_register_count; i++, slot += abi->frame_slot_size) {
        const int32_t number = abi->frame_registers[i];
        wk_store_integer(&source->arch->target, slot, abi->frame_slot_size,
                         number == WK_REG_PC ? pc : wk_machine_get(source, number));
    }
}

/* Where a call pushes its return address, the frame starts as if one had. */
static uint64_t frame_address(const struct wk_machine *machine, uint64_t sp,
                              const struct wk_signal_action *action, uint32_t size)
{
    const struct wk_process *process = machine->process;
    const struct wk_target *target = &machine->arch->target;
    uint64_t top = sp - target->red_zone;
    if (action->flags & SA_ONSTACK && process->thread->alternate_stack.end &&
        !wk_signal_on_alternate_stack(process, sp))
        top = process->thread->alternate_stack.end;
    return ((top - size) & ~(uint64_t)(FRAME_ALIGNMENT - 1)) -
           (target->link == WK_REG_NONE ? target->word_size : 0);
}

static void pass_arguments(struct wk_machine *machine, uint8_t *frame, const uint64_t *arguments,
                           size_t count)
{
    const struct wk_arch *arch = machine->arch;
    const uint32_t word = arch->target.word_size;
    for (size_t i = 0; i < count; i++) {
        if (arch->convention->argument_count)
            wk_machine_set(machine, arch->convention->arguments[i], arguments[i]);
        else
            wk_store_integer(&arch->target, frame + (i + 1) * word, word, arguments[i]);
    }
}

/* The pointers that some kernels add. The registers are still the program's. */
static void link_frame(struct wk_machine *machine, const struct wk_signal_layout *layout,
                       uint8_t *frame, uint64_t address)
{
    const struct wk_target *target = &machine->arch->target;
    const uint32_t word = target->word_size;
    if (layout->magic)
        wk_store_integer(target, frame, word, layout->magic);
    if (machine->process->abi->frame_has_back_chain)
        wk_store_integer(target, frame, word, wk_machine_get(machine, target->sp));
    if (layout->pointer.at)
        wk_store_integer(target, frame + layout->pointer.at, word, address + layout->pointer.to);
    if (layout->record) {
        uint8_t *record = frame + layout->record;
        wk_store_integer(target, record, word, wk_machine_get(machine, target->fp));
        wk_store_integer(target, record + word, word, wk_machine_get(machine, target->link));
        wk_machine_set(machine, target->fp, address + layout->record);
    }
}

uint64_t wk_signal_push_frame(struct wk_machine *machine, const struct wk_machine *source,
                              uint64_t pc, const struct wk_signal_action *action,
                              struct wk_signal_cause cause)
{
    const struct wk_process *process = machine->process;
    const struct wk_target *target = &machine->arch->target;
    const struct wk_signal_layout *layout = wk_signal_layout_for(process, action);
    const bool with_info = layout == &process->abi->info_frame;
    const uint64_t sp = wk_machine_get(source, target->sp);
    const uint64_t address = frame_address(machine, sp, action, layout->size);
    if (!wk_memory_allows(&machine->memory, address, layout->size, WK_PROT_WRITE))
        return 0;

    uint8_t *frame = wk_zalloc(layout->size, 1);
    put_registers(source, frame + layout->registers, pc);
    if (with_info) {
        wk_signal_put_info(machine, frame + layout->info, cause);
        wk_signal_put_stack(machine, frame + layout->stack, sp);
        wk_signal_put_set(target, frame + layout->mask, process->thread->blocked);
    }
    link_frame(machine, layout, frame, address);
    const uint64_t context = address + layout->context;
    const uint64_t arguments[] = {(uint64_t)cause.signal,
                                  with_info ? address + layout->info : context, context};
    /* On the stack, a plain frame has its context itself where the second argument would be. */
    pass_arguments(machine, frame, arguments,
                   with_info || machine->arch->convention->argument_count ? 3 : 1);
    if (target->link == WK_REG_NONE)
        wk_store_integer(target, frame, target->word_size, wk_signal_restorer(process, action));
    else
        wk_machine_set(machine, target->link, wk_signal_restorer(process, action));
    wk_memory_write(&machine->memory, address, frame, layout->size, 0);
    free(frame);

    if (process->abi->handler_clears_result)
        wk_machine_set(machine, machine->arch->convention->result, 0);
    if (process->abi->handler_clears_status)
        wk_machine_set(machine, WK_REG_STATUS,
                       wk_machine_get(machine, WK_REG_STATUS) &
                           ~process->abi->handler_clears_status);
    wk_machine_set(machine, target->sp, address);
    wk_machine_set(machine, process->abi->entry_register, action->handler);
    wk_machine_jump(machine, action->handler);
    return address;
}
