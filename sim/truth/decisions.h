/* What a look-ahead has found out about the transfers that were unclear when they happened. */
#ifndef WK_TRUTH_DECISIONS_H
#define WK_TRUTH_DECISIONS_H

#include "base/alloc.h"
#include "base/map.h"

#include <stdbool.h>

#define WK_MAX_DECISIONS 8000000U

/* An unclear transfer with no decision stays in its activation. */
enum wk_decision_kind {
    WK_DECIDED_NOTHING,
    WK_DECIDED_CALL,  /* a call made by a jump */
    WK_DECIDED_LAND,  /* it goes on in another activation */
    WK_DECIDED_START, /* it starts a new stack */
    WK_DECIDED_STAY,  /* in its own; only worth saying if that is in doubt */
};

struct wk_decision {
    uint64_t step;
    uint64_t address;    /* of the instruction */
    uint64_t activation; /* for a landing: its serial */
    /* The look-ahead has no frames for calls by jump. Those made from that activation live on if
     * their sp is higher than this: all of them with 0, and none with UINT64_MAX. */
    uint64_t sp;
    enum wk_decision_kind kind;
    bool in_doubt; /* execution never settled it, so the callers from here on are not known */
};

struct wk_decisions {
    WK_ARRAY(struct wk_decision) list; /* by step */
    struct wk_map addresses;           /* of their instructions */
    uint64_t horizon;                  /* the step at which there came to be too many, or 0 */
};

/* A step's call has its first serial. A signal's calls follow, and a new stack has the last. */
#define WK_SERIALS_PER_STEP 1024U

static inline uint64_t wk_serial_of(uint64_t step)
{
    return step * WK_SERIALS_PER_STEP;
}

static inline uint64_t wk_stack_serial_of(uint64_t step)
{
    return wk_serial_of(step + 1) - 1;
}

/* Of the stack of a thread that first runs after this step. */
static inline uint64_t wk_thread_serial_of(uint64_t step)
{
    return wk_stack_serial_of(step) - 1;
}

/* Of a stack that is split off from the call with this serial inwards. */
static inline uint64_t wk_part_serial_of(uint64_t call)
{
    return call + WK_SERIALS_PER_STEP / 2;
}

static inline void wk_decisions_clear(struct wk_decisions *decisions)
{
    free(decisions->list.items);
    wk_map_clear(&decisions->addresses, NULL);
}

#endif
