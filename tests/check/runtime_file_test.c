/* Real programs under --runtime-file. */
#include "support/command.h"
#include "support/outside.h"

#include <walkcheck/walkcheck.h>

#define HEAD "walkcheck-runtime 1\nname test\n"
#define TOY                                                                                        \
    "--walker " BUILD_DIR "/examples/toy_walker.so --runtime-file "                                \
    "walkers/examples/toy_jit.runtime"

static const char *built(const char *compiler, const char *source)
{
    need_program(compiler);
    const char *path = scratch_path(text_of("%s-%s", compiler, basename(source)));
    must_run("test -e %s || %s -O1 -static -Isim/include %s -o %s", path, compiler, source, path);
    return path;
}

static const char *interpreter(void)
{
    return built("gcc", "tests/check/guests/interpreter.c");
}

static char *under(const char *lines, const char *options)
{
    return text_of("%s --runtime-file %s %s", interpreter(), scratch_file("test.runtime", lines),
                   options);
}

static int64_t guard_count(const json_t *run, const char *outcome)
{
    return number_in(json_object_get(run, "guard"), outcome);
}

static void the_toy_jit_is_exact_and_a_planted_fault_is_found(void **state)
{
    /* By toy_jit.c: the instructions of a function that makes a call, and of those, how many run
     * before its frame is made or after it is gone. */
    static const struct {
        const char *compiler;
        int64_t instructions, before, after;
    } targets[] = {
        {"gcc", 7, 2, 1}, {"aarch64-linux-gnu-gcc", 8, 2, 1}, {"riscv64-linux-gnu-gcc", 11, 4, 2}};
    for (size_t i = 0; i < sizeof targets / sizeof *targets; i++) {
        const char *program = built(targets[i].compiler, "walkers/examples/toy_jit.c");
        struct outcome outcome = outcome_of("%s " TOY " --fail-on guard", program);
        const int64_t guarded = targets[i].before + targets[i].after;
        assert_int_equal(outcome.status, 0);
        assert_string_equal(string_in(outcome.run, "runtime"), "toy");
        assert_int_equal(guard_count(outcome.run, "needed"), guarded);
        assert_int_equal(verdicts_in(outcome.run, "exact"),
                         4 * targets[i].instructions - 1 - guarded);

        outcome = outcome_of("%s " TOY " --walker-options forget-epilogue", program);
        assert_int_equal(outcome.status, 1);
        assert_contains(findings_in(outcome.run), "leaf+");
        assert_contains(findings_in(outcome.run), "middle+");
        assert_int_equal(guard_count(outcome.run, "missed"), targets[i].after);
    }
}

#define MARKED "--walker guest:walk --within interpret --only 'interpret,push,pop,on_call,wk_*' "

static void either_answer_is_right_during_a_change(void **state)
{
    assert_int_equal(outcome_of("%s", under(HEAD "marks\n", MARKED)).status, 0);
    assert_int_equal(outcome_of("%s", under(HEAD "marks\n", MARKED "-- threads")).status, 0);
    assert_command(text_of("run %s", under(HEAD "marks\n", MARKED "-- drift")), 0,
                   "newest frame of a walk was not judged");
}

static void marks_are_read_from_the_stack_and_from_registers(void **state)
{
    const char *const compilers[] = {"i686-linux-gnu-gcc", "aarch64-linux-gnu-gcc"};
    for (size_t i = 0; i < 2; i++)
        assert_int_equal(outcome_of("%s --runtime-file %s " MARKED,
                                    built(compilers[i], "tests/check/guests/interpreter.c"),
                                    scratch_file("marks.runtime", HEAD "marks\n"))
                             .status,
                         0);
}

static void a_third_answer_is_wrong(void **state)
{
    const struct outcome early = outcome_of("%s", under(HEAD "marks\n", MARKED "-- early"));
    assert_int_equal(early.status, 1);
    assert_contains(findings_in(early.run), " push+");
    assert_command(
        text_of("run %s", under(HEAD "marks\n",
                                "--walker guest:walk_late --within interpret --only interpret")),
        1, "second+0x0");
}

