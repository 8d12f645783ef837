#include "check/scope.h"

#include "base/demangle.h"
#include "check/moment.h"
#include "image/origin.h"
#include "machine/jit/announcements.h"
#include "result/run.h"

#include <fnmatch.h>
#include <inttypes.h>

/* By an alias too. Within one module, every function of the name counts. */
static bool is_inside(struct wk_machine *machine, const char *name, const struct wk_place *place,
                      uint64_t address)
{
    struct wk_function found;
    if (!name || !place->is_function || !wk_machine_function_named(machine, name, &found))
        return false;
    return (address >= found.start && address < found.end) ||
           (place->loaded == wk_machine_module_at(machine, found.start) &&
            wk_symbol_is(name, place->function));
}

static bool names_function(struct wk_machine *machine, const char *glob,
                           const struct wk_place *place, uint64_t address)
{
    if (wk_symbol_matches(glob, place->function) || is_inside(machine, glob, place, address))
        return true;
    const char *bare = place->loaded ? wk_machine_bare_name(machine, place->loaded, address) : NULL;
    return bare && bare != place->function && wk_symbol_matches(glob, bare);
}

bool wk_names_module(const char *glob, const struct wk_loaded *loaded)
{
    const char *name = loaded->module.name;
    glob = basename(glob);
    const size_t length = strlen(glob);
    return fnmatch(glob, name, 0) == 0 ||
           (strncmp(glob, name, length) == 0 &&
            (!name[length] || (name[length] == '.' && strstr(name, ".so"))));
}

static bool is_system_library(const struct wk_launch *launch, const char *path)
{
    static const char *const places[] = {"/lib*/*", "/usr/lib*/*", "/usr/*-linux-*/lib*/*"};
    char *root = launch->sysroot ? realpath(launch->sysroot, NULL) : NULL;
    const size_t length = root ? strlen(root) : 0;
    if (root && strncmp(path, root, length) == 0 && path[length] == '/')
        path += length;
    free(root);
    for (size_t i = 0; i < WK_COUNT(places); i++)
        if (fnmatch(places[i], path, FNM_PATHNAME | FNM_LEADING_DIR) == 0)
            return true;
    return false;
}

enum wk_code_origin wk_origin_of(const struct wk_launch *launch, const struct wk_place *place,
                                 uint64_t address)
{
    const struct wk_loaded *loaded = place->loaded;
    if (!loaded || strcmp(loaded->module.name, WK_JIT_MODULE) == 0)
        return WK_OWN_CODE;
    /* A module that has no file is the vDSO, or the stubs of a call. */
    if (loaded->image != launch->image &&
        (!loaded->module.path || is_system_library(launch, loaded->module.path)))
        return WK_SYSTEM_CODE;
    return wk_image_origin(loaded->image, address - loaded->module.bias);
}

/* The option that leaves the code out, with all that is blamed on it; NULL if none does. */
static const char *excluder(const struct wk_job *job, struct wk_machine *machine,
                            const struct wk_place *place, uint64_t address)
{
    const struct wk_settings *settings = &job->settings;
    if (settings->own_code && wk_origin_of(&job->launch, place, address) != WK_OWN_CODE)
        return "--own-code";
    bool is_in_module = !settings->modules;
    for (const char *const *glob = settings->modules; glob && *glob && place->loaded; glob++)
        is_in_module |= wk_names_module(*glob, place->loaded);
    if (!is_in_module)
        return "--module";
    for (const char *const *glob = settings->except; glob && *glob; glob++)
        if (names_function(machine, *glob, place, address) ||
            (place->module && wk_names_module(*glob, place->loaded)))
            return "--except";
    return NULL;
}

static bool only_selects(const struct wk_job *job, struct wk_machine *machine,
                         const struct wk_place *place, uint64_t address)
{
    const char *const *glob = job->settings.only;
    if (!glob || !*glob)
        return true;
    for (; *glob; glob++)
        if (names_function(machine, *glob, place, address))
            return true;
    return false;
}

bool wk_selects(const struct wk_job *job, struct wk_machine *machine, uint64_t address)
{
    const struct wk_place place = wk_machine_place(machine, address);
    return only_selects(job, machine, &place, address) && !excluder(job, machine, &place, address);
}

void wk_scope_describe(const struct wk_session *session, struct wk_site *site)
{
    const struct wk_job *job = session->job;
    const struct wk_place *place = &site->place;
    const size_t count = session->sites.all.count;
    const struct wk_site *last = count ? session->sites.all.items[count - 1] : NULL;
    if (last && !last->retired && last->place.function == place->function &&
        last->place.start == place->start) {
        site->usage.in_anchor = last->usage.in_anchor;
        site->usage.selected = last->usage.selected;
        site->usage.excluder = last->usage.excluder;
    } else {
        site->usage.in_anchor =
            is_inside(session->machine, job->settings.within, place, site->address);
        site->usage.excluder = excluder(job, session->machine, place, site->address);
        site->usage.selected =
            !site->usage.excluder && only_selects(job, session->machine, place, site->address);
    }
    if (is_inside(session->machine, job->settings.entry_stub, place, site->address))
        site->span_flags |= WK_SPAN_ENTRY_STUB;
}

static void note_left_out(const struct wk_session *session, const struct wk_sorted_sites *sorted,
                          const char *option, struct wk_run *run)
{
    uint64_t instructions = 0;
    uint64_t findings = 0;
    WK_EACH (site, &session->sites.all)
        instructions += (*site)->has_run && (*site)->usage.excluder &&
                        strcmp((*site)->usage.excluder, option) == 0;
    for (size_t i = 0; i < run->finding_count; i++) {
        const char *cause = sorted->blamed.items[i]->usage.excluder;
        findings += cause && strcmp(cause, option) == 0;
    }
    char *more = findings ? wk_format(", and %" PRIu64 " finding%s blamed on them", findings,
                                      findings == 1 ? "" : "s")
                          : wk_strdup("");
    char *text = wk_format("%s left out %" PRIu64 " of the instructions that ran%s", option,
                           instructions, more);
    if (instructions)
        wk_run_add_note(run,
                        &(struct wk_note){.kind = (char *)"left-out", .text = text, .count = 1});
    free(text);
    free(more);
}

void wk_scope_leave_out(const struct wk_session *session, const struct wk_sorted_sites *sorted,
                        struct wk_run *run)
{
    static const char *const options[] = {"--own-code", "--module", "--except"};
    if (!wk_excludes_code(&session->job->settings))
        return;
    for (size_t i = 0; i < WK_COUNT(options); i++)
        note_left_out(session, sorted, options[i], run);
    size_t kept = 0;
    for (size_t i = 0; i < run->finding_count; i++) {
        if (sorted->blamed.items[i]->usage.excluder)
            wk_record_destroy(&wk_finding_record, run->findings[i]);
        else
            run->findings[kept++] = run->findings[i];
    }
    run->finding_count = kept;
}
