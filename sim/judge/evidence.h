/* What is kept of one faulty walk, in case it becomes a finding's example. */
#ifndef WK_JUDGE_EVIDENCE_H
#define WK_JUDGE_EVIDENCE_H

#include "judge/claims.h"
#include "judge/compare.h"

struct wk_evidence;

/* `crash` is the detail of a crash, hang or wild read, or is NULL. `claimed` has just been started.
 * Release the result with free().
 */
struct wk_evidence *wk_evidence_collect(const struct wk_frames *frames, const struct wk_walk *walk,
                                        const struct wk_claimed *claimed,
                                        const struct wk_diagnosis *diagnosis, const char *crash);

/* "rbp in frame 1 is 0x10, should be 0x7ffc0", which the caller frees; NULL if the stacks say it
 * all. */
char *wk_evidence_detail(const struct wk_evidence *evidence, const struct wk_blame *blame);
void wk_evidence_show(const struct wk_evidence *evidence, struct wk_machine *machine,
                      struct wk_shown_stack *truth, struct wk_shown_stack *walked);

#endif
