/* Signals between their sending and their delivery. */
#include "machine/linux/signals.h"

#define MAX_QUEUED 4096

static bool is_ignored(const struct wk_process *process, int32_t signal)
{
    const uint64_t handler = process->actions[signal].handler;
    if (handler != WK_SIGNAL_DEFAULT)
        return handler == WK_SIGNAL_IGNORED;
    const int32_t usual = wk_signal_usual_number(process, signal);
    return usual == SIGCHLD || usual == SIGCONT || usual == SIGURG || usual == SIGWINCH;
}

/* A real-time signal queues up behind its like, unless both are of one timer. */
static bool merges(const struct wk_process *process, const wk_signal_queue *queue,
                   struct wk_signal_cause cause)
{
    const int32_t of_timer = process->abi->numbers->timer_code;
    WK_EACH (queued, queue)
        if (queued->signal == cause.signal &&
            (cause.signal < WK_CLASSIC_SIGNALS ||
             (cause.code == of_timer && queued->code == of_timer && queued->timer == cause.timer)))
            return true;
    return false;
}

static bool accepts(const struct wk_linux_thread *thread, int32_t signal)
{
    const uint64_t wanted = thread->call.waits ? thread->call.wanted_signals : 0;
    return !thread->has_ended && (~thread->blocked | wanted) & wk_signal_bit(signal);
}

int64_t wk_signal_send(struct wk_process *process, struct wk_linux_thread *thread, bool is_private,
                       struct wk_signal_cause cause)
{
    WK_EACH (other, &process->threads)
        if (!is_private && !accepts(thread, cause.signal))
            thread = *other;
    const bool is_accepted = accepts(thread, cause.signal);
    wk_signal_queue *queue = is_private || is_accepted ? &thread->pending : &process->pending;
    if (merges(process, queue, cause) ||
        (is_ignored(process, cause.signal) && !(thread->blocked & wk_signal_bit(cause.signal))))
        return 0;
    if (queue->count == MAX_QUEUED)
        return -EAGAIN;
    WK_APPEND(queue, cause);
    return 0;
}

bool wk_signal_matters(const struct wk_process *process, struct wk_signal_cause cause)
{
    bool is_blocked = true;
    WK_EACH (thread, &process->threads) {
        if ((*thread)->call.waits && merges(process, &(*thread)->pending, cause))
            return false;
        is_blocked &= ((*thread)->blocked & wk_signal_bit(cause.signal)) != 0;
    }
    return !merges(process, &process->pending, cause) &&
           (is_blocked || !is_ignored(process, cause.signal));
}

static uint64_t set_of(const wk_signal_queue *queue)
{
    uint64_t set = 0;
    WK_EACH (cause, queue)
        set |= wk_signal_bit(cause->signal);
    return set;
}

uint64_t wk_signal_pending(const struct wk_process *process)
{
    return set_of(&process->thread->pending) | set_of(&process->pending);
}

int32_t wk_signal_next(const struct wk_process *process)
{
    for (uint64_t left = wk_signal_pending(process) & ~process->thread->blocked; left;
         left &= left - 1)
        if (!is_ignored(process, __builtin_ctzll(left) + 1))
            return __builtin_ctzll(left) + 1;
    return 0;
}

static bool take_from(wk_signal_queue *queue, int32_t signal, struct wk_signal_cause *cause)
{
    for (size_t i = 0; i < queue->count; i++) {
        if (queue->items[i].signal == signal) {
            *cause = queue->items[i];
            memmove(&queue->items[i], &queue->items[i + 1], (--queue->count - i) * sizeof *cause);
            return true;
        }
    }
    return false;
}

bool wk_signal_take(struct wk_process *process, uint64_t set, struct wk_signal_cause *cause)
{
    set &= wk_signal_pending(process);
    const int32_t signal = set ? __builtin_ctzll(set) + 1 : 0;
    return take_from(&process->thread->pending, signal, cause) ||
           take_from(&process->pending, signal, cause);
}