static void a_vm_that_never_settles_is_told_so(void **state)
{
    const char *source = scratch_file(
        "unsettled.c", "#include <walkcheck/marks.h>\n"
                       "unsigned long walk(void *context, uintptr_t *pcs, unsigned long max)\n"
                       "{ pcs[0] = 1; return 1; }\n"
                       "int main(void) { wk_mark_enter(1, 0); wk_mark_enter(2, 0); return 0; }\n");
    assert_command(text_of("run %s --runtime-file walkers/examples/marks.runtime "
                           "--walker guest:walk --within main --only wk_mark_enter",
                           built("gcc", source)),
                   0, "wk_mark_settle ever ran");
}

static void marks_do_nothing_on_hardware(void **state)
{
    must_run("%s threads", interpreter());
    must_run("g++ -Wall -Wextra -Werror -fsyntax-only -xc++ -DWK_NO_MARKS "
             "sim/include/walkcheck/marks.h");
}

static void places_stand_in_for_marks(void **state)
{
    static const char rest[] = "move wk_mark_move id=rdi\nleave pop\nsettle wk_mark_settle+0\n";
    assert_int_equal(
        outcome_of("%s",
                   under(text_of(HEAD "enter push id=[arg1] name=[arg1+8]\n%s", rest), MARKED))
            .status,
        0);
    assert_int_equal(
        outcome_of("%s", under(text_of(HEAD "enter push id=[arg1+8]\n%s", rest), MARKED)).status,
        1);
    assert_command(
        text_of("run %s", under(text_of(HEAD "enter push id=[[arg1]]\n%s", rest), MARKED)), 3,
        "test.runtime:3: at push, in step");
    assert_command(text_of("run %s", under(HEAD "marks\n", MARKED "-- underflow")), 3,
                   "no frame has been entered");
}

/* `cfi` walks all the way out, so what it has too many shows where the view ends. */
static char *true_stack(const char *lines)
{
    return query(text_of("run %s", under(lines, "--walker cfi --only on_call")),
                 ".runs[0].findings[0] | [.. | objects | select(has(\"frames\"))][0].frames | "
                 "map(.function) | join(\" \")");
}

static void lines_choose_the_frames(void **state)
{
    assert_string_equal(true_stack(HEAD "end function interpret\n"), "on_call push interpret");
    assert_string_equal(true_stack(HEAD "end function main\nhide function main, pu*\n"),
                        "on_call interpret");
    assert_string_equal(true_stack(HEAD "show function main, push\n"), "push main");
    assert_string_equal(
        true_stack(HEAD "show module-of push\nskip 1\ncap 2 on x64\ncap 1 on arm\n"),
        "push interpret");
}

