/* The learner's first reading of an unclear jump, from whose frame sp is in. */
#ifndef WK_TRUTH_GUESS_H
#define WK_TRUTH_GUESS_H

#include "truth/questions.h"

/* What sp has done since the last call, return or indirect jump. */
struct wk_motion {
    uint64_t left_sp;           /* before it was first loaded, or 0 */
    uint64_t highest;           /* since it was last loaded */
    const struct wk_site *site; /* the first instruction that took it out of the frame, or NULL */
    uint64_t step;
    enum wk_sp_source source; /* of its last load */
};

enum wk_guess_kind {
    WK_GUESS_STAYS,
    WK_GUESS_LANDS,
    WK_GUESS_ELSEWHERE, /* perhaps on a new stack */
};

struct wk_guess {
    enum wk_guess_kind kind;
    struct wk_landing landing;  /* whose frame sp is in; no stack if it is nobody's */
    enum wk_presumption escape; /* whether it has left that frame behind too */
    bool is_new;                /* for one that goes elsewhere: that cannot be a known stack */
    uint64_t sp;
};

struct wk_guess wk_guess(struct wk_questions *questions, const struct wk_jump *jump,
                         const struct wk_motion *motion);

#endif
