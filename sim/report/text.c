/* The text report: tables, findings, what was not checked, and the result. */
#include "report/page.h"

#include <inttypes.h>

static void print_unmet(const struct wk_page *page, const struct wk_report *report)
{
    uint64_t seen = 0;
    WK_EACH (run, &report->runs) {
        for (size_t i = 0; i < (*run)->unmet_count; i++) {
            if (!wk_page_has_room(page, &seen))
                continue;
            wk_say(page, WK_INK_BAD, "not met: ");
            wk_line(page, WK_INK_PLAIN, "%s (%s on %s)", (*run)->unmet[i], (*run)->walker,
                    (*run)->arch);
        }
    }
    wk_page_mention_rest(page, seen, "expectations not met");
}

static bool same_program(const struct wk_run *a, const struct wk_run *b)
{
    return a && strcmp(a->input, b->input) == 0 && strcmp(a->arch, b->arch) == 0;
}

static const char *reason_of(const struct wk_run *run)
{
    return run->reason ? run->reason : "no reason given";
}

static void print_incomplete(const struct wk_page *page, const struct wk_report *report)
{
    uint64_t seen = 0;
    const struct wk_run *last = NULL;
    WK_EACH (run, &report->runs) {
        if ((*run)->status != WK_RUN_INCOMPLETE ||
            (same_program(last, *run) && strcmp(reason_of(last), reason_of(*run)) == 0))
            continue;
        last = *run;
        if (wk_page_has_room(page, &seen)) {
            wk_say(page, WK_INK_WARNING, "incomplete: ");
            wk_line(page, WK_INK_PLAIN, "%s on %s: %s", last->input, last->arch, reason_of(last));
        }
    }
    wk_page_mention_rest(page, seen, "incomplete programs");
}

static void print_failed_guests(const struct wk_page *page, const struct wk_report *report)
{
    const struct wk_run *last = NULL;
    WK_EACH (run, &report->runs) {
        if (!(*run)->guest_exited || !(*run)->guest_status || same_program(last, *run))
            continue;
        last = *run;
        wk_say(page, WK_INK_WARNING, "note: ");
        wk_line(page, WK_INK_PLAIN, "%s exited with status %" PRId32, last->input,
                last->guest_status);
    }
}

static void print_list(const struct wk_page *page, const char *label, const wk_strings *lines)
{
    uint64_t seen = 0;
    WK_EACH (line, lines) {
        if (wk_page_has_room(page, &seen)) {
            wk_say(page, WK_INK_WARNING, "%s: ", label);
            wk_line(page, WK_INK_PLAIN, "%s", *line);
        }
    }
    wk_page_mention_rest(page, seen, "like these");
}

static void print_extent(const struct wk_page *page, const struct wk_report *report)
{
    uint64_t checked = 0;
    uint64_t partly_judged = 0;
    uint64_t excused = 0;
    uint64_t sampled = 0;
    uint64_t not_applicable = 0;
    WK_EACH (run, &report->runs) {
        checked += (*run)->checked;
        partly_judged += (*run)->partly_judged;
        excused += (*run)->excused;
        sampled += (*run)->sampled;
        not_applicable += (*run)->status == WK_RUN_NOT_APPLICABLE;
    }
    const uint64_t runs = report->runs.count - not_applicable;
    if (report->shard.count > 1)
        wk_say(page, WK_INK_PLAIN, "Shard %" PRIu32 "/%" PRIu32 ": ", report->shard.index,
               report->shard.count);
    wk_say(page, WK_INK_PLAIN, "%" PRIu64 " walk%s checked in %" PRIu64 " run%s", checked,
           wk_plural(checked), runs, wk_plural(runs));
    if (not_applicable)
        wk_say(page, WK_INK_PLAIN, "; %" PRIu64 " more not applicable", not_applicable);
    wk_line(page, WK_INK_PLAIN, ".");
    wk_page_caveats(page, checked, partly_judged, excused);
    if (sampled)
        wk_line(page, WK_INK_WARNING,
                "%" PRIu64 " run%s sampled: not every instruction was checked.", sampled,
                sampled == 1 ? " was" : "s were");
}

static void print_result(const struct wk_page *page, const struct wk_report *report)
{
    struct wk_counts counts = {0};
    uint64_t partly_judged = 0;
    WK_EACH (run, &report->runs) {
        wk_count_findings(report, *run, &counts);
        partly_judged += (*run)->partly_judged;
    }
    if (report->status == WK_STATUS_OK)
        wk_say(page, partly_judged ? WK_INK_WARNING : WK_INK_GOOD, "PASSED");
    else if (report->status == WK_STATUS_FINDINGS)
        wk_say(page, WK_INK_BAD, "FAILED");
    else
        wk_say(page, WK_INK_WARNING, "INCOMPLETE");
    wk_say(page, WK_INK_PLAIN, ": %" PRIu64 " unexpected finding%s", counts.unexpected,
           wk_plural(counts.unexpected));
    if (counts.expected)
        wk_say(page, WK_INK_PLAIN, ", %" PRIu64 " that scenarios expect", counts.expected);
    if (counts.baselined)
        wk_say(page, WK_INK_PLAIN, ", %" PRIu64 " in the baseline", counts.baselined);
    if (counts.unmet)
        wk_say(page, WK_INK_PLAIN, ", %" PRIu64 " expectation%s not met", counts.unmet,
               wk_plural(counts.unmet));
    if (partly_judged)
        wk_say(page, WK_INK_WARNING, "; %" PRIu64 " walk%s only partly-judged", partly_judged,
               wk_plural(partly_judged));
    wk_line(page, WK_INK_PLAIN, ".");
}

void wk_write_summary(FILE *out, const struct wk_report *report, const struct wk_style *style)
{
    const struct wk_page page = {out, style};
    print_unmet(&page, report);
    print_incomplete(&page, report);
    print_list(&page, "incomplete", &report->shortfalls);
    print_list(&page, "gone from this run, though in the baseline", &report->gone);
    print_list(&page, "note", &report->notes);
    wk_page_notes(&page, report);
    print_failed_guests(&page, report);
    print_extent(&page, report);
    print_result(&page, report);
}

void wk_write_text(FILE *out, const struct wk_report *report, const struct wk_style *style)
{
    const struct wk_page page = {out, style};
    wk_page_tables(&page, report);
    wk_page_coverage(&page, report);
    wk_page_findings(&page, report);
    wk_page_folded(&page, report);
    wk_page_suggestions(&page, report);
    wk_end_line(&page);
    wk_write_summary(out, report, style);
}
