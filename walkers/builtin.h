/* The walkers that come with walkcheck. */
#ifndef WK_WALKERS_BUILTIN_H
#define WK_WALKERS_BUILTIN_H

#include <walkcheck/walker.h>

size_t wk_builtin_count(void);
/* NULL past the last. */
const struct wk_walker *wk_builtin_at(size_t index);
/* In any letter case; NULL if unknown. */
const struct wk_walker *wk_builtin_named(const char *name);
/* The strict walker of the platform's own tables. */
const struct wk_walker *wk_builtin_for_programs(const struct wk_target *target);
/* Whether scenarios run it by default. The others run when asked for, or named by a scenario. */
bool wk_builtin_is_usual(const struct wk_walker *walker);

#endif
