/* How the dynamic loader of a walker's process comes to know a module of the program. It is given a
 * file with only headers, which say that one segment spans the module. Mapping that changes nothing
 * and gives the module's address, where the loader then finds the real headers. From then on the
 * file holds the real module's bytes. */
#ifndef WK_MACHINE_PROBE_STAND_IN_H
#define WK_MACHINE_PROBE_STAND_IN_H

#include "machine/linux/process.h"

/* Whether the module is an ELF file that has its own headers in memory. */
bool wk_can_stand_in(const struct wk_loaded *loaded);
/* Adds a file to `machine`'s process, and returns its path there; NULL if there is no room. The
 * loader wants the same `elf_flags` as in its own libraries. */
const char *wk_stand_in_create(struct wk_machine *machine, const struct wk_loaded *loaded,
                               uint32_t elf_flags);
/* For mmap of a file with `stands_for`. Returns the address. */
uint64_t wk_stand_in_map(struct wk_machine *machine, struct wk_file *file);

#endif
