/* A walker that is wrong at all is wrong in the same way again and again. The same pcs, walked at
 * the same instruction on the same call path as a fault already confirmed, are only counted.
 * They are logged too, since a jump may yet excuse them: see hindsight.h. */
#ifndef WK_JUDGE_REPEATS_H
#define WK_JUDGE_REPEATS_H

#include "judge/compare.h"

#define WK_KEPT_PCS 32
#define WK_REPEAT_SLOTS 2048
/* Enough for the instructions between a jump's last call and its landing, for several walkers. */
#define WK_RECENT_FAULTS 512

/* A walk, and where it was made. */
struct wk_recorded_walk {
    uint64_t path_hash;
    size_t true_depth;
    uint32_t count;
    bool starts_right; /* at the interrupted pc */
    bool loaded_sp;    /* the activation had already given sp a value from elsewhere */
    bool only_pcs;     /* it claims nothing else, and all of them are kept */
    uint64_t pcs[WK_KEPT_PCS];
};

/* No longer than it needs to be, so that a loop's repeats stay in the processor's nearest cache. */
struct wk_repeat {
    uint64_t path_hash;
    uint64_t *counters[3];
    uint64_t *excused;
    uint64_t epoch; /* the log's, when it was last counted */
    uint32_t count;
    bool starts_right;
    uint64_t pcs[];
};

/* The faults since the stack last changed, which began an epoch. */
struct wk_fault_log {
    uint64_t epoch;
    uint64_t count;
    struct wk_repeat *latest[WK_RECENT_FAULTS]; /* a ring; NULL for a fault that is no repeat */
};

static inline void wk_log_fault(struct wk_fault_log *log, struct wk_repeat *repeat)
{
    log->latest[log->count++ % WK_RECENT_FAULTS] = repeat;
}

/* The path is a hash already, so the site's share of this one needs no further mixing. */
static inline uint64_t wk_call_path_hash(const struct wk_stack_summary *summary,
                                         const struct wk_site *site)
{
    return summary->path ^ site->hash;
}

/* A hash has two slots. This is the first, unless another hash has that. */
static inline struct wk_repeat **wk_repeat_slot(struct wk_repeat **repeats, uint64_t path_hash)
{
    struct wk_repeat **first = &repeats[path_hash % WK_REPEAT_SLOTS];
    if (__builtin_expect(!*first || (*first)->path_hash == path_hash, 1))
        return first;
    return &repeats[(path_hash >> 32) % WK_REPEAT_SLOTS];
}

/* NULL if the walk repeats no fault. `repeats` is a ledger's, and may be NULL. */
static inline struct wk_repeat *wk_find_repeat(struct wk_repeat **repeats, uint64_t path_hash,
                                               const struct wk_walk *walk)
{
    struct wk_repeat *known = repeats ? *wk_repeat_slot(repeats, path_hash) : NULL;
    if (!known || known->path_hash != path_hash || walk->claim_count ||
        known->count != walk->count + walk->pc_count)
        return NULL;
    const bool is_same = walk->count ? wk_are_bare_frames_of(walk->frames, known->pcs, walk->count)
                                     : wk_same_pcs(walk->pcs, known->pcs, walk->pc_count);
    return is_same ? known : NULL;
}

static inline void wk_count_repeat(const struct wk_repeat *repeat, int64_t times)
{
    *repeat->counters[0] += (uint64_t)times;
    *repeat->counters[1] += (uint64_t)times;
    *repeat->counters[2] += (uint64_t)times;
}

#endif
