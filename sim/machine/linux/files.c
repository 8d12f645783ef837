#include "machine/linux/files.h"

#include "arch/linux_abi.h"
#include "base/map.h"
#include "machine/linux/memory_files.h"

#include <dirent.h>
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
    char *first_folder;
    struct wk_map known; /* by the hash of the path */
};

static const char *const library_places[] = {
    "/lib",       "/lib32",         "/lib64",           "/usr/lib",         "/usr/lib32",
    "/usr/lib64", "/usr/local/lib", "/usr/local/lib64", "/etc/ld.so.cache",
};

/* These would show the guest this process, and differ from run to run. */
static const char *const kernel_places[] = {"/proc", "/sys"};

bool wk_path_is_within(const char *path, const char *place)
{
    const size_t length = strcmp(place, "/") == 0 ? 0 : strlen(place);
    return strncmp(path, place, length) == 0 && (!path[length] || path[length] == '/');
}

static bool is_within_any(const char *path, const char *const *places, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (wk_path_is_within(path, places[i]))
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
    files->first_folder = getcwd(NULL, 0);
    if (!files->first_folder)
        files->first_folder = wk_strdup("/");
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

void wk_file_destroy(void *file)
{
    wk_image_destroy(((struct wk_file *)file)->image);
    free(((struct wk_file *)file)->path);
    free(file);
}

void wk_files_destroy(struct wk_files *files)
{
    if (!files)
        return;
    WK_EACH (path, &files->named)
        free(*path);
    wk_map_clear(&files->known, wk_file_destroy);
    free(files->named.items);
    free(files->first_folder);
    free(files->program);
    free(files->library_path);
    free(files->root);
    free(files);
}

const char *wk_files_root(const struct wk_files *files)
{
    return files->root;
}

const char *wk_files_first_folder(const struct wk_files *files)
{
    return files->first_folder;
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

static bool is_above_any(const char *path, const char *const *places, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (wk_path_is_within(places[i], path))
            return true;
    return false;
}

static bool find_named(const struct wk_files *files, const char *guest_path,
                       char resolved[PATH_MAX])
{
    const char *const *named = (const char *const *)files->named.items;
    return realpath(guest_path, resolved) &&
           (is_within_any(resolved, named, files->named.count) ||
            is_above_any(resolved, named, files->named.count) ||
            wk_path_is_within(files->first_folder, resolved) ||
            (files->libraries_only &&
             is_above_any(resolved, library_places, WK_COUNT(library_places))));
}

uint64_t wk_inode_of(const char *path)
{
    return wk_hash_text(0, path) % (INT32_MAX - 2) + 2;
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
    uint64_t key = wk_hash_text(0, path);
    struct wk_file *file;
    while ((file = wk_map_get(&files->known, key)) && strcmp(file->path, path) != 0)
        key++;
    if (file)
        return file;
    file = WK_NEW(struct wk_file);
    *file = (struct wk_file){
        .path = wk_strdup(path), .inode = wk_inode_of(path), .is_folder = S_ISDIR(status.st_mode)};
    /* A folder's size and time change with files that the guest cannot see. */
    if (!file->is_folder) {
        file->size = (uint64_t)status.st_size;
        file->modified = (uint64_t)status.st_mtime;
    }
    wk_map_put(&files->known, key, file);
    return file;
}

static void list_host_folder(const char *path, wk_file_names *names)
{
    DIR *folder = opendir(path);
    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder));)
        WK_APPEND(names, wk_strdup(entry->d_name));
    closedir(folder);
}

void wk_files_list(struct wk_files *files, const char *guest_path, wk_file_names *names)
{
    char path[PATH_MAX];
    if (find_under_root(files, guest_path, path))
        list_host_folder(path, names);
    if (find_named(files, guest_path, path))
        list_host_folder(path, names);
}

ssize_t wk_file_read(const struct wk_file *file, uint64_t position, void *bytes, size_t size)
{
    if (position >= file->size)
        return 0;
    if (file->home)
        return pread(wk_memory_files_store(file->home), bytes, WK_MIN(size, file->size - position),
                     (off_t)(file->place + position));
    const int descriptor = open(file->path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (descriptor < 0)
        return -1;
    const ssize_t done = TEMP_FAILURE_RETRY(pread(descriptor, bytes, size, (off_t)position));
    close(descriptor);
    return done;
}

static struct wk_image *read_image(const struct wk_file *file, struct wk_error *error)
{
    if (!file->home)
        return wk_image_from_file(file->path, error);
    uint8_t *bytes = wk_zalloc(file->size + 1, 1);
    wk_file_read(file, 0, bytes, file->size);
    struct wk_image *image = wk_image_from_bytes(file->path, bytes, file->size, error);
    free(bytes);
    return image;
}

const struct wk_image *wk_file_image(struct wk_file *file, const struct wk_arch *arch,
                                     struct wk_error *error)
{
    if (!file->image)
        file->image = read_image(file, error);
    if (file->image && wk_image_arch(file->image)->linux_abi != arch->linux_abi) {
        wk_fail(error, "%s: is for %s, not %s", file->path, wk_image_arch(file->image)->target.name,
                arch->target.name);
        return NULL;
    }
    return file->image;
}
