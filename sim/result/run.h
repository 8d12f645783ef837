/* A run's memory, and its one JSON form: in worker messages and reports alike. */
#ifndef WK_RESULT_RUN_H
#define WK_RESULT_RUN_H

#include "base/error.h"

#include <jansson.h>
#include <walkcheck/result.h>

/* Passes every string, array and element to free(), and then the run. NULL is allowed. */
void wk_run_destroy(struct wk_run *run);

json_t *wk_run_to_json(const struct wk_run *run);
/* NULL if a key is missing or has the wrong type. Unknown keys are ignored. */
struct wk_run *wk_run_from_json(const json_t *json, struct wk_error *error);

/* The sum of the verdicts that are faults. */
uint64_t wk_run_faults(const struct wk_run *run);

#endif
