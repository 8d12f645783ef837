/* System calls on open files. */
#include "machine/console.h"
#include "machine/linux/process.h"
#include "machine/perf_map.h"

#include <fcntl.h>

#define CHUNK ((uint64_t)1 << 16)
#define MAX_VECTORS 1024

struct wk_descriptor *wk_process_descriptor(struct wk_machine *machine, uint64_t number)
{
    if ((uint32_t)number >= WK_MAX_DESCRIPTORS)
        return NULL;
    struct wk_descriptor *descriptor = &machine->process->descriptors[(uint32_t)number];
    return descriptor->kind == WK_CLOSED ? NULL : descriptor;
}

int64_t wk_process_add_descriptor(struct wk_machine *machine, struct wk_descriptor descriptor,
                                  uint64_t lowest)
{
    for (uint64_t number = lowest; number < WK_MAX_DESCRIPTORS; number++) {
        if (!wk_process_descriptor(machine, number)) {
            machine->process->descriptors[number] = descriptor;
            return (int64_t)number;
        }
    }
    return -EMFILE;
}

static int64_t read_maps(struct wk_machine *machine, uint64_t position, uint8_t *bytes, size_t size)
{
    char *text = wk_process_describe_maps(machine);
    const size_t start = WK_MIN(position, strlen(text));
    size = WK_MIN(size, strlen(text) - start);
    memcpy(bytes, text + start, size);
    free(text);
    return (int64_t)size;
}

static int64_t produce(struct wk_machine *machine, const struct wk_descriptor *descriptor,
                       uint8_t *bytes, size_t size)
{
    struct wk_process *process = machine->process;
    ssize_t done = (ssize_t)size;
    switch (descriptor->kind) {
    case WK_OPEN_INPUT:
        done = wk_console_read(machine->console, process->input_position, bytes, size);
        process->input_position += done > 0 ? (uint64_t)done : 0;
        break;
    case WK_OPEN_FILE:
        if (descriptor->file->is_folder)
            return -EISDIR;
        done = wk_file_read(descriptor->file, descriptor->position, bytes, size);
        break;
    case WK_OPEN_ZERO:
        memset(bytes, 0, size);
        break;
    case WK_OPEN_RANDOM:
        wk_process_random_bytes(process, bytes, size);
        break;
    case WK_OPEN_MAPS:
        return read_maps(machine, descriptor->position, bytes, size);
    default:
        return 0;
    }
    return done < 0 ? -EIO : done;
}

static int64_t read_from(struct wk_machine *machine, struct wk_descriptor *descriptor,
                         uint64_t address, uint64_t size)
{
    if (!wk_memory_allows(&machine->memory, address, size, WK_PROT_WRITE))
        return -EFAULT;
    uint64_t done = 0;
    while (done < size) {
        uint8_t bytes[CHUNK];
        const int64_t part = produce(machine, descriptor, bytes, WK_MIN(size - done, CHUNK));
        if (part <= 0)
            return done ? (int64_t)done : part;
        wk_copy_out(machine, address + done, bytes, (size_t)part);
        descriptor->position += (uint64_t)part;
        done += (uint64_t)part;
    }
    return (int64_t)done;
}

static void add_to_perf_map(struct wk_machine *machine, const uint8_t *bytes, size_t size)
{
    struct wk_process *process = machine->process;
    for (size_t i = 0; i < size; i++) {
        if (bytes[i] == '\n') {
            WK_APPEND(&process->perf_line, '\0');
            wk_perf_map_add_line(machine, process->perf_line.items);
            process->perf_line.count = 0;
        } else if (process->perf_line.count < CHUNK) {
            WK_APPEND(&process->perf_line, (char)bytes[i]);
        }
    }
}

static int64_t write_to(struct wk_machine *machine, struct wk_descriptor *descriptor,
                        uint64_t address, uint64_t size)
{
    if (descriptor->kind == WK_OPEN_FILE || descriptor->kind == WK_OPEN_INPUT)
        return -EBADF;
    for (uint64_t done = 0; done < size; done += CHUNK) {
        uint8_t bytes[CHUNK];
        const size_t part = WK_MIN(size - done, CHUNK);
        if (wk_copy_in(machine, address + done, bytes, part))
            return done ? (int64_t)done : -EFAULT;
        if (descriptor->kind == WK_OPEN_OUTPUT) {
            wk_console_write(machine->console, machine->process->output_position, bytes, part);
            machine->process->output_position += part;
        } else if (descriptor->kind == WK_OPEN_PERF_MAP && !wk_machine_is_probe(machine)) {
            add_to_perf_map(machine, bytes, part);
        }
    }
    return (int64_t)size;
}

typedef int64_t transfer(struct wk_machine *machine, struct wk_descriptor *descriptor,
                         uint64_t address, uint64_t size);

