/* System calls that wait for any of several files: poll, select and epoll. */
#include "machine/linux/open_files.h"
#include "machine/linux/scheduler.h"
#include "machine/linux/signals.h"

#include <poll.h>
#include <sys/epoll.h>

static uint64_t deadline_in_milliseconds(const struct wk_machine *machine, uint64_t timeout)
{
    return (int32_t)timeout < 0
               ? WK_NEVER
               : machine->process->thread->call.started + (uint32_t)timeout * WK_MILLISECOND;
}

/* `found` is a count or an error. */
static int64_t wait_unless(struct wk_machine *machine, int64_t found, bool has_files,
                           uint64_t deadline)
{
    return found ? found
                 : wk_wait(machine, has_files ? WK_WAITS_FOR_FILES : WK_WAITS_FOR_SIGNAL, deadline,
                           0);
}

static int64_t poll_until(struct wk_machine *machine, uint64_t entries, uint32_t count,
                          uint64_t deadline)
{
    enum {
        ENTRY = 8,
        WANTED_AT = 4,
        READY_AT = 6
    };
    if (count > WK_MAX_DESCRIPTORS)
        return -EINVAL;
    int64_t found = 0;
    for (uint64_t entry = entries; entry < entries + (uint64_t)ENTRY * count; entry += ENTRY) {
        uint64_t number;
        uint64_t wanted;
        wk_integers_in(machine, entry, &number, 1, 4);
        wk_integers_in(machine, entry + WANTED_AT, &wanted, 1, 2);
        struct wk_open_file *open = wk_descriptor_get(machine->process, number);
        const uint64_t ready =
            (int32_t)number < 0 ? 0
            : open ? wk_open_events(machine->process, open) & (wanted | POLLERR | POLLHUP)
                   : POLLNVAL;
        if (wk_integers_out(machine, entry + READY_AT, &ready, 1, 2))
            return -EFAULT;
        found += ready != 0;
    }
    return wait_unless(machine, found, count, deadline);
}

static int64_t call_poll(struct wk_machine *machine, const uint64_t *arguments)
{
    return poll_until(machine, arguments[0], (uint32_t)arguments[1],
                      deadline_in_milliseconds(machine, arguments[2]));
}

static int64_t call_ppoll(struct wk_machine *machine, const uint64_t *arguments)
{
    uint64_t deadline;
    int64_t status = wk_deadline_in(machine, arguments[2], false, &deadline);
    status = status ? status : wk_signal_suspend(machine, arguments[3]);
    return status ? status : poll_until(machine, arguments[0], (uint32_t)arguments[1], deadline);
}

/* Leaves only the ready descriptors in one word of a set, and counts them. */
static int64_t select_in_word(const struct wk_process *process, uint64_t *bits, uint32_t first,
                              uint32_t end, uint32_t events)
{
    int64_t found = 0;
    for (uint64_t left = *bits; left; left &= left - 1) {
        const uint32_t bit = (uint32_t)__builtin_ctzll(left);
        struct wk_open_file *open = wk_descriptor_get(process, first + bit);
        if (first + bit < end && !open)
            return -EBADF;
        if (first + bit < end && wk_open_events(process, open) & events)
            found++;
        else
            *bits ^= (uint64_t)1 << bit;
    }
    return found;
}

/* The sets are both question and answer, so they are written only once the call is over. */
static int64_t scan_sets(struct wk_machine *machine, const uint64_t *arguments, bool answers)
{
    static const uint32_t events[] = {POLLIN | POLLHUP | POLLERR, POLLOUT | POLLERR, 0};
    const uint32_t word = wk_word_size(machine);
    const uint32_t end = WK_MIN((uint32_t)arguments[0], (uint32_t)WK_MAX_DESCRIPTORS);
    int64_t found = 0;
    for (size_t set = 0; set < WK_COUNT(events); set++) {
        for (uint32_t first = 0; arguments[1 + set] && first < end; first += 8 * word) {
            const uint64_t address = arguments[1 + set] + first / 8;
            uint64_t bits;
            if (wk_integers_in(machine, address, &bits, 1, word))
                return -EFAULT;
            const int64_t more = select_in_word(machine->process, &bits, first, end, events[set]);
            if (more < 0)
                return more;
            if (answers && wk_integers_out(machine, address, &bits, 1, word))
                return -EFAULT;
            found += more;
        }
    }
    return found;
}

static int64_t select_for(struct wk_machine *machine, const uint64_t *arguments, uint64_t unit)
{
    const struct wk_process *process = machine->process;
    uint64_t delay = WK_NEVER;
    int64_t result = arguments[4] ? wk_time_in(machine, arguments[4], unit, &delay) : 0;
    if (result)
        return result;
    const uint64_t deadline = wk_time_add(process->thread->call.started, delay);
    result = wait_unless(machine, scan_sets(machine, arguments, false), (uint32_t)arguments[0],
                         deadline);
    if (result != WK_WAITS && deadline != WK_NEVER)
        wk_time_out(machine, arguments[4], unit, deadline - WK_MIN(deadline, process->clock));
    return result < 0 ? result : scan_sets(machine, arguments, true);
}

static int64_t call_select(struct wk_machine *machine, const uint64_t *arguments)
{
    return select_for(machine, arguments, WK_MICROSECOND);
}

