/* A worker's part of a campaign. It sends JSON objects, each with one key:
 *   "finding"  a finding, or a program that did not run to its end
 *   "target"   counts to add to a lane's, or why the walker does not apply there
 *   "error"    why the campaign cannot go on */
#ifndef WK_FUZZ_BLOCK_H
#define WK_FUZZ_BLOCK_H

#include "fuzz/plan.h"

void wk_fuzz_block(const struct wk_fuzz_plan *plan, const struct wk_lane *lane, uint64_t block,
                   struct wk_worker *worker);
/* The one program that a coverage-guided fuzzer's input stands for. */
void wk_fuzz_input(const struct wk_fuzz_plan *plan, const uint8_t *bytes, size_t size,
                   struct wk_worker *worker);

#endif
