#include "base/random.h"
#include "report/baseline.h"
#include "support/reports.h"
#include "support/test.h"

#define HEAD "walkcheck-baseline 1\n"

static void apply(struct wk_report *report, const char *text)
{
    struct wk_error error;
    struct wk_baseline *baseline = wk_baseline_parse("known", text, strlen(text), &error);
    if (!baseline)
        fail_msg("%s", error.message);
    wk_baseline_apply(baseline, report);
    wk_baseline_destroy(baseline);
}

static enum wk_status status_under(const char *text)
{
    struct wk_report *report = new_report();
    add_finding(add_run(report, "prog", "x64", "cfi", 9, 0), WK_TRUNCATED, "caf\xc3\xa9");
    apply(report, text);
    const enum wk_status status = status_of(report);
    wk_report_destroy(report);
    return status;
}

static void files_as_people_save_them(void **state)
{
    static const char *const same[] = {
        HEAD "x64 cfi truncated caf\xc3\xa9\n",
        "\xef\xbb\xbfwalkcheck-baseline 1\r\n\r\nx64 cfi truncated caf\xc3\xa9\r\n",
        "walkcheck-baseline 1\rx64 cfi truncated caf\xc3\xa9",
        "# d\xe9j\xe0 vu\n\nWalkcheck-Baseline\t1\n\tX86_64  CFI\tTruncated caf\xc3\xa9 # why\n",
        "walkcheck-baseline 2\r\nx64 cfi truncated caf\xc3\xa9\tFunctions=2 # why",
        HEAD HEAD "x64\xc2\xa0"
                  "cfi truncated \"caf\xc3\xa9\"\n",
    };
    for (size_t i = 0; i < WK_COUNT(same); i++)
        assert_int_equal(status_under(same[i]), WK_STATUS_OK);
}

static void every_column_must_match(void **state)
{
    static const char *const other[] = {
        HEAD "ia32 cfi truncated caf\xc3\xa9\n",     HEAD "x64 fp truncated caf\xc3\xa9\n",
        HEAD "x64 cfi wild-read caf\xc3\xa9\n",      HEAD "x64 cfi truncated Caf\xc3\xa9\n",
        HEAD "x64 cfi truncated caf\xc3\xa9 leaf\n",
    };
    for (size_t i = 0; i < WK_COUNT(other); i++)
        assert_int_equal(status_under(other[i]), WK_STATUS_FINDINGS);
}

static void arm_and_thumb_are_alike_only_in_a_real_program(void **state)
{
    for (int is_scenario = 0; is_scenario < 2; is_scenario++) {
        struct wk_report *report = new_report();
        struct wk_run *run = add_run(report, "prog", "thumb", "cfi", 9, 0);
        run->scenario = is_scenario ? wk_strdup("leaf") : NULL;
        add_finding(run, WK_TRUNCATED, "f");
        apply(report, HEAD "arm cfi truncated f\narm cfi truncated f leaf\n");
        assert_int_equal(status_of(report), is_scenario ? WK_STATUS_FINDINGS : WK_STATUS_OK);
        wk_report_destroy(report);
    }
}

static void wrong_walks_are_alike_only_in_a_real_program(void **state)
{
    assert_int_equal(status_under(HEAD "x64 cfi wrong-frame caf\xc3\xa9\n"), WK_STATUS_OK);
    assert_int_equal(status_under(HEAD "x64 cfi wrong-register caf\xc3\xa9\n"), WK_STATUS_OK);
    struct wk_report *report = new_report();
    struct wk_run *run = add_run(report, "leaf.wk", "x64", "cfi", 9, 0);
    run->scenario = wk_strdup("leaf");
    add_finding(run, WK_TRUNCATED, "f");
    apply(report, HEAD "x64 cfi wrong-frame f leaf\n");
    assert_int_equal(status_of(report), WK_STATUS_FINDINGS);
    wk_report_destroy(report);
}

static void another_unicode_form_earns_a_hint(void **state)
{
    for (size_t decomposed = 0; decomposed < 2; decomposed++) {
        struct wk_report *report = new_report();
        add_finding(add_run(report, "prog", "x64", "cfi", 9, 0), WK_HANG, "caf\xc3\xa9");
        apply(report, text_of(HEAD "x64 cfi hang %s", decomposed ? "cafe\xcc\x81" : "caf\xc3\xa9"));
        assert_int_equal(report->notes.count, decomposed);
        if (decomposed)
            assert_contains(report->notes.items[0], "Unicode form");
        wk_report_destroy(report);
    }
}

