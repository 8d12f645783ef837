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

static bool is_reserved(const struct wk_vocabulary *vocabulary, const char *name)
{
    const size_t parent = wk_parent_length(vocabulary, name);
    return strcasecmp(name, WK_START_SYMBOL) == 0 ||
           (parent && strcasecmp(name + parent, vocabulary->fragment_suffix) == 0);
}

char *wk_directory_symbol(const struct wk_directory *directory, const char *name)
{
    const struct wk_scenario *scenario = directory->scenario;
    int32_t function;
    if (strcasecmp(name, WK_START_SYMBOL) == 0)
        return wk_strdup(WK_START_SYMBOL);
    if (wk_directory_find(directory, name, &function))
        return wk_strdup(wk_scenario_function_name(scenario, function));
    if (scenario->vocabulary->is_helper && scenario->vocabulary->is_helper(name))
        return wk_strdup(name);
    const size_t length = wk_parent_length(scenario->vocabulary, name);
    char *parent = wk_format("%.*s", (int)length, name);
    const bool found = wk_directory_find(directory, parent, &function) && function >= 0;
    free(parent);
    if (!found)
        return NULL;
    char *symbol = wk_format("%s%s", wk_scenario_function_name(scenario, function), name + length);
    for (char *at = symbol + length; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    return symbol;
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
    if (!wk_directory_find(directory, name, &other) && !is_reserved(scenario->vocabulary, name))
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
