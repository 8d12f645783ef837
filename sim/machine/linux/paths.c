#include "machine/linux/paths.h"

#include <dirent.h>
#include <fcntl.h>

#define ENTRY_ALIGNMENT 8

int64_t wk_string_in(struct wk_machine *machine, uint64_t address, char text[PATH_MAX])
{
    for (size_t i = 0; i < PATH_MAX; i++) {
        if (wk_copy_in(machine, address + i, &text[i], 1))
            return -EFAULT;
        if (!text[i])
            return 0;
    }
    return -ENAMETOOLONG;
}

/* `path` is absolute, and fits. */
static void normalise(const char *path, char *normal)
{
    size_t length = 0;
    while (*(path += strspn(path, "/"))) {
        const size_t size = strcspn(path, "/");
        if (size == 2 && strncmp(path, "..", 2) == 0) {
            while (length && normal[--length] != '/')
                continue;
        } else if (size != 1 || *path != '.') {
            normal[length++] = '/';
            memcpy(normal + length, path, size);
            length += size;
        }
        path += size;
    }
    if (!length)
        normal[length++] = '/';
    normal[length] = 0;
}

static int64_t find(struct wk_machine *machine, const char *path, struct wk_node *node)
{
    const struct wk_process *process = machine->process;
    *node = (struct wk_node){0};
    if (strlen(path) >= PATH_MAX)
        return -ENAMETOOLONG;
    normalise(path, node->path);
    if (wk_made_up_find(machine, node))
        return 0;
    node->file = wk_memory_files_find(process->memory_files, node->path);
    /* On the host ".." may follow a link, or come after a folder that only the guest has. */
    if (!node->file)
        node->file = wk_files_find(process->files, path);
    if (!node->file && strstr(path, "/.."))
        node->file = wk_files_find(process->files, node->path);
    node->kind = node->file && node->file->is_folder ? WK_OPEN_FOLDER : WK_OPEN_FILE;
    return node->file ? 0 : -ENOENT;
}

static int64_t find_in(struct wk_machine *machine, const char *folder, const char *name,
                       struct wk_node *node)
{
    char *path = wk_format("%s/%s", folder, name);
    const int64_t status = find(machine, path, node);
    free(path);
    return status;
}

int64_t wk_path_look_up(struct wk_machine *machine, uint64_t folder, uint64_t address,
                        struct wk_node *node)
{
    char path[PATH_MAX];
    node->path[0] = 0;
    const int64_t status = wk_string_in(machine, address, path);
    if (status || !path[0])
        return status ? status : -ENOENT;
    if (path[0] == '/')
        return find(machine, path, node);
    if ((int32_t)folder == AT_FDCWD)
        return find_in(machine, machine->process->folder, path, node);
    const struct wk_open_file *base = wk_descriptor_get(machine->process, folder);
    if (!base || base->kind != WK_OPEN_FOLDER)
        return base ? -ENOTDIR : -EBADF;
    return find_in(machine, base->path, path, node);
}

int64_t wk_path_may_create(struct wk_machine *machine, const char *path)
{
    struct wk_node parent;
    char *above = wk_format("%.*s/", (int)(path[0] ? strrchr(path, '/') - path : 0), path);
    const int64_t status = path[0] ? find(machine, above, &parent) : -ENOENT;
    free(above);
    if (status || parent.kind != WK_OPEN_FOLDER)
        return status ? status : -ENOTDIR;
    return wk_machine_is_probe(machine) ? -EROFS : 0;
}

static int by_name(const void *left, const void *right)
{
    return strcmp(*(char *const *)left, *(char *const *)right);
}

static void put_entry(wk_bytes *out, const struct wk_target *target, const char *name,
                      const struct wk_node *node)
{
    const int big_endian = (int)target->big_endian;
    const uint64_t length = wk_round_up(WK_ENTRY_NAME_AT + strlen(name) + 1, ENTRY_ALIGNMENT);
    const uint64_t next = out->count + length;
    wk_put_integer(out, node->file ? node->file->inode : wk_inode_of(node->path), 8, big_endian);
    wk_put_integer(out, next, 8, big_endian);
    wk_put_integer(out, length, 2, big_endian);
    WK_APPEND(out, node->link                     ? DT_LNK
                   : node->kind == WK_OPEN_FOLDER ? DT_DIR
                   : node->kind == WK_OPEN_FILE   ? DT_REG
                                                  : DT_UNKNOWN);
    wk_put_string(out, name);
    wk_put_padding(out, ENTRY_ALIGNMENT);
}

/* By name, since the host's order differs from one disk to another. */
static void list(struct wk_machine *machine, struct wk_open_file *open)
{
    const struct wk_process *process = machine->process;
    wk_file_names names = {0};
    WK_APPEND(&names, wk_strdup("."));
    WK_APPEND(&names, wk_strdup(".."));
    wk_made_up_list(process, open->path, &names);
    wk_memory_files_list(process->memory_files, open->path, &names);
    wk_files_list(process->files, open->path, &names);
    WK_SORT(&names, by_name);
    struct wk_node node;
    for (size_t i = 0; i < names.count; i++)
        if ((!i || strcmp(names.items[i], names.items[i - 1]) != 0) &&
            !find_in(machine, open->path, names.items[i], &node))
            put_entry(&open->contents, &machine->arch->target, names.items[i], &node);
    WK_EACH (name, &names)
        free(*name);
    free(names.items);
}

void wk_path_fill(struct wk_machine *machine, struct wk_open_file *open)
{
    struct wk_node node;
    open->contents.count = 0;
    if (open->kind == WK_OPEN_FOLDER) {
        list(machine, open);
    } else if (!find(machine, open->path, &node) && node.write) {
        char *text = NULL;
        size_t size;
        FILE *out = open_memstream(&text, &size);
        if (!out)
            abort();
        node.write(machine, out);
        fclose(out);
        wk_put_bytes(&open->contents, text, size);
        free(text);
    }
}
