/* From the guest's registers to a handler, and back. */
#include "machine/linux/clock.h"
#include "machine/linux/signals.h"

#include <stdio.h>

#define MAX_INTEGERS 18
#define CALL_TIME 1000 /* nanoseconds */
#define MAX_REFUSALS 256

const struct wk_call_handler *wk_call_handler_named(const char *name)
{
    static const struct wk_call_handler *const groups[] = {
        wk_descriptor_calls, wk_memory_calls, wk_signal_calls, wk_path_calls,  wk_channel_calls,
        wk_poll_calls,       wk_thread_calls, wk_clock_calls,  wk_timer_calls, wk_process_calls,
    };
    for (size_t i = 0; i < WK_COUNT(groups); i++)
        for (const struct wk_call_handler *handler = groups[i]; handler->name; handler++)
            if (strcmp(handler->name, name) == 0)
                return handler;
    return NULL;
}

static const struct wk_linux_call *find(const struct wk_linux_call *call,
                                        enum wk_linux_numbering numbering, uint32_t number)
{
    while (call->name && call->numbers[numbering] != (int64_t)number)
        call++;
    return call->name ? call : NULL;
}

static const struct wk_known_call *look_up(struct wk_machine *machine, uint32_t number)
{
    struct wk_process *process = machine->process;
    struct wk_known_call *known = wk_map_get(&process->known_calls, number);
    if (known)
        return known;
    known = WK_NEW(struct wk_known_call);
    wk_map_put(&process->known_calls, number, known);
    const struct wk_linux_call *call = find(wk_linux_calls, process->abi->numbering, number);
    if (call)
        known->handler = wk_call_handler_named(call->served_as ? call->served_as : call->name);
    else
        call = find(wk_linux_other_calls, process->abi->numbering, number);
    char unnamed[32];
    snprintf(unnamed, sizeof unnamed, "system call %" PRIu32, number);
    known->name = call ? call->name : wk_machine_keep_text(machine, unnamed);
    known->time_size = strstr(known->name, "time64") ? 8 : wk_word_size(machine);
    return known;
}

static const char *reason_for(const struct wk_system_call *call)
{
    switch (call->result) {
    case -ENOSYS:
        return "ENOSYS: it is not modelled";
    case -EOPNOTSUPP:
        return "EOPNOTSUPP: that use of it is not modelled";
    case -EINVAL:
        return strcmp(call->known->name, "prctl") == 0 ? "EINVAL: that option is not modelled"
                                                       : NULL;
    case -EACCES:
        return strstr(call->known->name, "socket") ? "EACCES: a guest has no network" : NULL;
    case -EROFS:
        return "EROFS: a guest changes no file of the host's";
    case -ENOSPC:
        return "ENOSPC: the guest's own files have reached their limit";
    default:
        return NULL;
    }
}

static void count_refusal(struct wk_machine *machine, const struct wk_system_call *call)
{
    struct wk_process *process = machine->process;
    const char *reason = reason_for(call);
    /* The C library tries rseq at the start of every thread, and does without it. */
    if (!reason || strcmp(call->known->name, "rseq") == 0)
        return;
    WK_EACH (refusal, &process->refusals) {
        if (refusal->call == call->known->name && refusal->reason == reason) {
            refusal->count++;
            return;
        }
    }
    if (process->refusals.count < MAX_REFUSALS)
        WK_APPEND(&process->refusals,
                  (struct wk_refusal){
                      call->known->name, reason, 1,
                      machine->events->steps == &machine->unseen_steps ? 0 : process->steps_seen});
}

const struct wk_refusal *wk_machine_refusal(const struct wk_machine *machine, size_t index)
{
    const struct wk_process *process = machine->process;
    return process && index < process->refusals.count ? &process->refusals.items[index] : NULL;
}

void wk_call_attempt(struct wk_machine *machine)
{
    struct wk_system_call *call = &machine->process->thread->call;
    const struct wk_call_handler *handler = call->known->handler;
    call->result = handler ? handler->handle(machine, call->arguments) : -ENOSYS;
    if (call->result == WK_WAITS)
        return;
    call->waits = WK_RUNNABLE;
    count_refusal(machine, call);
}

