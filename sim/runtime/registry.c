#include "base/names.h"
#include "runtime/native/native.h"
#include "runtime/runtime.h"

#include <strings.h>

/* One row for each folder. A scenario that names no runtime gets the first. */
static const struct wk_runtime *const runtimes[] = {
    &wk_native_runtime,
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

const struct wk_vocabulary *wk_vocabulary_named(const char *runtime)
{
    const struct wk_runtime *found = wk_runtime_named(runtime);
    return found ? found->vocabulary : NULL;
}

char *wk_usual_walkers(const struct wk_notes *notes)
{
    const struct wk_runtime *runtime = wk_runtime_named(notes->runtime);
    char *list = wk_strdup(runtime ? runtime->walkers : "");
    WK_EACH (expectation, &notes->expectations) {
        if (wk_list_has(list, expectation->walker))
            continue;
        char *longer = wk_format("%s%s%s", list, *list ? "," : "", expectation->walker);
        free(list);
        list = longer;
    }
    return list;
}
