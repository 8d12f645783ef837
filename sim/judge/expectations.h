/* Holds a run to its scenario's `expect` and `allow` lines. */
#ifndef WK_JUDGE_EXPECTATIONS_H
#define WK_JUDGE_EXPECTATIONS_H

#include "judge/findings.h"

/* Marks the findings that the lines for `walker` cover. */
void wk_mark_expected(const struct wk_notes *notes, const char *walker, struct wk_run *run);

/* Lists the run's own `expect` lines that did not hold. */
void wk_list_unmet(const struct wk_notes *notes, const struct wk_sorted_sites *sorted,
                   const struct wk_ledger *ledger, struct wk_run *run);

#endif
