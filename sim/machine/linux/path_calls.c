/* System calls that take a path, or describe a file. */
#include "machine/linux/paths.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define CURRENT_FOLDER ((uint64_t)AT_FDCWD)
#define TRUNCATE 0x200U    /* O_TRUNC, on every target */
#define NAMELESS 0x400000U /* O_TMPFILE's own bit, likewise */

static int64_t create(struct wk_machine *machine, struct wk_node *node, bool is_folder)
{
    const int64_t status = wk_path_may_create(machine, node->path);
    if (status)
        return status;
    node->kind = is_folder ? WK_OPEN_FOLDER : WK_OPEN_FILE;
    node->file = wk_memory_files_add(machine->process->memory_files, node->path, is_folder, true);
    return node->file ? 0 : -ENOSPC;
}

/* Only what the guest has created can be changed, and not by a probe. */
static int64_t may_change(const struct wk_machine *machine, const struct wk_node *node)
{
    return node->file && node->file->home && !wk_machine_is_probe(machine) ? 0 : -EROFS;
}

static int64_t find_or_create(struct wk_machine *machine, const uint64_t *arguments,
                              struct wk_node *node)
{
    const struct wk_linux_abi *abi = machine->process->abi;
    const uint64_t flags = arguments[2];
    const bool creates = flags & abi->numbers->open.create;
    const int64_t status = wk_path_look_up(machine, arguments[0], arguments[1], node);
    if (flags & NAMELESS)
        return -EOPNOTSUPP;
    if (status)
        return status == -ENOENT && creates ? create(machine, node, false) : status;
    if (creates && flags & abi->numbers->open.exclusive && node->kind != WK_OPEN_PERF_MAP)
        return -EEXIST;
    if (flags & abi->open_folder && node->kind != WK_OPEN_FOLDER)
        return -ENOTDIR;
    if ((flags & O_ACCMODE) == O_RDONLY ||
        (node->kind != WK_OPEN_FILE && node->kind != WK_OPEN_TEXT))
        return node->kind == WK_OPEN_FOLDER && (flags & O_ACCMODE) != O_RDONLY ? -EISDIR : 0;
    if (may_change(machine, node))
        return -EROFS;
    return flags & TRUNCATE ? wk_memory_file_resize(node->file, 0) : 0;
}

static int64_t call_openat(struct wk_machine *machine, const uint64_t *arguments)
{
    struct wk_process *process = machine->process;
    const uint64_t flags = arguments[2];
    struct wk_node node;
    const int64_t status = find_or_create(machine, arguments, &node);
    if (status)
        return status;
    if (node.descriptor && node.kind != WK_OPEN_FILE)
        return wk_descriptor_add(process, node.descriptor, flags);
    struct wk_open_file *open =
        wk_open_create(process, node.kind,
                       ((flags & O_ACCMODE) != O_WRONLY ? WK_READABLE : 0U) |
                           ((flags & O_ACCMODE) != O_RDONLY ? WK_WRITABLE : 0U) |
                           (flags & process->abi->numbers->open.append ? WK_APPENDING : 0U) |
                           (wk_machine_is_probe(machine) ? WK_BORROWED : 0U));
    open->path = wk_strdup(node.link ? node.link : node.path);
    open->file = node.file;
    if (node.file && !wk_machine_is_probe(machine))
        node.file->users++;
    if (node.kind == WK_OPEN_TEXT)
        wk_path_fill(machine, open);
    return wk_descriptor_add(process, open, flags);
}

static int64_t call_open(struct wk_machine *machine, const uint64_t *arguments)
{
    return call_openat(machine, (const uint64_t[]){CURRENT_FOLDER, arguments[0], arguments[1]});
}

static int64_t call_creat(struct wk_machine *machine, const uint64_t *arguments)
{
    const uint64_t flags = machine->process->abi->numbers->open.create | TRUNCATE | O_WRONLY;
    return call_open(machine, (const uint64_t[]){arguments[0], flags});
}

