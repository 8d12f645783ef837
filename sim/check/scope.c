#include "check/scope.h"

#include "check/moment.h"

#include <fnmatch.h>

static bool is_inside(struct wk_machine *machine, const char *function, uint64_t address)
{
    struct wk_function found;
    return function && wk_machine_function_named(machine, function, &found) &&
           address >= found.start && address < found.end;
}

bool wk_only_selects(struct wk_machine *machine, const char *const *globs, const char *function,
                     uint64_t address)
{
    if (!globs || !*globs)
        return true;
    for (; *globs; globs++)
        if (fnmatch(*globs, function, 0) == 0 || strcmp(*globs, function) == 0 ||
            is_inside(machine, *globs, address))
            return true;
    return false;
}

void wk_scope_describe(const struct wk_session *session, struct wk_site *site)
{
    const struct wk_settings *settings = &session->job->settings;
    const size_t count = session->sites.all.count;
    const struct wk_site *last = count ? session->sites.all.items[count - 1] : NULL;
    if (last && !last->retired && site->place.is_function &&
        last->place.function == site->place.function && last->place.start == site->place.start) {
        site->usage.in_anchor = last->usage.in_anchor;
        site->usage.selected = last->usage.selected;
    } else {
        site->usage.in_anchor = is_inside(session->machine, settings->within, site->address);
        site->usage.selected =
            wk_only_selects(session->machine, settings->only, site->place.function, site->address);
    }
    if (is_inside(session->machine, settings->entry_stub, site->address))
        site->span_flags |= WK_SPAN_ENTRY_STUB;
}
