/* A finding as an ordinary scenario, which fails until the walker is fixed. */
#ifndef WK_FUZZ_REPRODUCER_H
#define WK_FUZZ_REPRODUCER_H

#include "fuzz/triage.h"

/* Gives the finding "reproducer", a path that depends on the contents alone; "replay", a command;
 * and "text", the contents. Writes nothing. */
void wk_add_reproducer(json_t *finding, const struct wk_fuzz_plan *plan, const struct wk_lane *lane,
                       const struct wk_case *subject, const struct wk_symptom *symptom);

#endif
