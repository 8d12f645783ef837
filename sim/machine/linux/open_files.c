/* What reading, writing and polling do to each kind of open file. */
#include "machine/linux/open_files.h"

#include "machine/console.h"
#include "machine/jit/jitdump.h"
#include "machine/perf_map.h"

#include <poll.h>
#include <sys/epoll.h>

#define PIPE_CAPACITY ((size_t)64 << 10)
#define ATOMIC_WRITE ((size_t)4096)
#define LONGEST_PERF_LINE ((size_t)64 << 10)
#define COUNT_BYTES 8

static void note_change(struct wk_process *process, struct wk_open_file *open)
{
    if (open)
        open->changes++;
    process->activity++;
}

static int64_t read_contents(const struct wk_open_file *open, uint64_t position, uint8_t *bytes,
                             size_t size)
{
    if (position >= open->contents.count)
        return 0;
    size = WK_MIN(size, open->contents.count - position);
    memcpy(bytes, open->contents.items + position, size);
    return (int64_t)size;
}

static int64_t receive(struct wk_process *process, struct wk_open_file *open, uint8_t *bytes,
                       size_t size)
{
    wk_bytes *waiting = &open->contents;
    if (!waiting->count)
        return open->peer ? -EAGAIN : 0;
    const int64_t done = read_contents(open, 0, bytes, size);
    const bool was_full = PIPE_CAPACITY - waiting->count < ATOMIC_WRITE;
    waiting->count -= (size_t)done;
    memmove(waiting->items, waiting->items + done, waiting->count);
    note_change(process, was_full ? open->peer : NULL);
    return done;
}

static int64_t read_count(struct wk_machine *machine, struct wk_open_file *open, uint8_t *bytes,
                          size_t size)
{
    if (size < COUNT_BYTES)
        return -EINVAL;
    if (!(wk_open_events(machine->process, open) & POLLIN))
        return -EAGAIN;
    const uint64_t taken = open->modes & WK_SEMAPHORE ? 1 : open->count;
    open->count -= taken;
    wk_store_integer(&machine->arch->target, bytes, COUNT_BYTES, taken);
    note_change(machine->process, NULL);
    return COUNT_BYTES;
}

int64_t wk_open_read(struct wk_machine *machine, struct wk_open_file *open, uint64_t position,
                     uint8_t *bytes, size_t size)
{
    struct wk_process *process = machine->process;
    ssize_t done = (ssize_t)size;
    switch (open->kind) {
    case WK_OPEN_INPUT:
        done = wk_console_read(machine->console, process->input_position, bytes, size);
        process->input_position += done > 0 ? (uint64_t)done : 0;
        break;
    case WK_OPEN_FILE:
        done = wk_file_read(open->file, position, bytes, size);
        break;
    case WK_OPEN_FOLDER:
        return -EISDIR;
    case WK_OPEN_TEXT:
        return read_contents(open, position, bytes, size);
    case WK_OPEN_ZERO:
        memset(bytes, 0, size);
        break;
    case WK_OPEN_RANDOM:
        wk_process_random_bytes(process, bytes, size);
        break;
    case WK_OPEN_PIPE:
    case WK_OPEN_SOCKET:
        return receive(process, open, bytes, size);
    case WK_OPEN_EVENT:
    case WK_OPEN_TIMER:
        return read_count(machine, open, bytes, size);
    default:
        return 0;
    }
    return done < 0 ? -EIO : done;
}

static void add_to_perf_map(struct wk_machine *machine, const uint8_t *bytes, size_t size)
{
    struct wk_process *process = machine->process;
    for (size_t i = 0; i < size; i++) {
        if (bytes[i] == '\n') {
            WK_APPEND(&process->perf_line, '\0');
            wk_perf_map_add_line(machine, process->perf_line.items);
            process->perf_line.count = 0;
        } else if (process->perf_line.count < LONGEST_PERF_LINE) {
            WK_APPEND(&process->perf_line, (char)bytes[i]);
        }
    }
}

