#ifndef WK_BASE_ERROR_H
#define WK_BASE_ERROR_H

#include <stdbool.h>

/* One line for the user, naming file, line and cause where there are such. */
struct wk_error {
    char message[1024];
};

/* Always false, so that a failing function can `return wk_fail(...)`. */
__attribute__((format(printf, 2, 3))) bool wk_fail(struct wk_error *error, const char *format, ...);

#endif