static int64_t call_pselect(struct wk_machine *machine, const uint64_t *arguments)
{
    uint64_t mask = 0;
    if ((arguments[5] && wk_integers_in(machine, arguments[5], &mask, 1, wk_word_size(machine))) ||
        wk_signal_suspend(machine, mask))
        return -EFAULT;
    return select_for(machine, arguments, 1);
}

static int64_t call_epoll_create1(struct wk_machine *machine, const uint64_t *arguments)
{
    struct wk_process *process = machine->process;
    return wk_descriptor_add(process, wk_open_create(process, WK_OPEN_EPOLL, WK_READABLE),
                             arguments[0] & WK_CLOSE_ON_EXEC);
}

static int64_t call_epoll_create(struct wk_machine *machine, const uint64_t *arguments)
{
    return (int32_t)arguments[0] > 0 ? call_epoll_create1(machine, (const uint64_t[]){0}) : -EINVAL;
}

/* Where the user's word is in an epoll_event. */
static uint32_t data_offset(const struct wk_machine *machine)
{
    return machine->process->abi->packs_epoll_events ? 4 : 8;
}

/* Along with those in what has been closed. */
static void drop_interest(const struct wk_process *process, struct wk_open_file *epoll,
                          uint32_t descriptor)
{
    size_t kept = 0;
    WK_EACH (interest, &epoll->interests) {
        const struct wk_open_file *open = wk_descriptor_get(process, interest->descriptor);
        if (open && open->serial == interest->serial && interest->descriptor != descriptor)
            epoll->interests.items[kept++] = *interest;
    }
    epoll->interests.count = kept;
}

static bool has_interest(const struct wk_open_file *epoll, uint32_t descriptor, uint64_t serial)
{
    WK_EACH (interest, &epoll->interests)
        if (interest->descriptor == descriptor && interest->serial == serial)
            return true;
    return false;
}

static int64_t call_epoll_ctl(struct wk_machine *machine, const uint64_t *arguments)
{
    struct wk_process *process = machine->process;
    struct wk_open_file *epoll = wk_descriptor_get(process, arguments[0]);
    const struct wk_open_file *open = wk_descriptor_get(process, arguments[2]);
    if (!epoll || !open)
        return -EBADF;
    if (epoll->kind != WK_OPEN_EPOLL || wk_open_has_position(open))
        return epoll->kind != WK_OPEN_EPOLL ? -EINVAL : -EPERM;
    /* Instances watch only newer ones, so that there can be no cycle. */
    if (open->kind == WK_OPEN_EPOLL && open->serial <= epoll->serial)
        return -ENOSYS;
    struct wk_interest interest = {.descriptor = (uint32_t)arguments[2], .serial = open->serial};
    const bool adds = (uint32_t)arguments[1] == EPOLL_CTL_ADD;
    const bool deletes = (uint32_t)arguments[1] == EPOLL_CTL_DEL;
    uint64_t events = 0;
    if (!deletes &&
        (wk_integers_in(machine, arguments[3], &events, 1, 4) ||
         wk_integers_in(machine, arguments[3] + data_offset(machine), &interest.data, 1, 8)))
        return -EFAULT;
    if (has_interest(epoll, interest.descriptor, interest.serial) == adds)
        return adds ? -EEXIST : -ENOENT;
    drop_interest(process, epoll, interest.descriptor);
    interest.events = (uint32_t)events | POLLERR;
    if (!deletes)
        WK_APPEND(&epoll->interests, interest);
    return 0;
}

static int64_t call_epoll_wait(struct wk_machine *machine, const uint64_t *arguments)
{
    const struct wk_process *process = machine->process;
    struct wk_open_file *epoll = wk_descriptor_get(process, arguments[0]);
    if (!epoll || epoll->kind != WK_OPEN_EPOLL || (int32_t)arguments[2] <= 0)
        return epoll ? -EINVAL : -EBADF;
    const size_t count = epoll->interests.count;
    const uint64_t first = epoll->position;
    int64_t found = 0;
    for (size_t i = 0; i < count && found < (int32_t)arguments[2]; i++) {
        struct wk_interest *interest = &epoll->interests.items[(first + i) % count];
        const uint64_t events = wk_interest_events(process, interest);
        const uint64_t address = arguments[1] + (uint64_t)found * (data_offset(machine) + 8);
        if (!events)
            continue;
        if (wk_integers_out(machine, address, &events, 1, 4) ||
            wk_integers_out(machine, address + data_offset(machine), &interest->data, 1, 8))
            return -EFAULT;
        interest->changes_seen = wk_descriptor_get(process, interest->descriptor)->changes + 1;
        if (interest->events & EPOLLONESHOT)
            interest->events = 0;
        /* A short list of events must not always go to the same files. */
        if (++found == (int32_t)arguments[2])
            epoll->position = first + i + 1;
    }
    return wait_unless(machine, found, true, deadline_in_milliseconds(machine, arguments[3]));
}

static int64_t call_epoll_pwait(struct wk_machine *machine, const uint64_t *arguments)
{
    return wk_signal_suspend(machine, arguments[4]) ? -EFAULT : call_epoll_wait(machine, arguments);
}

const struct wk_call_handler wk_poll_calls[] = {
    {"poll", call_poll},
    {"ppoll", call_ppoll},
    {"select", call_select},
    {"pselect6", call_pselect},
    {"epoll_create", call_epoll_create},
    {"epoll_create1", call_epoll_create1},
    {"epoll_ctl", call_epoll_ctl},
    {"epoll_wait", call_epoll_wait},
    {"epoll_pwait", call_epoll_pwait},
    {NULL, NULL},
};
