#include "scenario/directory.h"

#include "scenario/words.h"

#include <ctype.h>
#include <strings.h>

/* The key under which the name is, or would go. */
static uint64_t key_for(const struct wk_directory *directory, const char *name)
{
    uint64_t key = 0;
    for (const char *at = name; *at; at++)
        key = wk_hash(key, (uint64_t)tolower((unsigned char)*at));
    for (;; key++) {
        const struct wk_routine *routine = wk_map_get(&directory->routines, key);
        if (!routine || strcasecmp(routine->name, name) == 0)
            return key;
    }
}

bool wk_directory_find(const struct wk_directory *directory, const char *name, int32_t *function)
{
    const struct wk_routine *routine = wk_map_get(&directory->routines, key_for(directory, name));
    if (routine) {
        *function = (int32_t)(routine - directory->scenario->functions.items);
        return true;
    }
    const char *const *stubs = directory->scenario->vocabulary->stubs;
    for (int32_t i = 0; stubs && stubs[i]; i++) {
        if (strcasecmp(stubs[i], name) == 0) {
            *function = WK_STUB(i);
            return true;
        }
    }
    return false;
}

/* The length of the name without a fragment's suffix; 0 if it has none. */
static size_t parent_length(const struct wk_scenario *scenario, const char *name)
{
    const char *suffix = scenario->vocabulary->fragment_suffix;
    if (!suffix || strlen(name) <= strlen(suffix))
        return 0;
    const size_t length = strlen(name) - strlen(suffix);
    return strcasecmp(name + length, suffix) == 0 ? length : 0;
}

char *wk_directory_symbol(const struct wk_directory *directory, const char *name)
{
    const struct wk_scenario *scenario = directory->scenario;
    int32_t function;
    if (strcasecmp(name, WK_START_SYMBOL) == 0)
        return wk_strdup(WK_START_SYMBOL);
    if (wk_directory_find(directory, name, &function))
        return wk_strdup(wk_scenario_function_name(scenario, function));
    char *parent = wk_format("%.*s", (int)parent_length(scenario, name), name);
    const bool found = wk_directory_find(directory, parent, &function) && function >= 0;
    free(parent);
    return found ? wk_format("%s%s", wk_scenario_function_name(scenario, function),
                             scenario->vocabulary->fragment_suffix)
                 : NULL;
}

static bool check_name(const struct wk_directory *directory, const struct wk_routine *routine,
                       struct wk_error *error)
{
    const struct wk_scenario *scenario = directory->scenario;
    const char *name = routine->name;
    int32_t other = -1;
    if (strlen(name) > WK_MAX_NAME)
        return wk_scenario_fail(scenario, routine->position, error,
                                "this name is longer than the limit of %d bytes", WK_MAX_NAME);
    if (!wk_is_one_word(name) || *name == '$')
        return wk_scenario_fail(scenario, routine->position, error,
                                "a function's name is one word, with no `=`, `,` or quote, that "
                                "does not start with `#` or `$`");
    if (name[strlen(name) - 1] == ':')
        return wk_scenario_fail(scenario, routine->position, error,
                                "a function's name takes no `:` after it");
    if (!wk_directory_find(directory, name, &other) && strcasecmp(name, WK_START_SYMBOL) != 0 &&
        !parent_length(scenario, name))
        return true;
    if (other < 0)
        return wk_scenario_fail(scenario, routine->position, error,
                                "the name `%s` is kept for the runtime's own code", name);
    return wk_scenario_fail(scenario, routine->position, error,
                            "function `%s` is already defined, on line %u", name,
                            scenario->functions.items[other].position.line);
}

bool wk_directory_fill(struct wk_directory *directory, const struct wk_scenario *scenario,
                       struct wk_error *error)
{
    *directory = (struct wk_directory){.scenario = scenario};
    WK_EACH (routine, &scenario->functions) {
        if (!check_name(directory, routine, error))
            return false;
        wk_map_put(&directory->routines, key_for(directory, routine->name), routine);
    }
    return true;
}

void wk_directory_clear(struct wk_directory *directory)
{
    wk_map_clear(&directory->routines, NULL);
}
