/* The learner's open questions, which hang on the activations that they are about, and how each is
 * settled. */
#ifndef WK_TRUTH_QUESTIONS_H
#define WK_TRUTH_QUESTIONS_H

#include "truth/jumps.h"

/* What a question comes to if nothing settles it. */
enum wk_presumption {
    WK_PRESUME_NO,
    WK_PRESUME_UNKNOWN,
    WK_PRESUME_YES,
};

/* A transfer that may have been a call, or may have left the activation's frame behind. */
struct wk_question {
    const struct wk_site *site; /* NULL if there is no question */
    uint64_t step;
    struct wk_return planted; /* of a call */
    enum wk_presumption presumption;
    uint64_t end;       /* of the callee's frame: planted.sp, unless a tail call has moved it up */
    uint64_t last_seen; /* the step of the last jump that found `planted.pc` in place */
};

/* A stack that the learner has started for a jump that it could not place. */
struct wk_trial_stack {
    size_t decision; /* its index plus one; 0 once it is settled */
    uint64_t sp;
    uint64_t step;
    uint64_t suspected; /* the activation whose frame sp was in, or 0 */
    bool is_new;        /* unless its first function returns to an older call */
};

struct wk_open_questions {
    WK_ARRAY(struct wk_question) calls; /* oldest first */
    uint64_t returned_to;               /* by the last of them to be settled... */
    uint64_t returned_at;               /* ...at this step */
    struct wk_question escape;
    /* A call that a jump was taken to have ended, in case it returns after all. */
    struct wk_return dropped;
    size_t dropped_by; /* the decision's index plus one */
    uint64_t dropped_serial;
    uint64_t left_sp; /* where its frame ended when it last switched stacks */
    uint64_t home_sp; /* where it ended when the activation moved to other memory to make a call */

    /* For the base of a stack. */
    struct wk_trial_stack trial;
    uint64_t started; /* the serial of the trial stack that it gave way to */
    uint64_t resumed_at;
};

struct wk_questions {
    struct wk_truth *truth;
    struct wk_map open;     /* by the activation's serial */
    struct wk_map planted;  /* each address that may have been a call's, to a site */
    struct wk_map evidence; /* by address: how that instruction's other transfers were settled */
    struct wk_decisions decisions;
};

/* Whether the activation goes on no higher than the call that it was making. Then it is in the same
 * function as it was, even if that had been called by a jump. */
static inline bool wk_is_within_call(struct wk_landing at, uint64_t sp)
{
    if (at.depth >= at.stack->calls.count)
        return false;
    /* A signal may have come before such a function had a frame. */
    const struct wk_call *call = &at.stack->calls.items[at.depth];
    return sp < call->frame.sp || (sp == call->frame.sp && !call->interrupted);
}

/* NULL if there are none, unless `create`. */
struct wk_open_questions *wk_questions_of(struct wk_questions *questions,
                                          const struct wk_call *activation, bool create);
/* Returns its index plus one, or 0 if there is no more room. */
size_t wk_decide(struct wk_questions *questions, struct wk_decision decision);

void wk_ask_if_call(struct wk_questions *questions, const struct wk_jump *jump);
/* The running activation's newest that may well have been a call; NULL if it has none. */
struct wk_question *wk_newest_question_of_call(struct wk_questions *questions);
void wk_ask_if_escape(struct wk_questions *questions, const struct wk_site *site, uint64_t step,
                      enum wk_presumption presumption);

/* The link register is an operand of arithmetic, so a call that set it was only made to read pc. */
void wk_settle_reading_of_pc(struct wk_questions *questions, uint64_t link);
/* The running activation calls from a frame of its own. So a jump since step `since` that seemed to
 * be a tail call was one. */
void wk_settle_new_frame(struct wk_questions *questions, uint64_t since);
/* A return has come to `pc`, though no call was made for it, and left it in the link register. */
void wk_note_landing_pad(struct wk_questions *questions, uint64_t pc);
/* Drops the newest question of a call, if where this jump arrives shows that it was none. */
void wk_dismiss_call(struct wk_questions *questions, const struct wk_jump *jump);
/* If the jump returns from a call made by a jump, settles that, follows it and returns true. */
bool wk_settle_call(struct wk_questions *questions, const struct wk_jump *jump);
/* Control is about to arrive there; with `resumes`, at the return address of a call in progress. */
void wk_settle_arrival(struct wk_questions *questions, const struct wk_jump *jump,
                       struct wk_landing landing, bool resumes);
/* The activation is over. If it `returned` as it should, its transfers were all its own affair. */
void wk_settle_activation(struct wk_questions *questions, uint64_t serial, bool returned);
/* The running activation and its callers have moved, from the frame of `old_sp` outwards. */
void wk_questions_move(struct wk_questions *questions, uint64_t old_sp, uint64_t new_sp);

/* Settles the rest by presumption, and releases all but the result. */
struct wk_decisions wk_questions_finish(struct wk_questions *questions);

#endif
