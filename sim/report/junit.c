/* JUnit XML: a suite for each walker, and a case for each run. It fails when the command does. */
#include "report/grid.h"
#include "report/page.h"
#include "result/run.h"
#include "result/text.h"

#include <inttypes.h>

enum junit_outcome {
    PASSED,
    FAILURE,
    ERROR,
    SKIPPED,
    OUTCOME_COUNT,
};

static void put_escaped(FILE *out, const char *printable)
{
    for (const char *at = printable; *at; at++) {
        if (strchr("<>&\"'", *at))
            fprintf(out, "&#%d;", *at);
        else
            fputc(*at, out);
    }
}

static void put_attribute(FILE *out, const char *name, const char *value)
{
    char *printable = wk_printable(value ? value : "");
    fprintf(out, " %s=\"", name);
    put_escaped(out, printable);
    fputc('"', out);
    free(printable);
}

static void put_totals(FILE *out, const size_t totals[OUTCOME_COUNT])
{
    fprintf(out, " tests=\"%zu\" failures=\"%zu\" errors=\"%zu\"",
            totals[PASSED] + totals[FAILURE] + totals[ERROR] + totals[SKIPPED], totals[FAILURE],
            totals[ERROR]);
}

/* Jenkins' xUnit takes `skipped` here, but refuses it on <testsuites>. */
static void open_suite(FILE *out, const char *name, const size_t totals[OUTCOME_COUNT])
{
    fputs("  <testsuite", out);
    put_attribute(out, "name", name);
    put_totals(out, totals);
    fprintf(out, " skipped=\"%zu\">\n", totals[SKIPPED]);
}

static enum junit_outcome outcome_of(const struct wk_report *report, const struct wk_run *run)
{
    struct wk_counts counts = {0};
    wk_count_findings(report, run, &counts);
    if (counts.unexpected || counts.unmet)
        return FAILURE;
    if (run->status == WK_RUN_INCOMPLETE)
        return ERROR;
    return run->checked > run->verdicts[WK_DECLINED] ? PASSED : SKIPPED;
}

/* The findings as the text report words them. */
static char *failure_text(const struct wk_report *report, struct wk_run *run,
                          const struct wk_style *style)
{
    struct wk_text_stream stream;
    const struct wk_style plain = {
        .program = style->program, .max_shown = style->max_shown, .unfolds = true};
    const struct wk_page page = {wk_text_stream_open(&stream), &plain};
    wk_page_findings(&page, &(struct wk_report){.runs = {&run, 1, 1}, .limits = report->limits});
    for (size_t i = 0; i < run->unmet_count; i++)
        wk_line(&page, WK_INK_PLAIN, "not met: %s", run->unmet[i]);
    if (run->status == WK_RUN_INCOMPLETE && run->reason)
        wk_line(&page, WK_INK_PLAIN, "incomplete: %s", run->reason);
    return wk_text_stream_close(&stream);
}

static void put_failure(FILE *out, const struct wk_report *report, struct wk_run *run,
                        const struct wk_style *style)
{
    struct wk_counts counts = {0};
    wk_count_findings(report, run, &counts);
    fprintf(out,
            "      <failure type=\"finding\" message=\"%" PRIu64 " unexpected finding%s, %" PRIu64
            " expectation%s not met\">",
            counts.unexpected, wk_plural(counts.unexpected), counts.unmet, wk_plural(counts.unmet));
    char *text = failure_text(report, run, style);
    put_escaped(out, text);
    free(text);
    fputs("</failure>\n", out);
}

static void put_output(FILE *out, struct wk_run *run, const struct wk_style *style)
{
    struct wk_text_stream stream;
    const struct wk_page page = {wk_text_stream_open(&stream),
                                 &(struct wk_style){.max_shown = style->max_shown}};
    wk_page_caveats(&page, run->checked, run->partly_judged, run->excused);
    wk_page_notes(&page, &(struct wk_report){.runs = {&run, 1, 1}});
    char *remarks = wk_text_stream_close(&stream);
    fprintf(
        out, "      <system-out>%" PRIu64 " checked, %" PRIu64 " %s, %" PRIu64 " declined%s%s",
        run->checked, run->verdicts[WK_EXACT], wk_word_for_exact(run), run->verdicts[WK_DECLINED],
        run->sampled ? "; sampled: not every instruction was checked" : "", *remarks ? "\n" : "");
    put_escaped(out, remarks);
    fputs("</system-out>\n", out);
    free(remarks);
}

/* Jenkins shows the attribute, and GitLab the text. */
static void put_message(FILE *out, const char *element, const char *message)
{
    fprintf(out, "      <%s", element);
    put_attribute(out, "message", message);
    char *printable = wk_printable(message ? message : "");
    fputc('>', out);
    put_escaped(out, printable);
    fprintf(out, "</%s>\n", element);
    free(printable);
}

static void open_case(FILE *out, const char *group, const char *name)
{
    fputs("    <testcase", out);
    put_attribute(out, "classname", group);
    put_attribute(out, "name", name);
    fputs(">\n", out);
}

static void put_run(FILE *out, const struct wk_report *report, struct wk_run *run,
                    const struct wk_style *style)
{
    char *group = wk_format("%s.%s", run->walker, run->arch);
    open_case(out, group, run->input);
    free(group);
    const enum junit_outcome outcome = outcome_of(report, run);
    if (outcome == FAILURE)
        put_failure(out, report, run, style);
    else if (outcome == ERROR)
        put_message(out, "error", run->reason);
    else if (outcome == SKIPPED)
        put_message(out, "skipped", run->reason ? run->reason : "nothing was checked");
    if (run->checked || run->note_count)
        put_output(out, run, style);
    fputs("    </testcase>\n", out);
}

static void put_walker(FILE *out, const struct wk_report *report, const char *walker,
                       const struct wk_style *style)
{
    size_t totals[OUTCOME_COUNT] = {0};
    WK_EACH (run, &report->runs)
        totals[outcome_of(report, *run)] += strcmp((*run)->walker, walker) == 0;
    open_suite(out, walker, totals);
    WK_EACH (run, &report->runs)
        if (strcmp((*run)->walker, walker) == 0)
            put_run(out, report, *run, style);
    fputs("  </testsuite>\n", out);
}

/* What is said of the whole check. */
static void put_summary(FILE *out, const struct wk_report *report, const struct wk_style *style)
{
    open_suite(out, "walkcheck", (size_t[OUTCOME_COUNT]){[ERROR] = report->shortfalls.count});
    WK_EACH (shortfall, &report->shortfalls) {
        open_case(out, "walkcheck.incomplete", *shortfall);
        put_message(out, "error", *shortfall);
        fputs("    </testcase>\n", out);
    }
    char *summary = wk_summary_text(report, style);
    fputs("    <system-out>", out);
    put_escaped(out, summary);
    fputs("</system-out>\n  </testsuite>\n", out);
    free(summary);
}

void wk_write_junit(FILE *out, const struct wk_report *report, const struct wk_style *style)
{
    size_t totals[OUTCOME_COUNT] = {[ERROR] = report->shortfalls.count};
    WK_EACH (run, &report->runs)
        totals[outcome_of(report, *run)]++;
    fputs("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"walkcheck\"", out);
    put_totals(out, totals);
    fputs(">\n", out);
    struct wk_grid *grid = wk_grid_create(report);
    WK_EACH (walker, &grid->walkers)
        put_walker(out, report, *walker, style);
    wk_grid_destroy(grid);
    put_summary(out, report, style);
    fputs("</testsuites>\n", out);
}
