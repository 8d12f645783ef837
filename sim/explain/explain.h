/* Replays a job to one instant, and pictures it. */
#ifndef WK_EXPLAIN_EXPLAIN_H
#define WK_EXPLAIN_EXPLAIN_H

#include "explain/picture.h"

struct wk_instant {
    uint64_t step;        /* or else... */
    const char *function; /* ...this function... */
    uint64_t offset;      /* ...plus this offset... */
    uint64_t visit;       /* ...on this arrival in scope, from 1 */
    uint64_t blamed;      /* the address that a finding at this step was blamed on; or 0 */
};

/* The picture is of the first walker that is at fault there, or else of the first that applies;
 * its "others" has the verdicts of the rest. Also writes a core file, unless `core_path` is NULL.
 * NULL on bad input, as for an instant that never comes. */
json_t *wk_explain(const struct wk_job *job, struct wk_worker *worker,
                   const struct wk_instant *instant, const char *core_path, struct wk_error *error);

#endif
