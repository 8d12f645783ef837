/* From the guest's registers to a handler, and back. */
#include "machine/linux/process.h"

#define MAX_INTEGERS 16

static const char *handler_name(enum wk_linux_numbering numbering, uint32_t number)
{
    for (const struct wk_linux_call *call = wk_linux_calls; call->name; call++)
        if (call->numbers[numbering] == (int64_t)number)
            return call->served_as ? call->served_as : call->name;
    return NULL;
}

static const struct wk_call_handler *handler_for(const struct wk_linux_abi *abi, uint32_t number)
{
    static const struct wk_call_handler *const groups[] = {
        wk_descriptor_calls, wk_memory_calls, wk_signal_calls, wk_path_calls, wk_process_calls,
    };
    const char *name = handler_name(abi->numbering, number);
    for (size_t i = 0; name && i < WK_COUNT(groups); i++)
        for (const struct wk_call_handler *handler = groups[i]; handler->name; handler++)
            if (strcmp(handler->name, name) == 0)
                return handler;
    return NULL;
}

static int64_t dispatch(struct wk_machine *machine, uint64_t next_pc)
{
    const struct wk_linux_abi *abi = machine->process->abi;
    uint8_t immediate = 0;
    if (abi->number_in_instruction)
        wk_machine_read(machine, next_pc - 1, &immediate, 1);
    const uint32_t number =
        immediate ? immediate : (uint32_t)wk_machine_get(machine, abi->call_number);

    const uint64_t sp = wk_machine_get(machine, machine->arch->target.sp);
    uint64_t arguments[WK_LINUX_ARGUMENTS] = {0};
    for (size_t i = 0; i < WK_LINUX_ARGUMENTS; i++) {
        if (abi->call_arguments[i] != WK_REG_NONE)
            arguments[i] = wk_machine_get(machine, abi->call_arguments[i]);
        else
            wk_machine_read_word(machine, sp + i * wk_word_size(machine), &arguments[i]);
    }
    const struct wk_call_handler *handler = handler_for(abi, number);
    return handler ? handler->handle(machine, arguments) : -ENOSYS;
}

void wk_process_system_call(struct wk_machine *machine)
{
    struct wk_process *process = machine->process;
    const struct wk_linux_abi *abi = process->abi;
    const struct wk_arch *mode = wk_machine_mode(machine);
    const uint64_t next_pc =
        machine->trap.pc + (abi->call_size ? abi->call_size : mode->instruction_alignment);
    machine->resume = next_pc | mode->mode_bit;
    process->registers_replaced = false;
    int64_t result = dispatch(machine, next_pc);
    if (process->registers_replaced)
        return;
    if (result < 0 && result >= -ELOOP && abi->numbers->errors && abi->numbers->errors[-result])
        result = -abi->numbers->errors[-result];
    if (abi->error_flag.set) {
        const uint64_t rest = wk_machine_get(machine, abi->error_flag.reg) & ~abi->error_flag.field;
        wk_machine_set(machine, abi->error_flag.reg, rest | (result < 0 ? abi->error_flag.set : 0));
        result = llabs(result);
    }
    wk_machine_set(machine, machine->arch->convention->result, (uint64_t)result);
    if (abi->call_saves_state) {
        wk_machine_set(machine, abi->saved_pc, next_pc);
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
