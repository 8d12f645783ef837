/* System calls that open what has no path: pipes, pairs of sockets, events and files in memory. */
#include "machine/linux/paths.h"

#include <sys/socket.h>

#define BOTH_WAYS (WK_READABLE | WK_WRITABLE)

static int64_t open_pair(struct wk_machine *machine, enum wk_open_kind kind, uint64_t address,
                         uint64_t flags)
{
    struct wk_process *process = machine->process;
    const int64_t first = wk_descriptor_find_free(process, 0);
    if (first < 0 || wk_descriptor_find_free(process, (uint64_t)first + 1) < 0)
        return -EMFILE;
    if (!wk_memory_allows(&machine->memory, address, 2 * sizeof(int32_t), WK_PROT_WRITE))
        return -EFAULT;
    struct wk_open_file *one =
        wk_open_create(process, kind, kind == WK_OPEN_PIPE ? WK_READABLE : BOTH_WAYS);
    struct wk_open_file *other =
        wk_open_create(process, kind, kind == WK_OPEN_PIPE ? WK_WRITABLE : BOTH_WAYS);
    one->peer = other;
    other->peer = one;
    uint64_t numbers[2];
    numbers[0] = (uint64_t)wk_descriptor_add(process, one, flags);
    numbers[1] = (uint64_t)wk_descriptor_add(process, other, flags);
    return wk_integers_out(machine, address, numbers, WK_COUNT(numbers), 4);
}

static int64_t call_pipe(struct wk_machine *machine, const uint64_t *arguments)
{
    return open_pair(machine, WK_OPEN_PIPE, arguments[0], 0);
}

static int64_t call_pipe2(struct wk_machine *machine, const uint64_t *arguments)
{
    return open_pair(machine, WK_OPEN_PIPE, arguments[0], arguments[1]);
}

/* Always a stream, so datagrams run together. */
static int64_t call_socketpair(struct wk_machine *machine, const uint64_t *arguments)
{
    return arguments[0] == AF_UNIX ? open_pair(machine, WK_OPEN_SOCKET, arguments[3], arguments[1])
                                   : -EOPNOTSUPP;
}

static int64_t call_socket(struct wk_machine *machine, const uint64_t *arguments)
{
    (void)machine, (void)arguments;
    return -EACCES;
}

static int64_t call_socketcall(struct wk_machine *machine, const uint64_t *arguments)
{
    static const char *const names[] = {[1] = "socket", [8] = "socketpair", "send",
                                        "recv",         "sendto",           "recvfrom"};
    uint64_t block[WK_LINUX_ARGUMENTS] = {0};
    if (arguments[0] >= WK_COUNT(names) || !names[arguments[0]])
        return -ENOSYS;
    if (wk_integers_in(machine, arguments[1], block, 4, wk_word_size(machine)))
        return -EFAULT;
    return wk_call_handler_named(names[arguments[0]])->handle(machine, block);
}

static int64_t call_eventfd(struct wk_machine *machine, const uint64_t *arguments)
{
    enum {
        AS_SEMAPHORE = 1
    };
    struct wk_open_file *open =
        wk_open_create(machine->process, WK_OPEN_EVENT,
                       BOTH_WAYS | (arguments[1] & AS_SEMAPHORE ? WK_SEMAPHORE : 0));
    open->count = (uint32_t)arguments[0];
    return wk_descriptor_add(machine->process, open, arguments[1]);
}

static int64_t call_memfd_create(struct wk_machine *machine, const uint64_t *arguments)
{
    enum {
        CLOSE_ON_EXEC = 1
    };
    char name[PATH_MAX];
    const int64_t status = wk_string_in(machine, arguments[0], name);
    if (status || wk_machine_is_probe(machine))
        return status ? status : -EROFS;
    char *path = wk_format("/memfd:%s (deleted)", name);
    struct wk_file *file = wk_memory_files_add(machine->process->memory_files, path, false, false);
    if (!file) {
        free(path);
        return -ENOSPC;
    }
    struct wk_open_file *open = wk_open_create(machine->process, WK_OPEN_FILE, BOTH_WAYS);
    open->file = file;
    open->path = path;
    return wk_descriptor_add(machine->process, open,
                             arguments[1] & CLOSE_ON_EXEC ? WK_CLOSE_ON_EXEC : 0);
}

const struct wk_call_handler wk_channel_calls[] = {
    {"pipe", call_pipe},
    {"pipe2", call_pipe2},
    {"socketpair", call_socketpair},
    {"socket", call_socket},
    {"socketcall", call_socketcall},
    {"eventfd2", call_eventfd},
    {"memfd_create", call_memfd_create},
    {NULL, NULL},
};
