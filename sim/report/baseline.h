/* Known findings, accepted by symbol. docs/reports.md describes the file. */
#ifndef WK_REPORT_BASELINE_H
#define WK_REPORT_BASELINE_H

#include "report/report.h"

#define WK_BASELINE_VERSION 1
#define WK_MAX_BASELINE_BYTES (64U << 20)

enum wk_baseline_column {
    WK_BASELINE_ARCH,
    WK_BASELINE_WALKER,
    WK_BASELINE_VERDICT, /* or a guard's outcome */
    WK_BASELINE_FUNCTION,
    WK_BASELINE_SCENARIO, /* NULL for a real program, whose path is no stable name */
    WK_BASELINE_COLUMNS,
};

struct wk_baseline_entry {
    char *columns[WK_BASELINE_COLUMNS]; /* printable, and without double quotes */
    bool occurs;
    bool gone;
};

struct wk_baseline {
    WK_ARRAY(struct wk_baseline_entry *) entries;
    void *index; /* a tsearch tree of the entries */
};

struct wk_baseline *wk_baseline_create(void);
/* NULL is allowed. */
void wk_baseline_destroy(struct wk_baseline *baseline);

/* Gives the entry that is there already, if one is. */
struct wk_baseline_entry *wk_baseline_add(struct wk_baseline *baseline,
                                          const char *const columns[WK_BASELINE_COLUMNS]);
/* The entry's line, without a newline. The caller frees it. */
char *wk_baseline_line(const struct wk_baseline_entry *entry);

/* NULL on failure, with "path:line: cause". */
struct wk_baseline *wk_baseline_parse(const char *path, const char *text, size_t size,
                                      struct wk_error *error);
struct wk_baseline *wk_baseline_load(const char *path, struct wk_error *error);
/* Leaves out the entries that are gone. */
bool wk_baseline_save(const struct wk_baseline *baseline, const char *path, struct wk_error *error);

/* Marks the findings that it lists as expected, and adds to `gone` those of its entries that the
 * report's runs would have shown. */
void wk_baseline_apply(struct wk_baseline *baseline, struct wk_report *report);
/* Then: takes in, and accepts, the findings that are still unexpected. */
void wk_baseline_update(struct wk_baseline *baseline, struct wk_report *report);

#endif
