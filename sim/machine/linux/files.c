#include "machine/linux/files.h"

#include "arch/linux_abi.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAX_LINKS 40

struct wk_files {
    char *root;
    bool libraries_only; /* the root is the host's own, and the user did not ask for that */
    char *program;
    char *library_path;
    WK_ARRAY(char *) named;
    WK_ARRAY(struct wk_file *) known;
};

static const char *const library_places[] = {
    "/lib",       "/lib32",         "/lib64",           "/usr/lib",         "/usr/lib32",
    "/usr/lib64", "/usr/local/lib", "/usr/local/lib64", "/etc/ld.so.cache",
};

/* These would show the guest this process, and differ from run to run. */
static const char *const kernel_places[] = {"/proc", "/sys"};

static bool is_within(const char *path, const char *place)
{
    const size_t length = strcmp(place, "/") == 0 ? 0 : strlen(place);
    return strncmp(path, place, length) == 0 && (!path[length] || path[length] == '/');
}

static bool is_within_any(const char *path, const char *const *places, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (is_within(path, places[i]))
            return true;
    return false;
}

static bool has_type(const char *path, mode_t type)
{
    struct stat status;
    return stat(path, &status) == 0 && (status.st_mode & S_IFMT) == type;
}

static void choose_default_root(struct wk_files *files, const char *triple)
{
    char *native = wk_format("/usr/lib/%s/libc.so.6", triple);
    char *cross = wk_format("/usr/%s/lib/libc.so.6", triple);
    files->libraries_only = has_type(native, S_IFREG) || !has_type(cross, S_IFREG);
    files->root = files->libraries_only ? wk_strdup("/") : wk_format("/usr/%s", triple);
    free(native);
    free(cross);
}

static bool add_named(struct wk_files *files, const char *path)
{
    char *real = realpath(path, NULL);
    if (real)
        WK_APPEND(&files->named, real);
    return real;
}

/* FILE and --option=FILE name a file, too. */
static void add_arguments(struct wk_files *files, const char *const *arguments)
{
    for (; arguments && *arguments; arguments++) {
        const char *equals = strchr(*arguments, '=');
        if (has_type(*arguments, S_IFREG))
            add_named(files, *arguments);
        else if (equals && has_type(equals + 1, S_IFREG))
            add_named(files, equals + 1);
    }
}

static void offer_libraries(struct wk_files *files, const char *path)
{
    const char *slash = strrchr(path, '/');
    const bool is_folder = has_type(path, S_IFDIR);
    if (!is_folder && !strstr(slash, ".so"))
        return;
    char *longer =
        wk_format("%s%c%.*s", files->library_path ? files->library_path : "LD_LIBRARY_PATH",
                  files->library_path ? ':' : '=',
                  (int)(is_folder ? strlen(path) : (size_t)(slash - path)), path);
    free(files->library_path);
    files->library_path = longer;
}

static bool configure(struct wk_files *files, const struct wk_launch *launch,
                      struct wk_error *error)
{
    if (!launch->sysroot)
        choose_default_root(files, wk_image_arch(launch->image)->linux_abi->triple);
    else if (!has_type(launch->sysroot, S_IFDIR) ||
             !(files->root = realpath(launch->sysroot, NULL)))
        return wk_fail(error, "%s: the sysroot is not a folder", launch->sysroot);
    for (const char *const *path = launch->readable; path && *path; path++)
        if (!add_named(files, *path))
            return wk_fail(error, "%s: %s", *path, strerror(errno));
    WK_EACH (path, &files->named)
        offer_libraries(files, *path);
    add_arguments(files, launch->arguments);
    const char *program = wk_image_module(launch->image, 0).path;
    files->program = program ? realpath(program, NULL) : NULL;
    if (files->program)
        add_named(files, files->program);
    return true;
}

struct wk_files *wk_files_create(const struct wk_launch *launch, struct wk_error *error)
{
    struct wk_files *files = WK_NEW(struct wk_files);
    if (configure(files, launch, error))
        return files;
    wk_files_destroy(files);
    return NULL;
}

