/* Random contents for a scenario's fields. */
#ifndef WK_FUZZ_VALUES_H
#define WK_FUZZ_VALUES_H

#include "fuzz/draw.h"
#include "scenario/scenario.h"

/* At least `least`: mostly small, and now and then anywhere up to `most`. */
int64_t wk_draw_number(struct wk_draw *draw, int64_t least, int64_t most);
/* A function of the scenario, or one of its runtime's stubs. */
int32_t wk_draw_code(struct wk_draw *draw, const struct wk_scenario *scenario);
/* A word that a walker could mistake for something else. */
struct wk_value wk_draw_hostile(struct wk_draw *draw, const struct wk_scenario *scenario);

#endif
