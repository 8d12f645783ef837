/* What a called function finds in registers and on the stack. Nothing that a table can name holds
 * the same value as a callee-saved register, or a wrong rule could be right by coincidence. */
#include "machine/call/stubs.h"
#include "machine/linux/process.h"

#define SAVED_PATTERN 0x5a5a5a5a5a5a5a01U
/* For each 32 bits of the other registers. Floats and doubles made of these are ordinary numbers.
 */
#define FLOAT_PATTERN 0x4c4c4c01U
/* PowerPC's three callee-saved fields differ, and no comparison gives any of them. */
#define CONDITION_PATTERN 0x00bde000U
/* Above sp, room for arguments. Those that are not given are zero. */
#define STACK_GAP 512

void wk_call_open_frame(struct wk_machine *machine)
{
    const int32_t sp = machine->arch->target.sp;
    wk_machine_set(machine, sp, (wk_machine_get(machine, sp) - STACK_GAP) & ~(uint64_t)63);
}

static void set_stack(struct wk_machine *machine, uint64_t sp)
{
    const struct wk_arch *arch = machine->arch;
    wk_memory_write(&machine->memory, sp, NULL, STACK_GAP, 0);
    if (machine->launch->stack_fill != WK_FILL_DEFAULT)
        return;
    /* Below the arguments lie slots for the callee's use, but the first word ends any back chain.
     */
    wk_machine_fill_slots(machine, sp + arch->convention->argument_offset);
    wk_machine_write_word(machine, sp, 0);
}

static void set_registers(struct wk_machine *machine)
{
    const struct wk_arch *arch = machine->arch;
    for (size_t i = 0; i < arch->convention->argument_count; i++)
        wk_machine_set(machine, arch->convention->arguments[i], 0);
    /* After the arguments, since s390x's r6 is both. */
    for (uint32_t i = 0; i < arch->target.saved_count; i++)
        wk_machine_set(machine, arch->target.saved[i], SAVED_PATTERN + 2 * i);
    wk_machine_set(machine, arch->target.link, 0);
}

static void set_other_registers(struct wk_machine *machine)
{
    const struct wk_convention *convention = wk_machine_convention(machine);
    for (uint32_t i = 0; i < convention->other_count; i++) {
        const int32_t number = wk_dense_number(machine->arch, convention->others[i].number);
        const uint64_t word = FLOAT_PATTERN + 4 * i;
        uint64_t value[2] = {word | (word + 1) << 32, (word + 2) | (word + 3) << 32};
        /* RISC-V takes a single float for a NaN unless the rest of its register is ones. */
        if (convention->others[i].size == 4)
            value[0] |= (uint64_t)UINT32_MAX << 32;
        if (machine->arch->registers[number].kind == WK_CLASS_CONDITION)
            value[0] = CONDITION_PATTERN;
        wk_emulator_set_wide(machine->emulator, number, value);
    }
}

/* Walkers of frame chains stop only at zero, which is too common a value for testing tables. So for
 * the others it points among zeros, where a chain that the guest follows itself ends too. */
static uint64_t frame_pointer(struct wk_machine *machine)
{
    const uint64_t zeros =
        machine->launch->tables_only ? wk_process_allocate(machine, WK_PAGE, WK_READ_WRITE) : 0;
    return zeros ? zeros + WK_PAGE / 2 : 0;
}

bool wk_call_fill_frame(struct wk_machine *machine, uint64_t address, struct wk_error *error)
{
    struct wk_call_arguments arguments;
    if (!wk_call_read_arguments(machine, &arguments, error))
        return false;
    const uint64_t sp = wk_machine_get(machine, machine->arch->target.sp);
    set_stack(machine, sp);
    set_registers(machine);
    set_other_registers(machine);
    wk_call_pass(machine, &arguments);
    const struct wk_arch *mode =
        wk_arch_in_mode(machine->arch, address & ~machine->arch->target.code_mask & 1);
    wk_machine_set(machine, mode->target.fp, frame_pointer(machine));
    return true;
}