void wk_files_destroy(struct wk_files *files)
{
    if (!files)
        return;
    WK_EACH (path, &files->named)
        free(*path);
    WK_EACH (file, &files->known) {
        wk_image_destroy((*file)->image);
        free((*file)->path);
        free(*file);
    }
    free(files->named.items);
    free(files->known.items);
    free(files->program);
    free(files->library_path);
    free(files->root);
    free(files);
}

const char *wk_files_root(const struct wk_files *files)
{
    return files->root;
}

const char *wk_files_program(const struct wk_files *files)
{
    return files->program;
}

const char *wk_files_library_path(const struct wk_files *files)
{
    return files->library_path;
}

/* Follows `guest_path` as if under chroot: neither ".." nor a link leads out of `root`. */
static bool resolve_under(const char *root, const char *guest_path, char resolved[PATH_MAX])
{
    const size_t base = strcmp(root, "/") == 0 ? 0 : strlen(root);
    size_t length = base;
    memcpy(resolved, root, base);
    char *pending = wk_strdup(guest_path);
    const char *rest = pending;
    for (int links = 0; *(rest += strspn(rest, "/")) && links <= MAX_LINKS;) {
        const size_t size = strcspn(rest, "/");
        if (length + size + 2 > PATH_MAX)
            break;
        const size_t parent = length;
        if (size == 2 && strncmp(rest, "..", 2) == 0) {
            while (length > base && resolved[--length] != '/')
                continue;
        } else if (size != 1 || *rest != '.') {
            length += (size_t)sprintf(resolved + length, "/%.*s", (int)size, rest);
        }
        rest += size;
        char target[PATH_MAX];
        const ssize_t target_size = length > parent ? readlink(resolved, target, sizeof target) : 0;
        if (target_size > 0) {
            char *followed = wk_format("%.*s/%s", (int)target_size, target, rest);
            free(pending);
            rest = pending = followed;
            length = target[0] == '/' ? base : parent;
            links++;
        }
    }
    const bool finished = !*rest;
    free(pending);
    resolved[length] = 0;
    return finished;
}

static bool find_under_root(const struct wk_files *files, const char *guest_path,
                            char resolved[PATH_MAX])
{
    return guest_path[0] == '/' && resolve_under(files->root, guest_path, resolved) &&
           (!files->libraries_only ||
            is_within_any(resolved, library_places, WK_COUNT(library_places)));
}

static bool find_named(const struct wk_files *files, const char *guest_path,
                       char resolved[PATH_MAX])
{
    return realpath(guest_path, resolved) &&
           is_within_any(resolved, (const char *const *)files->named.items, files->named.count);
}

struct wk_file *wk_files_find(struct wk_files *files, const char *guest_path)
{
    char path[PATH_MAX];
    struct stat status;
    if (!(find_under_root(files, guest_path, path) && lstat(path, &status) == 0) &&
        !(find_named(files, guest_path, path) && lstat(path, &status) == 0))
        return NULL;
    if ((!S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode)) ||
        is_within_any(path, kernel_places, WK_COUNT(kernel_places)))
        return NULL;
    WK_EACH (file, &files->known)
        if (strcmp((*file)->path, path) == 0)
            return *file;
    struct wk_file *file = WK_NEW(struct wk_file);
    file->path = wk_strdup(path);
    file->inode = files->known.count + 2;
    file->is_folder = S_ISDIR(status.st_mode);
    file->size = file->is_folder ? 0 : (uint64_t)status.st_size;
    WK_APPEND(&files->known, file);
    return file;
}

ssize_t wk_file_read(const struct wk_file *file, uint64_t position, void *bytes, size_t size)
{
    if (position >= file->size)
        return 0;
    const int descriptor = open(file->path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (descriptor < 0)
        return -1;
    const ssize_t done = TEMP_FAILURE_RETRY(pread(descriptor, bytes, size, (off_t)position));
    close(descriptor);
    return done;
}

const struct wk_image *wk_file_image(struct wk_file *file, const struct wk_arch *arch,
                                     struct wk_error *error)
{
    if (!file->image)
        file->image = wk_image_from_file(file->path, error);
    if (file->image && wk_image_arch(file->image)->linux_abi != arch->linux_abi) {
        wk_fail(error, "%s: is for %s, not %s", file->path, wk_image_arch(file->image)->target.name,
                arch->target.name);
        return NULL;
    }
    return file->image;
}
