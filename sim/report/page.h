/* The parts of the text report. Whatever a user named goes out through wk_say. */
#ifndef WK_REPORT_PAGE_H
#define WK_REPORT_PAGE_H

#include "report/formats.h"

enum wk_ink {
    WK_INK_PLAIN,
    WK_INK_BOLD,
    WK_INK_FAINT,
    WK_INK_GOOD,
    WK_INK_WARNING,
    WK_INK_BAD,
};

struct wk_page {
    FILE *out;
    const struct wk_style *style;
};

/* Prints text with no control character left in it, so a line ends only with wk_line. */
__attribute__((format(printf, 3, 4))) void wk_say(const struct wk_page *page, enum wk_ink ink,
                                                  const char *format, ...);
/* The same, and ends the line. */
#define wk_line(page, ...) (wk_say((page), __VA_ARGS__), wk_end_line(page))
void wk_end_line(const struct wk_page *page);

/* Prints a symbol, demangled. */
void wk_say_symbol(const struct wk_page *page, enum wk_ink ink, const char *symbol);

/* How many columns wk_say takes for the text, at one for each character. */
int wk_columns(const char *text);
/* "s", unless the count is 1. */
const char *wk_plural(uint64_t count);

/* Counts one more item of a list, and says whether there is still room to show it. */
bool wk_page_has_room(const struct wk_page *page, uint64_t *seen);
void wk_page_mention_rest(const struct wk_page *page, uint64_t seen, const char *what);

/* A line for each count that is not 0. */
void wk_page_caveats(const struct wk_page *page, uint64_t checked, uint64_t partly_judged,
                     uint64_t excused);

void wk_page_notes(const struct wk_page *page, const struct wk_report *report);
void wk_page_tables(const struct wk_page *page, const struct wk_report *report);
void wk_page_coverage(const struct wk_page *page, const struct wk_report *report);
/* For audits. */
void wk_page_unreached(const struct wk_page *page, const struct wk_run *run);
void wk_page_suggestions(const struct wk_page *page, const struct wk_report *report);
void wk_page_findings(const struct wk_page *page, const struct wk_report *report);
/* Whether the finding is left to wk_page_folded. */
bool wk_page_folds(const struct wk_page *page, const struct wk_finding *finding);
void wk_page_folded(const struct wk_page *page, const struct wk_report *report);
void wk_page_finding(const struct wk_page *page, const struct wk_run *run,
                     const struct wk_finding *finding);
void wk_page_guard_finding(const struct wk_page *page, const struct wk_run *run,
                           const struct wk_guard_finding *finding);

#endif
