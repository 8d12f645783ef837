/* Partly-judged walks, excused faults, notes and the program's own faults reach every format.
 * caveats.json is a made-up report that has each; the browser's tests read it too. */
#include "result/run.h"
#include "support/command.h"
#include "support/reports.h"

#define MERGE "merge tests/report/caveats.json"
#define PARTLY                                                                                     \
    "partly-judged: execution never settled the outer frames, so those were not checked.\n"
#define EXCUSED "3 faults excused by what ran later, and counted as exact.\n"
#define NOTES                                                                                      \
    "note: partly-judged: prog: switch<b>: its caller is not known (x64, in libco.so, 10 times, "  \
    "first at step 21)\nnote: no-eh-frame-hdr: prog: the program has no .eh_frame_hdr (x64)\n"

static void text_shows_them(void **state)
{
    assert_string_equal(shell(WALKCHECK " " MERGE).out,
                        "% exact             x64\n"
                        "cfi                100*\n"
                        "* % partly-judged  25.0\n"
                        "libdw               100\n"
                        "\n"
                        "prog: api+0x9: wrong-register (cfi on x64, 1 time)\n"
                        "  at +0x9      ret\n"
                        "  detail       rbx is handed back changed\n"
                        "  at fault     the program: it lost its caller's value, which no unwind "
                        "rule can bring back\n"
                        "               true stack\n"
                        "    #0         api+0x9\n"
                        "    #1         main+0x5\n"
                        "\n" NOTES "80 walks checked in 2 runs.\n"
                        "10 walks (12.5%) " PARTLY EXCUSED
                        "FAILED: 1 unexpected finding; 10 walks only partly-judged.\n");
}

static void json_shows_them(void **state)
{
    assert_string_equal(query(MERGE, ".runs | map([.\"partly-judged\", .excused, .notes[].step])"),
                        "[[10,3,21,null],[null,null,21]]");
}

static void junit_shows_them(void **state)
{
    need_program("xmllint");
    const char *path = scratch_file("junit.xml", shell(WALKCHECK " " MERGE " --format junit").out);
    assert_contains(must_run("xmllint --xpath 'string(//system-out)' %s", path),
                    "10 walks (25.0%) " PARTLY EXCUSED NOTES);
    assert_contains(must_run("xmllint --xpath 'string(//failure)' %s", path), "the program: ");
}

static void a_baseline_accepts_the_programs_fault_and_the_rest_fails_nothing(void **state)
{
    const char *path = scratch_path("known");
    must_run(WALKCHECK " " MERGE " --write-baseline %s", path);
    assert_contains(must_run("cat %s", path), "\nx64 cfi wrong-register api\n");
    assert_command(
        text_of(MERGE " --baseline %s", path), 0,
        "PASSED: 0 unexpected findings, 1 in the baseline; 10 walks only partly-judged.");
}

static void an_entry_is_not_gone_if_its_frame_may_not_have_been_judged(void **state)
{
    const char *path =
        scratch_file("old", "walkcheck-baseline 1\nx64 cfi truncated f\nx64 libdw truncated f\n");
    assert_string_equal(query(text_of(MERGE " --baseline %s", path), ".gone"),
                        "[\"x64 libdw truncated f\"]");
}

static void a_long_list_of_notes_folds_and_hides_no_other_kind(void **state)
{
    struct wk_report *report = new_report();
    struct wk_run *run = add_run(report, "a", "x64", "cfi", 5, 0);
    for (int i = 0; i < 30; i++)
        wk_run_add_note(run,
                        &(struct wk_note){.kind = text_of("common"), .text = text_of("%d", i)});
    wk_run_add_note(run, &(struct wk_note){.kind = text_of("rare"), .text = text_of("\033[2J")});
    assert_contains(rendered(report, "text"),
                    "note: common: a: 4 (x64)\n"
                    "... and 25 more common notes (--max-shown 0 shows all)\n"
                    "note: rare: a: \\x1b[2J (x64)\n");
    assert_int_equal(status_of(report), WK_STATUS_OK);
    wk_report_destroy(report);
}

static void shards_of_fuzz_add_them_up(void **state)
{
    need_program("jq");
    for (int i = 1; i <= 2; i++)
        must_run(
            "jq '.targets[0] += {\"partly-judged\": %1$d, excused: %1$d, notes: [{kind: \"k\", "
            "text: \"text \\(3 - %1$d)\", count: 4}]}' tests/released/stored/fuzz-%1$d.json "
            ">%2$s-%1$d",
            i, scratch_path("shard"));
    const char *merge = text_of("merge %s-[12]", scratch_path("shard"));
    assert_string_equal(query(merge, ".targets[0] | [.\"partly-judged\", .excused, .notes]"),
                        "[3,3,[{\"kind\":\"k\",\"text\":\"text 1\",\"count\":8}]]");
    const char *text = shell(WALKCHECK " %s", merge).out;
    assert_contains(text, "faults  partly-judged\n");
    assert_contains(text, "note: k: 8 times for dart on x64, as in: text 1\n3 walks (");
    assert_contains(text, PARTLY EXCUSED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(text_shows_them),
        cmocka_unit_test(json_shows_them),
        cmocka_unit_test(junit_shows_them),
        cmocka_unit_test(a_baseline_accepts_the_programs_fault_and_the_rest_fails_nothing),
        cmocka_unit_test(an_entry_is_not_gone_if_its_frame_may_not_have_been_judged),
        cmocka_unit_test(a_long_list_of_notes_folds_and_hides_no_other_kind),
        cmocka_unit_test(shards_of_fuzz_add_them_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
