#ifndef WK_REPORT_SUM_COVERAGE_H
#define WK_REPORT_SUM_COVERAGE_H

#include <walkcheck/result.h>

/* Leaves one item for each function, in which an instruction is checked if any item had it so. */
void wk_join_coverage(struct wk_run *run);

#endif
