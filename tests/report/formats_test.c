#include "arch/arch.h"
#include "support/reports.h"
#include "support/test.h"

#define HOSTILE "<b>&\"']]>\x1b[31m\n\xff"
#define HOSTILE_AS_TEXT "<b>&\"']]>\\x1b[31m\\x0a\\xff"

static void set_stack(struct wk_shown_stack *stack, const char *inner, const char *outer)
{
    *stack = (struct wk_shown_stack){.frames = wk_zalloc(2, sizeof(void *))};
    for (const char *name = inner; name; name = name == inner ? outer : NULL) {
        const struct wk_shown_frame frame = {.function = wk_strdup(name), .offset = 4};
        stack->frames[stack->count++] = wk_copy(&frame, sizeof frame);
        stack->depth++;
    }
}

static void a_finding_shows_both_stacks_and_its_command(void **state)
{
    struct wk_report *report = new_report();
    struct wk_run *run = add_run(report, "prog", "x64", "fp", 3, 0);
    run->replay = wk_strdup("prog --walker fp");
    struct wk_finding *finding = add_finding(run, WK_TRUNCATED, "leaf");
    finding->instruction = wk_strdup("ret");
    finding->difference = 1;
    set_stack(&finding->truth, "leaf", "main");
    set_stack(&finding->walked, "leaf", NULL);
    assert_string_equal(rendered(report, "text"),
                        "% exact      x64\n"
                        "fp          75.0\n"
                        "  % faulty  25.0\n"
                        "\n"
                        "prog: leaf+0x4..0x8: truncated (fp on x64, 1 time)\n"
                        "  at +0x4      ret\n"
                        "               true stack  walked\n"
                        "    #0         leaf+0x4    leaf+0x4\n"
                        "  > #1         main+0x4    (end)\n"
                        "  walkcheck explain --step 7 prog --walker fp\n"
                        "\n"
                        "4 walks checked in 1 run.\n"
                        "FAILED: 1 unexpected finding.\n");
    wk_report_destroy(report);
}

static void the_default_architectures_fit_in_80_columns(void **state)
{
    struct wk_report *report = new_report();
    for (size_t i = 0; i < wk_arch_count() && !wk_arch_at(i)->runs_firmware; i++) {
        struct wk_run *run =
            add_run(report, "a", wk_arch_at(i)->target.name, "dart-precise", 700, 200);
        add_false_positive(run, "f");
        run->guard[WK_GUARD_NEEDED] = 9999;
    }
    for (char *text = rendered(report, "text"), *line; (line = strsep(&text, "\n"));)
        assert_in_range(strlen(line), 0, 80);
    wk_report_destroy(report);
}

static void a_rare_finding_is_not_crowded_out(void **state)
{
    struct wk_report *report = new_report();
    for (int i = 0; i < 50; i++)
        add_finding(add_run(report, text_of("p%d", i), "x64", "fp", 1, 0), WK_TRUNCATED, "common");
    add_finding(add_run(report, "last", "x64", "fp", 1, 0), WK_CRASH, "rare");
    const char *text = rendered(report, "text");
    assert_contains(text, "last: rare+0x4..0x8: crash");
    assert_contains(text, "and 31 more findings");
    wk_report_destroy(report);
}

static void raw_words_come_with_their_reason(void **state)
{
    for (size_t i = 0; i < wk_arch_count(); i++) {
        struct wk_report *report = new_report();
        struct wk_run *run = add_run(report, "a", wk_arch_at(i)->target.name, "fp", 1, 0);
        add_finding(run, WK_TRUNCATED, "f")->instruction = wk_strdup(".2byte 0x0141");
        assert_int_equal(strstr(rendered(report, "text"), "capstone") != NULL,
                         wk_arch_at(i)->capstone_arch < 0);
        wk_report_destroy(report);
    }
}

static struct wk_report *hostile_report(void)
{
    struct wk_report *report = new_report();
    struct wk_run *run = add_run(report, HOSTILE, "x64", HOSTILE, 1, 0);
    struct wk_finding *finding = add_finding(run, WK_WRONG_FRAME, HOSTILE);
    finding->detail = wk_strdup(HOSTILE);
    finding->source = wk_strdup(HOSTILE);
    set_stack(&finding->truth, HOSTILE, NULL);
    run = add_run(report, "b", "x64", HOSTILE, 1, 0);
    run->status = WK_RUN_INCOMPLETE;
    run->reason = wk_strdup(HOSTILE);
    return report;
}

static void hostile_names_stay_text_in_a_terminal(void **state)
{
    struct wk_report *report = hostile_report();
    const char *text = rendered(report, "text");
    assert_null(strpbrk(text, "\x1b\xff"));
    assert_contains(text, HOSTILE_AS_TEXT "+0x4..0x8: wrong-frame");
    wk_report_destroy(report);
}

static const char *xpath(struct wk_report *report, const char *expression)
{
    need_program("xmllint");
    return must_run("xmllint --xpath '%s' %s", expression,
                    scratch_file("report.xml", rendered(report, "junit")));
}

static void hostile_names_stay_text_in_junit(void **state)
{
    struct wk_report *report = hostile_report();
    assert_string_equal(xpath(report, "string(//testcase/@name)"), HOSTILE_AS_TEXT "\n");
    assert_string_equal(xpath(report, "string(//error/@message)"), HOSTILE_AS_TEXT "\n");
    assert_contains(xpath(report, "string(//failure)"), HOSTILE_AS_TEXT "+0x4");
    assert_string_equal(xpath(report, "count(//b)"), "0\n");
    wk_report_destroy(report);
}

static void junit_fails_when_nothing_was_checked(void **state)
{
    struct wk_report *report = new_report();
    add_run(report, "a", "x64", "mine", 0, 9);
    assert_string_equal(
        xpath(report, "concat(/*/@tests, /*/@failures, /*/@errors, sum(//@skipped))"), "2011\n");
    wk_report_destroy(report);
}

static void every_format_says_when_it_sampled(void **state)
{
    struct wk_report *report = new_report();
    struct wk_run *run = add_run(report, "a", "x64", "cfi", 5, 0);
    assert_null(strstr(rendered(report, "text"), "sampled"));
    run->sampled = true;
    assert_contains(rendered(report, "text"), "1 run was sampled");
    assert_contains(rendered(report, "junit"), "sampled");
    assert_contains(rendered(report, "json"), "\"sampled\": true");
    wk_report_destroy(report);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_finding_shows_both_stacks_and_its_command),
        cmocka_unit_test(the_default_architectures_fit_in_80_columns),
        cmocka_unit_test(a_rare_finding_is_not_crowded_out),
        cmocka_unit_test(raw_words_come_with_their_reason),
        cmocka_unit_test(hostile_names_stay_text_in_a_terminal),
        cmocka_unit_test(hostile_names_stay_text_in_junit),
        cmocka_unit_test(junit_fails_when_nothing_was_checked),
        cmocka_unit_test(every_format_says_when_it_sampled),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
