/* The runs of one check, and what follows from them. */
#ifndef WK_REPORT_REPORT_H
#define WK_REPORT_REPORT_H

#include "base/alloc.h"
#include "report/shard.h"

#include <walkcheck/walkcheck.h>

typedef WK_ARRAY(char *) wk_strings;
void wk_strings_clear(wk_strings *strings);
/* In exactly this spelling. */
bool wk_strings_have(const wk_strings *strings, const char *text);
/* Takes `text`, and frees it if it is there already. */
void wk_strings_add_new(wk_strings *strings, char *text);

/* What fails a check, besides findings and incomplete runs. */
struct wk_limits {
    bool fail_on_guard;
    double max_declined; /* percent; 100 still refuses a walker that declined everything */
    double min_coverage; /* percent */
};

struct wk_report {
    WK_ARRAY(struct wk_run *) runs;
    struct wk_shard shard;
    struct wk_limits limits;
    wk_strings named_walkers; /* asked for, so each must check something */
    wk_strings walker_order;  /* of rows in tables, after the walkers that it lacks */
    wk_strings notes;
    wk_strings gone; /* baseline entries that no longer occur */

    /* Filled in by wk_report_assess. */
    wk_strings shortfalls; /* ways in which too little was checked */
    enum wk_status status;
};

/* Puts the runs in the order of the plan, whichever worker or shard ended first. */
void wk_report_sort(struct wk_report *report);
/* Decides the status, once the runs are all there and any baseline is applied. */
void wk_report_assess(struct wk_report *report);
/* After that: whether too little was checked, even if findings decide the status. */
bool wk_report_is_incomplete(const struct wk_report *report);

#define WK_SHORTFALL(report, ...) WK_APPEND(&(report)->shortfalls, wk_format(__VA_ARGS__))

/* Adds a shortfall if a walker declined all its walks on an architecture, or too many. */
void wk_assess_declines(wk_strings *shortfalls, const char *walker, const char *arch,
                        uint64_t declined, uint64_t checked, double max_percent);

struct wk_counts {
    uint64_t unexpected; /* with the guard's, where those fail the check */
    uint64_t expected;
    uint64_t baselined;
    uint64_t unmet;
};

/* Adds one run's findings to `counts`. */
void wk_count_findings(const struct wk_report *report, const struct wk_run *run,
                       struct wk_counts *counts);

struct wk_coverage_total {
    uint64_t instructions;
    uint64_t checked;
};

struct wk_coverage_total wk_total_coverage(const struct wk_run *run);

/* "100", "62.5", "<0.1", ">99.9": never rounded to all or nothing. */
struct wk_percent {
    char text[8];
};

struct wk_percent wk_percent(uint64_t part, uint64_t whole);

#endif
