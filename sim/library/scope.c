/* Patterns of --only and --module that select nothing. */
#include "base/demangle.h"
#include "check/moment.h"
#include "library/check.h"
#include "result/run.h"

static bool matches_a_symbol(struct wk_machine *machine, const char *pattern)
{
    const struct wk_loaded *loaded;
    for (size_t index = 0; (loaded = wk_machine_module(machine, index)); index++) {
        size_t count;
        if (wk_symbol_matches(pattern, wk_machine_bare_name(machine, loaded, loaded->module.start)))
            return true;
        const struct wk_symbol *functions = wk_image_functions(loaded->image, &count);
        for (size_t i = 0; i < count; i++)
            if (wk_symbol_matches(pattern, functions[i].name))
                return true;
    }
    struct wk_function alias;
    return wk_machine_function_named(machine, pattern, &alias);
}

/* Generated code, unloaded libraries and names such as [.plt] are in no symbol table. */
static bool matches_what_ran(const struct wk_moment *moment, const char *pattern)
{
    const char *function;
    for (size_t index = 0; (function = wk_moment_function_run(moment, index)); index++)
        if (wk_symbol_matches(pattern, function))
            return true;
    return false;
}

static void note_unless_loaded(const struct wk_job *job, struct wk_machine *machine,
                               const char *pattern, struct wk_run **runs)
{
    const struct wk_loaded *loaded;
    for (size_t index = 0; (loaded = wk_machine_module(machine, index)); index++)
        if (wk_names_module(pattern, loaded))
            return;
    char *text = wk_format("--module: '%s' matches no module that was loaded at the end", pattern);
    for (size_t i = 0; i < job->config_count; i++)
        wk_run_add_note(runs[i],
                        &(struct wk_note){.kind = (char *)"unmatched", .text = text, .count = 1});
    free(text);
}

void wk_list_unmatched(const struct wk_job *job, struct wk_moment *moment, struct wk_run **runs)
{
    for (const char *const *pattern = job->settings.modules; pattern && *pattern; pattern++)
        note_unless_loaded(job, wk_moment_machine(moment), *pattern, runs);
    for (const char *const *pattern = job->settings.only; pattern && *pattern; pattern++) {
        if (matches_a_symbol(wk_moment_machine(moment), *pattern) ||
            matches_what_ran(moment, *pattern))
            continue;
        for (size_t i = 0; i < job->config_count; i++) {
            struct wk_run *run = runs[i];
            run->unmatched =
                wk_resize(run->unmatched, run->unmatched_count + 1, sizeof *run->unmatched);
            run->unmatched[run->unmatched_count++] = wk_strdup(*pattern);
        }
    }
}
