/* The guest at one instant, as the core file that Linux would have written. */
#ifndef WK_EXPLAIN_CORE_FILE_H
#define WK_EXPLAIN_CORE_FILE_H

#include "check/moment.h"
#include "image/bytes.h"

bool wk_write_core(struct wk_moment *moment, const char *path, struct wk_error *error);

/* The contents of its PT_NOTE. False if the architecture's layout is not known. */
bool wk_put_core_notes(struct wk_moment *moment, wk_bytes *notes);

#endif
