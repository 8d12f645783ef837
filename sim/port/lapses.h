/* Where a walker's run is worse than it should be. */
#ifndef WK_PORT_LAPSES_H
#define WK_PORT_LAPSES_H

#include "base/alloc.h"

#include <walkcheck/result.h>

/* Its strings are the run's. */
struct wk_lapse {
    enum wk_verdict verdict;
    const char *function;
    uint64_t offset;
    enum wk_phase phase;
    uint64_t step; /* 0 for a walk that was declined */
    enum wk_verdict
        trusted; /* the best that can be said of the other run there: exact or declined */
};

typedef WK_ARRAY(struct wk_lapse) wk_lapses;

/* The unexpected findings. With a `trusted` run, only those in a function and phase where it has no
 * fault, and also the places where `run` declines and it is exact; both then need their listings.
 * The caller frees the items. */
wk_lapses wk_find_lapses(const struct wk_run *run, const struct wk_run *trusted);

#endif
