/* System calls that take a path, or describe a file. */
#include "machine/linux/process.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#define TEXT_OF(number) #number
#define PERF_MAP_OF(pid) "/tmp/perf-" TEXT_OF(pid) ".map"
#define OWN_PROGRAM "/proc/self/exe"
#define CURRENT_FOLDER ((uint64_t)AT_FDCWD)

static const struct {
    const char *path;
    enum wk_descriptor_kind kind;
} made_up_files[] = {
    {"/dev/stdin", WK_OPEN_INPUT},
    {"/dev/stdout", WK_OPEN_OUTPUT},
    {"/dev/stderr", WK_OPEN_OUTPUT},
    {"/dev/null", WK_OPEN_NULL},
    {"/dev/zero", WK_OPEN_ZERO},
    {"/dev/random", WK_OPEN_RANDOM},
    {"/dev/urandom", WK_OPEN_RANDOM},
    {"/proc/self/maps", WK_OPEN_MAPS},
    {PERF_MAP_OF(WK_GUEST_PID), WK_OPEN_PERF_MAP},
};

static int64_t read_path(struct wk_machine *machine, uint64_t address, char path[PATH_MAX])
{
    for (size_t i = 0; i < PATH_MAX; i++) {
        if (wk_copy_in(machine, address + i, &path[i], 1))
            return -EFAULT;
        if (!path[i])
            return 0;
    }
    return -ENAMETOOLONG;
}

/* An empty path means `folder` itself, as with AT_EMPTY_PATH. */
static int64_t look_up(struct wk_machine *machine, uint64_t folder, uint64_t address,
                       struct wk_descriptor *found)
{
    char path[PATH_MAX];
    const int64_t status = read_path(machine, address, path);
    if (status)
        return status;
    for (size_t i = 0; i < WK_COUNT(made_up_files); i++) {
        if (strcmp(path, made_up_files[i].path) == 0) {
            *found = (struct wk_descriptor){.kind = made_up_files[i].kind};
            return 0;
        }
    }
    const struct wk_descriptor *base = wk_process_descriptor(machine, folder);
    if (base && !path[0]) {
        *found = *base;
        return 0;
    }
    struct wk_files *files = machine->process->files;
    char *whole = strcmp(path, OWN_PROGRAM) == 0 ? wk_strdup(wk_files_program(files))
                  : path[0] != '/' && base && base->file
                      ? wk_format("%s/%s", base->file->path, path)
                      : wk_strdup(path);
    *found = (struct wk_descriptor){WK_OPEN_FILE, whole ? wk_files_find(files, whole) : NULL, 0};
    free(whole);
    return found->file ? 0 : -ENOENT;
}

static int64_t call_openat(struct wk_machine *machine, const uint64_t *arguments)
{
    struct wk_descriptor found;
    const int64_t status = look_up(machine, arguments[0], arguments[1], &found);
    if ((arguments[2] & O_ACCMODE) != O_RDONLY && (status || found.kind == WK_OPEN_FILE))
        return -EROFS;
    return status ? status : wk_process_add_descriptor(machine, found, 0);
}

static int64_t call_open(struct wk_machine *machine, const uint64_t *arguments)
{
    return call_openat(machine, (const uint64_t[]){CURRENT_FOLDER, arguments[0], arguments[1]});
}

static uint32_t mode_of(const struct wk_descriptor *descriptor)
{
    switch (descriptor->kind) {
    case WK_OPEN_FILE:
        return (descriptor->file->is_folder ? S_IFDIR : S_IFREG) | 0555;
    case WK_OPEN_INPUT:
    case WK_OPEN_OUTPUT:
        return S_IFIFO | 0600;
    case WK_OPEN_MAPS:
    case WK_OPEN_PERF_MAP:
        return S_IFREG | 0600;
    default:
        return S_IFCHR | 0666;
    }
}

