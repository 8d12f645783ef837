#ifndef WK_SCENARIO_TERMINATION_H
#define WK_SCENARIO_TERMINATION_H

#include "scenario/scenario.h"

/* False if some cycle of calls has no `times` on it. The scenario's values are in range. */
bool wk_check_termination(const struct wk_scenario *scenario, struct wk_error *error);

#endif
