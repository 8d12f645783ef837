/* `run` on real programs: their streams, coverage and baselines. */
#include "support/command.h"

#define CC "aarch64-linux-gnu-gcc"

/* Six instructions, of which a zero argument skips the one at +0xc. With LATE the table is wrong
 * at +0x4 alone, where main gets an sp that leads to a wrong caller. */
static const char assembly[] = ".macro function name, late\n"
                               ".globl \\name\n.type \\name, %function\n\\name:\n"
                               ".cfi_startproc\n"
                               "sub sp, sp, 16\n"
                               ".if !\\late\n.cfi_def_cfa_offset 16\n.endif\n"
                               "mov x1, 1\n"
                               ".cfi_def_cfa_offset 16\n"
                               "cbz x0, 1f\n"
                               "mov x1, 1\n"
                               "1: add sp, sp, 16\n"
                               ".cfi_def_cfa_offset 0\n"
                               "ret\n"
                               ".cfi_endproc\n.size \\name, . - \\name\n"
                               ".endm\n"
                               ".text\n.skip PADDING\n"
                               "function my_first, FIRST\n"
                               "function my_second, SECOND\n"
                               "function my_unused, 0\n";

static const char driver[] = "#include <stdio.h>\n"
                             "void my_first(long), my_second(long);\n"
                             "int main(int count, char **words) {\n"
                             "    my_first(0), my_second(1);\n"
                             "    printf(\"<%s %c>\", words[count - 1], getchar());\n"
                             "    return count - 1;\n"
                             "}\n";

static const char *program(const char *name, int first_late, int second_late, int padding)
{
    need_program(CC);
    const char *path = scratch_path(name);
    must_run(CC " -static -g -DFIRST=%d -DSECOND=%d -DPADDING=%d %s %s -o %s", first_late,
             second_late, padding, scratch_file("code.S", assembly), scratch_file("main.c", driver),
             path);
    return text_of("run %s --only 'my_*' --within main", path);
}

static void the_guest_speaks_on_standard_error(void **state)
{
    const struct shell_result result = shell(WALKCHECK " %s --stdin %s -- --word",
                                             program("right", 0, 0, 0), scratch_file("input", "x"));
    assert_int_equal(result.status, 0);
    assert_string_equal(result.err, "<--word x>");
    assert_contains(result.out, "exited with status 1");
    assert_contains(result.out, "11 walks checked in 1 run.");
}

static void coverage_is_listed_and_gated(void **state)
{
    const char *run = program("right", 0, 0, 0);
    assert_command(text_of("%s --coverage", run), 0, "5/6      my_first  never reached: 0xc\n");
    assert_command(text_of("%s --min-coverage 61", run), 0, "11 of 18 instructions");
    assert_command(text_of("%s --min-coverage 62%%", run), 3, "checked 61.1% of the instructions");
}

static void a_finding_says_what_to_mend(void **state)
{
    const struct shell_result result = shell(WALKCHECK " %s", program("late", 1, 0, 0));
    assert_int_equal(result.status, 1);
    assert_contains(result.out, "my_first+0x4: wrong-frame (cfi on arm64");
    assert_contains(result.out, "code.S:");
    assert_contains(result.out, "should be    CFA = sp+16");
}

static void the_printed_command_replays_the_guest(void **state)
{
    const char *input = scratch_file("input", "x");
    char *text =
        shell(WALKCHECK " %s --env 'A=b c' -- 'two words' <%s", program("late", 1, 0, 0), input)
            .out;
    char *command = strstr(text, WALKCHECK " explain");
    assert_non_null(command);
    *strchr(command, '\n') = 0;
    assert_contains(command, text_of("--env 'A=b c' --stdin %s -- 'two words'", input));
    assert_contains(shell("%s", command).out, "my_first+0x4");
}

static void a_baseline_survives_relinking(void **state)
{
    const char *known = scratch_path("known");
    assert_command(text_of("%s --write-baseline %s", program("old", 1, 0, 0), known), 0, "PASSED");
    assert_contains(must_run("cat %s", known),
                    "\narm64 cfi wrong-frame my_first wrong=\"CFA = sp+0, not sp+16\"\n");
    assert_command(text_of("%s --baseline %s", program("moved", 1, 0, 4096), known), 0,
                   "1 in the baseline");

    const char *changed = program("changed", 0, 1, 64);
    const struct shell_result result = shell(WALKCHECK " %s --baseline %s", changed, known);
    assert_int_equal(result.status, 1);
    assert_contains(result.out, "my_second+0x4");
    assert_contains(result.out, "in the baseline: arm64 cfi wrong-frame my_first");

    must_run("echo 'x64 cfi hang elsewhere' >>%s", known);
    must_run(WALKCHECK " %s --baseline %s --write-baseline %s", changed, known, known);
    assert_string_equal(must_run("tail -n +3 %s", known),
                        "arm64 cfi wrong-frame my_second wrong=\"CFA = sp+0, not sp+16\"\nx64 cfi "
                        "hang elsewhere\n");
}

static void objects_and_archives_can_be_called(void **state)
{
    need_program(CC);
    const char *object = scratch_path("code.o");
    const char *archive = scratch_path("code.a");
    must_run(CC " -c -DFIRST=1 -DSECOND=0 -DPADDING=0 %s -o %s && ar rcs %s %s",
             scratch_file("code.S", assembly), object, archive, object);
    assert_command(text_of("run %s --call my_first -- 0", object), 1, "my_first+0x4");
    assert_command(text_of("run %s --call my_second --only 'my_*' -- 1", archive), 0,
                   "6 walks checked");
    assert_command(text_of("run %s", object), 2, "--call");
    assert_command(text_of("run %s", archive), 2, "--call");
}

static void a_pattern_that_matches_nothing_is_reported(void **state)
{
    const char *run = program("right", 0, 0, 0);
    assert_command(text_of("%s --only my_frist", run), 0,
                   "note: --only: no function matches 'my_frist'");
    assert_command(text_of("%s --only my_frist --min-coverage 1", run), 3,
                   "no function matches 'my_frist'");
    assert_command(text_of("%s --only my_unused --min-coverage 1", run), 0, "PASSED");
}

static void a_library_is_not_a_program(void **state)
{
    need_program(CC);
    const char *source = scratch_file("tiny.c", "int main(void) { return 0; }\n");
    const char *path = scratch_path("tiny");
    const char *const libraries[] = {"-shared", "-shared -Wl,-e,main,--no-as-needed"};
    for (size_t i = 0; i < 2; i++) {
        must_run(CC " %s %s -o %s", libraries[i], source, path);
        assert_command(text_of("run %s", path), 2, "is a shared library; name a function");
        assert_command(text_of("run %s --call main", path), 0, "PASSED");
    }
    must_run(CC " -static-pie %s -o %s", source, path);
    assert_command(text_of("run %s --within main", path), 0, "PASSED");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_guest_speaks_on_standard_error),
        cmocka_unit_test(coverage_is_listed_and_gated),
        cmocka_unit_test(a_finding_says_what_to_mend),
        cmocka_unit_test(the_printed_command_replays_the_guest),
        cmocka_unit_test(a_baseline_survives_relinking),
        cmocka_unit_test(a_pattern_that_matches_nothing_is_reported),
        cmocka_unit_test(a_library_is_not_a_program),
        cmocka_unit_test(objects_and_archives_can_be_called),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
