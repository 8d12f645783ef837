#include "machine/linux/memory_files.h"

#include "machine/linux/clock.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

struct wk_memory_files {
    int store; /* -1 until there is a file */
    uint64_t bytes;
    WK_ARRAY(struct wk_file *) all;
    WK_ARRAY(struct wk_file *) listed; /* by path */
};

struct wk_memory_files *wk_memory_files_create(void)
{
    struct wk_memory_files *files = WK_NEW(struct wk_memory_files);
    files->store = -1;
    return files;
}

void wk_memory_files_destroy(struct wk_memory_files *files)
{
    WK_EACH (file, &files->all)
        wk_file_destroy(*file);
    if (files->store >= 0)
        close(files->store);
    free(files->all.items);
    free(files->listed.items);
    free(files);
}

int wk_memory_files_store(const struct wk_memory_files *files)
{
    return files->store;
}

/* Of the first listed file whose path is not before this one. */
static size_t place_of(const struct wk_memory_files *files, const char *path)
{
    size_t low = 0;
    for (size_t high = files->listed.count; low < high;) {
        const size_t middle = (low + high) / 2;
        if (strcmp(files->listed.items[middle]->path, path) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct wk_file *wk_memory_files_find(const struct wk_memory_files *files, const char *path)
{
    const size_t place = place_of(files, path);
    struct wk_file *file = place < files->listed.count ? files->listed.items[place] : NULL;
    return file && strcmp(file->path, path) == 0 ? file : NULL;
}

const char *wk_path_under(const char *path, const char *folder)
{
    if (!wk_path_is_within(path, folder) || strcmp(path, folder) == 0)
        return NULL;
    return path + (folder[1] ? strlen(folder) : 0) + 1;
}

void wk_memory_files_list(const struct wk_memory_files *files, const char *path,
                          wk_file_names *names)
{
    WK_EACH (file, &files->listed) {
        const char *name = wk_path_under((*file)->path, path);
        if (name && !strchr(name, '/'))
            WK_APPEND(names, wk_strdup(name));
    }
}

static void list(struct wk_file *file)
{
    struct wk_memory_files *files = file->home;
    const size_t place = place_of(files, file->path);
    WK_APPEND(&files->listed, file);
    struct wk_file **slot = &files->listed.items[place];
    memmove(slot + 1, slot, (files->listed.count - 1 - place) * sizeof *slot);
    *slot = file;
}

static void unlist(const struct wk_file *file)
{
    struct wk_memory_files *files = file->home;
    const size_t place = place_of(files, file->path);
    struct wk_file **slot = &files->listed.items[place];
    memmove(slot, slot + 1, (--files->listed.count - place) * sizeof *slot);
}

struct wk_file *wk_memory_files_add(struct wk_memory_files *files, const char *path, bool is_folder,
                                    bool is_listed)
{
    const uint64_t place = files->all.count * WK_FILE_ROOM;
    if (files->store < 0)
        files->store = memfd_create("walkcheck-files", MFD_CLOEXEC);
    if (files->all.count == WK_MAX_CREATED_FILES ||
        ftruncate(files->store, (off_t)(place + WK_FILE_ROOM)) != 0)
        return NULL;
    struct wk_file *file = WK_NEW(struct wk_file);
    *file = (struct wk_file){.path = wk_strdup(path),
                             .inode = files->all.count + 2,
                             .modified = WK_EPOCH / WK_SECOND,
                             .is_folder = is_folder,
                             .home = files,
                             .place = place,
                             .users = 1};
    WK_APPEND(&files->all, file);
    if (is_listed)
        list(file);
    return file;
}

void wk_memory_file_unlink(struct wk_file *file)
{
    unlist(file);
    wk_memory_file_release(file);
}

void wk_memory_file_rename(struct wk_file *file, const char *path)
{
    char *old = wk_strdup(file->path);
    WK_ARRAY(struct wk_file *) moved = {0};
    WK_APPEND(&moved, file);
    for (size_t i = 0; file->is_folder && i < file->home->listed.count; i++)
        if (wk_path_under(file->home->listed.items[i]->path, old))
            WK_APPEND(&moved, file->home->listed.items[i]);
    WK_EACH (each, &moved) {
        char *renamed = wk_format("%s%s", path, (*each)->path + strlen(old));
        unlist(*each);
        free((*each)->path);
        (*each)->path = renamed;
        list(*each);
    }
    free(moved.items);
    free(old);
}

void wk_memory_file_release(struct wk_file *file)
{
    if (!--file->users)
        wk_memory_file_resize(file, 0);
}

int64_t wk_memory_file_resize(struct wk_file *file, uint64_t size)
{
    struct wk_memory_files *files = file->home;
    if (size > WK_MAX_CREATED_BYTES - (files->bytes - file->size))
        return -ENOSPC;
    if (size < file->size &&
        fallocate(files->store, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
                  (off_t)(file->place + size), (off_t)(file->size - size)) != 0) {
        /* Some sandboxes cannot punch holes. */
        static const uint8_t zeros[WK_PAGE];
        for (uint64_t at = size; at < file->size; at += sizeof zeros)
            if (pwrite(files->store, zeros, sizeof zeros, (off_t)(file->place + at)) < 0)
                return -ENOSPC;
    }
    files->bytes += size - file->size;
    file->size = size;
    return 0;
}

int64_t wk_memory_file_write(struct wk_file *file, uint64_t position, const void *bytes,
                             size_t size)
{
    if (position > WK_MAX_CREATED_BYTES ||
        (position + size > file->size && wk_memory_file_resize(file, position + size)))
        return -ENOSPC;
    return pwrite(file->home->store, bytes, size, (off_t)(file->place + position)) == (ssize_t)size
               ? 0
               : -ENOSPC;
}
