/* Names for generated code, in perf's format: a line of "START SIZE name", in hexadecimal. */
#ifndef WK_MACHINE_PERF_MAP_H
#define WK_MACHINE_PERF_MAP_H

#include "machine/state.h"

/* Names generated code, in place of any that it overlaps. */
void wk_machine_name_code(struct wk_machine *machine, const char *name, uint64_t start,
                          uint64_t size);

/* Replaces any names that the new one overlaps. False for a malformed line; a blank one is fine. */
bool wk_perf_map_add_line(struct wk_machine *machine, char *line);
bool wk_perf_map_read(struct wk_machine *machine, const char *path, struct wk_error *error);

#endif
