/* What to mend in an unwind table. */
#ifndef WK_ADVICE_ADVICE_H
#define WK_ADVICE_ADVICE_H

#include "check/moment.h"

/* For each unexpected finding of a walker that reads tables (with WK_DETAIL_ALL, for every one),
 * fills in `source`, `declared_rule`, `right_rule` and `at_fault`. `runs` are what wk_job_run gave
 * for `job`. It replays the job once or twice, without the job's walkers, or not at all if there is
 * no such finding. False on bad input. */
bool wk_advise(const struct wk_job *job, struct wk_run **runs, struct wk_error *error);

#endif
