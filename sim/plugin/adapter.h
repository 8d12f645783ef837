/* Walkers from outside the library: ./plugin.so, exec:COMMAND and guest:SYMBOL[@LIBRARY]. */
#ifndef WK_PLUGIN_ADAPTER_H
#define WK_PLUGIN_ADAPTER_H

#include "base/error.h"

#include <walkcheck/walker.h>

#define WK_GUEST_PREFIX "guest:"
#define WK_GUEST_FRAMES_PREFIX "guest-frames:"

struct wk_adapter {
    const struct wk_walker *walker;
    void (*destroy)(struct wk_adapter *adapter);
};

/* Whether what --walker says has one of the three forms. */
bool wk_names_adapter(const char *spec);
/* The SYMBOL of a walker that is linked into the program; NULL for any other form. */
const char *wk_linked_symbol(const char *spec);

/* Call it before workers fork. `timeout_ms` is the pool's, or 0. NULL on failure. */
struct wk_adapter *wk_adapter_create(const char *spec, uint32_t timeout_ms, struct wk_error *error);

/* Whether this walkcheck can call the walker. */
bool wk_walker_is_sound(const struct wk_walker *walker, struct wk_error *error);

/* The three kinds. A failure gives only the cause. */
struct wk_adapter *wk_shared_object_create(const char *path, uint32_t timeout_ms,
                                           struct wk_error *error);
struct wk_adapter *wk_exec_create(const char *command, uint32_t timeout_ms, struct wk_error *error);
struct wk_adapter *wk_guest_create(const char *spec, uint32_t timeout_ms, struct wk_error *error);

#endif
