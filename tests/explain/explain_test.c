#include "support/outside.h"

static char *explain(const char *arguments)
{
    return must_run(WALKCHECK " explain %s", arguments);
}

/* With each run of white space as one space. */
static char *words_of(const char *arguments)
{
    return must_run(WALKCHECK " explain %s | tr -s ' \\n' ' '", arguments);
}

static void a_prologue_is_pictured(void **state)
{
    /* After `push rbp` the saved rbp is on top, and the return address is under it. */
    const char *text = words_of("calls --walker fp --at next+1");
    assert_contains(text, "next+0x1: missing-frame (fp on x64");
    assert_contains(text,
                    "which is in [rsp+8] and was never read; in next, rbp holds the caller's");
    assert_contains(text, "+0x0 push rbp missing-frame CFA = rsp+8");
    assert_contains(text, "> +0x1 mov rbp, rsp missing-frame CFA = rsp+16");
    assert_contains(text, " exact CFA = rbp+16");
    assert_contains(text, " saved rbp rsp+8 ");
    assert_contains(text, "return address into parse <- the walker needed this");
    assert_contains(text, "return address into main <- the walker gave this");
    assert_contains(text, " * rsp+");
    assert_contains(text, "> #1 parse+0x");
}

static void the_walker_at_fault_is_the_one_shown(void **state)
{
    const char *text = words_of("calls --arch AArch64 --walker cfi,fp --at next");
    assert_contains(text, "missing-frame (fp on arm64");
    assert_contains(text, "which is in x30");
    assert_contains(text, "Other walkers here: cfi exact");
    assert_contains(explain("calls --walker cfi --at next"), "The walk gives the true stack.");
}

static void a_false_positive_shows_what_fooled_the_guard(void **state)
{
    const char *text = must_run(WALKCHECK " run dart-smi --arch x64 --show-expected | "
                                          "grep -A1 'really: Smi' | grep -m1 ' explain ' | sh");
    assert_contains(text, "declined, guard false-positive");
    assert_contains(text, "Smi  <- fooled the guard");
}

static void the_stack_pointer_is_the_runtimes(void **state)
{
    const char *text = words_of("dart-smi --arch arm64 --walker dart --at count+4");
    assert_contains(text, "really x15 0x");
    assert_contains(text, "saved x29 x15+8 ");
}

static char *compile(const char *compiler, const char *name, const char *arguments)
{
    need_program(compiler);
    char *path = scratch_path(name);
    must_run("%s -O2 -static %s -o %s", compiler, arguments, path);
    return path;
}

static void a_wrong_table_is_told_what_to_say(void **state)
{
    const char *source = scratch_file("main.c", "void grow(void);\nint main(void) { grow(); }\n");
    const char *program = compile("x86_64-linux-gnu-gcc", "late",
                                  text_of("-DLATE %s tests/plugin/fixtures/grow.S", source));
    const char *text = words_of(text_of("%s --within main --at grow+4", program));
    assert_contains(text, "has \"CFA = rsp+8\", where \"CFA = rsp+40\" would be right.");
    assert_contains(text, "return address into main <- the walker needed this");
    assert_contains(explain(text_of("%s --within main --step 1", program)), "does not check");
}

static void a_wrong_register_is_shown_beside_the_right_one(void **state)
{
    const char *program = compile("x86_64-linux-gnu-gcc", "realign",
                                  "-fno-omit-frame-pointer corpora/programs/realign.c");
    const char *text =
        must_run(WALKCHECK " run %s --within main | grep -m1 ' explain ' | sh | "
                           "grep -c '^> #1 *main+0x[0-9a-f]* rbp=0x.* main+0x[0-9a-f]* rbp=0x'",
                 program);
    assert_string_equal(text, "1\n");
}

static void what_a_run_excuses_is_not_shown_as_a_fault(void **state)
{
    /* This is in the window where the table describes the jump's target. */
    const char *program = compile("x86_64-linux-gnu-gcc", "jump", "corpora/programs/longjmp.c");
    const char *offset = must_run("objdump -d --disassemble=__longjmp %s | awk '/>:/ { s = $1 } "
                                  "/jmp +\\*/ { sub(/:/, \"\"); printf \"0x%%s - 0x%%s\", $1, s }'",
                                  program);
    const char *text =
        words_of(text_of("%s --within main --at __longjmp+$((%s))", program, offset));
    assert_contains(text, ": exact (cfi");
    assert_contains(text, "excused");
}

