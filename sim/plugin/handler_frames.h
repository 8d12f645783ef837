/* Telling a signal handler's own frames from the program's, without a look at the truth. */
#ifndef WK_PLUGIN_HANDLER_FRAMES_H
#define WK_PLUGIN_HANDLER_FRAMES_H

#include <stddef.h>
#include <stdint.h>

/* What any profiler knows about its handler. */
struct wk_handler {
    uint64_t start;
    uint64_t end;
    uint64_t trampoline; /* that it returns to */
    uint64_t interrupted;
    uint64_t code_mask;
};

/* How many of the leading `pcs` lie on the handler's side of the signal frame. */
size_t wk_handler_frames(const struct wk_handler *handler, const uint64_t *pcs, size_t count);

#endif
