/* Which host files a guest may read: those under its sysroot, and those that the user named.
 * Nothing here can write. */
#ifndef WK_MACHINE_LINUX_FILES_H
#define WK_MACHINE_LINUX_FILES_H

#include "machine/machine.h"

#include <sys/types.h>

struct wk_file {
    char *path; /* on the host, without symbolic links */
    uint64_t inode;
    uint64_t size;
    bool is_folder;
    struct wk_image *image;
};

struct wk_files;

struct wk_files *wk_files_create(const struct wk_launch *launch, struct wk_error *error);
void wk_files_destroy(struct wk_files *files);
const char *wk_files_root(const struct wk_files *files);
/* The program on the host; NULL if it is only in memory. */
const char *wk_files_program(const struct wk_files *files);

/* "LD_LIBRARY_PATH=..." for the folders and libraries that the user named; NULL if none were. */
const char *wk_files_library_path(const struct wk_files *files);

/* NULL alike for what does not exist and what is forbidden. `files` owns the result. */
struct wk_file *wk_files_find(struct wk_files *files, const char *guest_path);

/* Fewer than `size` bytes only at the end of the file; -1 on failure. */
ssize_t wk_file_read(const struct wk_file *file, uint64_t position, void *bytes, size_t size);
/* NULL unless the file is an ELF file for `arch`. */
const struct wk_image *wk_file_image(struct wk_file *file, const struct wk_arch *arch,
                                     struct wk_error *error);

#endif
