/* Returns and jumps that do not simply undo the newest call: what can be seen on the spot. */
#ifndef WK_TRUTH_JUMPS_H
#define WK_TRUTH_JUMPS_H

#include "truth/stacks.h"

/* A transfer, as things stand just after it. */
struct wk_jump {
    struct wk_site *from;
    const struct wk_site *to;
    uint64_t step;
    uint64_t sp;
    /* What a function that started here would return to: the link register or the top of the
     * stack, and the sp after that return. */
    struct wk_return planted;
    bool is_return; /* by its opcode */
    bool is_direct;
    bool loaded_sp; /* since the activation's last call or indirect jump */

    /* Only the learner knows these. */
    bool is_stale;          /* nobody put `planted` there just now */
    uint64_t planted_since; /* code that ran from this step on may have made `planted` anew */
    uint64_t highest_sp;    /* since the last call or indirect jump, or 0 */
};

struct wk_jump wk_jump_describe(struct wk_truth *truth, struct wk_site *from,
                                const struct wk_site *to);

enum wk_outcome_kind {
    WK_OUTCOME_UNCLEAR,
    WK_OUTCOME_STAYS,
    WK_OUTCOME_RESUMES,    /* at the return address of a call in progress, with that call's sp */
    WK_OUTCOME_LANDS,      /* elsewhere in a live activation */
    WK_OUTCOME_UNBALANCED, /* the newest call returns, with another sp */
    WK_OUTCOME_MOVES,      /* a call returns, in a copy of its stack */
};

struct wk_outcome {
    enum wk_outcome_kind kind;
    struct wk_landing landing;
};

struct wk_outcome wk_jump_outcome(struct wk_truth *truth, const struct wk_jump *jump);
/* A direct jump has no such outcome: it stays, or only the future can tell. */
bool wk_direct_jump_stays(struct wk_truth *truth, const struct wk_jump *jump);
/* What is unclear stays. */
void wk_jump_apply(struct wk_truth *truth, const struct wk_jump *jump, struct wk_outcome outcome);
void wk_jump_start_stack(struct wk_truth *truth, const struct wk_jump *jump, bool in_doubt);

/* Whether sp is where the running activation may have its frame. */
bool wk_is_in_own_frame(struct wk_truth *truth, uint64_t sp);
/* Whether `from`, which has just run, may have taken sp to another frame or stack. */
bool wk_has_loaded_sp(struct wk_truth *truth, struct wk_site *from);
/* Whether sp is the one that the running activation was called with. */
bool wk_is_frameless(const struct wk_truth *truth, const struct wk_jump *jump);
/* Whether all is as at the start of the function that `call` called. */
bool wk_is_at_entry(const struct wk_jump *jump, const struct wk_call *call);
/* The same for any call in progress; the landing is in the activation that it began. */
bool wk_find_entry(struct wk_truth *truth, const struct wk_jump *jump, struct wk_landing *landing);
/* Whether a function that has no frame may yet make this return. */
bool wk_is_still_held(struct wk_truth *truth, const struct wk_jump *jump, struct wk_return point);
/* Whether what is planted could be a return address that the program put there for this jump. */
bool wk_may_be_call(const struct wk_truth *truth, const struct wk_jump *jump);
/* Whether it is the next instruction, or the one after some padding. */
bool wk_returns_past_jump(const struct wk_jump *jump);
/* That, or it lies in the function that jumps to the start of another. */
bool wk_looks_like_call(const struct wk_jump *jump);

/* A function's `.cold` part counts as the function. False if either has no symbol. */
bool wk_in_same_function(const struct wk_site *a, const struct wk_site *b);

static inline bool wk_leaves_function(const struct wk_jump *jump)
{
    return (jump->from->place.is_function || jump->to->place.is_function) &&
           !wk_in_same_function(jump->from, jump->to);
}

#endif
