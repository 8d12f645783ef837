/* The exit status, and every way in which a check can pass without having checked enough. */
#include "report/grid.h"

void wk_assess_declines(wk_strings *shortfalls, const char *walker, const char *arch,
                        uint64_t declined, uint64_t checked, double max_percent)
{
    if (declined && declined == checked)
        WK_APPEND(
            shortfalls,
            wk_format("%s declined every sample on %s, so it checked nothing there", walker, arch));
    else if (100.0 * (double)declined > max_percent * (double)checked)
        WK_APPEND(shortfalls,
                  wk_format("%s declined %s%% of samples on %s; --max-declined is %g", walker,
                            wk_percent(declined, checked).text, arch, max_percent));
}

static const char *why_nothing(const struct wk_report *report, const char *walker)
{
    WK_EACH (item, &report->runs) {
        const struct wk_run *run = *item;
        if (strcmp(run->walker, walker) != 0 || (!run->steps && run->status != WK_RUN_COMPLETE))
            continue;
        return !run->is_audit        ? "no instruction that ran was in scope"
               : run->coverage_count ? "no instruction was reached, and --coverage says why"
                                     : "there is no machine code, or none in scope";
    }
    return "none of its runs got started";
}

static void assess_walker(struct wk_report *report, const struct wk_grid *grid, size_t index)
{
    const char *walker = grid->walkers.items[index];
    const struct wk_cell row = wk_grid_row(grid, index);
    if (!row.runs && wk_strings_have(&report->named_walkers, walker))
        WK_SHORTFALL(report, "%s applies to no input, so it checked nothing: %s", walker,
                     row.reason ? row.reason : "no reason given");
    for (size_t arch = 0; arch < grid->archs.count; arch++) {
        const struct wk_cell *cell = wk_grid_cell(grid, index, arch);
        wk_assess_declines(&report->shortfalls, walker, grid->archs.items[arch], cell->declined,
                           cell->checked, report->limits.max_declined);
    }
    if (row.runs && !row.checked)
        WK_SHORTFALL(report, "%s checked nothing: %s", walker, why_nothing(report, walker));
}

static void assess_coverage(struct wk_report *report, const struct wk_run *run)
{
    const struct wk_coverage_total total = wk_total_coverage(run);
    if (100.0 * (double)total.checked < report->limits.min_coverage * (double)total.instructions)
        WK_SHORTFALL(report,
                     "%s checked %s%% of the instructions of %s on %s; --min-coverage is %g",
                     run->walker, wk_percent(total.checked, total.instructions).text, run->input,
                     run->arch, report->limits.min_coverage);
}

/* An option may leave some scenarios of many unchecked, but each real program must be checked. */
static void assess_program(struct wk_report *report, const struct wk_grid *grid,
                           const struct wk_run *run)
{
    if (run->scenario || run->status != WK_RUN_COMPLETE ||
        run->checked > run->verdicts[WK_DECLINED])
        return;
    for (size_t i = 0; i < grid->walkers.count; i++) {
        const struct wk_cell row = wk_grid_row(grid, i);
        if (strcmp(grid->walkers.items[i], run->walker) == 0 && row.checked > row.declined)
            WK_SHORTFALL(report, "%s checked nothing in %s", run->walker, run->input);
    }
}

static bool is_unmatched(const struct wk_run *run, const char *pattern)
{
    for (size_t i = 0; i < run->unmatched_count; i++)
        if (strcmp(run->unmatched[i], pattern) == 0)
            return true;
    return false;
}

static void assess_pattern(struct wk_report *report, const char *pattern)
{
    WK_EACH (run, &report->runs)
        if ((*run)->steps && !is_unmatched(*run, pattern))
            return;
    wk_strings_add_new(report->limits.min_coverage > 0 ? &report->shortfalls : &report->notes,
                       wk_format("--only: no function matches '%s'", pattern));
}

/* A pattern may be meant for another input, and so for another shard. */
static void assess_patterns(struct wk_report *report)
{
    WK_EACH (run, &report->runs) {
        for (size_t i = 0; report->shard.count <= 1 && i < (*run)->unmatched_count; i++)
            assess_pattern(report, (*run)->unmatched[i]);
        if ((*run)->steps)
            return;
    }
}

bool wk_report_is_incomplete(const struct wk_report *report)
{
    WK_EACH (run, &report->runs)
        if ((*run)->status == WK_RUN_INCOMPLETE)
            return true;
    return report->shortfalls.count > 0;
}

void wk_report_assess(struct wk_report *report)
{
    wk_strings_clear(&report->shortfalls);
    struct wk_grid *grid = wk_grid_create(report);
    for (size_t i = 0; i < grid->walkers.count; i++)
        assess_walker(report, grid, i);

    struct wk_counts counts = {0};
    bool checked = false;
    WK_EACH (run, &report->runs) {
        wk_count_findings(report, *run, &counts);
        assess_coverage(report, *run);
        assess_program(report, grid, *run);
        checked |= (*run)->checked > 0;
    }
    wk_grid_destroy(grid);
    assess_patterns(report);
    if (!checked && !report->shortfalls.count) {
        const char *reason = report->runs.count ? report->runs.items[0]->reason : NULL;
        WK_SHORTFALL(report, "nothing was checked: %s",
                     reason ? reason : "there was nothing to run");
    }

    if (counts.unexpected || counts.unmet)
        report->status = WK_STATUS_FINDINGS;
    else
        report->status = wk_report_is_incomplete(report) ? WK_STATUS_INCOMPLETE : WK_STATUS_OK;
}
