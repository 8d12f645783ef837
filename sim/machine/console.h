/* The guest's side of a console. Positions count bytes from the start of the run. */
#ifndef WK_MACHINE_CONSOLE_H
#define WK_MACHINE_CONSOLE_H

#include "machine/machine.h"

#include <sys/types.h>

/* Fewer than `size` bytes only at the end of the input; -1 if it cannot be spooled. */
ssize_t wk_console_read(struct wk_console *console, uint64_t position, void *bytes, size_t size);
/* Prints whatever part no earlier run has printed. */
void wk_console_write(struct wk_console *console, uint64_t position, const void *bytes,
                      size_t size);

#endif
