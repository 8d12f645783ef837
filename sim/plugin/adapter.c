#include "plugin/adapter.h"

#include "tables/formats.h"

#include <inttypes.h>

#define DEFAULT_TIMEOUT_MS 2000U
#define KNOWN_NEEDS ((uint32_t)(WK_NEEDS_FRAME_POINTERS | WK_NEEDS_RIGHT_TABLES))
/* The structure as first released. Later members are to be read only if `size` covers them. */
#define LEAST_WALKER_SIZE (offsetof(struct wk_walker, close) + sizeof(void (*)(void *)))

static const char *after(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

static bool names_guest(const char *spec)
{
    return after(spec, WK_GUEST_PREFIX) || after(spec, WK_GUEST_FRAMES_PREFIX);
}

const char *wk_linked_symbol(const char *spec)
{
    return names_guest(spec) && !strchr(spec, '@') ? strchr(spec, ':') + 1 : NULL;
}

bool wk_names_adapter(const char *spec)
{
    return after(spec, "exec:") || names_guest(spec) || strchr(spec, '/') || strstr(spec, ".so");
}

struct wk_adapter *wk_adapter_create(const char *spec, uint32_t timeout_ms, struct wk_error *error)
{
    const uint32_t timeout = timeout_ms ? timeout_ms : DEFAULT_TIMEOUT_MS;
    const char *command = after(spec, "exec:");
    struct wk_adapter *adapter = command ? wk_exec_create(command, timeout, error)
                                 : names_guest(spec)
                                     ? wk_guest_create(spec, timeout, error)
                                     : wk_shared_object_create(spec, timeout, error);
    if (!adapter)
        wk_fail(error, "--walker %s: %s", spec, error->message);
    return adapter;
}

bool wk_walker_is_sound(const struct wk_walker *walker, struct wk_error *error)
{
    if (walker->abi != WK_WALKER_ABI)
        return wk_fail(error, "the walker has ABI %" PRIu32 ", and this walkcheck has ABI %d; %s",
                       walker->abi, WK_WALKER_ABI,
                       walker->abi > WK_WALKER_ABI ? "it needs a newer walkcheck"
                                                   : "set `abi` to WK_WALKER_ABI");
    if (walker->size < LEAST_WALKER_SIZE)
        return wk_fail(error,
                       "the walker's `size` is %" PRIu32 "; set it to sizeof(struct wk_walker)",
                       walker->size);
    if (walker->needs & ~KNOWN_NEEDS)
        return wk_fail(error,
                       "the walker's `needs` has bits 0x%" PRIx32 ", unknown to this walkcheck",
                       walker->needs & ~KNOWN_NEEDS);
    if (!walker->name || !*walker->name || !walker->walk)
        return wk_fail(error, "a walker needs `name` and `walk`");
    const char *format = wk_walker_table_format(walker);
    if (!format || wk_table_format_index(format) >= 0)
        return true;
    wk_fail(error, "the walker's table format is '%.40s', and this walkcheck reads only:", format);
    for (size_t i = 0; i < WK_TABLE_FORMATS; i++)
        wk_fail(error, "%s %s", error->message, wk_table_formats[i]->name);
    return false;
}
