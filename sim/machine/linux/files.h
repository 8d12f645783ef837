/* Which host files a guest may read: those under its sysroot, and those that the user named.
 * Nothing here can write. */
#ifndef WK_MACHINE_LINUX_FILES_H
#define WK_MACHINE_LINUX_FILES_H

#include "machine/machine.h"

#include <sys/types.h>

struct wk_file {
    char *path; /* on the host, without symbolic links; or the guest's name for a file in memory */
    uint64_t inode;
    uint64_t size;
    uint64_t modified; /* in seconds */
    bool is_folder;
    struct wk_image *image;

    const struct wk_loaded *stands_for; /* see machine/probe/stand_in.h; usually NULL */
    struct wk_memory_files *home;       /* NULL for a file of the host's */
    uint64_t place;                     /* of its bytes in the store there */
    uint64_t followed;                  /* how much of a jitdump has been taken in */
    uint32_t users;                     /* its name, its openings, and its mappings for good */
};

typedef WK_ARRAY(char *) wk_file_names;

struct wk_files;

struct wk_files *wk_files_create(const struct wk_launch *launch, struct wk_error *error);
void wk_files_destroy(struct wk_files *files);
const char *wk_files_root(const struct wk_files *files);
/* The guest's current folder when it starts, which is walkcheck's. */
const char *wk_files_first_folder(const struct wk_files *files);
/* The program on the host; NULL if it is only in memory. */
const char *wk_files_program(const struct wk_files *files);

/* "LD_LIBRARY_PATH=..." for the folders and libraries that the user named; NULL if none were. */
const char *wk_files_library_path(const struct wk_files *files);

/* The path is absolute. NULL alike for what does not exist and what is forbidden. The folders above
 * what is allowed exist, with nothing else in them. `files` owns the result. */
struct wk_file *wk_files_find(struct wk_files *files, const char *guest_path);
/* Adds the names that wk_files_find may find in a folder. The caller frees them. */
void wk_files_list(struct wk_files *files, const char *guest_path, wk_file_names *names);

/* Whether the path is `place`, or lies under it. */
bool wk_path_is_within(const char *path, const char *place);
/* The same on every run, whatever was looked up before. */
uint64_t wk_inode_of(const char *path);
void wk_file_destroy(void *file);

/* Fewer than `size` bytes only at the end of the file; -1 on failure. */
ssize_t wk_file_read(const struct wk_file *file, uint64_t position, void *bytes, size_t size);
/* NULL unless the file is an ELF file for `arch`. */
const struct wk_image *wk_file_image(struct wk_file *file, const struct wk_arch *arch,
                                     struct wk_error *error);

#endif