static uint32_t mode_of(enum wk_open_kind kind, const struct wk_file *file)
{
    switch (kind) {
    case WK_OPEN_FILE:
        return S_IFREG | (file->home ? 0644 : 0555);
    case WK_OPEN_FOLDER:
        return S_IFDIR | 0755;
    case WK_OPEN_INPUT:
    case WK_OPEN_OUTPUT:
    case WK_OPEN_PIPE:
        return S_IFIFO | 0600;
    case WK_OPEN_SOCKET:
        return S_IFSOCK | 0777;
    case WK_OPEN_TEXT:
    case WK_OPEN_PERF_MAP:
        return S_IFREG | 0600;
    case WK_OPEN_NULL:
    case WK_OPEN_ZERO:
    case WK_OPEN_RANDOM:
        return S_IFCHR | 0666;
    default:
        return 0600;
    }
}

struct description {
    uint32_t mode;
    uint64_t inode;
    const struct wk_file *file; /* or NULL */
};

static int64_t describe(struct wk_machine *machine, struct description what, uint64_t address,
                        bool extended)
{
    enum {
        STATX_BYTES = 256,
        STATX_BASIC = 0x7ff
    };
    static const struct wk_linux_stat statx = {.bytes = STATX_BYTES,
                                               .links = 16,
                                               .owner = 20,
                                               .mode = 28,
                                               .inode = 32,
                                               .size = 40,
                                               .modified = 112};
    const struct wk_linux_stat layout = extended ? statx : machine->process->abi->stat;
    const struct wk_target *target = &machine->arch->target;
    const uint32_t word = target->word_size;
    uint8_t bytes[STATX_BYTES] = {0};
    if (extended)
        wk_store_integer(target, bytes, 4, STATX_BASIC);
    wk_store_integer(target, bytes + layout.mode, extended ? 2 : 4, what.mode);
    wk_store_integer(target, bytes + layout.links,
                     !extended && layout.links < layout.mode ? word : 4, 1);
    wk_store_integer(target, bytes + layout.owner, 4, WK_GUEST_UID);
    wk_store_integer(target, bytes + layout.owner + 4, 4, WK_GUEST_UID);
    wk_store_integer(target, bytes + layout.inode, 8, what.file ? what.file->inode : what.inode);
    wk_store_integer(target, bytes + layout.size, 8, what.file ? what.file->size : 0);
    wk_store_integer(target, bytes + layout.modified, extended ? 8 : word,
                     what.file ? what.file->modified : 0);
    return wk_copy_out(machine, address, bytes, layout.bytes);
}

static int64_t describe_open(struct wk_machine *machine, uint64_t number, uint64_t address,
                             bool extended)
{
    const struct wk_open_file *open = wk_descriptor_get(machine->process, number);
    if (!open)
        return -EBADF;
    const struct description what = {
        mode_of(open->kind, open->file),
        open->path ? wk_inode_of(open->path) : INT32_MAX - open->serial, open->file};
    return describe(machine, what, address, extended);
}

static int64_t describe_at(struct wk_machine *machine, const uint64_t *arguments, uint64_t flags,
                           uint64_t address, bool extended)
{
    char first = 0;
    wk_copy_in(machine, arguments[1], &first, 1);
    if (flags & AT_EMPTY_PATH && !first)
        return describe_open(machine, arguments[0], address, extended);
    struct wk_node node;
    const int64_t status = wk_path_look_up(machine, arguments[0], arguments[1], &node);
    if (status)
        return status;
    const bool is_link = node.link && flags & AT_SYMLINK_NOFOLLOW;
    const struct description what = {is_link ? S_IFLNK | 0777 : mode_of(node.kind, node.file),
                                     wk_inode_of(node.path), is_link ? NULL : node.file};
    return describe(machine, what, address, extended);
}

static int64_t call_fstat(struct wk_machine *machine, const uint64_t *arguments)
{
    return describe_open(machine, arguments[0], arguments[1], false);
}

static int64_t call_fstatat(struct wk_machine *machine, const uint64_t *arguments)
{
    return describe_at(machine, arguments, arguments[3], arguments[2], false);
}

