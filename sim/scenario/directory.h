/* Finds a scenario's functions and its runtime's stubs by name, in any letter case. */
#ifndef WK_SCENARIO_DIRECTORY_H
#define WK_SCENARIO_DIRECTORY_H

#include "base/map.h"
#include "scenario/scenario.h"

/* Valid while no function is added or removed. */
struct wk_directory {
    const struct wk_scenario *scenario;
    struct wk_map routines;
};

/* False if a name is unfit, or is taken. Clear the directory afterwards, even on failure. */
bool wk_directory_fill(struct wk_directory *directory, const struct wk_scenario *scenario,
                       struct wk_error *error);
void wk_directory_clear(struct wk_directory *directory);

bool wk_directory_find(const struct wk_directory *directory, const char *name, int32_t *function);
/* The image's spelling of a function, stub, fragment or `_start`, which the caller frees; NULL if
 * there is none. */
char *wk_directory_symbol(const struct wk_directory *directory, const char *name);

#endif