/* Whatever a report prints can be pasted, names the same verdict, and fits on a screen. */
static void every_printed_command_explains_its_finding(void **state)
{
    static const char *const runs[] = {"calls --arch thumb --walker fp", "dart-smi --arch riscv64",
                                       "ruby-blocks --arch ppc32", "beam-stale-cp --arch mips32"};
    for (size_t i = 0; i < sizeof runs / sizeof runs[0]; i++) {
        char *report = shell(WALKCHECK " run %s --show-expected --max-shown 2", runs[i]).out;
        char verdict[32] = "";
        size_t commands = 0;
        for (char *line; (line = strsep(&report, "\n"));) {
            if (sscanf(line, "%*[^: ]: %*[^: ]: %31[^(]", verdict) == 1)
                verdict[strlen(verdict) - 1] = '\0';
            if (!strstr(line, " explain "))
                continue;
            const char *text = must_run("%s", line);
            assert_contains(text_of("%.*s", (int)strcspn(text, "\n"), text), verdict);
            assert_string_equal(
                must_run("awk 'length > 100 || NR > 50' %s", scratch_file("screen", text)), "");
            commands++;
        }
        assert_true(commands > 0);
    }
}

static void a_dying_walker_is_explained_too(void **state)
{
    assert_contains(
        explain("tests/plugin/fixtures/leaf.wk --arch arm64 --at main+8 "
                "--walker exec:tests/plugin/fixtures/unruly.sh --walker-options 'exit 7'"),
        "The walker died: exit(7).");
}

static void escape_codes_in_a_name_stay_text(void **state)
{
    const char *image = scratch_path("hostile.elf");
    must_run(WALKCHECK " build calls --arch x64 --output %s && "
                       "objcopy --redefine-sym 'parse=\033[2Jp' %s",
             image, image);
    const char *text = explain(text_of("%s --walker fp --at next", image));
    assert_contains(text, "return address into \\x1b[2Jp");
    assert_null(strchr(text, '\033'));
}

static void an_instant_that_never_comes_is_refused(void **state)
{
    static const char *const cases[][2] = {
        {"calls", "either --at"},
        {"calls --at next --step 1", "either --at"},
        {"calls --step 0", "--step"},
        {"calls --step 99999", "there is no step 99999"},
        {"calls --at absent", "no function is named absent"},
        {"calls --at next+2", "no instruction at next+0x2"},
        {"calls --at next --visit 3", "runs only 2 times"},
        {"calls --step 1 --arch x64,arm", "one architecture"},
        {"calls --step 1 --walker dart", "does not apply"},
        {"calls --step 1 --format html", "text or json"},
        {"calls --step 1 --core /absent/core", "/absent"},
        {"dart --step 1", "one scenario"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof cases[0]; i++) {
        const struct shell_result result = shell(WALKCHECK " explain %s", cases[i][0]);
        assert_contains(result.err, cases[i][1]);
        assert_int_equal(result.status, 2);
    }
}

static void every_finding_of_a_detailed_report_has_its_picture(void **state)
{
    const struct outcome outcome = outcome_of("--arch arm --detail all");
    size_t pictures = 0;
    for (size_t i = 0; i < json_array_size(outcome.runs); i++) {
        const json_t *findings = json_object_get(json_array_get(outcome.runs, i), "findings");
        for (size_t j = 0; j < json_array_size(findings); j++, pictures++) {
            const json_t *finding = json_array_get(findings, j);
            const json_t *picture = json_object_get(finding, "picture");
            assert_string_equal(string_in(picture, "verdict"), string_in(finding, "verdict"));
            assert_int_equal(number_in(picture, "step"), number_in(finding, "step"));
        }
    }
    assert_true(pictures > 100);
}

/* Nothing shows what called the code at a null pointer, so the handler's walks are open-ended. */
static void a_partly_judged_walk_says_where_the_truth_ends(void **state)
{
    const char *source = scratch_file(
        "null.c", "#include <signal.h>\n#include <unistd.h>\nvoid (*volatile nothing)(void);\n"
                  "void handler(int number) { _exit(0); }\n"
                  "int main(void) { signal(SIGSEGV, handler); nothing(); return 1; }\n");
    const char *program = scratch_path("null");
    must_run("x86_64-linux-gnu-gcc -O2 -static %s -o %s", source, program);
    /* The handler, the trampoline, and the interrupted frame. */
    assert_contains(words_of(text_of("%s --at handler+0", program)),
                    "only frames up to #2 are judged");
    assert_null(strstr(words_of(text_of("%s --at main+0", program)), "are judged"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_prologue_is_pictured),
        cmocka_unit_test(a_partly_judged_walk_says_where_the_truth_ends),
        cmocka_unit_test(the_walker_at_fault_is_the_one_shown),
        cmocka_unit_test(a_false_positive_shows_what_fooled_the_guard),
        cmocka_unit_test(the_stack_pointer_is_the_runtimes),
        cmocka_unit_test(a_wrong_table_is_told_what_to_say),
        cmocka_unit_test(a_wrong_register_is_shown_beside_the_right_one),
        cmocka_unit_test(what_a_run_excuses_is_not_shown_as_a_fault),
        cmocka_unit_test(every_printed_command_explains_its_finding),
        cmocka_unit_test(a_dying_walker_is_explained_too),
        cmocka_unit_test(escape_codes_in_a_name_stay_text),
        cmocka_unit_test(an_instant_that_never_comes_is_refused),
        cmocka_unit_test(every_finding_of_a_detailed_report_has_its_picture),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
