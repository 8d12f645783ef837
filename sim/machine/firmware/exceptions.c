/* Stacking and unstacking; base/exception_frame.h draws the frame. Floating-point registers are
 * written at once, where hardware may only leave room until the handler first uses one. */
#include "machine/firmware/core.h"

#define S0 64
#define STACKED_FLOATS 16
#define XPSR_FLAGS 0xf80f0000U

static const int32_t stacked_integers[] = {0, 1, 2, 3, 12, 14};

/* As the guest's memory holds it, since both it and the host are little-endian. */
struct frame {
    uint32_t integers[WK_COUNT(stacked_integers)];
    uint32_t pc;
    uint32_t status;
    uint32_t floats[STACKED_FLOATS];
    uint32_t float_status;
    uint32_t spare;
};

_Static_assert(sizeof(struct frame) == WK_EXTENDED_FRAME, "the layout is the architecture's");

static uint32_t get(const struct wk_machine *machine, int32_t number)
{
    return (uint32_t)wk_machine_get(machine, number);
}

static uint32_t exception_return_for(uint32_t status, uint32_t control)
{
    const bool in_thread = !(status & WK_XPSR_NUMBER);
    return WK_EXCEPTION_RETURN | 1 | (in_thread ? WK_RETURN_THREAD : 0U) |
           (in_thread && control & WK_CONTROL_PROCESS_STACK ? WK_RETURN_PROCESS_STACK : 0U) |
           (control & WK_CONTROL_FLOATS_IN_USE ? 0U : WK_RETURN_BASIC);
}

/* Only a handler can read all of CONTROL, so this looks from one. */
static uint32_t control_register(struct wk_machine *machine, uint32_t status)
{
    wk_machine_set(machine, WK_REG_STATUS, status | WK_HARD_FAULT);
    const uint32_t control = get(machine, WK_REG_CONTROL);
    wk_machine_set(machine, WK_REG_STATUS, status);
    return control;
}

bool wk_exception_push(struct wk_machine *machine, uint32_t number, uint64_t pc)
{
    const struct wk_target *target = &machine->arch->target;
    const uint32_t status = get(machine, WK_REG_STATUS);
    const uint32_t control = control_register(machine, status);
    const uint32_t exception_return = exception_return_for(status, control);
    const uint32_t sp = get(machine, target->sp);
    const uint32_t size = wk_exception_frame_size(exception_return);
    const uint32_t address = (sp - size) & ~7U;
    struct frame frame = {.pc = (uint32_t)pc, .status = status | (sp & 4 ? WK_XPSR_PADDED : 0U)};
    for (size_t i = 0; i < WK_COUNT(stacked_integers); i++)
        frame.integers[i] = get(machine, stacked_integers[i]);
    for (int32_t i = 0; size == WK_EXTENDED_FRAME && i < STACKED_FLOATS; i++)
        frame.floats[i] = get(machine, S0 + i);
    frame.float_status = get(machine, WK_REG_FPSCR);
    wk_machine_extend_stack(machine, address);
    if (!wk_memory_write(&machine->memory, address, &frame,
                         WK_MIN(size, offsetof(struct frame, spare)), WK_PROT_WRITE)) {
        wk_machine_give_up(machine, pc,
                           "guest fault: exception %u has no room for its frame below sp 0x%x",
                           number, sp);
        return false;
    }
    wk_machine_set(machine, target->sp, address);
    wk_emulator_set_mode(machine->emulator, (status & XPSR_FLAGS) | WK_XPSR_THUMB | number,
                         control & WK_CONTROL_UNPRIVILEGED);
    wk_machine_set(machine, target->link, exception_return);
    return true;
}

/* With its Thumb bit; 0 if there is none. */
static uint64_t handler_of(struct wk_machine *machine, uint32_t number)
{
    const struct wk_firmware *firmware = machine->firmware;
    uint64_t handler = firmware->only_handler;
    if (firmware->has_vectors)
        wk_machine_read_word(machine, firmware->vectors + 4 * number, &handler);
    const struct wk_region *code = wk_machine_region(machine, handler);
    return handler & 1 && code && code->permissions & WK_PROT_EXEC ? handler : 0;
}

