/* Makes one finding of several that tell of the same fault. */
#ifndef WK_RESULT_FINDINGS_H
#define WK_RESULT_FINDINGS_H

#include "result/run.h"

#define WK_NO_ENTRY "no-entry"

/* Whether the finding's verdict, or one of the others that it stands for, is this one. */
static inline bool wk_has_verdict(const struct wk_finding *finding, enum wk_verdict verdict)
{
    return finding->verdict == verdict || finding->verdicts[verdict];
}

/* Takes `text`. */
void wk_add_wrong(struct wk_finding *finding, char *text);
/* Whether a table's rule, or the lack of one, is known to be the cause. */
bool wk_blames_a_rule(const struct wk_finding *finding);

/* Widens `sum` over the instructions of `part`, and adds its counts. */
void wk_add_finding(struct wk_finding *sum, const struct wk_finding *part);
void wk_swap_findings(struct wk_finding *a, struct wk_finding *b);

/* Calls `join` for findings of one function whose instructions touch, and which blame the same kind
 * of rule, or with `by_verdict` have the same verdict and culprit. It then destroys `part`. */
void wk_join_findings(struct wk_run *run, bool by_verdict,
                      void (*join)(struct wk_finding *sum, struct wk_finding *part));

/* Orders texts that may be NULL. */
int wk_compare_texts(const char *a, const char *b);

/* Orders findings, listed instructions or functions' coverage by the function that they are in. */
#define WK_COMPARE_FUNCTIONS(a, b)                                                                 \
    (wk_compare_texts((a)->module, (b)->module)                                                    \
         ?: wk_compare_texts((a)->function, (b)->function)                                         \
                ?: wk_compare_texts((a)->which, (b)->which))

#endif
