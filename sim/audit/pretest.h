/* Shows that the strict walker would be exact throughout a function, without running it. Whatever
 * cannot be shown in this way is left to the walker, so no fault is ever judged here. */
#ifndef WK_AUDIT_PRETEST_H
#define WK_AUDIT_PRETEST_H

#include "audit/state.h"
#include "check/row.h"

/* Whether all that the session would do with such a function is to count its steps. */
bool wk_may_pretest(const struct wk_session *session);

/* Whether a flat row leads from the sandbox's state to the caller. */
bool wk_row_holds(const struct wk_sandbox *sandbox, const struct wk_row *row);

/* False says nothing. */
bool wk_is_plainly_right(struct wk_workbench *bench, const struct wk_survey *survey,
                         struct wk_snapshot *snapshot, const struct wk_exploration *trace);

#endif
