/* Every warning and every incomplete state reaches every format. The browser's tests show that the
 * HTML report displays the lines which are found in its data here. */
#include "result/run.h"
#include "support/reports.h"
#include "support/test.h"

enum warning {
    NONE,
    ENDED_EARLY,
    ALL_DECLINED,
    TOO_MANY_DECLINED,
    LOW_COVERAGE,
    NOTHING_CHECKED,
    WALKER_APPLIES_NOWHERE,
    NOT_APPLICABLE,
    UNMATCHED_PATTERN,
    UNMET,
    BASELINED,
    GONE,
    REPORT_NOTE,
    RUN_NOTE,
    PARTLY_JUDGED,
    EXCUSED,
    SAMPLED,
    GUEST_FAILED,
    ONE_SHARD,
    WARNING_COUNT,
};

static const struct {
    const char *words;
    const char *json; /* if it differs */
    bool is_incomplete;
} expected[WARNING_COUNT] = {
    [ENDED_EARLY] = {"interrupted at step 9", NULL, true},
    [ALL_DECLINED] = {"declined every sample", NULL, true},
    [TOO_MANY_DECLINED] = {"--max-declined is 10", NULL, true},
    [LOW_COVERAGE] = {"--min-coverage is 90", NULL, true},
    [NOTHING_CHECKED] = {"checked nothing", NULL, true},
    [WALKER_APPLIES_NOWHERE] = {"applies to no input", NULL, true},
    [NOT_APPLICABLE] = {"not applicable", "not-applicable"},
    [UNMATCHED_PATTERN] = {"no function matches"},
    [UNMET] = {"a.wk:3: expect more"},
    [BASELINED] = {"1 in the baseline", "\"baselined\": true"},
    [GONE] = {"x64 cfi truncated old"},
    [REPORT_NOTE] = {"no baseline was written"},
    [RUN_NOTE] = {"only survival counts"},
    [PARTLY_JUDGED] = {"partly-judged"},
    [EXCUSED] = {"excused"},
    [SAMPLED] = {"not every instruction", "\"sampled\": true"},
    [GUEST_FAILED] = {"exited with status 7", "\"guest-status\": 7"},
    [ONE_SHARD] = {"Shard 2/3", "\"index\": 2, \"count\": 3"},
};

static void *list_of(void *item)
{
    return wk_copy(&item, sizeof item);
}

static void change_run(struct wk_run *run, enum warning warning)
{
    if (warning == ENDED_EARLY) {
        run->status = WK_RUN_INCOMPLETE;
        run->reason = wk_strdup(expected[warning].words);
    } else if (warning == LOW_COVERAGE) {
        const struct wk_function_coverage half = {wk_strdup("f"), .instructions = 8, .checked = 4};
        run->coverage = list_of(wk_copy(&half, sizeof half));
        run->coverage_count = 1;
    } else if (warning == UNMATCHED_PATTERN) {
        run->unmatched = list_of(wk_strdup("typo"));
        run->unmatched_count = 1;
        run->steps = 4;
    } else if (warning == UNMET) {
        run->unmet = list_of(wk_strdup(expected[warning].words));
        run->unmet_count = 1;
    } else if (warning == BASELINED) {
        struct wk_finding *finding = add_finding(run, WK_TRUNCATED, "f");
        finding->expected = finding->baselined = true;
    } else if (warning == RUN_NOTE) {
        wk_run_add_note(run, &(struct wk_note){.kind = text_of("survival-only"),
                                               .text = text_of("%s", expected[warning].words)});
    }
    run->partly_judged = warning == PARTLY_JUDGED;
    run->excused = warning == EXCUSED;
    run->sampled = warning == SAMPLED;
    run->guest_exited = true;
    run->guest_status = warning == GUEST_FAILED ? 7 : 0;
}

static struct wk_report *report_with(enum warning warning)
{
    struct wk_report *report = new_report();
    const bool declines = warning == ALL_DECLINED || warning == TOO_MANY_DECLINED;
    const bool is_idle = warning == ALL_DECLINED || warning == NOTHING_CHECKED;
    change_run(add_run(report, "a", "x64", "cfi", is_idle ? 0 : 4, declines ? 4 : 0), warning);
    if (warning == NOT_APPLICABLE || warning == WALKER_APPLIES_NOWHERE)
        add_run(report, "a", "x64", "dart", 0, 0)->status = WK_RUN_NOT_APPLICABLE;
    if (warning == WALKER_APPLIES_NOWHERE)
        WK_APPEND(&report->named_walkers, wk_strdup("dart"));
    if (warning == GONE || warning == REPORT_NOTE) {
        wk_strings *lines = warning == GONE ? &report->gone : &report->notes;
        WK_APPEND(lines, wk_strdup(expected[warning].words));
    }
    if (warning == ONE_SHARD)
        report->shard = (struct wk_shard){.index = 2, .count = 3};
    report->limits.max_declined = 10;
    report->limits.min_coverage = warning == LOW_COVERAGE ? 90 : 0;
    return report;
}

/* What a reader of the format is shown. */
static const char *shown(struct wk_report *report, enum wk_format format)
{
    const char *text = rendered(report, wk_format_names[format]);
    if (format == WK_FORMAT_JUNIT)
        return must_run("xmllint --xpath 'string(/)' %s", scratch_file("report", text));
    if (format != WK_FORMAT_HTML)
        return text;
    return must_run("python3 -Sc 'import base64, json, sys, zlib\n"
                    "data = sys.stdin.read().split(\"octet-stream\\\">\")[1].split(\"<\")[0]\n"
                    "print(json.loads(zlib.decompress(base64.b64decode(data)))[\"summary\"])' <%s",
                    scratch_file("report", text));
}

static void every_warning_is_in_every_format_and_only_when_it_applies(void **state)
{
    need_program("xmllint");
    need_program("python3");
    for (enum wk_format format = 0; format < WK_FORMAT_COUNT; format++) {
        const char *clean = NULL;
        for (enum warning warning = NONE; warning < WARNING_COUNT; warning++) {
            struct wk_report *report = report_with(warning);
            const char *text = shown(report, format);
            const char *json = format == WK_FORMAT_JSON ? expected[warning].json : NULL;
            const char *words = json ? json : expected[warning].words;
            if (warning == NONE)
                clean = text;
            else if (!strstr(text, words) || strstr(clean, words))
                fail_msg("%s: \"%s\" should be in only the first of:\n%s\n%s",
                         wk_format_names[format], words, text, clean);
            wk_report_destroy(report);
        }
    }
}

static void an_incomplete_check_passes_in_no_format(void **state)
{
    for (enum warning warning = NONE; warning < WARNING_COUNT; warning++) {
        struct wk_report *report = report_with(warning);
        const char *const signs[][2] = {{"text", "INCOMPLETE"},
                                        {"json", "\"exit\": 3"},
                                        {"junit", "<error "},
                                        {"sarif", "\"executionSuccessful\": false"}};
        for (size_t i = 0; i < WK_COUNT(signs); i++)
            assert_int_equal(strstr(rendered(report, signs[i][0]), signs[i][1]) != NULL,
                             expected[warning].is_incomplete);
        wk_report_destroy(report);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_warning_is_in_every_format_and_only_when_it_applies),
        cmocka_unit_test(an_incomplete_check_passes_in_no_format),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
