/* One part of work that was split over machines, and the stored reports that come back. */
#ifndef WK_REPORT_SHARD_H
#define WK_REPORT_SHARD_H

#include "base/map.h"
#include "result/schema.h"

#include <stdint.h>

#define WK_REPORT_FORMAT 1

struct wk_shard {
    uint32_t index; /* from 1 */
    uint32_t count; /* 1 for work that is not split */
    uint64_t plan;  /* a hash of all that decides the results: the same in every shard */
};

/* Whether a unit of work, numbered from 0, is this shard's. */
static inline bool wk_shard_takes(const struct wk_shard *shard, uint64_t unit)
{
    return unit % shard->count == shard->index - 1;
}

extern const struct wk_record wk_shard_record;

/* Reads reports of any kind, and returns an array of them in the order of their shards. NULL if one
 * is not a report or is too new, or if a shard is missing, repeated or from other work. Whole
 * reports of `run` may differ, and stay in the order given. */
json_t *wk_load_shards(const char *const *paths, size_t count, struct wk_error *error);

/* Whether it is an unsplit report of `run` or `audit`. */
bool wk_is_whole_run(const json_t *report);

/* False if the report has no valid "shard" key. */
bool wk_shard_of(const json_t *report, struct wk_shard *shard);

#endif
