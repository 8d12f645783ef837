/* One walker's settled verdicts, by instruction. Its size depends on the code, not on the run. */
#ifndef WK_JUDGE_LEDGER_H
#define WK_JUDGE_LEDGER_H

#include "judge/evidence.h"
#include "judge/repeats.h"

/* Equal faults of one or more steps. */
struct wk_fault {
    struct wk_diagnosis diagnosis;
    /* A callee's wrong sp that was excused, but answers for the first blame if that stands. */
    struct wk_blame cause;
    struct wk_site *at; /* the interrupted instruction */
    enum wk_guard_outcome guard;
    uint64_t step;   /* the first */
    uint32_t thread; /* at that step */
    uint64_t count;
    struct wk_evidence *evidence; /* owned; may be NULL */
};

struct wk_guard_event {
    enum wk_guard_outcome outcome;
    uint64_t count;
    uint64_t step;
    uint64_t value;
    const char *cause; /* NULL unless it is a false positive */
    char location[32];
};

struct wk_tally {
    uint64_t here[WK_VERDICT_COUNT]; /* while this was the interrupted instruction; not `exact` */
    struct wk_fault *blamed[WK_VERDICT_COUNT];
    WK_ARRAY(struct wk_guard_event) guard;
};

struct wk_ledger {
    uint64_t checked;
    uint64_t partly_judged;
    uint64_t excused;
    struct wk_repeat **repeats;          /* WK_REPEAT_SLOTS of them, once a run has proved long */
    uint64_t verdicts[WK_VERDICT_COUNT]; /* not `exact`, which is the rest */
    uint64_t guard[WK_GUARD_OUTCOME_COUNT];
    WK_ARRAY(struct wk_tally *) tallies; /* by site index */
    WK_ARRAY(struct wk_decline) declines;
};

void wk_ledger_clear(struct wk_ledger *ledger);
/* Forgets everything but exact and declined walks. */
void wk_ledger_withdraw_faults(struct wk_ledger *ledger);

/* Blames the fault's first blame, and takes its evidence. */
void wk_ledger_add_fault(struct wk_ledger *ledger, const struct wk_fault *fault);
/* The fault, just added, came of this walk. A repeat counted in `epoch` keeps its slot, since the
 * log points to it. */
void wk_ledger_expect_repeats(struct wk_ledger *ledger, const struct wk_fault *fault,
                              const struct wk_recorded_walk *walk, uint64_t epoch);
void wk_ledger_add_decline(struct wk_ledger *ledger, const struct wk_site *at, const char *reason);
void wk_ledger_withdraw_decline(struct wk_ledger *ledger, const struct wk_site *at,
                                const char *reason);
void wk_ledger_add_guard(struct wk_ledger *ledger, const struct wk_site *at,
                         const struct wk_guard_event *event);

/* NULL if every walk there was exact, and nothing is blamed on it. */
static inline struct wk_tally *wk_ledger_tally(const struct wk_ledger *ledger,
                                               const struct wk_site *site)
{
    return site->index < ledger->tallies.count ? ledger->tallies.items[site->index] : NULL;
}

/* The verdicts given while `site` was the interrupted instruction. */
void wk_ledger_verdicts_at(const struct wk_ledger *ledger, const struct wk_site *site,
                           uint64_t verdicts[WK_VERDICT_COUNT]);

#endif
