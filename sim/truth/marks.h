/* Calls, returns and logical frames that a runtime's marks declare. */
#ifndef WK_TRUTH_MARKS_H
#define WK_TRUTH_MARKS_H

#include "truth/truth.h"

/* Applies the marks of `from`. True if they say what the transfer was, in the opcode's place. */
bool wk_follow_marks(struct wk_truth *truth, struct wk_site *from, struct wk_site *to);

#endif
