/* System calls about signals. */
#include "machine/linux/clock.h"
#include "machine/linux/scheduler.h"
#include "machine/linux/signals.h"

#define SET_BYTES 8
#define INFO_BYTES 128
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
    const uint64_t old = process->thread->blocked;
    if (arguments[1]) {
        uint64_t set;
        if (set_in(machine, arguments[1], &set))
            return -EFAULT;
        const uint64_t results[] = {old | set, old & ~set, set};
        const uint32_t operation =
            (uint32_t)arguments[0] - process->abi->numbers->first_mask_operation;
        if (operation >= WK_COUNT(results))
            return -EINVAL;
        process->thread->blocked = results[operation];
    }
    return set_out(machine, arguments[2], old);
}

static int64_t call_sigpending(struct wk_machine *machine, const uint64_t *arguments)
{
    return set_out(machine, arguments[0], wk_signal_pending(machine->process));
}

int64_t wk_signal_suspend(struct wk_machine *machine, uint64_t address)
{
    struct wk_linux_thread *thread = machine->process->thread;
    uint64_t set;
    if (!address || thread->suspended)
        return 0;
    if (set_in(machine, address, &set))
        return -EFAULT;
    thread->suspended = true;
    thread->mask_before_suspending = thread->blocked;
    thread->blocked = set;
    return 0;
}

static int64_t call_pause(struct wk_machine *machine, const uint64_t *arguments)
{
    (void)arguments;
    return wk_wait(machine, WK_WAITS_FOR_SIGNAL, WK_NEVER, 0);
}

static int64_t call_sigsuspend(struct wk_machine *machine, const uint64_t *arguments)
{
    return wk_signal_suspend(machine, arguments[0]) ? -EFAULT : call_pause(machine, arguments);
}

static int64_t call_sigtimedwait(struct wk_machine *machine, const uint64_t *arguments)
{
    uint64_t *wanted = &machine->process->thread->call.wanted_signals;
    uint64_t deadline;
    const int64_t status = set_in(machine, arguments[0], wanted)
                               ? -EFAULT
                               : wk_deadline_in(machine, arguments[2], false, &deadline);
    if (status)
        return status;
    struct wk_signal_cause cause;
    if (!wk_signal_take(machine->process, *wanted, &cause))
        return wk_wait(machine, WK_WAITS_FOR_SIGNAL, deadline, -EAGAIN);
    uint8_t info[INFO_BYTES] = {0};
    wk_signal_put_info(machine, info, cause);
    return arguments[1] && wk_copy_out(machine, arguments[1], info, sizeof info) ? -EFAULT
                                                                                 : cause.signal;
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
        process->thread->alternate_stack =
            disabled ? (struct wk_range){0} : (struct wk_range){start, start + size};
    }
    return arguments[1] ? wk_copy_out(machine, arguments[1], old, 3 * word) : 0;
}

/* The guest is the only process there is. With `id` 0, the signal is for all of it. */
static int64_t send(struct wk_machine *machine, uint64_t receiver, uint64_t id,
                    struct wk_signal_cause cause)
{
    struct wk_process *process = machine->process;
    struct wk_linux_thread *thread =
        id ? wk_thread_with_id(process, (uint32_t)id) : process->threads.items[0];
    if (!thread || ((int32_t)receiver != WK_GUEST_PID && (int32_t)receiver != 0))
        return -ESRCH;
    if (cause.signal < 0 || cause.signal >= WK_SIGNAL_COUNT)
        return -EINVAL;
    return cause.signal ? wk_signal_send(process, thread, id, cause) : 0;
}

static int64_t call_kill(struct wk_machine *machine, const uint64_t *arguments)
{
    return send(machine, arguments[0], 0,
                (struct wk_signal_cause){(int32_t)arguments[1], .code = SI_USER});
}

static int64_t call_tgkill(struct wk_machine *machine, const uint64_t *arguments)
{
    if (!arguments[1])
        return -EINVAL;
    return send(machine, arguments[0], arguments[1],
                (struct wk_signal_cause){(int32_t)arguments[2], .code = SI_TKILL});
}

static int64_t call_tkill(struct wk_machine *machine, const uint64_t *arguments)
{
    return call_tgkill(machine, (const uint64_t[]){0, arguments[0], arguments[1]});
}

static int64_t call_tgsigqueueinfo(struct wk_machine *machine, const uint64_t *arguments)
{
    const uint32_t word = wk_word_size(machine);
    uint64_t code;
    uint64_t value;
    if (wk_integers_in(machine, arguments[3] + machine->process->abi->numbers->info_code, &code, 1,
                       4) ||
        wk_integers_in(machine, arguments[3] + 16 + word, &value, 1, word))
        return -EFAULT;
    return send(machine, arguments[0], arguments[1],
                (struct wk_signal_cause){(int32_t)arguments[2], (int32_t)code, .value = value});
}

static int64_t call_sigqueueinfo(struct wk_machine *machine, const uint64_t *arguments)
{
    return call_tgsigqueueinfo(machine,
                               (const uint64_t[]){arguments[0], 0, arguments[1], arguments[2]});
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
    {"rt_sigtimedwait", call_sigtimedwait},
    {"rt_sigqueueinfo", call_sigqueueinfo},
    {"rt_tgsigqueueinfo", call_tgsigqueueinfo},
    {"pause", call_pause},
    {"sigaltstack", call_sigaltstack},
    {"kill", call_kill},
    {"tkill", call_tkill},
    {"tgkill", call_tgkill},
    {"rt_sigreturn", call_rt_sigreturn},
    {"sigreturn", call_sigreturn},
    {NULL, NULL},
};
