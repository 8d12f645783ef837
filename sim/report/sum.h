/* Adds up whole reports of one binary, which was run with different inputs or options. */
#ifndef WK_REPORT_SUM_H
#define WK_REPORT_SUM_H

#include "report/report.h"

/* Moves what `part` holds into `sum`, which is not assessed again. The caller still destroys both.
 * False if `part` has a run of anything but the real programs of `sum`. */
bool wk_report_add(struct wk_report *sum, struct wk_report *part, struct wk_error *error);

#endif
