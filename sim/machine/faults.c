/* The line that says why a run ended early. */
#include "machine/state.h"

#include <stdarg.h>
#include <stdio.h>

#define OVERFLOW_REACH ((uint64_t)1 << 20)

void wk_machine_give_up(struct wk_machine *machine, uint64_t pc, const char *format, ...)
{
    char what[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(what, sizeof what, format, arguments);
    va_end(arguments);
    const struct wk_place place = wk_machine_place(machine, pc);
    if (!place.end)
        wk_fail(&machine->ending.cause, "%s", what);
    else
        wk_fail(&machine->ending.cause, "%s at %s+0x%" PRIx64 "%s%s", what, place.function,
                pc - place.start, place.module ? " in " : "", place.module ? place.module : "");
    machine->ending.kind = WK_ENDED_EARLY;
    machine->ended = true;
}

static void describe_instruction(struct wk_machine *machine, uint64_t pc, char *text, size_t size)
{
    const struct wk_region *region = wk_machine_region(machine, pc);
    if (!region) {
        snprintf(text, size, "?");
        return;
    }
    struct wk_disassembler *disassembler = wk_disassembler_create();
    wk_disassemble(disassembler, wk_machine_mode(machine), region->host + (pc - region->start),
                   region->end - pc, pc, text, size);
    wk_disassembler_destroy(disassembler);
}

static void report_access(struct wk_machine *machine, const char *instruction)
{
    const struct wk_trap *trap = &machine->trap;
    const bool is_mapped = wk_memory_find(&machine->memory, trap->address);
    const char *kind = is_mapped ? "protected" : "unmapped";
    const bool writing = trap->access == WK_PROT_WRITE;
    if (trap->access == WK_PROT_EXEC)
        wk_machine_give_up(machine, trap->pc, "guest fault: jump to %s address 0x%" PRIx64,
                           is_mapped ? "non-executable" : kind, trap->address);
    else if (trap->address < machine->stack.start &&
             machine->stack.start - trap->address <= OVERFLOW_REACH)
        wk_machine_give_up(machine, trap->pc, "guest fault: the %d MiB stack overflowed in `%s`",
                           (int)(WK_STACK_SIZE >> 20), instruction);
    else
        wk_machine_give_up(machine, trap->pc, "guest fault: %s %s address 0x%" PRIx64 " by `%s`",
                           writing ? "write to" : "read of", kind, trap->address, instruction);
}

/* Unicorn would run whatever it finds at a misaligned pc. */
static void raise_bus_error(struct wk_machine *machine, uint64_t pc)
{
    if (machine->ended || machine->interrupt.signal || wk_machine_interrupt(machine, pc, SIGBUS))
        return;
    wk_machine_give_up(machine, pc, "guest fault: jump to misaligned address 0x%" PRIx64, pc);
    wk_emulator_stop(machine->emulator);
}

bool wk_machine_vet(struct wk_machine *machine, uint64_t pc, uint32_t size)
{
    if (pc % wk_machine_mode(machine)->instruction_alignment &&
        size >= wk_machine_mode(machine)->instruction_alignment) {
        raise_bus_error(machine, pc);
        return false;
    }
    if (size < wk_machine_mode(machine)->instruction_alignment) {
        if (!machine->ended)
            wk_machine_give_up(machine, pc,
                               "unsupported instruction set, such as MIPS16: a %" PRIu32
                               "-byte instruction",
                               size);
        wk_emulator_stop(machine->emulator);
        return false;
    }
    uint8_t code[WK_LONGEST_INSTRUCTION] = {0};
    /* Where the mapping ends sooner, this fails having read what there is. */
    wk_machine_read(machine, pc, code, sizeof code);
    const struct wk_loaded *module = wk_machine_module_at(machine, pc);
    const char *cause =
        wk_emulator_vet(machine->emulator, code, module ? module->variants : machine->variants);
    if (!cause)
        return true;
    machine->trap = (struct wk_trap){.kind = WK_TRAP_INSTRUCTION, .pc = pc, .cause = cause};
    if (!machine->ended)
        wk_machine_report_fault(machine);
    wk_emulator_stop(machine->emulator);
    return false;
}

void wk_machine_report_fault(struct wk_machine *machine)
{
    const struct wk_trap *trap = &machine->trap;
    char instruction[160];
    describe_instruction(machine, trap->pc, instruction, sizeof instruction);
    if (trap->kind == WK_TRAP_MEMORY)
        report_access(machine, instruction);
    else if (trap->kind == WK_TRAP_INSTRUCTION || trap->signal == SIGILL)
        wk_machine_give_up(machine, trap->pc, "unsupported or illegal instruction `%s`%s",
                           instruction, trap->cause ? trap->cause : "");
    else if (trap->kind == WK_TRAP_HALT)
        wk_machine_give_up(machine, trap->pc, "the guest halted the processor");
    else if (trap->kind == WK_TRAP_FAILURE)
        wk_machine_give_up(machine, trap->pc, "guest fault: %s", trap->cause);
    else if (trap->cause)
        wk_machine_give_up(machine, trap->pc, "guest fault: %s in `%s`", trap->cause, instruction);
    else if (trap->signal > 0)
        wk_machine_give_up(machine, trap->pc, "guest fault: `%s` raised signal %d (%s)",
                           instruction, trap->signal, strsignal(trap->signal));
    else
        wk_machine_give_up(machine, trap->pc, "guest fault: processor exception %u from `%s`",
                           trap->number, instruction);
}
