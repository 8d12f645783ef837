/* Which of the guest's pages show a file. A private mapping is a copy, and a shared one of a file
 * in memory is a view of the same bytes. */
#ifndef WK_MACHINE_LINUX_FILE_MAPPINGS_H
#define WK_MACHINE_LINUX_FILE_MAPPINGS_H

#include "machine/linux/process.h"

#include <stdio.h>

struct wk_file_mapping {
    struct wk_range pages;
    struct wk_file *file;
    uint64_t offset;
    bool is_shared;
    bool is_user; /* it keeps a file in memory alive, as a probe's does not */
};

/* Fills pages that have just been mapped. False if they cannot be shared. */
bool wk_file_mappings_add(struct wk_machine *machine, struct wk_file_mapping mapping);
/* Lists the segments of a file that the kernel has loaded. `file` may be NULL. */
void wk_file_mappings_add_image(struct wk_process *process, struct wk_file *file,
                                const struct wk_image_layout *layout, uint64_t bias);
void wk_file_mappings_forget(struct wk_process *process, struct wk_range pages);
/* From the address on, as far as it is alike. Anonymous memory has no file. */
struct wk_file_mapping wk_file_mappings_at(const struct wk_process *process, uint64_t address);
/* Drops what the guest has written to private pages. */
void wk_file_mappings_reset(struct wk_machine *machine, struct wk_range pages);

/* The emulator does not notice code that is changed through another view of it. The first of these
 * follows each change to the address space, and the second each run of the emulator. */
void wk_file_mappings_watch_views(struct wk_machine *machine);
void wk_file_mappings_refresh_code(struct wk_machine *machine);

/* /proc/self/maps. */
void wk_file_mappings_describe(struct wk_machine *machine, FILE *out);

#endif
