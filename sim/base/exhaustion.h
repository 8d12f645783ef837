/* Running out of memory or address space, and naming the limit that caused it. */
#ifndef WK_BASE_EXHAUSTION_H
#define WK_BASE_EXHAUSTION_H

#include <stdbool.h>
#include <stddef.h>

/* Text that needs no allocation. */
struct wk_shortage {
    bool is_limited; /* by `ulimit -v` or `ulimit -d`, which the text then names */
    char text[200];
};

struct wk_shortage wk_memory_shortage(void);

/* Ends the process: with that text on standard error, unless the handler ends it first. */
_Noreturn void wk_out_of_memory(void);
void wk_on_out_of_memory(void (*handler)(void));

/* For a library that would exit, in words of its own, if it could not map this much. */
void wk_require_address_space(size_t size);

#endif
