/* Slips that would otherwise cost a file, or pass for a check. */
#include "support/command.h"

#define RUN "run calls --arch x64 "
#define KNOWN "walkcheck-baseline 1\nx64 fp hang f\n"

static const char *plugin(void)
{
    const char *path = scratch_path("walker.so");
    must_run("test -f %s || cc -shared -fPIC -Isim/include tests/plugin/fixtures/unruly.c -o %s",
             path, path);
    return path;
}

static void harmless_repeats_are_allowed(void **state)
{
    assert_command(
        RUN "--within main --within main -j 1 -j 2 -w cfi --expect-as fp -w fp --expect-as cfi", 0,
        "PASSED");
}

static void an_incomplete_check_writes_no_baseline(void **state)
{
    const char *known = scratch_file("known", KNOWN);
    const char *const causes[] = {"-w dart", "-w cfi --max-steps 5"};
    for (size_t i = 0; i < 2; i++)
        assert_command(text_of(RUN "%s --write-baseline %s", causes[i], known), 3,
                       "was not written");
    assert_command(
        text_of(RUN "-w fp --ignore-expectations --max-steps 30 --write-baseline %s", known), 1,
        "was not written");
    assert_string_equal(must_run("cat %s", known), KNOWN);
}

static void a_baseline_replaces_only_a_baseline(void **state)
{
    const char *source = scratch_file("code.s", "ret\n");
    const char *report = scratch_path("report.json");
    must_run(WALKCHECK " " RUN "--format json -o %s", report);
    assert_command(text_of(RUN "--write-baseline %s", source), 2, "replaces only a baseline");
    assert_command(text_of("merge %s --write-baseline %s", report, source), 2,
                   "replaces only a baseline");
    assert_string_equal(must_run("cat %s", source), "ret\n");
    assert_command(text_of(RUN "--write-baseline %s", scratch_file("empty", "")), 0, "PASSED");
    assert_command(text_of(RUN "--write-baseline %s", scratch_file("old", KNOWN)), 0, "PASSED");
}

static void output_spares_every_named_file(void **state)
{
    const char *known = scratch_file("known", KNOWN);
    const char *const options[] = {"--baseline ", "--write-baseline ", "--stdin ", "-w fp,",
                                   "-w exec:sh\\ "};
    for (size_t i = 0; i < 5; i++)
        assert_command(text_of(RUN "%s%s -o %s", options[i], known, scratch_path("./known")), 2,
                       "would be overwritten");
    assert_command(
        text_of(RUN "--write-baseline %s -o %s", scratch_path("new"), scratch_path("./new")), 2,
        "would be overwritten");
    assert_command(text_of("explain calls --step 1 --core %s -o %s", known, known), 2,
                   "would be overwritten");
    assert_string_equal(must_run("cat %s", known), KNOWN);
    must_run("mkdir %s", scratch_path("folder"));
    assert_command(text_of("run %s -o %s", scratch_path("folder"), two_frames("folder/a.wk", "")),
                   2, "is an input");
}

static void assert_line(const char *walker, int status, const char *part)
{
    const char *path = two_frames("line.wk", text_of("expect %s crash\n", walker));
    assert_command(text_of("run %s -a x64 -w %s --walker-options none", path, plugin()), status,
                   part);
}

static void a_line_takes_the_walkers_name(void **state)
{
    assert_line("./walker.so", 2, "walker.so is named 'unruly'");
    assert_line("unrluy", 2, "did you mean 'unruly'?");
}

static void a_pattern_may_match_in_any_input_or_shard(void **state)
{
    const char *run =
        text_of("run %s %s -a x64 -w cfi --min-coverage 1 --only main,inner",
                scratch_file("alone.wk", "func main\nwork 1\n"), two_frames("two.wk", ""));
    assert_command(run, 0, "PASSED");
    const char *shards[] = {scratch_path("1.json"), scratch_path("2.json")};
    for (size_t i = 0; i < 2; i++)
        must_run(WALKCHECK " %s,absent --shard %zu/2 --format json -o %s", run, i + 1, shards[i]);
    const char *merge = text_of("merge %s %s", shards[0], shards[1]);
    assert_string_equal(query(merge, "[.exit, .shortfalls]"),
                        "[3,[\"--only: no function matches 'absent'\"]]");
}

static void a_function_that_never_runs_is_noted(void **state)
{
    const char *path = two_frames("dead.wk", "func dead\n  call dead times=1\nexpect cfi exact\n");
    assert_command(text_of("run %s -a x64 -w cfi", path), 0,
                   "dead.wk:5: nothing leads from `main` to `dead`");
    assert_string_equal(query("run -a x64 --max-steps 1", ".notes"), "[]");
}

static void names_are_as_typed(void **state)
{
    assert_command(text_of("run %s", scratch_file("colon.wk", "func main:\n")), 2,
                   "colon.wk:1:6: a function's name takes no `:`");
    const char *decomposed = two_frames(
        "accent.wk", "  call cafe\xcc\x81\nfunc cafe\xcc\x81\nexpect cfi exact in cafe\xcc\x81\n");
    assert_command(text_of("run %s -a x64 -w cfi", decomposed), 0, "PASSED");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(harmless_repeats_are_allowed),
        cmocka_unit_test(an_incomplete_check_writes_no_baseline),
        cmocka_unit_test(a_baseline_replaces_only_a_baseline),
        cmocka_unit_test(output_spares_every_named_file),
        cmocka_unit_test(a_line_takes_the_walkers_name),
        cmocka_unit_test(a_pattern_may_match_in_any_input_or_shard),
        cmocka_unit_test(a_function_that_never_runs_is_noted),
        cmocka_unit_test(names_are_as_typed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
