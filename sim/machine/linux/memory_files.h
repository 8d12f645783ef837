/* The files and folders that a guest creates. They live in memory, and end with the run. */
#ifndef WK_MACHINE_LINUX_MEMORY_FILES_H
#define WK_MACHINE_LINUX_MEMORY_FILES_H

#include "machine/linux/files.h"

#define WK_MAX_CREATED_BYTES ((uint64_t)256 << 20) /* together, at any time */
#define WK_MAX_CREATED_FILES 16384                 /* in a run */
#define WK_FILE_ROOM ((uint64_t)1 << 32)           /* from one's place in the store to the next's */

struct wk_memory_files *wk_memory_files_create(void);
void wk_memory_files_destroy(struct wk_memory_files *files);
/* A descriptor of the host's for the anonymous memory that holds them, so that they can be mapped.
 */
int wk_memory_files_store(const struct wk_memory_files *files);

/* Paths are absolute, and have no "." or "..". */

struct wk_file *wk_memory_files_find(const struct wk_memory_files *files, const char *path);
/* Adds copies of the names in a folder. */
void wk_memory_files_list(const struct wk_memory_files *files, const char *path,
                          wk_file_names *names);
/* An empty one, with one user. Unless `is_listed` the path only describes it. NULL past the limit.
 */
struct wk_file *wk_memory_files_add(struct wk_memory_files *files, const char *path, bool is_folder,
                                    bool is_listed);
void wk_memory_file_unlink(struct wk_file *file);
/* Nothing is at `path`. A folder takes its contents along. */
void wk_memory_file_rename(struct wk_file *file, const char *path);
/* One user is done with it. After the last, its bytes are given back. */
void wk_memory_file_release(struct wk_file *file);

/* These return 0 or -ENOSPC. */
int64_t wk_memory_file_resize(struct wk_file *file, uint64_t size);
int64_t wk_memory_file_write(struct wk_file *file, uint64_t position, const void *bytes,
                             size_t size);

/* If `path` lies under `folder`, what follows that; otherwise NULL. */
const char *wk_path_under(const char *path, const char *folder);

#endif
