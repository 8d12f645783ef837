/* A debugger lists EXC_RETURN as a frame, and most firmware leaves it out. Either is right. */
#ifndef WK_JUDGE_EXCEPTION_RETURNS_H
#define WK_JUDGE_EXCEPTION_RETURNS_H

#include "judge/view.h"

/* Puts the true EXC_RETURN into a walk that goes from a handler straight to other code. The walk's
 * pcs must be listed. */
void wk_supply_exception_returns(const struct wk_truth *truth, const struct wk_frames *frames,
                                 struct wk_walk *walk);

#endif
