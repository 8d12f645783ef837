/* Preparing a file so that one function in it can be run on its own. */
#ifndef WK_MACHINE_CALL_H
#define WK_MACHINE_CALL_H

#include "image/image.h"

/* The image for a launch whose `call` is `symbol`. An object file or an archive is linked, by
 * running a linker; a shared object or a program is read as it is. Undefined symbols get stubs that
 * return zero. NULL on failure. */
struct wk_image *wk_image_for_call(const char *path, const char *symbol, struct wk_error *error);

#endif
