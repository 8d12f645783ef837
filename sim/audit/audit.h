/* An audit: every function of a file is run down all its ways, and each state is shown to a
 * session, whose walkers, judge and advice then work as they do for a program. */
#ifndef WK_AUDIT_AUDIT_H
#define WK_AUDIT_AUDIT_H

#include "check/moment.h"

struct wk_survey;

/* The image is from wk_image_for_audit, and outlives the survey. With `has_toolchain`, the
 * toolchain's own code is audited like any other. */
struct wk_survey *wk_survey_create(const struct wk_image *image, bool has_toolchain,
                                   struct wk_error *error);
void wk_survey_destroy(struct wk_survey *survey);

/* A file is audited in parts, which depend on nothing but the file. There is at least one. */
size_t wk_survey_part_count(const struct wk_survey *survey);

struct wk_audit;

/* Makes the job an audit of one part. Its `max_steps` becomes the limit for each function. */
struct wk_audit *wk_audit_create(const struct wk_survey *survey, size_t part, struct wk_job *job);
void wk_audit_destroy(struct wk_audit *audit);

/* For wk_job.finished: fills in coverage and notes, and with `suggests` the directives for each
 * function that has a finding. */
void wk_audit_report(struct wk_audit *audit, struct wk_moment *moment, struct wk_run **runs,
                     bool suggests);

/* These leave later runs and replays with only the functions that matter to them, of any part. */
void wk_audit_narrow_to_findings(struct wk_audit *audit, struct wk_run **runs);
void wk_audit_narrow_to_step(struct wk_audit *audit, uint64_t step);
void wk_audit_narrow_to_function(struct wk_audit *audit, const char *function);

/* The branches that lead to a step, a line each. The caller frees it. NULL on bad input. */
char *wk_audit_way_to(struct wk_audit *audit, uint64_t step, struct wk_error *error);

/* Adds the run of a later part to that of the first, and destroys it. */
void wk_audit_add_part(struct wk_run *sum, struct wk_run *part);

#endif
