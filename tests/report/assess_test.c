#include "support/reports.h"
#include "support/test.h"

static int start(void **state)
{
    *state = new_report();
    return 0;
}

static int finish(void **state)
{
    wk_report_destroy(*state);
    return 0;
}

static void a_finding_wins_over_an_incomplete_run(void **state)
{
    struct wk_run *run = add_run(*state, "a", "x64", "cfi", 10, 0);
    assert_int_equal(status_of(*state), WK_STATUS_OK);
    run->status = WK_RUN_INCOMPLETE;
    assert_int_equal(status_of(*state), WK_STATUS_INCOMPLETE);
    struct wk_finding *finding = add_finding(run, WK_TRUNCATED, "f");
    assert_int_equal(status_of(*state), WK_STATUS_FINDINGS);
    finding->expected = true;
    assert_int_equal(status_of(*state), WK_STATUS_INCOMPLETE);
}

static void an_empty_report_is_no_pass(void **state)
{
    assert_int_equal(status_of(*state), WK_STATUS_INCOMPLETE);
    add_run(*state, "a", "x64", "cfi", 0, 0)->status = WK_RUN_NOT_APPLICABLE;
    assert_int_equal(status_of(*state), WK_STATUS_INCOMPLETE);
}

static void a_named_walker_must_apply_somewhere(void **state)
{
    struct wk_report *report = *state;
    add_run(report, "a", "x64", "cfi", 10, 0);
    add_run(report, "a", "x64", "mine", 0, 0)->status = WK_RUN_NOT_APPLICABLE;
    assert_int_equal(status_of(report), WK_STATUS_OK);
    WK_APPEND(&report->named_walkers, wk_strdup("mine"));
    assert_contains(rendered(report, "text"), "mine applies to no input");
    assert_int_equal(report->status, WK_STATUS_INCOMPLETE);
    add_run(report, "a", "arm64", "mine", 1, 0);
    assert_int_equal(status_of(report), WK_STATUS_OK);
}

static void one_architecture_does_not_hide_another(void **state)
{
    add_run(*state, "a", "x64", "mine", 1000, 0);
    add_run(*state, "a", "arm", "mine", 0, 5);
    assert_contains(rendered(*state, "text"), "mine declined every sample on arm");
    assert_int_equal(status_of(*state), WK_STATUS_INCOMPLETE);
}

static void one_program_does_not_hide_another(void **state)
{
    add_run(*state, "a", "x64", "cfi", 1000, 0);
    struct wk_run *run = add_run(*state, "b", "x64", "cfi", 0, 0);
    assert_contains(rendered(*state, "text"), "cfi checked nothing in b");
    run->scenario = wk_strdup("b");
    assert_int_equal(status_of(*state), WK_STATUS_OK);
}

static void the_limit_on_declines_is_inclusive(void **state)
{
    struct wk_report *report = *state;
    add_run(report, "a", "x64", "mine", 75, 25);
    report->limits.max_declined = 25;
    assert_int_equal(status_of(report), WK_STATUS_OK);
    report->limits.max_declined = 24.9;
    assert_int_equal(status_of(report), WK_STATUS_INCOMPLETE);
}

static void a_guard_fails_only_on_request(void **state)
{
    struct wk_report *report = *state;
    struct wk_guard_finding *finding =
        add_false_positive(add_run(report, "a", "x64", "dart", 9, 1), "f");
    assert_int_equal(status_of(report), WK_STATUS_OK);
    report->limits.fail_on_guard = true;
    assert_contains(rendered(report, "text"), "fired on [sp+8] = 0x4010, really: Smi");
    assert_int_equal(report->status, WK_STATUS_FINDINGS);
    finding->expected = true;
    assert_int_equal(status_of(report), WK_STATUS_OK);
}

static void shares_never_round_to_all_or_nothing(void **state)
{
    assert_string_equal(wk_percent(999999, 1000000).text, ">99.9");
    assert_string_equal(wk_percent(1, 1000000).text, "<0.1");
    assert_string_equal(wk_percent(5, 8).text, "62.5");
    assert_string_equal(wk_percent(0, 0).text, "0");
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, start, finish)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_finding_wins_over_an_incomplete_run), TEST(an_empty_report_is_no_pass),
        TEST(a_named_walker_must_apply_somewhere),   TEST(one_architecture_does_not_hide_another),
        TEST(one_program_does_not_hide_another),     TEST(the_limit_on_declines_is_inclusive),
        TEST(a_guard_fails_only_on_request),         TEST(shares_never_round_to_all_or_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
