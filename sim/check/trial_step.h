/* One step of the strict walker from a true frame, with a note of the memory that it reads. */
#ifndef WK_CHECK_TRIAL_STEP_H
#define WK_CHECK_TRIAL_STEP_H

#include "tables/rule.h"
#include "truth/truth.h"

/* wk_row_leads_to, for a rule of any kind. */
bool wk_step_leads_to(const struct wk_rule *rule, struct wk_registers *registers,
                      const struct wk_call *callee, const struct wk_call *caller,
                      struct wk_range *read);

#endif
