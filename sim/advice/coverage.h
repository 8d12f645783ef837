/* How much of each function a run checked. */
#ifndef WK_ADVICE_COVERAGE_H
#define WK_ADVICE_COVERAGE_H

#include "check/moment.h"

/* For wk_job.finished: fills in `coverage` of each run that applied. It lists the functions that
 * match `only`; without `only`, all functions of the program (or of the module that holds the
 * called function) and those of shared libraries that were checked at all. Padding and data between
 * instructions are not counted. */
void wk_measure_coverage(const struct wk_job *job, struct wk_moment *moment, struct wk_run **runs);

#endif