void wk_process_system_call(struct wk_machine *machine)
{
    struct wk_process *process = machine->process;
    const struct wk_linux_abi *abi = process->abi;
    const struct wk_arch *mode = wk_machine_mode(machine);
    struct wk_system_call *call = &process->thread->call;
    wk_clock_spend(process, CALL_TIME);
    *call = (struct wk_system_call){
        .pc = machine->trap.pc,
        .next_pc =
            machine->trap.pc + (abi->call_size ? abi->call_size : mode->instruction_alignment),
        .started = wk_machine_now(machine)};

    uint8_t immediate = 0;
    if (abi->number_in_instruction)
        wk_machine_read(machine, call->next_pc - 1, &immediate, 1);
    call->known = look_up(machine, immediate ? immediate
                                             : (uint32_t)wk_machine_get(machine, abi->call_number));
    const uint64_t sp = wk_machine_get(machine, machine->arch->target.sp);
    for (size_t i = 0; i < WK_LINUX_ARGUMENTS; i++) {
        if (abi->call_arguments[i] != WK_REG_NONE)
            call->arguments[i] = wk_machine_get(machine, abi->call_arguments[i]);
        else
            wk_machine_read_word(machine, sp + i * wk_word_size(machine), &call->arguments[i]);
    }

    machine->resume = call->next_pc | mode->mode_bit;
    process->registers_replaced = false;
    wk_call_attempt(machine);
    call->owes_result = !process->registers_replaced;
}

static bool restarts(const struct wk_process *process)
{
    const struct wk_system_call *call = &process->thread->call;
    return call->result == -EINTR && call->may_restart &&
           process->actions[wk_signal_next(process)].flags & SA_RESTART;
}

void wk_call_finish(struct wk_machine *machine)
{
    const struct wk_linux_abi *abi = machine->process->abi;
    struct wk_system_call *call = &machine->process->thread->call;
    if (!call->owes_result)
        return;
    call->owes_result = false;
    if (restarts(machine->process)) {
        machine->resume -= call->next_pc - call->pc;
        return;
    }
    int64_t result = call->result;
    const uint8_t *errors = abi->numbers->errors;
    if (result < 0 && result > -WK_LINUX_ERRORS && errors && errors[-result])
        result = -errors[-result];
    if (abi->error_flag.set) {
        const uint64_t rest = wk_machine_get(machine, abi->error_flag.reg) & ~abi->error_flag.field;
        wk_machine_set(machine, abi->error_flag.reg, rest | (result < 0 ? abi->error_flag.set : 0));
        result = llabs(result);
    }
    wk_machine_set(machine, machine->arch->convention->result, (uint64_t)result);
    if (abi->call_saves_state) {
        wk_machine_set(machine, abi->saved_pc, call->next_pc);
        wk_machine_set(machine, abi->saved_status, wk_machine_get(machine, WK_REG_STATUS));
    }
}

int64_t wk_copy_in(struct wk_machine *machine, uint64_t address, void *bytes, size_t size)
{
    return wk_memory_read(&machine->memory, address, bytes, size, WK_PROT_READ) ? 0 : -EFAULT;
}

int64_t wk_copy_out(struct wk_machine *machine, uint64_t address, const void *bytes, size_t size)
{
    if (!wk_memory_write(&machine->memory, address, bytes, size, WK_PROT_WRITE))
        return -EFAULT;
    if (size)
        wk_memory_forget_code(&machine->memory, (struct wk_range){address, address + size});
    return 0;
}

int64_t wk_integers_in(struct wk_machine *machine, uint64_t address, uint64_t *values, size_t count,
                       size_t size)
{
    uint8_t bytes[MAX_INTEGERS * sizeof *values] = {0};
    const int64_t status = wk_copy_in(machine, address, bytes, count * size);
    for (size_t i = 0; i < count; i++)
        values[i] = wk_load_integer(&machine->arch->target, bytes + i * size, size);
    return status;
}

int64_t wk_integers_out(struct wk_machine *machine, uint64_t address, const uint64_t *values,
                        size_t count, size_t size)
{
    uint8_t bytes[MAX_INTEGERS * sizeof *values] = {0};
    for (size_t i = 0; i < count; i++)
        wk_store_integer(&machine->arch->target, bytes + i * size, size, values[i]);
    return wk_copy_out(machine, address, bytes, count * size);
}

uint64_t wk_wide_argument(const struct wk_machine *machine, const uint64_t *arguments, size_t index)
{
    if (wk_word_size(machine) == 8)
        return arguments[index];
    const uint64_t *pair = arguments + index + (machine->process->abi->aligns_pairs && index % 2);
    const bool high_first = machine->arch->target.big_endian;
    return pair[!high_first] << 32 | pair[high_first];
}
