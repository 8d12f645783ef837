/* Preparing a file so that one function in it can be run on its own. */
#ifndef WK_MACHINE_CALL_H
#define WK_MACHINE_CALL_H

#include "image/image.h"

/* The image for a launch with this `call` and these `arguments`. An object file or an archive is
 * linked, by running a linker; a shared object or a program is read as it is. Undefined symbols get
 * stubs that return zero. NULL on failure. */
struct wk_image *wk_image_for_call(const char *path, const char *symbol,
                                   const char *const *arguments, struct wk_error *error);

/* The same for an audit. Every member of an archive is linked. The companion has the caller. */
struct wk_image *wk_image_for_audit(const char *path, struct wk_error *error);

#endif
