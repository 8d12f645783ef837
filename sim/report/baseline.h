/* Known findings, accepted by symbol. docs/reports.md describes the file. */
#ifndef WK_REPORT_BASELINE_H
#define WK_REPORT_BASELINE_H

#include "report/report.h"

#define WK_BASELINE_VERSION 2
#define WK_MAX_BASELINE_BYTES (64U << 20)

enum wk_baseline_column {
    WK_BASELINE_ARCH,
    WK_BASELINE_WALKER,
    WK_BASELINE_VERDICT, /* or a guard's outcome */
    WK_BASELINE_FUNCTION,
    WK_BASELINE_SCENARIO, /* NULL for a real program, whose path is no stable name */
    WK_BASELINE_MODULE,   /* from here on, only in version 2 */
    WK_BASELINE_FILE,
    WK_BASELINE_SIZE,
    WK_BASELINE_WRONG,
    WK_BASELINE_ORIGIN, /* NULL for the user's own code; takes no part in matching */
    WK_BASELINE_COLUMNS,
};

struct wk_baseline_key {
    uint32_t version;
    const char *columns[WK_BASELINE_COLUMNS]; /* NULL where one does not apply */
};

struct wk_baseline_entry {
    uint32_t version;
    char *columns[WK_BASELINE_COLUMNS]; /* printable, and without double quotes */
    size_t functions; /* how many it accepts in one run, where several answer to it */
    struct wk_baseline_entry *sibling; /* the next that differs only in its file */

    bool occurs;
    bool is_obsolete; /* gone, or about to be replaced by entries of the newest version */
    const struct wk_run *claimed_in;
    WK_ARRAY(const struct wk_finding *) claimants; /* one of each function of that run */
};

struct wk_baseline {
    WK_ARRAY(struct wk_baseline_entry *) entries;
    void *index; /* a tsearch tree of the first siblings */
};

struct wk_baseline *wk_baseline_create(void);
/* NULL is allowed. */
void wk_baseline_destroy(struct wk_baseline *baseline);

/* Gives the entry that is there already, if one is. */
struct wk_baseline_entry *wk_baseline_add(struct wk_baseline *baseline,
                                          const struct wk_baseline_key *key);
/* NULL if there is none. */
struct wk_baseline_entry *wk_baseline_find(const struct wk_baseline *baseline,
                                           const struct wk_baseline_key *key);
/* The first of those siblings, or NULL. */
struct wk_baseline_entry *wk_baseline_find_in_any_file(const struct wk_baseline *baseline,
                                                       const struct wk_baseline_key *key);
/* The entry's line, without a newline. The caller frees it. */
char *wk_baseline_line(const struct wk_baseline_entry *entry);

/* NULL on failure, with "path:line: cause". */
struct wk_baseline *wk_baseline_parse(const char *path, const char *text, size_t size,
                                      struct wk_error *error);
struct wk_baseline *wk_baseline_load(const char *path, struct wk_error *error);
/* Leaves out the entries that are obsolete. */
bool wk_baseline_save(const struct wk_baseline *baseline, const char *path, struct wk_error *error);

/* Marks the findings that it lists as expected, and adds to `gone` those of its entries that the
 * report's runs would have shown. */
void wk_baseline_apply(struct wk_baseline *baseline, struct wk_report *report);
/* Then: takes in, and accepts, the findings that are still unexpected. */
void wk_baseline_update(struct wk_baseline *baseline, struct wk_report *report);

#endif
