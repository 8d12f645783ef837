/* The guest's one tree of files: what the kernel makes up, what the guest has created, and what it
 * may read of the host's. It has no symbolic links but those of /proc. */
#ifndef WK_MACHINE_LINUX_PATHS_H
#define WK_MACHINE_LINUX_PATHS_H

#include "machine/linux/open_files.h"

#include <limits.h>
#include <stdio.h>

/* In a linux_dirent64. */
#define WK_ENTRY_LENGTH_AT 16
#define WK_ENTRY_NAME_AT 19

/* What a path leads to. */
struct wk_node {
    char path[PATH_MAX]; /* absolute, with no "." or ".." */
    enum wk_open_kind kind;
    struct wk_file *file;                                 /* or NULL */
    struct wk_open_file *descriptor;                      /* for /proc/self/fd/N */
    const char *link;                                     /* what readlink gives, or NULL */
    void (*write)(struct wk_machine *machine, FILE *out); /* a text */
};

/* These return 0 or an error. */
int64_t wk_string_in(struct wk_machine *machine, uint64_t address, char text[PATH_MAX]);
/* The guest's path at `address`, from the descriptor `folder`. After -ENOENT, `node` has its path.
 */
int64_t wk_path_look_up(struct wk_machine *machine, uint64_t folder, uint64_t address,
                        struct wk_node *node);
/* Whether the guest may create something at this path, where there is nothing. */
int64_t wk_path_may_create(struct wk_machine *machine, const char *path);

/* Makes the contents of an open text or folder anew. */
void wk_path_fill(struct wk_machine *machine, struct wk_open_file *open);

/* /dev, /proc and /sys. The first fills in the node for its path, if that is there. */
bool wk_made_up_find(struct wk_machine *machine, struct wk_node *node);
void wk_made_up_list(const struct wk_process *process, const char *path, wk_file_names *names);

#endif
