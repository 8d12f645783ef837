#include "report/report.h"

#include "base/names.h"
#include "result/run.h"

#include <stdio.h>

void wk_strings_clear(wk_strings *strings)
{
    WK_EACH (text, strings)
        free(*text);
    free(strings->items);
    *strings = (wk_strings){0};
}

bool wk_strings_have(const wk_strings *strings, const char *text)
{
    WK_EACH (held, strings)
        if (strcmp(*held, text) == 0)
            return true;
    return false;
}

void wk_strings_add_new(wk_strings *strings, char *text)
{
    if (wk_strings_have(strings, text))
        free(text);
    else
        WK_APPEND(strings, text);
}

void wk_report_destroy(struct wk_report *report)
{
    if (!report)
        return;
    WK_EACH (run, &report->runs)
        wk_run_destroy(*run);
    free(report->runs.items);
    wk_strings_clear(&report->named_walkers);
    wk_strings_clear(&report->walker_order);
    wk_strings_clear(&report->notes);
    wk_strings_clear(&report->gone);
    wk_strings_clear(&report->shortfalls);
    free(report);
}

static int compare_order(const void *left, const void *right)
{
    return WK_ORDER((*(struct wk_run *const *)left)->order,
                    (*(struct wk_run *const *)right)->order);
}

void wk_report_sort(struct wk_report *report)
{
    WK_SORT(&report->runs, compare_order);
}

const char *wk_verdict_name(enum wk_verdict verdict)
{
    return verdict < WK_VERDICT_COUNT ? wk_verdict_names[verdict] : NULL;
}

enum wk_status wk_report_status(const struct wk_report *report)
{
    return report ? report->status : WK_STATUS_BAD_INPUT;
}

uint64_t wk_report_count(const struct wk_report *report, enum wk_verdict verdict)
{
    uint64_t count = 0;
    WK_EACH (run, &report->runs)
        count += verdict < WK_VERDICT_COUNT ? (*run)->verdicts[verdict] : 0;
    return count;
}

size_t wk_report_run_count(const struct wk_report *report)
{
    return report->runs.count;
}

const struct wk_run *wk_report_run(const struct wk_report *report, size_t index)
{
    return index < report->runs.count ? report->runs.items[index] : NULL;
}

static void count_one(bool expected, bool baselined, struct wk_counts *counts)
{
    counts->unexpected += !expected;
    counts->expected += expected && !baselined;
    counts->baselined += baselined;
}

void wk_count_findings(const struct wk_report *report, const struct wk_run *run,
                       struct wk_counts *counts)
{
    for (size_t i = 0; i < run->finding_count; i++)
        count_one(run->findings[i]->expected, run->findings[i]->baselined, counts);
    for (size_t i = 0; report->limits.fail_on_guard && i < run->guard_finding_count; i++)
        count_one(run->guard_findings[i]->expected, run->guard_findings[i]->baselined, counts);
    counts->unmet += run->unmet_count;
}

struct wk_coverage_total wk_total_coverage(const struct wk_run *run)
{
    struct wk_coverage_total total = {0};
    for (size_t i = 0; i < run->coverage_count; i++) {
        total.instructions += run->coverage[i]->instructions;
        total.checked += run->coverage[i]->checked;
    }
    return total;
}

struct wk_percent wk_percent(uint64_t part, uint64_t whole)
{
    if (!part)
        return (struct wk_percent){"0"};
    if (part >= whole)
        return (struct wk_percent){"100"};
    const double share = 100.0 * (double)part / (double)whole;
    if (share < 0.1)
        return (struct wk_percent){"<0.1"};
    if (share > 99.9)
        return (struct wk_percent){">99.9"};
    struct wk_percent percent;
    snprintf(percent.text, sizeof percent.text, "%.1f", share);
    return percent;
}
