/* How much of each function a run checked. */
#ifndef WK_ADVICE_COVERAGE_H
#define WK_ADVICE_COVERAGE_H

#include "check/moment.h"
#include "tables/formats.h"

/* For wk_job.finished: fills in `coverage` of each run that applied. It lists the functions that
 * match `only`; without `only`, all functions of the program (or of the module that holds the
 * called function) and those of shared libraries that were checked at all. Padding and data between
 * instructions are not counted. */
void wk_measure_coverage(const struct wk_job *job, struct wk_moment *moment, struct wk_run **runs);

/* One function's instructions, which are tallied by rising offset. All zeros is an empty one. */
struct wk_coverage_tally {
    uint64_t instructions;
    uint64_t checked;
    WK_ARRAY(struct wk_range) unreached; /* offsets of the first and the last instruction */
    bool in_gap;
    WK_ARRAY(uint8_t) missed; /* four offsets in each */
};

void wk_tally_instruction(struct wk_coverage_tally *tally, uint64_t offset, bool checked);
void wk_tally_clear(struct wk_coverage_tally *tally);
struct wk_function_coverage *wk_coverage_from(const struct wk_coverage_tally *tally,
                                              const struct wk_place *place, bool has_table);
/* In the format that the walker reads. */
bool wk_has_table(const struct wk_formats *formats, struct wk_moment *moment,
                  const struct wk_walker *walker, uint64_t address);

#endif
