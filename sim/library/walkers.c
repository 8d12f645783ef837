/* From what --walker says to walkers. */
#include "library/check.h"
#include "walkers/builtin.h"

#include <inttypes.h>
#include <strings.h>

static bool unknown_walker(const char *name, struct wk_error *error)
{
    wk_fail(error,
            "--walker: '%s' is not ./plugin.so, exec:COMMAND, guest:SYMBOL or one of:", name);
    for (size_t i = 0; i < wk_builtin_count(); i++)
        wk_fail(error, "%s %s", error->message, wk_builtin_at(i)->name);
    return false;
}

static bool is_sound(const struct wk_walker *walker, struct wk_error *error)
{
    if (walker->abi != WK_WALKER_ABI)
        return wk_fail(error, "the walker has ABI %" PRIu32 ", and this walkcheck has %d",
                       walker->abi, WK_WALKER_ABI);
    if (walker->size < sizeof *walker)
        return wk_fail(error, "the walker's `size` must be sizeof(struct wk_walker)");
    return (walker->name && walker->walk) || wk_fail(error, "a walker needs `name` and `walk`");
}

bool wk_check_find_walker(struct wk_check *check, const struct wk_walker_request *request,
                          struct wk_subject *subject, struct wk_error *error)
{
    (void)check;
    const struct wk_walker *walker = request->walker;
    if (!walker && !(walker = wk_builtin_named(request->spec)))
        return unknown_walker(request->spec, error);
    if (!is_sound(walker, error))
        return false;
    *subject = (struct wk_subject){walker, walker->name, request->options, request->expect_as};
    return true;
}

bool wk_check_resolve(struct wk_check *check, struct wk_error *error)
{
    if (!wk_options_validate(&check->options, error))
        return false;
    check->subjects.count = 0;
    WK_EACH (request, &check->options.walkers) {
        struct wk_subject subject = {0};
        if (!wk_check_find_walker(check, request, &subject, error))
            return false;
        request->walker = subject.walker;
        WK_EACH (earlier, &check->subjects)
            if (strcasecmp(earlier->name, subject.name) == 0)
                return wk_fail(error, "--walker: two walkers are named '%s'", subject.name);
        WK_APPEND(&check->subjects, subject);
    }
    return true;
}