static int64_t call_stat(struct wk_machine *machine, const uint64_t *arguments)
{
    return call_fstatat(machine, (const uint64_t[]){CURRENT_FOLDER, arguments[0], arguments[1], 0});
}

static int64_t call_lstat(struct wk_machine *machine, const uint64_t *arguments)
{
    return call_fstatat(machine, (const uint64_t[]){CURRENT_FOLDER, arguments[0], arguments[1],
                                                    AT_SYMLINK_NOFOLLOW});
}

static int64_t call_statx(struct wk_machine *machine, const uint64_t *arguments)
{
    return describe_at(machine, arguments, arguments[2], arguments[4], true);
}

static int64_t call_faccessat(struct wk_machine *machine, const uint64_t *arguments)
{
    struct wk_node node;
    const int64_t status = wk_path_look_up(machine, arguments[0], arguments[1], &node);
    return !status && node.kind == WK_OPEN_FILE && arguments[2] & W_OK ? may_change(machine, &node)
                                                                       : status;
}

static int64_t call_readlinkat(struct wk_machine *machine, const uint64_t *arguments)
{
    struct wk_node node;
    const int64_t status = wk_path_look_up(machine, arguments[0], arguments[1], &node);
    if (status || !node.link)
        return status ? status : -EINVAL;
    const size_t size = WK_MIN(strlen(node.link), arguments[3]);
    return wk_copy_out(machine, arguments[2], node.link, size) ? -EFAULT : (int64_t)size;
}

static int64_t call_mkdirat(struct wk_machine *machine, const uint64_t *arguments)
{
    struct wk_node node;
    const int64_t status = wk_path_look_up(machine, arguments[0], arguments[1], &node);
    return status == -ENOENT ? create(machine, &node, true) : status ? status : -EEXIST;
}

static bool is_empty(const struct wk_file *folder)
{
    wk_file_names names = {0};
    wk_memory_files_list(folder->home, folder->path, &names);
    WK_EACH (name, &names)
        free(*name);
    free(names.items);
    return !names.count;
}

static int64_t remove_node(struct wk_machine *machine, const struct wk_node *node, bool as_folder)
{
    if (node->kind == WK_OPEN_PERF_MAP)
        return 0;
    if (as_folder != (node->kind == WK_OPEN_FOLDER))
        return as_folder ? -ENOTDIR : -EISDIR;
    if (node->link || may_change(machine, node))
        return -EROFS;
    if (as_folder && !is_empty(node->file))
        return -ENOTEMPTY;
    wk_memory_file_unlink(node->file);
    return 0;
}

static int64_t call_unlinkat(struct wk_machine *machine, const uint64_t *arguments)
{
    struct wk_node node;
    const int64_t status = wk_path_look_up(machine, arguments[0], arguments[1], &node);
    return status ? status : remove_node(machine, &node, arguments[2] & AT_REMOVEDIR);
}

static int64_t call_unlink(struct wk_machine *machine, const uint64_t *arguments)
{
    return call_unlinkat(machine, (const uint64_t[]){CURRENT_FOLDER, arguments[0], 0});
}

static int64_t call_rmdir(struct wk_machine *machine, const uint64_t *arguments)
{
    return call_unlinkat(machine, (const uint64_t[]){CURRENT_FOLDER, arguments[0], AT_REMOVEDIR});
}

static int64_t call_renameat2(struct wk_machine *machine, const uint64_t *arguments)
{
    struct wk_node old;
    struct wk_node wanted;
    int64_t status = wk_path_look_up(machine, arguments[0], arguments[1], &old);
    if (status || old.link || may_change(machine, &old))
        return status ? status : -EROFS;
    status = wk_path_look_up(machine, arguments[2], arguments[3], &wanted);
    if (status && status != -ENOENT)
        return status;
    if (arguments[4] & ~(uint64_t)RENAME_NOREPLACE || wk_path_under(wanted.path, old.path))
        return -EINVAL;
    if (!status && (arguments[4] || wanted.file == old.file))
        return arguments[4] ? -EEXIST : 0;
    status = status ? wk_path_may_create(machine, wanted.path)
                    : remove_node(machine, &wanted, old.file->is_folder);
    if (!status)
        wk_memory_file_rename(old.file, wanted.path);
    return status;
}

