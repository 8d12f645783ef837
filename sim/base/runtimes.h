#ifndef WK_BASE_RUNTIMES_H
#define WK_BASE_RUNTIMES_H

#include <walkcheck/walker.h>

/* The runtimes that a walker walks, as a list for wk_list_has. */
static inline const char *wk_runtimes_of(const struct wk_walker *walker)
{
    return walker->runtimes ? walker->runtimes : "native";
}

#endif
