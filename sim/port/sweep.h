/* One item of the checklist that runs scenarios: a walker on the port, held against expectations or
 * against itself on the trusted port. */
#ifndef WK_PORT_SWEEP_H
#define WK_PORT_SWEEP_H

#include "fuzz/shapes.h"
#include "port/gap_sites.h"
#include "port/port.h"

/* What makes two gaps the same one. */
struct wk_gap_key {
    size_t gap;
    const struct wk_vocabulary *vocabulary; /* NULL for a run that is incomplete */
    wk_shape_set shapes;
    char *name; /* of a runtime's stub, which has no shapes; or why the run is incomplete; or "" */
    enum wk_verdict verdict;
    enum wk_phase phase;
};

struct wk_skip {
    char *reason;
    char *walkers;
    uint64_t count;
};

struct wk_shares {
    uint64_t checked;
    uint64_t exact;
    uint64_t declined;
};

struct wk_sweep {
    const struct wk_port *port;
    const struct wk_walker_request *walker; /* NULL: each scenario's usual ones */
    const struct wk_arch *against;
    struct wk_item *item;
    struct wk_error *error;
    WK_ARRAY(struct wk_gap_key) keys;
    WK_ARRAY(struct wk_skip) skips;
    struct wk_shares shares[2]; /* on the port, and on the trusted one */
};

/* These two fill in the item, all but its title. False on bad input. */
bool wk_sweep_corpus(struct wk_sweep *sweep);
bool wk_sweep_generated(struct wk_sweep *sweep);

/* The rest is what they share. */

/* A new check, to add inputs to. Each gives a run on the port, then one on any trusted port. */
struct wk_check *wk_sweep_check(const struct wk_sweep *sweep);
/* NULL with the sweep's error set. */
struct wk_report *wk_sweep_run(const struct wk_sweep *sweep, struct wk_check *check);
/* Accounts for a run, and gives the sites that are left to report. */
wk_gap_sites wk_sweep_take(struct wk_sweep *sweep, const struct wk_run *run,
                           const struct wk_run *trusted);

/* If a listed gap has the site's verdict, phase and shapes, counts the site under it and returns
 * true. With `or_part`, a gap with a subset of those shapes will do. */
bool wk_sweep_repeats(struct wk_sweep *sweep, const struct wk_scenario *scenario,
                      const struct wk_gap_site *site, bool or_part);
struct wk_gap *wk_sweep_add_gap(struct wk_sweep *sweep, const struct wk_scenario *scenario,
                                const struct wk_run *run, const struct wk_gap_site *site);
/* Turns skipped runs into notes, and releases what the sweep holds. */
void wk_sweep_finish(struct wk_sweep *sweep);

#endif
