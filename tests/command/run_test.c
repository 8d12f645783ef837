/* `run` and `build` on scenarios. */
#include "support/command.h"

#define FP_LINES                                                                                   \
    "expect fp missing-frame in inner prologue\nallow fp truncated\nallow fp missing-frame\n"

static const char *on_x64(const char *path, const char *options)
{
    return text_of("run %s --arch x64 %s", path, options);
}

static void the_corpus_passes_on_one_screen(void **state)
{
    char *text = must_run(WALKCHECK " run");
    assert_contains(text, "PASSED: 0 unexpected findings");
    assert_contains(text, "plant faults");
    assert_contains(text, "true stack  next < parse < main < _start\n"
                          "  walked      next < main < _start\n");
    assert_contains(text, "A guard's false positive");
    assert_contains(text, "run --table");
    size_t lines = 0;
    for (const char *line; (line = strsep(&text, "\n")); lines++)
        assert_in_range(strlen(line) - (strstr(line, WALKCHECK) ? strlen(BUILD_DIR) - 5 : 0), 0,
                        80);
    assert_in_range(lines, 10, 24);
    assert_command("run --table --arch x64", 0, "Scenarios plant faults");
}

static void expectations_decide_the_status(void **state)
{
    const char *bare = two_frames("bare.wk", "");
    const char *known = two_frames("known.wk", FP_LINES);
    assert_command(on_x64(bare, "--walker cfi"), 0, "PASSED");
    assert_command(on_x64(bare, "--walker fp"), 1, "inner+0x0..0x1: missing-frame");
    assert_command(on_x64(known, "--walker fp"), 0, "PASSED");
    assert_command(on_x64(known, "--walker fp --show-expected"), 0, "prologue, 2 times, expected)");
    assert_command(on_x64(known, "--walker fp --ignore-expectations"), 1, "FAILED");
    assert_command(on_x64(two_frames("unmet.wk", "expect cfi hang\n"), "--walker cfi"), 1,
                   "unmet.wk:5");
}

static void a_line_for_an_unknown_walker_is_never_silent(void **state)
{
    const char *path = two_frames("slip.wk", "expect cfj exact\n");
    assert_command(on_x64(path, ""), 2, "slip.wk:5:1: no walker is named 'cfj'");
    assert_command(on_x64(path, "--walker cfi"), 0, "'cfj', so its lines were not checked");
    assert_command(text_of("explain %s --step 3", path), 0, "'cfj', so its lines were not checked");
}

static void lines_add_to_the_usual_walkers(void **state)
{
    const char *filter = "[.runs[].walker] | [index(\"cfi\"), index(\"libdw\")] | map(. != null)";
    assert_string_equal(query(on_x64(two_frames("a.wk", ""), ""), filter), "[true,false]");
    assert_string_equal(query(on_x64(two_frames("a.wk", "expect libdw exact\n"), ""), filter),
                        "[true,true]");
}

static void checking_nothing_exits_3(void **state)
{
    const char *path = two_frames("a.wk", "");
    assert_command(on_x64(path, "--walker cfi,ruby"), 3, "ruby applies to no input");
    assert_command(on_x64(path, "--walker cfi --only 'none*'"), 3, "nothing was checked");
    assert_command(on_x64(path, "--walker cfi --max-steps 5"), 3, "--max-steps");
    assert_command(on_x64(path, "--walker cfi --shard 2/2"), 3, "nothing was checked");
    assert_command(on_x64(two_frames("arm.wk", "only on arm64\n"), ""), 3, "nothing was checked");
}

static void gates_on_a_guard(void **state)
{
    assert_command(on_x64("dart-smi", "--walker dart"), 0, "false-positive");
    assert_command(on_x64("dart-smi", "--walker dart --max-declined 0"), 3, "--max-declined is 0");
    assert_command(on_x64("dart-smi", "--walker dart --ignore-expectations --fail-on guard"), 1,
                   "really: Smi");
}

static void sampling_is_reported(void **state)
{
    const char *path = two_frames("a.wk", "");
    assert_command(on_x64(path, "--walker cfi --every 2"), 0, "1 run was sampled");
}

