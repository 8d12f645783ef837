/* A report in each of its formats. */
#ifndef WK_REPORT_FORMATS_H
#define WK_REPORT_FORMATS_H

#include "report/report.h"

#include <stdio.h>

#define WK_DEFAULT_MAX_SHOWN 20U

enum wk_format {
    WK_FORMAT_TEXT,
    WK_FORMAT_JSON,
    WK_FORMAT_JUNIT,
    WK_FORMAT_HTML,
    WK_FORMAT_SARIF,
};
#define WK_FORMAT_COUNT 5

extern const char *const wk_format_names[WK_FORMAT_COUNT];

struct wk_style {
    const char *program; /* how to call the command, in lines that are meant for pasting */
    bool color;
    bool show_expected;
    bool lists_coverage; /* by function, even for an audit */
    bool unfolds;        /* findings outside the user's own code were asked for */
    uint64_t max_shown;  /* of each list; 0 for no limit */
};

/* The caller frees the result. */
char *wk_render(const struct wk_report *report, enum wk_format format,
                const struct wk_style *style);

void wk_write_text(FILE *out, const struct wk_report *report, const struct wk_style *style);
/* In place of that, for a whole corpus that passed. `examples` has its expected findings in detail.
 */
void wk_write_introduction(FILE *out, const struct wk_report *report,
                           const struct wk_report *examples, const struct wk_style *style);
/* The last lines of the text: what was not checked, and the result. */
void wk_write_summary(FILE *out, const struct wk_report *report, const struct wk_style *style);
/* The same without colour, for other formats to carry. The caller frees it. */
char *wk_summary_text(const struct wk_report *report, const struct wk_style *style);
void wk_write_json(FILE *out, const struct wk_report *report, const struct wk_style *style);
void wk_write_html(FILE *out, const struct wk_report *report, const struct wk_style *style);
void wk_write_junit(FILE *out, const struct wk_report *report, const struct wk_style *style);
void wk_write_sarif(FILE *out, const struct wk_report *report, const struct wk_style *style);

/* One report from those of all shards, as wk_load_shards gives them. It is not yet assessed. */
struct wk_report *wk_report_from_shards(const json_t *shards, struct wk_error *error);

/* The command that explains one step of a run, which the caller frees; NULL if the run's input or
 * walker exists only in a library user's memory. The input may have changed by then, so the command
 * says which address to look for, unless `blamed` is 0. */
char *wk_explain_command(const struct wk_run *run, uint64_t step, uint64_t blamed,
                         const struct wk_style *style);
/* The same for a finding. */
char *wk_finding_command(const struct wk_run *run, const struct wk_finding *finding,
                         const struct wk_style *style);

#endif
