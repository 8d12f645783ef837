/* Files that the released command wrote still open, with the same meaning. */
#include "support/command.h"

#define STORED "tests/released/stored/"
#define FP_ON_CALLS "run " STORED "calls.wk --arch x64,arm64 --walker fp --ignore-expectations"

/* jq: every value of $old is in the input, at the same place. Keys may have been added. */
#define KEEPS                                                                                      \
    "def keeps($old): . as $new | all($old | paths(type != \"object\" and type != \"array\"); . "  \
    "as $p | ($old | getpath($p)) == ($new | getpath($p))); "

static void assert_holds(const char *arguments, const char *stored, const char *condition)
{
    const char *report = scratch_file("report.json", query(arguments, "."));
    must_run("jq -s . %s >%s", stored, scratch_path("stored.json"));
    must_run("jq -e --slurpfile all %s '%s $all[0] as $stored | %s' %s",
             scratch_path("stored.json"), KEEPS, condition, report);
}

static void a_baseline_accepts_what_it_did(void **state)
{
    assert_string_equal(query(FP_ON_CALLS, ".exit"), "1");
    assert_string_equal(query(FP_ON_CALLS " --baseline " STORED "fp.baseline",
                              "[.exit, .gone, ([.runs[].findings[].baselined] | unique)]"),
                        "[0,[],[true]]");
}

static void reports_of_run_merge_and_lose_nothing(void **state)
{
    assert_holds("merge " STORED "run-[12].json", STORED "run-[12].json",
                 ".exit == 1 and (.runs | length == 2 and keeps([$stored[].runs[]]))");
    assert_holds("merge " STORED "dart-smi.json", STORED "dart-smi.json",
                 "keeps($stored[0] | del(.version))");
    assert_command("merge " STORED "run-[12].json", 1, "missing-frame");
    assert_command("merge " STORED "run-[12].json --format junit", 1, "<failure");
    assert_command("merge " STORED "run-[12].json --format html", 1, "<html");
    assert_command("merge " STORED "run-[12].json --baseline " STORED "fp.baseline", 0, "PASSED");
}

static void reports_of_fuzz_merge_and_lose_nothing(void **state)
{
    assert_holds("merge " STORED "fuzz-[12].json", STORED "fuzz-[12].json",
                 ".exit == 1 and .programs == 16 and "
                 "(.targets | keeps([$stored[].targets[] | select(.programs > 0)])) and "
                 "(.findings | sort_by(.reproducer) | length > 0 and "
                 "keeps([$stored[].findings[]] | sort_by(.reproducer)))");
    assert_command("merge " STORED "fuzz-[12].json", 1, "found/dart-x64-");
}

static void images_keep_their_verdicts_and_expectations(void **state)
{
    assert_holds("run " STORED "calls.elf --walker fp", STORED "run-1.json",
                 ".exit == 0 and (.runs[0] | all(.findings[]; .expected) and "
                 "keeps($stored[0].runs[0] | {arch, scenario, steps, verdicts}))");
    assert_holds("run " STORED "dart-smi.elf --detail none", STORED "dart-smi.json",
                 ".exit == 0 and (.runs | keeps($stored[0].runs | map(del(.input, .replay))))");
}

static void reproducers_still_reproduce(void **state)
{
    need_program("jq");
    char *lines = must_run("jq -r '.findings[] | \"\\(.verdict) \\(.replay)\"' " STORED "fuzz-*");
    assert_contains(lines, " walkcheck run found/");
    for (char *verdict; (verdict = strsep(&lines, " ")) && lines;) {
        const char *replay = strsep(&lines, "\n") + strlen("walkcheck run ");
        assert_string_equal(
            query(text_of("run " STORED "%s", replay),
                  text_of("[.exit, any(.runs[0] | .findings[], .\"guard-findings\"[]?; "
                          "(.verdict // .outcome) == \"%s\" and (.expected | not))]",
                          verdict)),
            "[1,true]");
    }
}

static void the_released_files_are_unchanged(void **state)
{
    must_run("cd tests/released && sha256sum --check --quiet checksums");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_baseline_accepts_what_it_did),
        cmocka_unit_test(reports_of_run_merge_and_lose_nothing),
        cmocka_unit_test(reports_of_fuzz_merge_and_lose_nothing),
        cmocka_unit_test(images_keep_their_verdicts_and_expectations),
        cmocka_unit_test(reproducers_still_reproduce),
        cmocka_unit_test(the_released_files_are_unchanged),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
