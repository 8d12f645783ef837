/* Decides whether a function's CFI directives are right, by following what its comments say that
 * its instructions do. tests/advice/samples/README.md has the notation. */
#ifndef WK_TESTS_FRAME_MODEL_H
#define WK_TESTS_FRAME_MODEL_H

#include "support/test.h"

/* Facts of the ABI, with registers spelled as in the directives. */
struct frame_convention {
    const char *sp;
    const char *link; /* NULL if a call pushes its return address */
    int cfa_offset;   /* from sp on entry */
    int red_zone;
    const char *saved; /* callee-saved registers, separated by spaces: all that are ever named */
};

/* `lines` ends with NULL. With `signals`, a slot below the red zone loses its value at once. */
bool directives_are_right(const struct frame_convention *convention, const char *const *lines,
                          bool signals);

static inline bool is_directive(const char *line)
{
    return strncmp(line, ".cfi_", 5) == 0;
}

#endif