static int64_t transfer_vectors(struct wk_machine *machine, const uint64_t *arguments,
                                transfer *move)
{
    struct wk_descriptor *descriptor = wk_process_descriptor(machine, arguments[0]);
    if (!descriptor || arguments[2] > MAX_VECTORS)
        return descriptor ? -EINVAL : -EBADF;
    const uint32_t word = wk_word_size(machine);
    int64_t done = 0;
    for (uint64_t i = 0; i < arguments[2]; i++) {
        uint64_t vector[2];
        int64_t part = wk_integers_in(machine, arguments[1] + 2 * i * word, vector, 2, word);
        part = part ? part : move(machine, descriptor, vector[0], vector[1]);
        if (part < 0)
            return done ? done : part;
        done += part;
    }
    return done;
}

static int64_t call_read(struct wk_machine *machine, const uint64_t *arguments)
{
    struct wk_descriptor *descriptor = wk_process_descriptor(machine, arguments[0]);
    return descriptor ? read_from(machine, descriptor, arguments[1], arguments[2]) : -EBADF;
}

static int64_t call_write(struct wk_machine *machine, const uint64_t *arguments)
{
    struct wk_descriptor *descriptor = wk_process_descriptor(machine, arguments[0]);
    return descriptor ? write_to(machine, descriptor, arguments[1], arguments[2]) : -EBADF;
}

static int64_t call_readv(struct wk_machine *machine, const uint64_t *arguments)
{
    return transfer_vectors(machine, arguments, read_from);
}

static int64_t call_writev(struct wk_machine *machine, const uint64_t *arguments)
{
    return transfer_vectors(machine, arguments, write_to);
}

static bool is_stream(const struct wk_descriptor *descriptor)
{
    return descriptor->kind == WK_OPEN_INPUT || descriptor->kind == WK_OPEN_OUTPUT;
}

static int64_t call_pread(struct wk_machine *machine, const uint64_t *arguments)
{
    const struct wk_descriptor *descriptor = wk_process_descriptor(machine, arguments[0]);
    if (!descriptor || is_stream(descriptor))
        return descriptor ? -ESPIPE : -EBADF;
    struct wk_descriptor view = *descriptor;
    view.position = arguments[3];
    if (wk_word_size(machine) == 4) {
        const uint64_t *pair = arguments + 3 + machine->process->abi->aligns_pairs;
        const bool high_first = machine->arch->target.big_endian;
        view.position = pair[!high_first] << 32 | pair[high_first];
    }
    return read_from(machine, &view, arguments[1], arguments[2]);
}

static int64_t seek(struct wk_machine *machine, uint64_t number, uint64_t offset, uint64_t origin)
{
    struct wk_descriptor *descriptor = wk_process_descriptor(machine, number);
    if (!descriptor || is_stream(descriptor))
        return descriptor ? -ESPIPE : -EBADF;
    const uint64_t origins[] = {0, descriptor->position,
                                descriptor->file ? descriptor->file->size : 0};
    if (origin >= WK_COUNT(origins) || origins[origin] + offset > INT64_MAX)
        return -EINVAL;
    descriptor->position = origins[origin] + offset;
    return (int64_t)descriptor->position;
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

static int64_t call_close(struct wk_machine *machine, const uint64_t *arguments)
{
    struct wk_descriptor *descriptor = wk_process_descriptor(machine, arguments[0]);
    if (!descriptor)
        return -EBADF;
    descriptor->kind = WK_CLOSED;
    return 0;
}

static int64_t call_dup(struct wk_machine *machine, const uint64_t *arguments)
{
    const struct wk_descriptor *descriptor = wk_process_descriptor(machine, arguments[0]);
    return descriptor ? wk_process_add_descriptor(machine, *descriptor, 0) : -EBADF;
}

static int64_t call_dup2(struct wk_machine *machine, const uint64_t *arguments)
{
    const struct wk_descriptor *descriptor = wk_process_descriptor(machine, arguments[0]);
    const uint32_t copy = (uint32_t)arguments[1];
    if (!descriptor || copy >= WK_MAX_DESCRIPTORS)
        return -EBADF;
    machine->process->descriptors[copy] = *descriptor;
    return copy;
}

static int64_t call_fcntl(struct wk_machine *machine, const uint64_t *arguments)
{
    const struct wk_descriptor *descriptor = wk_process_descriptor(machine, arguments[0]);
    if (!descriptor)
        return -EBADF;
    if (arguments[1] == F_DUPFD || arguments[1] == F_DUPFD_CLOEXEC)
        return wk_process_add_descriptor(machine, *descriptor, (uint32_t)arguments[2]);
    const bool read_only = descriptor->kind == WK_OPEN_FILE || descriptor->kind == WK_OPEN_INPUT;
    return arguments[1] == F_GETFL && !read_only ? O_RDWR : 0;
}

static int64_t call_ioctl(struct wk_machine *machine, const uint64_t *arguments)
{
    return wk_process_descriptor(machine, arguments[0]) ? -ENOTTY : -EBADF;
}

const struct wk_call_handler wk_descriptor_calls[] = {
    {"read", call_read},
    {"write", call_write},
    {"readv", call_readv},
    {"writev", call_writev},
    {"pread64", call_pread},
    {"lseek", call_lseek},
    {"_llseek", call_llseek},
    {"close", call_close},
    {"dup", call_dup},
    {"dup2", call_dup2},
    {"fcntl", call_fcntl},
    {"ioctl", call_ioctl},
    {NULL, NULL},
};
