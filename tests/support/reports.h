/* Made-up reports, for testing what is drawn from runs without running anything. */
#ifndef WK_TESTS_REPORTS_H
#define WK_TESTS_REPORTS_H

#include "report/formats.h"

struct wk_report *new_report(void);
/* A complete run of a real program. */
struct wk_run *add_run(struct wk_report *report, const char *input, const char *arch,
                       const char *walker, uint64_t exact, uint64_t declined);
/* Unexpected, once, at +0x4..0x8 and step 7. */
struct wk_finding *add_finding(struct wk_run *run, enum wk_verdict verdict, const char *function);
struct wk_guard_finding *add_false_positive(struct wk_run *run, const char *function);

enum wk_status status_of(struct wk_report *report);
/* Assesses the report first. The text lasts until the suite ends. */
char *rendered(struct wk_report *report, const char *format);

#endif