static void bad_files_name_line_and_cause(void **state)
{
    static const char *const cases[][2] = {
        {"", "known: not a baseline"},
        {"x64 cfi truncated f\n", "known:1: not a baseline"},
        {"walkcheck-baseline 3\n", "known:1: baseline version 3 is newer"},
        {HEAD "\r\nx64 cfi truncated\n", "known:3: expected ARCH"},
        {HEAD "x64 cfi truncated a b c\n", "known:2: expected ARCH"},
        {HEAD "\033[1mx64 cfi hang f\n", "known:2: the line has a terminal's escape codes"},
        {HEAD "x64 cfi hang caf\xe9\n", "known:2: 'caf\xe9' is not UTF-8"},
        {"walkcheck-baseline 2\nx64 cfi hang f leaf\n", "known:2: 'leaf' is not KEY=VALUE"},
        {"walkcheck-baseline 2\nx64 cfi hang f file=a file=b\n", "known:2: file= is given twice"},
        {"walkcheck-baseline 2\nx64 cfi hang f functions=0\n", "known:2: functions=0 is not"},
        {HEAD "vax cfi truncated f\n", "known:2: 'vax' is not an architecture"},
        {HEAD "x64 cfi exact f\n", "known:2: 'exact' is not a fault"},
        {HEAD "x64 cfi hang \"f\n", "known:2: a double quote is not closed"},
    };
    for (size_t i = 0; i < WK_COUNT(cases); i++) {
        struct wk_error error;
        assert_null(wk_baseline_parse("known", cases[i][0], strlen(cases[i][0]), &error));
        assert_contains(error.message, cases[i][1]);
    }
}

static void only_a_whole_run_shows_that_a_finding_is_gone(void **state)
{
    const char *text = HEAD "x64 cfi hang f\narm cfi hang f\nx64 fp hang f\nx64 cfi hang f leaf\n";
    struct wk_report *report = new_report();
    struct wk_run *run = add_run(report, "prog", "x64", "cfi", 9, 0);
    apply(report, text);
    assert_int_equal(report->gone.count, 1);
    assert_string_equal(report->gone.items[0], "x64 cfi hang f");
    assert_int_equal(status_of(report), WK_STATUS_OK);
    run->sampled = true;
    apply(report, text);
    assert_int_equal(report->gone.count, 0);
    wk_report_destroy(report);
}

static struct wk_report *random_report(void)
{
    static const char alphabet[] = "ab \t\"#\\\r\n\x1b\xc2\xa0\xff";
    struct wk_random random = {1};
    struct wk_report *report = new_report();
    struct wk_run *run = add_run(report, "prog", "x64", "exec:python3 \"a b.py\"", 9, 0);
    for (int i = 0; i < 500; i++) {
        char name[6] = {0};
        for (uint64_t n = wk_random_below(&random, sizeof name); n--;)
            name[n] = alphabet[wk_random_below(&random, sizeof alphabet - 1)];
        add_finding(run, WK_HANG, name);
    }
    return report;
}

static void any_name_survives_the_file(void **state)
{
    struct wk_report *report = random_report();
    struct wk_baseline *baseline = wk_baseline_create();
    struct wk_error error;
    wk_baseline_update(baseline, report);
    assert_true(wk_baseline_save(baseline, scratch_path("saved"), &error));
    wk_baseline_destroy(baseline);
    wk_report_destroy(report);

    report = random_report();
    apply(report, must_run("cat %s", scratch_path("saved")));
    assert_int_equal(status_of(report), WK_STATUS_OK);
    assert_int_equal(report->gone.count, 0);
    wk_report_destroy(report);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(files_as_people_save_them),
        cmocka_unit_test(every_column_must_match),
        cmocka_unit_test(arm_and_thumb_are_alike_only_in_a_real_program),
        cmocka_unit_test(wrong_walks_are_alike_only_in_a_real_program),
        cmocka_unit_test(another_unicode_form_earns_a_hint),
        cmocka_unit_test(bad_files_name_line_and_cause),
        cmocka_unit_test(only_a_whole_run_shows_that_a_finding_is_gone),
        cmocka_unit_test(any_name_survives_the_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