static int64_t call_renameat(struct wk_machine *machine, const uint64_t *arguments)
{
    return call_renameat2(
        machine, (const uint64_t[]){arguments[0], arguments[1], arguments[2], arguments[3], 0});
}

static int64_t call_rename(struct wk_machine *machine, const uint64_t *arguments)
{
    return call_renameat(
        machine, (const uint64_t[]){CURRENT_FOLDER, arguments[0], CURRENT_FOLDER, arguments[1]});
}

/* Modes and times are not kept. With no path, the file is the descriptor's. */
static int64_t change_file_at(struct wk_machine *machine, const uint64_t *arguments)
{
    struct wk_node node;
    if (!arguments[1])
        return wk_descriptor_get(machine->process, arguments[0]) ? 0 : -EBADF;
    const int64_t status = wk_path_look_up(machine, arguments[0], arguments[1], &node);
    return status ? status : may_change(machine, &node);
}

static int64_t enter(struct wk_process *process, enum wk_open_kind kind, const char *path)
{
    if (kind != WK_OPEN_FOLDER)
        return -ENOTDIR;
    free(process->folder);
    process->folder = wk_strdup(path);
    return 0;
}

static int64_t call_chdir(struct wk_machine *machine, const uint64_t *arguments)
{
    struct wk_node node;
    const int64_t status = wk_path_look_up(machine, CURRENT_FOLDER, arguments[0], &node);
    return status ? status : enter(machine->process, node.kind, node.path);
}

static int64_t call_fchdir(struct wk_machine *machine, const uint64_t *arguments)
{
    const struct wk_open_file *open = wk_descriptor_get(machine->process, arguments[0]);
    return open ? enter(machine->process, open->kind, open->path) : -EBADF;
}

static int64_t call_getcwd(struct wk_machine *machine, const uint64_t *arguments)
{
    const size_t size = strlen(machine->process->folder) + 1;
    if (size > arguments[1])
        return -ERANGE;
    return wk_copy_out(machine, arguments[0], machine->process->folder, size) ? -EFAULT
                                                                              : (int64_t)size;
}

static int64_t call_umask(struct wk_machine *machine, const uint64_t *arguments)
{
    const uint32_t old = machine->process->umask;
    machine->process->umask = arguments[0] & ACCESSPERMS;
    return old;
}

/* An older call that is a newer one from the current folder. */
#define FROM_CURRENT_FOLDER(older, newer)                                                          \
    static int64_t older(struct wk_machine *machine, const uint64_t *arguments)                    \
    {                                                                                              \
        return newer(machine, (const uint64_t[]){CURRENT_FOLDER, arguments[0], arguments[1],       \
                                                 arguments[2]});                                   \
    }

FROM_CURRENT_FOLDER(call_access, call_faccessat)
FROM_CURRENT_FOLDER(call_readlink, call_readlinkat)
FROM_CURRENT_FOLDER(call_mkdir, call_mkdirat)
FROM_CURRENT_FOLDER(change_file, change_file_at)

const struct wk_call_handler wk_path_calls[] = {
    {"open", call_open},
    {"openat", call_openat},
    {"creat", call_creat},
    {"fstat", call_fstat},
    {"stat", call_stat},
    {"lstat", call_lstat},
    {"fstatat", call_fstatat},
    {"statx", call_statx},
    {"access", call_access},
    {"faccessat", call_faccessat},
    {"readlink", call_readlink},
    {"readlinkat", call_readlinkat},
    {"mkdir", call_mkdir},
    {"mkdirat", call_mkdirat},
    {"unlink", call_unlink},
    {"unlinkat", call_unlinkat},
    {"rmdir", call_rmdir},
    {"rename", call_rename},
    {"renameat", call_renameat},
    {"renameat2", call_renameat2},
    {"chdir", call_chdir},
    {"fchdir", call_fchdir},
    {"getcwd", call_getcwd},
    {"umask", call_umask},
    {"change_file", change_file},
    {"change_file_at", change_file_at},
    {NULL, NULL},
};
