/* A report's runs, added up by walker and architecture. */
#ifndef WK_REPORT_GRID_H
#define WK_REPORT_GRID_H

#include "report/report.h"

struct wk_cell {
    uint64_t runs; /* those that applied */
    uint64_t not_applicable;
    const char *reason; /* of the first that did not */
    uint64_t checked;
    uint64_t exact;
    uint64_t declined;
    uint64_t faulty;
    uint64_t partly_judged;
    bool has_guard;
    uint64_t guard[WK_GUARD_OUTCOME_COUNT];
};

/* Names point into the report. Architectures are in the registry's order. */
struct wk_grid {
    WK_ARRAY(const char *) walkers;
    WK_ARRAY(const char *) archs;
    struct wk_cell *cells;
};

struct wk_grid *wk_grid_create(const struct wk_report *report);
void wk_grid_destroy(struct wk_grid *grid);

static inline struct wk_cell *wk_grid_cell(const struct wk_grid *grid, size_t walker, size_t arch)
{
    return &grid->cells[walker * grid->archs.count + arch];
}

/* One walker, over all architectures. */
struct wk_cell wk_grid_row(const struct wk_grid *grid, size_t walker);

#endif
