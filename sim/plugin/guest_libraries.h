/* The LIBRARY of guest:SYMBOL@LIBRARY, for each target. */
#ifndef WK_PLUGIN_GUEST_LIBRARIES_H
#define WK_PLUGIN_GUEST_LIBRARIES_H

#include "image/image.h"

struct wk_guest_library {
    const struct wk_arch *arch;
    struct wk_image *image; /* NULL if this target has no file */
    char *absence;          /* then: why */
};

typedef WK_ARRAY(struct wk_guest_library) wk_guest_libraries;

/* `path` may hold "{arch}". False if no target has a file, or if one is unfit; the list is then
 * still to be cleared. */
bool wk_guest_libraries_read(wk_guest_libraries *libraries, const char *path, const char *symbol,
                             struct wk_error *error);
void wk_guest_libraries_clear(wk_guest_libraries *libraries);

/* NULL, with `*absence` set, if the target has none. ARM and Thumb share a file if only one has. */
const struct wk_image *wk_guest_library_for(const wk_guest_libraries *libraries,
                                            const struct wk_target *target, const char **absence);

#endif