static int64_t describe(struct wk_machine *machine, const struct wk_descriptor *descriptor,
                        uint64_t address, bool extended)
{
    enum {
        STATX_BYTES = 256,
        STATX_BASIC = 0x7ff,
        MODE_AT = 28,
        INODE_AT = 32,
        SIZE_AT = 40
    };
    const struct wk_linux_stat layout =
        extended ? (struct wk_linux_stat){STATX_BYTES, INODE_AT, MODE_AT, SIZE_AT}
                 : machine->process->abi->stat;
    const struct wk_target *target = &machine->arch->target;
    const struct wk_file *file = descriptor->file;
    uint8_t bytes[STATX_BYTES] = {0};
    if (extended)
        wk_store_integer(target, bytes, 4, STATX_BASIC);
    wk_store_integer(target, bytes + layout.mode, extended ? 2 : 4, mode_of(descriptor));
    wk_store_integer(target, bytes + layout.inode, 8,
                     file ? file->inode : ~(uint32_t)descriptor->kind);
    wk_store_integer(target, bytes + layout.size, 8, file ? file->size : 0);
    return wk_copy_out(machine, address, bytes, layout.bytes);
}

static int64_t call_fstat(struct wk_machine *machine, const uint64_t *arguments)
{
    const struct wk_descriptor *descriptor = wk_process_descriptor(machine, arguments[0]);
    return descriptor ? describe(machine, descriptor, arguments[1], false) : -EBADF;
}

static int64_t call_fstatat(struct wk_machine *machine, const uint64_t *arguments)
{
    struct wk_descriptor found;
    const int64_t status = look_up(machine, arguments[0], arguments[1], &found);
    return status ? status : describe(machine, &found, arguments[2], false);
}

static int64_t call_stat(struct wk_machine *machine, const uint64_t *arguments)
{
    return call_fstatat(machine, (const uint64_t[]){CURRENT_FOLDER, arguments[0], arguments[1]});
}

static int64_t call_statx(struct wk_machine *machine, const uint64_t *arguments)
{
    struct wk_descriptor found;
    const int64_t status = look_up(machine, arguments[0], arguments[1], &found);
    return status ? status : describe(machine, &found, arguments[4], true);
}

static int64_t call_faccessat(struct wk_machine *machine, const uint64_t *arguments)
{
    struct wk_descriptor found;
    const int64_t status = look_up(machine, arguments[0], arguments[1], &found);
    return !status && found.kind == WK_OPEN_FILE && arguments[2] & W_OK ? -EROFS : status;
}

static int64_t call_access(struct wk_machine *machine, const uint64_t *arguments)
{
    return call_faccessat(machine, (const uint64_t[]){CURRENT_FOLDER, arguments[0], arguments[1]});
}

/* The guest sees no links, but for /proc/self/exe, which the loader reads to find $ORIGIN. */
static int64_t call_readlinkat(struct wk_machine *machine, const uint64_t *arguments)
{
    char path[PATH_MAX];
    const int64_t status = read_path(machine, arguments[1], path);
    const char *program = wk_files_program(machine->process->files);
    if (status || strcmp(path, OWN_PROGRAM) != 0 || !program)
        return status ? status : -EINVAL;
    const char *answer = machine->process->interpreter ? program : strrchr(program, '/');
    const size_t size = WK_MIN(strlen(answer), arguments[3]);
    return wk_copy_out(machine, arguments[2], answer, size) ? -EFAULT : (int64_t)size;
}

static int64_t call_readlink(struct wk_machine *machine, const uint64_t *arguments)
{
    return call_readlinkat(
        machine, (const uint64_t[]){CURRENT_FOLDER, arguments[0], arguments[1], arguments[2]});
}

static int64_t call_getcwd(struct wk_machine *machine, const uint64_t *arguments)
{
    char path[PATH_MAX];
    if (!getcwd(path, sizeof path) || strlen(path) >= arguments[1])
        return -ERANGE;
    const size_t size = strlen(path) + 1;
    return wk_copy_out(machine, arguments[0], path, size) ? -EFAULT : (int64_t)size;
}

const struct wk_call_handler wk_path_calls[] = {
    {"open", call_open},         {"openat", call_openat},
    {"fstat", call_fstat},       {"stat", call_stat},
    {"fstatat", call_fstatat},   {"statx", call_statx},
    {"access", call_access},     {"faccessat", call_faccessat},
    {"readlink", call_readlink}, {"readlinkat", call_readlinkat},
    {"getcwd", call_getcwd},     {NULL, NULL},
};
