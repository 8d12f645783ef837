/* Holds faults back until what the program does next can no longer excuse them.
 *
 * Three things do. A register that the callee does not restore is exempt for that frame. A return
 * address that the program has replaced is right if the call really returns there. And while a
 * non-local jump is under way, the stack that it lands on is as right as the one it leaves. */
#ifndef WK_JUDGE_HINDSIGHT_H
#define WK_JUDGE_HINDSIGHT_H

#include "judge/ledger.h"

struct wk_recent_fault;

/* A call whose callee changed these registers with no rule for them, and ended with their old
 * values. That may have been chance. */
struct wk_blamed_callee {
    uint64_t entry;
    uint64_t registers;
    uint64_t serial;
    uint64_t return_step;
    uint64_t return_address;
};

struct wk_hindsight {
    struct wk_truth_observer observer;
    const struct wk_mirror *mirror;
    const struct wk_truth *truth;
    bool view_is_plain;
    /* Optional: hears of each step's fault once it is settled, as WK_EXACT if it was excused. */
    void *context;
    void (*settled)(void *context, const struct wk_ledger *ledger, const struct wk_fault *fault);

    struct wk_map held; /* faults that the end of a call may excuse, by its serial */
    WK_ARRAY(struct wk_blamed_callee) blamed_callees; /* once for each function and register */
    struct wk_map blamed_registers;                   /* by the callee's address */
    struct wk_fault_log log;
    /* Those of its faults that are no repeats: a ring. */
    struct wk_recent_fault *recent;
    size_t oldest;
    size_t recent_count;
};

/* Once the truth has `observer`, wk_truth_finish settles whatever is still held. */
void wk_hindsight_init(struct wk_hindsight *hindsight, const struct wk_mirror *mirror,
                       bool view_is_plain);
void wk_hindsight_clear(struct wk_hindsight *hindsight);

/* Takes the fault's evidence. */
void wk_hindsight_hold(struct wk_hindsight *hindsight, struct wk_ledger *ledger,
                       const struct wk_fault *fault, const struct wk_walk *walk);

/* Counts a repeated fault at once, and logs it so that a landing can take it off again. */
static inline void wk_hindsight_hold_repeat(struct wk_hindsight *hindsight,
                                            struct wk_repeat *repeat)
{
    wk_count_repeat(repeat, 1);
    wk_log_fault(&hindsight->log, repeat);
    repeat->epoch = hindsight->log.epoch;
    hindsight->observer.wants_changes = true;
}

#endif
