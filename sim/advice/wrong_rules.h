/* From what a walk did to what is wrong with the table. */
#ifndef WK_ADVICE_WRONG_RULES_H
#define WK_ADVICE_WRONG_RULES_H

#include "arch/arch.h"
#include <walkcheck/result.h>

/* After advice, in a real program: joins neighbouring findings that one wrong rule has caused, and
 * fills in `wrong`. A scenario's findings stay apart, since its expectations name verdicts. */
void wk_group_by_rule(const struct wk_arch *arch, struct wk_run *run);

#endif
