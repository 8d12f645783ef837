/* Making a scenario as small as it can be while it still shows something. */
#ifndef WK_FUZZ_SHRINK_H
#define WK_FUZZ_SHRINK_H

#include "scenario/scenario.h"

typedef bool wk_still_fails(void *context, const struct wk_scenario *candidate);

/* Returns a new scenario, from which no single edit can take more. `scenario` is valid and is taken
 * to fail. Candidates are valid, keep their functions' names and order, and gain no shape; they may
 * not build everywhere, or meet every need (see wk_generator_admits). */
struct wk_scenario *wk_shrink(const struct wk_scenario *scenario, wk_still_fails *still_fails,
                              void *context);

#endif