static int64_t send(struct wk_process *process, struct wk_open_file *peer, const uint8_t *bytes,
                    size_t size)
{
    if (!peer)
        return -EPIPE;
    const size_t room = PIPE_CAPACITY - peer->contents.count;
    if (room < WK_MIN(size, ATOMIC_WRITE))
        return -EAGAIN;
    size = WK_MIN(size, room);
    wk_put_bytes(&peer->contents, bytes, size);
    note_change(process, peer);
    return (int64_t)size;
}

static int64_t add_to_count(struct wk_machine *machine, struct wk_open_file *open,
                            const uint8_t *bytes, size_t size)
{
    const uint64_t more = size < COUNT_BYTES
                              ? UINT64_MAX
                              : wk_load_integer(&machine->arch->target, bytes, COUNT_BYTES);
    if (more == UINT64_MAX)
        return -EINVAL;
    if (more >= UINT64_MAX - open->count)
        return -EAGAIN;
    open->count += more;
    note_change(machine->process, open);
    return COUNT_BYTES;
}

int64_t wk_open_write(struct wk_machine *machine, struct wk_open_file *open, uint64_t position,
                      const uint8_t *bytes, size_t size)
{
    struct wk_process *process = machine->process;
    switch (open->kind) {
    case WK_OPEN_OUTPUT:
        if (!machine->is_muted)
            wk_console_write(machine->console, process->output_position, bytes, size);
        process->output_position += size;
        break;
    case WK_OPEN_PERF_MAP:
        if (!wk_machine_is_probe(machine))
            add_to_perf_map(machine, bytes, size);
        break;
    case WK_OPEN_FILE:
        if (wk_machine_is_probe(machine))
            break;
        if (wk_memory_file_write(open->file, position, bytes, size))
            return -ENOSPC;
        wk_jitdump_follow(machine, open->file);
        break;
    case WK_OPEN_PIPE:
    case WK_OPEN_SOCKET:
        return send(process, open->peer, bytes, size);
    case WK_OPEN_EVENT:
        return add_to_count(machine, open, bytes, size);
    default:
        break;
    }
    return (int64_t)size;
}

static uint32_t events_of_channel(const struct wk_open_file *open)
{
    if (!open->peer)
        return (open->contents.count || open->kind == WK_OPEN_SOCKET ? POLLIN : 0U) |
               (open->modes & WK_READABLE ? POLLHUP : POLLERR);
    const bool has_room =
        open->modes & WK_WRITABLE && PIPE_CAPACITY - open->peer->contents.count >= ATOMIC_WRITE;
    return (open->contents.count ? POLLIN : 0U) | (has_room ? POLLOUT : 0U);
}

uint32_t wk_interest_events(const struct wk_process *process, const struct wk_interest *interest)
{
    struct wk_open_file *open = wk_descriptor_get(process, interest->descriptor);
    if (!open || open->serial != interest->serial || !interest->events)
        return 0;
    const uint32_t events = wk_open_events(process, open) & (interest->events | POLLERR | POLLHUP);
    return interest->events & EPOLLET && interest->changes_seen == open->changes + 1 ? 0 : events;
}

uint32_t wk_open_events(const struct wk_process *process, struct wk_open_file *open)
{
    switch (open->kind) {
    case WK_OPEN_PIPE:
    case WK_OPEN_SOCKET:
        return events_of_channel(open);
    case WK_OPEN_EVENT:
        return (open->count ? POLLIN : 0U) | (open->count < UINT64_MAX - 1 ? POLLOUT : 0U);
    case WK_OPEN_TIMER: {
        const uint64_t more = wk_countdown_advance(&open->countdown, process->clock);
        open->count += more;
        open->changes += more;
        return open->count ? POLLIN : 0;
    }
    case WK_OPEN_EPOLL:
        WK_EACH (interest, &open->interests)
            if (wk_interest_events(process, interest))
                return POLLIN;
        return 0;
    default:
        return (open->modes & WK_READABLE ? POLLIN : 0U) |
               (open->modes & WK_WRITABLE ? POLLOUT : 0U);
    }
}
