/* System calls on open files. */
#include "machine/linux/paths.h"
#include "machine/linux/scheduler.h"
#include "machine/linux/signals.h"

#include <fcntl.h>

#define CHUNK ((uint64_t)1 << 16)
#define MAX_VECTORS 1024
#define DO_NOT_WAIT 0x40U /* MSG_DONTWAIT */
#define NO_SIGNAL 0x4000U /* MSG_NOSIGNAL */

/* One read or write, of one buffer or several. */
struct file_transfer {
    uint64_t descriptor;
    bool is_write;
    uint64_t address; /* of the buffer, or of the vectors */
    uint64_t size;    /* likewise, in bytes or vectors */
    bool is_vectored;
    uint64_t *position; /* NULL for the file's own */
    uint64_t flags;     /* MSG_... */
};

static int64_t move_chunk(struct wk_machine *machine, struct wk_open_file *open,
                          const struct file_transfer *transfer, uint64_t address, size_t size)
{
    uint8_t bytes[CHUNK];
    uint64_t *position = transfer->position ? transfer->position : &open->position;
    int64_t done;
    if (!wk_memory_allows(&machine->memory, address, size,
                          transfer->is_write ? WK_PROT_READ : WK_PROT_WRITE))
        return -EFAULT;
    if (transfer->is_write) {
        if (open->modes & WK_APPENDING && open->file)
            *position = open->file->size;
        wk_copy_in(machine, address, bytes, size);
        done = wk_open_write(machine, open, *position, bytes, size);
    } else {
        done = wk_open_read(machine, open, *position, bytes, size);
        if (done > 0)
            wk_copy_out(machine, address, bytes, (size_t)done);
    }
    *position += done > 0 ? (uint64_t)done : 0;
    return done;
}

/* Goes on from `*done` bytes. Returns the error that stopped it, or 0. */
static int64_t move(struct wk_machine *machine, struct wk_open_file *open,
                    const struct file_transfer *transfer, uint64_t *done)
{
    const uint32_t word = wk_word_size(machine);
    uint64_t start = 0;
    for (uint64_t i = 0; i < (transfer->is_vectored ? transfer->size : 1); i++) {
        uint64_t vector[2] = {transfer->address, transfer->size};
        if (transfer->is_vectored &&
            wk_integers_in(machine, transfer->address + 2 * i * word, vector, 2, word))
            return -EFAULT;
        while (*done - start < vector[1]) {
            const uint64_t offset = *done - start;
            const uint64_t size = WK_MIN(vector[1] - offset, CHUNK);
            const int64_t part = move_chunk(machine, open, transfer, vector[0] + offset, size);
            if (part <= 0)
                return part;
            *done += (uint64_t)part;
            if (open->kind == WK_OPEN_EVENT || open->kind == WK_OPEN_TIMER)
                return 0;
        }
        start += vector[1];
    }
    return 0;
}

static int64_t carry_out(struct wk_machine *machine, struct file_transfer transfer)
{
    struct wk_process *process = machine->process;
    struct wk_system_call *call = &process->thread->call;
    struct wk_open_file *open = wk_descriptor_get(process, transfer.descriptor);
    if (!open || !(open->modes & (transfer.is_write ? WK_WRITABLE : WK_READABLE)))
        return -EBADF;
    if (transfer.position && !wk_open_has_position(open))
        return -ESPIPE;
    if (transfer.is_vectored && transfer.size > MAX_VECTORS)
        return -EINVAL;
    uint64_t done = call->written;
    int64_t status = move(machine, open, &transfer, &done);
    if (status == -EPIPE && !(transfer.flags & NO_SIGNAL))
        wk_signal_send(process, process->thread, true,
                       (struct wk_signal_cause){SIGPIPE, .code = SI_USER});
    if (status == -EAGAIN && (transfer.is_write || !done) && !(open->modes & WK_NONBLOCKING) &&
        !(transfer.flags & DO_NOT_WAIT)) {
        call->written = done;
        call->may_restart = true;
        status = wk_wait(machine, WK_WAITS_FOR_FILES, WK_NEVER, 0);
    }
    return done && status != WK_WAITS ? (int64_t)done : status;
}

static struct file_transfer plain(const uint64_t *arguments, bool is_write)
{
    return (struct file_transfer){arguments[0], is_write, arguments[1], .size = arguments[2]};
}

static int64_t call_read(struct wk_machine *machine, const uint64_t *arguments)
{
    return carry_out(machine, plain(arguments, false));
}

static int64_t call_write(struct wk_machine *machine, const uint64_t *arguments)
{
    return carry_out(machine, plain(arguments, true));
}

static int64_t vectored(struct wk_machine *machine, struct file_transfer transfer)
{
    transfer.is_vectored = true;
    return carry_out(machine, transfer);
}

static int64_t call_readv(struct wk_machine *machine, const uint64_t *arguments)
{
    return vectored(machine, plain(arguments, false));
}

static int64_t call_writev(struct wk_machine *machine, const uint64_t *arguments)
{
    return vectored(machine, plain(arguments, true));
}