static void a_name_that_matches_nothing_is_no_pass(void **state)
{
    static const char *const cases[][2] = {
        {"show function psuh\n", "test.runtime:3: `psuh` matches no function"},
        {"\nhide module libvm*\n", "test.runtime:4: `libvm*` matches no module"},
        {"show generated\n", "ran no generated code"},
        {"thread variable vm_stat\n", "test.runtime:3: `vm_stat` matches no variable"},
        {"enter psuh id=1\n", "`psuh` matches no function"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        assert_refused(under(text_of(HEAD "%s", cases[i][0]), "--walker cfi --only pop"),
                       cases[i][1]);
    const char *never = text_of("run %s", under(HEAD "enter walk_late id=1\n",
                                                "--walker guest:walk --within main --only main"));
    assert_command(never, 3, "no stack in scope had a frame");
    assert_command(never, 3, "test.runtime:3: `walk_late` never ran");
}

static void errors_have_file_line_and_cause(void **state)
{
    static const char *const cases[][2] = {
        {"", ":1:1: expected the line `walkcheck-runtime 1`"},
        {"walkcheck-runtime 2\n", ":1:19: this is version 2"},
        {"walkcheck-runtime 1\nmarks\n", ":1:1: the file has no line `name NAME`"},
        {HEAD "shw generated\n", ":3:1: `shw` is not one of: name, show"},
        {HEAD "show main\n", ":3:6: expected `function`"},
        {HEAD "hide function stub Foo\n", ":3:20: expected the end of the line, found `Foo`"},
        {HEAD "thread x26\n", ":3:8: x64 has no register `x26`"},
        {HEAD "thread r14 on vax\n", ":3:15: unknown architecture"},
        {HEAD "cap 1\ncap 2\n", ":4:1: `cap` is given twice"},
        {HEAD "cap 0\n", ":3:5: the number must be from 1"},
        {HEAD "enter f\n", ":3:8: expected `id=`"},
        {HEAD "enter f id=[arg1\n", ":3:12: `[arg1` is not an operand"},
        {HEAD "enter f id=[[arg1]x]\n", ":3:12: `[[arg1]x]` is not an operand"},
        {HEAD "enter f id=arg9\n", ":3:12: arguments go from"},
        {HEAD "leave f\n", ":3:1: this line needs an `enter`"},
        {HEAD "check under-entry-stub\n", "needs an `entry-stub` line"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        assert_refused(under(cases[i][0], "--walker cfi"), cases[i][1]);
    assert_refused(under(HEAD, ""), "name it with --walker");
    assert_refused("calls " TOY, "is a scenario");
}

/* A stand-in for dartaotruntime and its snapshot, whose entry stub has a layout of its own. */
static struct outcome on_a_dart_vm(const char *flags)
{
    const char *path = scratch_path("dart-vm");
    must_run("gcc -static -nostdlib -e 'stub main' %s tests/check/guests/dart_vm.S -o %s", flags,
             path);
    return outcome_of("%s --walker dart,dart-precise", path);
}

static void dart_walkers_read_the_layout_from_the_entry_stub(void **state)
{
    struct outcome outcome = on_a_dart_vm("");
    assert_int_equal(outcome.status, 0);
    /* `function` has four instructions. All but `pop` run with the entry frame's FP. */
    assert_int_equal(guard_count(outcome.run, "needed"), 3);
    assert_int_equal(guard_count(outcome.run, "needless"), 1);
    const json_t *precise = json_array_get(outcome.runs, 1);
    assert_int_equal(verdicts_in(precise, "exact"), number_in(precise, "checked"));

    outcome = on_a_dart_vm("-DUNKNOWN_LAYOUT");
    assert_int_equal(outcome.status, 3);
    assert_contains(
        string_in(json_array_get(json_object_get(outcome.run, "declines"), 0), "reason"),
        "layout cannot be read");
}

static enum wk_walk_status walk_if_thread_is_known(void *state, struct wk_snapshot *snapshot,
                                                   struct wk_walk *walk)
{
    if (snapshot->thread && !wk_load_word(snapshot, snapshot->thread))
        wk_add_frame(snapshot, walk, snapshot->pc);
    return WK_WALK_DONE;
}

static void the_library_takes_the_text(void **state)
{
    static const struct wk_walker walker = {WK_WALKER_ABI, sizeof walker, "mine",
                                            .runtimes = "test", .walk = walk_if_thread_is_known};
    struct wk_check *check = wk_check_create();
    wk_check_add_input(check, interpreter());
    wk_check_add_walker(check, &walker);
    wk_check_set(check, "only", "pop");
    wk_check_set_runtime(check, "mine",
                         "\xef\xbb\xbfWALKCHECK-RUNTIME 1\r\n\r\nname\ttest # ours\r\nShow "
                         "Function pop\r\nthread variable vm_state");
    struct wk_report *report = wk_check_run(check);
    assert_int_equal(wk_report_status(report), WK_STATUS_OK);
    assert_true(wk_report_count(report, WK_EXACT) > 0);
    wk_report_destroy(report);
    wk_check_destroy(check);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_toy_jit_is_exact_and_a_planted_fault_is_found),
        cmocka_unit_test(either_answer_is_right_during_a_change),
        cmocka_unit_test(marks_are_read_from_the_stack_and_from_registers),
        cmocka_unit_test(a_third_answer_is_wrong),
        cmocka_unit_test(a_vm_that_never_settles_is_told_so),
        cmocka_unit_test(marks_do_nothing_on_hardware),
        cmocka_unit_test(places_stand_in_for_marks),
        cmocka_unit_test(lines_choose_the_frames),
        cmocka_unit_test(a_name_that_matches_nothing_is_no_pass),
        cmocka_unit_test(errors_have_file_line_and_cause),
        cmocka_unit_test(dart_walkers_read_the_layout_from_the_entry_stub),
        cmocka_unit_test(the_library_takes_the_text),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