static void an_image_gives_its_scenarios_verdicts(void **state)
{
    const char *inputs[] = {two_frames("a.wk", FP_LINES), "dart-smi", "ruby-c-call-hook"};
    const char *archs[] = {"ia32", "thumb", "arm64"};
    const char *filter = "[.exit, (.runs[] | del(.input, .replay))]";
    /* The suffix misleads on purpose: contents decide. */
    const char *image = scratch_path("image.wk");
    for (size_t i = 0; i < 3; i++) {
        must_run(WALKCHECK " build %s -a %s -o %s", inputs[i], archs[i], image);
        assert_string_equal(query(text_of("run %s", image), filter),
                            query(text_of("run %s --arch %s", inputs[i], archs[i]), filter));
    }
    assert_command(on_x64(image, ""), 2, "is for arm64, which --arch leaves out");
    must_run("head -c 100 %s >%s", image, scratch_path("cut"));
    assert_command(text_of("run %s", scratch_path("cut")), 2, "/cut: ");
}

static void a_folder_runs_in_order(void **state)
{
    must_run("mkdir -p %s", scratch_path("folder/deep"));
    two_frames("folder/z.wk", "");
    two_frames("folder/deep/B.WK", "");
    scratch_file("folder/notes.txt", "no scenario");
    scratch_file("folder/.hidden.wk", "no scenario");
    assert_string_equal(query(text_of("run %s -w cfi -a 'AArch64, i686'", scratch_path("folder")),
                              "[.runs[] | .scenario + \".\" + .arch] | join(\" \")"),
                        "B.arm64 B.ia32 z.arm64 z.ia32");
}

static void colour_is_for_terminals(void **state)
{
    need_program("script");
    const char *run = text_of(WALKCHECK " %s", on_x64(two_frames("a.wk", ""), "-w cfi"));
    assert_null(strchr(must_run("%s", run), '\x1b'));
    assert_contains(must_run("NO_COLOR= TERM=xterm script -qec '%s' /dev/null", run), "\x1b[32m");
    assert_null(strstr(must_run("NO_COLOR=1 script -qec '%s' /dev/null", run), "\x1b[32m"));
}

static void an_input_is_never_overwritten(void **state)
{
    const char *path = two_frames("a.wk", "");
    assert_command(text_of("build %s -a x64 -o %s", path, path), 2, "is an input");
    assert_command(text_of("run %s -o %s", path, path), 2, "is an input");
    assert_command(text_of("run %s --write-baseline %s", path, path), 2, "is an input");
}

static void a_full_disk_is_an_error(void **state)
{
    assert_command(on_x64(two_frames("a.wk", ""), "-w cfi >/dev/full"), 2, "No space left");
}

static void the_printed_command_explains_the_finding(void **state)
{
    const char *path = two_frames("it's a $file.wk", "");
    char *text = shell(WALKCHECK " run \"$(echo %s)\" -a arm64 -w fp --stack-fill poison",
                       scratch_path("it*"))
                     .out;
    assert_contains(text, path);
    char *command = strstr(text, WALKCHECK " explain");
    assert_non_null(command);
    *strchr(command, '\n') = 0;
    assert_contains(command, "--arch arm64 --walker fp --stack-fill poison");
    const struct shell_result result = shell("%s", command);
    assert_string_equal(result.err, "");
    assert_contains(result.out, "main+0x");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_corpus_passes_on_one_screen),
        cmocka_unit_test(expectations_decide_the_status),
        cmocka_unit_test(a_line_for_an_unknown_walker_is_never_silent),
        cmocka_unit_test(lines_add_to_the_usual_walkers),
        cmocka_unit_test(checking_nothing_exits_3),
        cmocka_unit_test(gates_on_a_guard),
        cmocka_unit_test(sampling_is_reported),
        cmocka_unit_test(an_image_gives_its_scenarios_verdicts),
        cmocka_unit_test(a_folder_runs_in_order),
        cmocka_unit_test(colour_is_for_terminals),
        cmocka_unit_test(an_input_is_never_overwritten),
        cmocka_unit_test(a_full_disk_is_an_error),
        cmocka_unit_test(the_printed_command_explains_the_finding),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