static int64_t placed(struct wk_machine *machine, struct file_transfer transfer, uint64_t position)
{
    transfer.position = &position;
    return position > INT64_MAX ? -EINVAL : carry_out(machine, transfer);
}

static int64_t call_pread(struct wk_machine *machine, const uint64_t *arguments)
{
    return placed(machine, plain(arguments, false), wk_wide_argument(machine, arguments, 3));
}

static int64_t call_pwrite(struct wk_machine *machine, const uint64_t *arguments)
{
    return placed(machine, plain(arguments, true), wk_wide_argument(machine, arguments, 3));
}

static int64_t on_socket(struct wk_machine *machine, struct file_transfer transfer, uint64_t flags)
{
    const struct wk_open_file *open = wk_descriptor_get(machine->process, transfer.descriptor);
    if (open && open->kind != WK_OPEN_SOCKET)
        return -ENOTSOCK;
    transfer.flags = flags;
    return flags & ~(uint64_t)(DO_NOT_WAIT | NO_SIGNAL) ? -ENOSYS : carry_out(machine, transfer);
}

static int64_t call_recv(struct wk_machine *machine, const uint64_t *arguments)
{
    return on_socket(machine, plain(arguments, false), (uint32_t)arguments[3]);
}

static int64_t call_send(struct wk_machine *machine, const uint64_t *arguments)
{
    return on_socket(machine, plain(arguments, true), (uint32_t)arguments[3]);
}

static int64_t seek(struct wk_machine *machine, uint64_t number, uint64_t offset, uint64_t origin)
{
    struct wk_open_file *open = wk_descriptor_get(machine->process, number);
    if (!open || !wk_open_has_position(open))
        return open ? -ESPIPE : -EBADF;
    const uint64_t origins[] = {0, open->position, open->file ? open->file->size : 0};
    if (origin >= WK_COUNT(origins) || origins[origin] + offset > INT64_MAX)
        return -EINVAL;
    open->position = origins[origin] + offset;
    if (open->kind == WK_OPEN_TEXT && !open->position)
        wk_path_fill(machine, open);
    return (int64_t)open->position;
}

static int64_t call_lseek(struct wk_machine *machine, const uint64_t *arguments)
{
    const uint64_t offset =
        wk_word_size(machine) == 4 ? (uint64_t)(int32_t)arguments[1] : arguments[1];
    return seek(machine, arguments[0], offset, (uint32_t)arguments[2]);
}

static int64_t call_llseek(struct wk_machine *machine, const uint64_t *arguments)
{
    const int64_t result =
        seek(machine, arguments[0], arguments[1] << 32 | arguments[2], arguments[4]);
    const uint64_t position = (uint64_t)result;
    return result < 0 ? result : wk_integers_out(machine, arguments[3], &position, 1, 8);
}

/* A folder's contents are whole entries, each with its length. */
static int64_t call_getdents(struct wk_machine *machine, const uint64_t *arguments)
{
    struct wk_open_file *open = wk_descriptor_get(machine->process, arguments[0]);
    if (!open || open->kind != WK_OPEN_FOLDER)
        return open ? -ENOTDIR : -EBADF;
    if (!open->position)
        wk_path_fill(machine, open);
    const wk_bytes *entries = &open->contents;
    uint64_t size = 0;
    while (open->position + size + WK_ENTRY_NAME_AT < entries->count) {
        const uint64_t length = wk_load_integer(
            &machine->arch->target, entries->items + open->position + size + WK_ENTRY_LENGTH_AT, 2);
        if (!length || size + length > (uint32_t)arguments[2] ||
            open->position + size + length > entries->count)
            break;
        size += length;
    }
    if (!size)
        return open->position < entries->count ? -EINVAL : 0;
    if (wk_copy_out(machine, arguments[1], entries->items + open->position, size))
        return -EFAULT;
    open->position += size;
    return (int64_t)size;
}

static int64_t truncate_to(struct wk_machine *machine, uint64_t number, uint64_t size)
{
    const struct wk_open_file *open = wk_descriptor_get(machine->process, number);
    if (!open || open->kind != WK_OPEN_FILE || !(open->modes & WK_WRITABLE))
        return open ? -EINVAL : -EBADF;
    return wk_machine_is_probe(machine) ? -EROFS : wk_memory_file_resize(open->file, size);
}

static int64_t call_ftruncate(struct wk_machine *machine, const uint64_t *arguments)
{
    return truncate_to(machine, arguments[0], arguments[1]);
}

static int64_t call_ftruncate64(struct wk_machine *machine, const uint64_t *arguments)
{
    return truncate_to(machine, arguments[0], wk_wide_argument(machine, arguments, 1));
}

/* There is no disk to flush to, and no other process to lock out. */
static int64_t call_fsync(struct wk_machine *machine, const uint64_t *arguments)
{
    return wk_descriptor_get(machine->process, arguments[0]) ? 0 : -EBADF;
}

static int64_t call_close(struct wk_machine *machine, const uint64_t *arguments)
{
    if (!wk_descriptor_get(machine->process, arguments[0]))
        return -EBADF;
    wk_descriptor_set(machine->process, (uint32_t)arguments[0], NULL, false);
    return 0;
}

