/* System calls about signals, and waiting. */
#include "machine/linux/signals.h"

#include <poll.h>

#define SET_BYTES 8
#define SMALLEST_STACK 2048

static uint64_t blockable(const struct wk_process *process, uint64_t set)
{
    return set & ~wk_signal_bit(SIGKILL) & ~wk_signal_bit(wk_signal_for_target(process, SIGSTOP));
}

static int64_t set_in(struct wk_machine *machine, uint64_t address, uint64_t *set)
{
    uint8_t bytes[SET_BYTES] = {0};
    const int64_t status = wk_copy_in(machine, address, bytes, sizeof bytes);
    *set = blockable(machine->process, wk_signal_get_set(&machine->arch->target, bytes));
    return status;
}

static int64_t set_out(struct wk_machine *machine, uint64_t address, uint64_t set)
{
    uint8_t bytes[SET_BYTES];
    wk_signal_put_set(&machine->arch->target, bytes, set);
    return address ? wk_copy_out(machine, address, bytes, sizeof bytes) : 0;
}

static int64_t action_in(struct wk_machine *machine, uint64_t address,
                         struct wk_signal_action *action)
{
    const struct wk_linux_numbers *numbers = machine->process->abi->numbers;
    const uint32_t word = wk_word_size(machine);
    uint64_t words[3] = {0};
    if (wk_integers_in(machine, address, words, numbers->action.mask, word))
        return -EFAULT;
    action->handler = words[numbers->action.handler];
    action->flags = words[numbers->action.flags];
    action->restorer = numbers->action.restorer ? words[numbers->action.restorer] : 0;
    return set_in(machine, address + numbers->action.mask * word, &action->mask);
}

static int64_t action_out(struct wk_machine *machine, uint64_t address,
                          const struct wk_signal_action *action)
{
    const struct wk_linux_numbers *numbers = machine->process->abi->numbers;
    const uint32_t word = wk_word_size(machine);
    uint64_t words[3] = {0};
    words[numbers->action.restorer] = action->restorer;
    words[numbers->action.handler] = action->handler;
    words[numbers->action.flags] = action->flags;
    if (wk_integers_out(machine, address, words, numbers->action.mask, word))
        return -EFAULT;
    return set_out(machine, address + numbers->action.mask * word, action->mask);
}

static int64_t call_sigaction(struct wk_machine *machine, const uint64_t *arguments)
{
    struct wk_process *process = machine->process;
    const int32_t signal = (int32_t)arguments[0];
    if (signal <= 0 || signal >= WK_SIGNAL_COUNT ||
        (arguments[1] && !blockable(process, wk_signal_bit(signal))))
        return -EINVAL;
    const struct wk_signal_action old = process->actions[signal];
    struct wk_signal_action wanted = old;
    if (arguments[1] && action_in(machine, arguments[1], &wanted))
        return -EFAULT;
    process->actions[signal] = wanted;
    return arguments[2] ? action_out(machine, arguments[2], &old) : 0;
}

static int64_t call_sigprocmask(struct wk_machine *machine, const uint64_t *arguments)
{
    struct wk_process *process = machine->process;
    const uint64_t old = process->blocked;
    if (arguments[1]) {
        uint64_t set;
        if (set_in(machine, arguments[1], &set))
            return -EFAULT;
        const uint64_t results[] = {old | set, old & ~set, set};
        const uint32_t operation =
            (uint32_t)arguments[0] - process->abi->numbers->first_mask_operation;
        if (operation >= WK_COUNT(results))
            return -EINVAL;
        process->blocked = results[operation];
    }
    return set_out(machine, arguments[2], old);
}

static int64_t call_sigpending(struct wk_machine *machine, const uint64_t *arguments)
{
    return set_out(machine, arguments[0], machine->process->pending);
}

static int64_t call_pause(struct wk_machine *machine, const uint64_t *arguments)
{
    (void)arguments;
    struct wk_process *process = machine->process;
    if (process->pending & ~process->blocked)
        return -EINTR;
    process->deadlocked = !process->alarm;
    if (process->deadlocked)
        wk_machine_give_up(machine, machine->trap.pc,
                           "deadlock: the guest waits for a signal that nothing will send");
    process->clock = WK_MAX(process->clock, process->alarm);
    return -EINTR;
}

/* Nothing here ever blocks, so whatever is open is ready. */
static int64_t call_poll(struct wk_machine *machine, const uint64_t *arguments)
{
    enum {
        ENTRY = 8,
        WANTED_AT = 4,
        READY_AT = 6
    };
    if (arguments[1] > WK_MAX_DESCRIPTORS)
        return -EINVAL;
    int64_t count = 0;
    for (uint64_t entry = arguments[0]; entry < arguments[0] + ENTRY * arguments[1];
         entry += ENTRY) {
        uint64_t number;
        uint64_t ready;
        wk_integers_in(machine, entry, &number, 1, 4);
        wk_integers_in(machine, entry + WANTED_AT, &ready, 1, 2);
        ready = (int32_t)number < 0                      ? 0
                : wk_process_descriptor(machine, number) ? ready & (POLLIN | POLLOUT)
                                                         : POLLNVAL;
        if (wk_integers_out(machine, entry + READY_AT, &ready, 1, 2))
            return -EFAULT;
        count += ready != 0;
    }
    return count;
}