void wk_exception_enter(struct wk_machine *machine, uint32_t number, uint64_t pc)
{
    struct wk_firmware *firmware = machine->firmware;
    const struct wk_machine_events *events = machine->events;
    const uint64_t handler = handler_of(machine, number);
    if (!handler && number >= WK_HARD_FAULT && number <= WK_USAGE_FAULT) {
        wk_machine_report_fault(machine);
        return;
    }
    if (!handler) {
        wk_machine_give_up(machine, pc, "guest fault: %s for exception %u",
                           firmware->has_vectors ? "the vector table has no handler"
                                                 : "the program has no vector table",
                           number);
        return;
    }
    if (events->interrupted)
        events->interrupted(events->context, pc);
    if (!wk_exception_push(machine, number, pc))
        return;
    wk_nvic_put(&firmware->nvic, firmware->nvic.pending, number, false);
    wk_nvic_put(&firmware->nvic, firmware->nvic.active, number, firmware->has_vectors);
    wk_machine_jump(machine, handler);
    firmware->last_pc = 0;
    if (events->handler_entered)
        events->handler_entered(events->context, get(machine, machine->arch->target.link));
}

static void restore(struct wk_machine *machine, const struct frame *frame, uint32_t size)
{
    for (size_t i = 0; i < WK_COUNT(stacked_integers); i++)
        wk_machine_set(machine, stacked_integers[i], frame->integers[i]);
    if (size == WK_BASIC_FRAME)
        return;
    for (int32_t i = 0; i < STACKED_FLOATS; i++)
        wk_machine_set(machine, S0 + i, frame->floats[i]);
    wk_machine_set(machine, WK_REG_FPSCR, frame->float_status);
}

/* NULL if a processor would go on from it. */
static const char *problem_with(const struct frame *frame, uint64_t exception_return)
{
    const bool to_thread = exception_return & WK_RETURN_THREAD;
    if (exception_return & 2 || (!to_thread && exception_return & WK_RETURN_PROCESS_STACK))
        return "which is no EXC_RETURN";
    if (to_thread != !(frame->status & WK_XPSR_NUMBER))
        return "to a frame whose xPSR has the other mode";
    return frame->status & WK_XPSR_THUMB ? NULL : "to a frame whose xPSR lacks the Thumb bit";
}

void wk_exception_return(struct wk_machine *machine, uint64_t exception_return)
{
    struct wk_firmware *firmware = machine->firmware;
    const bool to_process_stack = exception_return & WK_RETURN_PROCESS_STACK;
    const int32_t stack = to_process_stack ? WK_REG_PSP : WK_REG_MSP;
    const uint32_t address = get(machine, stack);
    const uint32_t size = wk_exception_frame_size(exception_return);
    struct frame frame;
    const char *problem = wk_machine_read(machine, address, &frame, size)
                              ? problem_with(&frame, exception_return)
                              : "to a frame in unmapped memory";
    if (problem) {
        wk_machine_give_up(machine, firmware->last_pc,
                           "guest fault: a return through 0x%" PRIx64 ", %s,", exception_return | 1,
                           problem);
        return;
    }
    const uint32_t number = wk_running_exception(machine);
    wk_nvic_put(&firmware->nvic, firmware->nvic.active, number, false);
    if (number != WK_NMI)
        wk_machine_set(machine, WK_REG_FAULTMASK, 0);
    restore(machine, &frame, size);
    wk_machine_set(machine, stack, address + size + (frame.status & WK_XPSR_PADDED ? 4 : 0));
    wk_emulator_set_mode(machine->emulator, frame.status,
                         (get(machine, WK_REG_CONTROL) & WK_CONTROL_UNPRIVILEGED) |
                             (to_process_stack ? WK_CONTROL_PROCESS_STACK : 0U) |
                             (size == WK_EXTENDED_FRAME ? WK_CONTROL_FLOATS_IN_USE : 0U));
    wk_machine_jump(machine, frame.pc | 1);
    firmware->last_pc = 0;
    if (machine->events->exception_left)
        machine->events->exception_left(machine->events->context, exception_return, frame.pc & ~1U);
}