/* `copy` may be an error. */
static int64_t duplicate(struct wk_process *process, uint64_t number, int64_t copy,
                         bool closes_on_exec)
{
    struct wk_open_file *open = wk_descriptor_get(process, number);
    if (!open || copy >= WK_MAX_DESCRIPTORS)
        return -EBADF;
    if (copy >= 0 && copy != (uint32_t)number)
        wk_descriptor_set(process, (uint32_t)copy, open, closes_on_exec);
    return copy;
}

static int64_t call_dup(struct wk_machine *machine, const uint64_t *arguments)
{
    return duplicate(machine->process, arguments[0], wk_descriptor_find_free(machine->process, 0),
                     false);
}

static int64_t call_dup2(struct wk_machine *machine, const uint64_t *arguments)
{
    return duplicate(machine->process, arguments[0], (uint32_t)arguments[1], false);
}

static int64_t call_dup3(struct wk_machine *machine, const uint64_t *arguments)
{
    return duplicate(machine->process, arguments[0], (uint32_t)arguments[1],
                     arguments[2] & WK_CLOSE_ON_EXEC);
}

static void set_mode(struct wk_open_file *open, enum wk_open_mode mode, bool is_set)
{
    open->modes = is_set ? open->modes | mode : open->modes & ~(uint32_t)mode;
}

/* F_GETLK, F_GETLK64 or F_OFD_GETLK. */
static bool asks_about_lock(const struct wk_process *process, uint32_t command)
{
    const bool is_mips = process->abi->numbering == WK_CALLS_MIPS_O32;
    return command == (is_mips ? 14 : 5) || command == (is_mips ? 33 : 12) || command == 36;
}

static int64_t call_fcntl(struct wk_machine *machine, const uint64_t *arguments)
{
    struct wk_process *process = machine->process;
    const struct wk_linux_numbers *numbers = process->abi->numbers;
    struct wk_open_file *open = wk_descriptor_get(process, arguments[0]);
    if (!open)
        return -EBADF;
    /* No other process holds one. */
    if (asks_about_lock(process, (uint32_t)arguments[1]))
        return wk_integers_out(machine, arguments[2], (const uint64_t[]){F_UNLCK}, 1, 2);
    bool *closes_on_exec = &process->descriptors.items[(uint32_t)arguments[0]].closes_on_exec;
    switch ((uint32_t)arguments[1]) {
    case F_DUPFD:
    case F_DUPFD_CLOEXEC:
        return duplicate(process, arguments[0],
                         wk_descriptor_find_free(process, (uint32_t)arguments[2]),
                         arguments[1] != F_DUPFD);
    case F_GETFD:
        return *closes_on_exec;
    case F_SETFD:
        *closes_on_exec = arguments[2] & FD_CLOEXEC;
        return 0;
    case F_GETFL:
        return (!(open->modes & WK_WRITABLE) ? O_RDONLY
                : open->modes & WK_READABLE  ? O_RDWR
                                             : O_WRONLY) |
               (int64_t)(open->modes & WK_APPENDING ? numbers->open.append : 0) |
               (int64_t)(open->modes & WK_NONBLOCKING ? numbers->open.nonblocking : 0);
    case F_SETFL:
        set_mode(open, WK_APPENDING, arguments[2] & numbers->open.append);
        set_mode(open, WK_NONBLOCKING, arguments[2] & numbers->open.nonblocking);
        return 0;
    default:
        return 0;
    }
}

/* Each request has two numbers: most targets', and the low half of PowerPC's and MIPS's. */
static int64_t call_ioctl(struct wk_machine *machine, const uint64_t *arguments)
{
    struct wk_open_file *open = wk_descriptor_get(machine->process, arguments[0]);
    uint64_t value;
    if (!open)
        return -EBADF;
    switch ((uint16_t)arguments[1]) {
    case 0x5421: /* FIONBIO */
    case 0x667e:
        if (wk_integers_in(machine, arguments[2], &value, 1, 4))
            return -EFAULT;
        set_mode(open, WK_NONBLOCKING, value);
        return 0;
    case 0x5451: /* FIOCLEX */
    case 0x6601:
        return call_fcntl(machine, (const uint64_t[]){arguments[0], F_SETFD, FD_CLOEXEC});
    default:
        return -ENOTTY;
    }
}

const struct wk_call_handler wk_descriptor_calls[] = {
    {"read", call_read},
    {"write", call_write},
    {"readv", call_readv},
    {"writev", call_writev},
    {"pread64", call_pread},
    {"pwrite64", call_pwrite},
    {"recv", call_recv},
    {"recvfrom", call_recv},
    {"send", call_send},
    {"sendto", call_send},
    {"lseek", call_lseek},
    {"_llseek", call_llseek},
    {"getdents64", call_getdents},
    {"ftruncate", call_ftruncate},
    {"ftruncate64", call_ftruncate64},
    {"fsync", call_fsync},
    {"close", call_close},
    {"dup", call_dup},
    {"dup2", call_dup2},
    {"dup3", call_dup3},
    {"fcntl", call_fcntl},
    {"ioctl", call_ioctl},
    {NULL, NULL},
};
