/* SARIF and JUnit, held to the rules of GitHub, Jenkins and GitLab. */
#include "support/command.h"
#include "support/reports.h"

static const char *sarif_query(struct wk_report *report, const char *filter)
{
    need_program("jq");
    return must_run("jq -c '.runs[0] | %s' %s", filter,
                    scratch_file("report.sarif", rendered(report, "sarif")));
}

#define PLACES                                                                                     \
    "[.results[].locations[0].physicalLocation | .artifactLocation.uri, .region.startLine]"

static void a_finding_stands_on_its_source_line_wherever_it_was_compiled(void **state)
{
    need_program("jq");
    need_program("x86_64-linux-gnu-gcc");
    const char *root = scratch_path("repository");
    must_run("mkdir -p '%1$s/my src' %1$s/out", root);
    scratch_file("repository/my src/f.s", ".globl f\n.type f,@function\nf: .cfi_startproc\n"
                                          "push %rcx\npop %rcx\nret\n.cfi_endproc\n.size f,.-f\n");
    must_run("cd %s/out && x86_64-linux-gnu-gcc -g -nostdlib -static -e f '../my src/f.s' -o f",
             root);
    assert_string_equal(
        must_run("command=$(realpath " WALKCHECK "); cd %s; "
                 "$command run out/f --call f --format sarif | jq -c '.runs[0] | " PLACES "'",
                 root),
        "[\"my%20src/f.s\",5]\n");
}

static void only_what_fails_the_check_is_a_result(void **state)
{
    struct wk_report *report = new_report();
    struct wk_run *run = add_run(report, "./lib/a.so", "x64", "cfi", 5, 0);
    add_finding(run, WK_TRUNCATED, "new");
    add_finding(run, WK_CRASH, "outside")->source = wk_strdup("/no:where/../x.c:12");
    struct wk_finding *known = add_finding(run, WK_HANG, "known");
    known->expected = known->baselined = true;
    add_false_positive(run, "guarded");
    run->unmet = wk_copy(&(char *){wk_strdup("a.wk:7: expect fp at f:1")}, sizeof(char *));
    run->unmet_count = 1;
    assert_string_equal(sarif_query(report, "[.results[].ruleId]"),
                        "[\"truncated\",\"crash\",\"not-met\"]\n");
    assert_string_equal(sarif_query(report, PLACES),
                        "[\"lib/a.so\",1,\"file:///x.c\",12,\"a.wk\",7]\n");
    report->limits.fail_on_guard = true;
    assert_string_equal(sarif_query(report, ".results[2].ruleId"), "\"guard-false-positive\"\n");
    assert_string_equal(sarif_query(report, "[.results[].ruleId] - [.tool.driver.rules[] | select("
                                            ".shortDescription.text and .fullDescription.text and "
                                            ".help.text).id]"),
                        "[]\n");
    wk_report_destroy(report);
}

static void a_name_is_neither_a_placeholder_nor_a_link(void **state)
{
    struct wk_report *report = new_report();
    add_finding(add_run(report, "a", "x64", "cfi", 5, 0), WK_TRUNCATED, "{0}[here](1)\xff");
    assert_contains(sarif_query(report, ".results[0].message.text"), "{{0}}[here] (1)\\\\xff+0x4");
    wk_report_destroy(report);
}

static void findings_without_a_line_stay_apart_and_within_githubs_limit(void **state)
{
    struct wk_report *report = new_report();
    for (int i = 0; i < 25003; i++)
        add_finding(add_run(report, "a", "x64", "cfi", 5, 0), WK_TRUNCATED, "f")->first =
            (uint64_t)i;
    assert_string_equal(
        sarif_query(report, "[([.results[].partialFingerprints[]] | unique | length), "
                            ".invocations[0].toolExecutionNotifications[-1].message.text[:14]]"),
        "[25000,\"3 more results\"]\n");
    wk_report_destroy(report);
}

static void junit_has_only_attributes_that_jenkins_takes_and_text_for_gitlab(void **state)
{
    need_program("xmllint");
    struct wk_report *report = new_report();
    add_run(report, "declined", "x64", "mine", 0, 9);
    struct wk_run *run = add_run(report, "cut", "x64", "cfi", 5, 0);
    run->status = WK_RUN_INCOMPLETE;
    run->reason = wk_strdup("a <reason>");
    const char *path = scratch_file("report.xml", rendered(report, "junit"));
    assert_string_equal(must_run("xmllint --xpath '/testsuites/@*' %s", path),
                        " name=\"walkcheck\"\n tests=\"3\"\n failures=\"0\"\n errors=\"2\"\n");
    assert_string_equal(must_run("xmllint --xpath 'concat(count(//error[. = @message]), "
                                 "count(//testsuite[@name][@tests][@failures][@errors]), "
                                 "//testcase[@name=\"cut\"]/error)' %s",
                                 path),
                        "23a <reason>\n");
    wk_report_destroy(report);
}

static void a_failure_outside_the_users_code_still_says_what_failed(void **state)
{
    struct wk_report *report = new_report();
    add_finding(add_run(report, "a", "x64", "cfi", 5, 0), WK_TRUNCATED, "_init")->origin =
        WK_TOOLCHAIN_CODE;
    assert_contains(rendered(report, "junit"), "_init+0x4..0x8: truncated");
    assert_contains(rendered(report, "sarif"), "_init+0x4..0x8: truncated");
    wk_report_destroy(report);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_finding_stands_on_its_source_line_wherever_it_was_compiled),
        cmocka_unit_test(only_what_fails_the_check_is_a_result),
        cmocka_unit_test(a_name_is_neither_a_placeholder_nor_a_link),
        cmocka_unit_test(findings_without_a_line_stay_apart_and_within_githubs_limit),
        cmocka_unit_test(junit_has_only_attributes_that_jenkins_takes_and_text_for_gitlab),
        cmocka_unit_test(a_failure_outside_the_users_code_still_says_what_failed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