/* The newer ports have no other pause. */
static int64_t call_ppoll(struct wk_machine *machine, const uint64_t *arguments)
{
    return arguments[1] || arguments[2] ? call_poll(machine, arguments)
                                        : call_pause(machine, arguments);
}

static int64_t call_sigsuspend(struct wk_machine *machine, const uint64_t *arguments)
{
    struct wk_process *process = machine->process;
    uint64_t set;
    if (set_in(machine, arguments[0], &set))
        return -EFAULT;
    process->suspended = true;
    process->mask_before_suspending = process->blocked;
    process->blocked = set;
    return call_pause(machine, arguments);
}

static int64_t call_alarm(struct wk_machine *machine, const uint64_t *arguments)
{
    struct wk_process *process = machine->process;
    const uint64_t left = process->alarm ? process->alarm - process->clock : 0;
    const uint32_t seconds = (uint32_t)arguments[0];
    process->alarm = seconds ? process->clock + seconds * WK_NANOSECONDS : 0;
    return (int64_t)((left + WK_NANOSECONDS - 1) / WK_NANOSECONDS);
}

static int64_t call_sigaltstack(struct wk_machine *machine, const uint64_t *arguments)
{
    struct wk_process *process = machine->process;
    const struct wk_target *target = &machine->arch->target;
    const uint32_t word = target->word_size;
    const uint64_t sp = wk_machine_get(machine, target->sp);
    uint8_t old[3 * sizeof(uint64_t)] = {0};
    wk_signal_put_stack(machine, old, sp);
    if (arguments[0]) {
        uint8_t wanted[sizeof old];
        if (wk_copy_in(machine, arguments[0], wanted, 3 * word))
            return -EFAULT;
        const struct wk_linux_numbers *numbers = process->abi->numbers;
        const uint64_t start = wk_load_integer(target, wanted, word);
        const uint64_t size = wk_load_integer(target, wanted + numbers->stack.size * word, word);
        const bool disabled =
            wk_load_integer(target, wanted + numbers->stack.flags * word, 4) & SS_DISABLE;
        if (wk_signal_on_alternate_stack(process, sp))
            return -EPERM;
        if (!disabled && size < SMALLEST_STACK)
            return -ENOMEM;
        process->alternate_stack =
            disabled ? (struct wk_range){0} : (struct wk_range){start, start + size};
    }
    return arguments[1] ? wk_copy_out(machine, arguments[1], old, 3 * word) : 0;
}

/* The guest is the only process there is. */
static int64_t send(struct wk_machine *machine, uint64_t receiver, uint64_t number, int32_t code)
{
    const int32_t signal = (int32_t)number;
    if ((int32_t)receiver != WK_GUEST_PID && (int32_t)receiver != 0)
        return -ESRCH;
    if (signal < 0 || signal >= WK_SIGNAL_COUNT)
        return -EINVAL;
    if (signal) {
        machine->process->pending |= wk_signal_bit(signal);
        machine->process->pending_codes[signal] = code;
    }
    return 0;
}

static int64_t call_kill(struct wk_machine *machine, const uint64_t *arguments)
{
    return send(machine, arguments[0], arguments[1], SI_USER);
}

static int64_t call_tkill(struct wk_machine *machine, const uint64_t *arguments)
{
    return send(machine, arguments[0], arguments[1], SI_TKILL);
}

static int64_t call_tgkill(struct wk_machine *machine, const uint64_t *arguments)
{
    return send(machine, arguments[1], arguments[2], SI_TKILL);
}

static int64_t call_rt_sigreturn(struct wk_machine *machine, const uint64_t *arguments)
{
    (void)arguments;
    wk_signal_return(machine, &machine->process->abi->info_frame);
    return 0;
}

static int64_t call_sigreturn(struct wk_machine *machine, const uint64_t *arguments)
{
    (void)arguments;
    wk_signal_return(machine, &machine->process->abi->plain_frame);
    return 0;
}

const struct wk_call_handler wk_signal_calls[] = {
    {"rt_sigaction", call_sigaction},
    {"rt_sigprocmask", call_sigprocmask},
    {"sigprocmask", call_sigprocmask}, /* ia32's swapcontext, whose sets have room for all 64 */
    {"rt_sigpending", call_sigpending},
    {"rt_sigsuspend", call_sigsuspend},
    {"poll", call_poll},
    {"ppoll", call_ppoll},
    {"pause", call_pause},
    {"alarm", call_alarm},
    {"sigaltstack", call_sigaltstack},
    {"kill", call_kill},
    {"tkill", call_tkill},
    {"tgkill", call_tgkill},
    {"rt_sigreturn", call_rt_sigreturn},
    {"sigreturn", call_sigreturn},
    {NULL, NULL},
};
