/* Where a walker's run is worse than it should be. */
#ifndef WK_PORT_GAP_SITES_H
#define WK_PORT_GAP_SITES_H

#include "base/alloc.h"

#include <walkcheck/result.h>

/* One function and phase that shows a gap. Its strings are the run's. */
struct wk_gap_site {
    enum wk_verdict verdict;
    const char *function;
    uint64_t offset;
    enum wk_phase phase;
    uint64_t step;           /* 0 for a walk that was declined */
    enum wk_verdict trusted; /* the trusted port's verdict there: exact or declined */
};

typedef WK_ARRAY(struct wk_gap_site) wk_gap_sites;

/* The unexpected findings. With a `trusted` run, only those in a function and phase where it has no
 * fault, and also the places where `run` declines and it is exact; both then need their listings.
 * The caller frees the items. */
wk_gap_sites wk_find_gap_sites(const struct wk_run *run, const struct wk_run *trusted);

#endif
