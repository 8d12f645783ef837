#include "support/reports.h"

#include "support/test.h"

#define GROW(owner, array, count)                                                                  \
    ((owner)->array = wk_resize((owner)->array, (owner)->count + 1, sizeof(void *)),               \
     (owner)->array[(owner)->count++] = wk_zalloc(1, sizeof **(owner)->array))

struct wk_report *new_report(void)
{
    struct wk_report *report = WK_NEW(struct wk_report);
    report->shard = (struct wk_shard){.index = 1, .count = 1};
    report->limits.max_declined = 100;
    return report;
}

struct wk_run *add_run(struct wk_report *report, const char *input, const char *arch,
                       const char *walker, uint64_t exact, uint64_t declined)
{
    const struct wk_run run = {.input = wk_strdup(input),
                               .arch = wk_strdup(arch),
                               .runtime = wk_strdup("native"),
                               .walker = wk_strdup(walker),
                               .checked = exact + declined,
                               .verdicts = {[WK_EXACT] = exact, [WK_DECLINED] = declined},
                               .order = report->runs.count};
    return WK_APPEND(&report->runs, wk_copy(&run, sizeof run));
}

struct wk_finding *add_finding(struct wk_run *run, enum wk_verdict verdict, const char *function)
{
    struct wk_finding *finding = GROW(run, findings, finding_count);
    *finding = (struct wk_finding){.verdict = verdict,
                                   .function = wk_strdup(function),
                                   .first = 4,
                                   .last = 8,
                                   .offset = 4,
                                   .count = 1,
                                   .step = 7};
    run->verdicts[verdict]++;
    run->checked++;
    return finding;
}

struct wk_guard_finding *add_false_positive(struct wk_run *run, const char *function)
{
    struct wk_guard_finding *finding = GROW(run, guard_findings, guard_finding_count);
    *finding = (struct wk_guard_finding){.outcome = WK_GUARD_FALSE_POSITIVE,
                                         .function = wk_strdup(function),
                                         .count = 1,
                                         .location = wk_strdup("[sp+8]"),
                                         .value = 0x4010,
                                         .cause = wk_strdup("Smi")};
    run->has_guard = true;
    run->guard[WK_GUARD_FALSE_POSITIVE]++;
    return finding;
}

enum wk_status status_of(struct wk_report *report)
{
    wk_report_assess(report);
    return report->status;
}

char *rendered(struct wk_report *report, const char *format)
{
    wk_report_assess(report);
    char *text = wk_report_render(report, format);
    char *kept = text_of("%s", text);
    free(text);
    return kept;
}
