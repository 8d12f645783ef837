#include "runtime/beam/beam.h"
#include "runtime/dart/dart.h"
#include "runtime/native/native.h"
#include "runtime/ruby/ruby.h"
#include "runtime/runtime.h"

#include <strings.h>

/* One row for each folder. A scenario that names no runtime gets the first. */
static const struct wk_runtime *const runtimes[] = {
    &wk_native_runtime,
    &wk_dart_runtime,
    &wk_ruby_runtime,
    &wk_beam_runtime,
};

const struct wk_runtime *wk_runtime_at(size_t index)
{
    return index < WK_COUNT(runtimes) ? runtimes[index] : NULL;
}

const struct wk_runtime *wk_runtime_named(const char *name)
{
    for (size_t i = 0; i < WK_COUNT(runtimes); i++)
        if (strcasecmp(runtimes[i]->vocabulary->runtime, name) == 0)
            return runtimes[i];
    return NULL;
}

const struct wk_vocabulary *wk_vocabulary_at(size_t index)
{
    return index < WK_COUNT(runtimes) ? runtimes[index]->vocabulary : NULL;
}

struct wk_scenario *wk_scenario_parse(const char *path, const char *text, size_t size,
                                      struct wk_error *error)
{
    static const struct wk_language language = {wk_vocabulary_at, wk_arch_group_at};
    return wk_language_parse(&language, path, text, size, error);
}
