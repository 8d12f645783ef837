#include "support/outside.h"

#define FIXTURES "tests/plugin/fixtures/"
#define LIBGCC "walkers/examples/guest_libgcc.c"

static char *compile(const char *compiler, const char *name, const char *arguments)
{
    need_program(compiler);
    char *path = scratch_path(name);
    must_run("test -f %s || %s -O2 -fasynchronous-unwind-tables %s -o %s", path, compiler,
             arguments, path);
    return path;
}

static struct outcome walk_grow(const char *compiler, const char *flags)
{
    const char *source = scratch_file("main.c", "void grow(void);\nint main(void) { grow(); }\n");
    const char *program =
        compile(compiler, text_of("%s%s", compiler, flags),
                text_of("-static -fno-pie %s %s " FIXTURES "grow.S " LIBGCC, flags, source));
    return outcome_of("%s --within main --walker guest:libgcc_walk", program);
}

static void libgcc_is_caught_only_at_a_late_directive(void **state)
{
    /* The nop follows one `sub` of four or three bytes, or two instructions. */
    static const struct {
        const char *compiler;
        int64_t nop;
    } targets[] = {
        {"x86_64-linux-gnu-gcc", 4}, {"i686-linux-gnu-gcc", 3}, {"aarch64-linux-gnu-gcc", 8}};
    for (size_t i = 0; i < 3; i++) {
        const struct outcome right = walk_grow(targets[i].compiler, "");
        assert_true(verdicts_in(right.run, "exact") >= 8);
        assert_int_equal(right.status, 0);

        const struct outcome late = walk_grow(targets[i].compiler, "-DLATE");
        assert_contains(findings_in(late.run),
                        text_of(" grow+%d..%d\n", (int)targets[i].nop, (int)targets[i].nop));
        assert_int_equal(verdicts_in(late.run, "exact"), number_in(late.run, "checked") - 1);
    }
}

static struct outcome walk_epilogue(const char *compiler, const char *flags, const char *peer)
{
    static int programs;
    const char *program = compile(compiler, text_of("epilogue%d", ++programs),
                                  text_of("%s corpora/programs/epilogue.c " LIBGCC, flags));
    return outcome_of("%s --within main --detail all --walker guest:libgcc_walk,%s", program, peer);
}

static void libgcc_works_on_the_other_targets(void **state)
{
    static const char *const compilers[] = {"riscv64-linux-gnu-gcc", "powerpc-linux-gnu-gcc",
                                            "mips-linux-gnu-gcc", "s390x-linux-gnu-gcc"};
    for (size_t i = 0; i < sizeof compilers / sizeof compilers[0]; i++) {
        const struct outcome outcome = walk_epilogue(compilers[i], "-static", "cfi");
        assert_string_equal(findings_in(outcome.run), "");
        assert_true(verdicts_in(outcome.run, "exact") > 10);
    }
}

/* EHABI has no mark for a signal frame, so libgcc looks up the interrupted pc less 2. At a
 * function's first instruction it therefore uses the entry of the function before. */
static void on_arm_libgcc_fails_where_exidx_does(void **state)
{
    static const char *const flags[] = {"-marm -static", "-mthumb -static", "-mthumb"};
    for (size_t i = 0; i < 3; i++) {
        const struct outcome outcome = walk_epilogue("arm-linux-gnueabihf-gcc", flags[i], "exidx");
        const json_t *libgcc = json_object_get(outcome.run, "listing");
        const json_t *exidx = json_object_get(json_array_get(outcome.runs, 1), "listing");
        size_t wrong = 0;
        assert_int_equal(json_array_size(libgcc), json_array_size(exidx));
        for (size_t row = 0; row < json_array_size(exidx); row++) {
            if (number_in(json_array_get(exidx, row), "offset") == 0)
                continue;
            const int64_t exact = verdicts_in(json_array_get(exidx, row), "exact");
            assert_int_equal(verdicts_in(json_array_get(libgcc, row), "exact"), exact);
            wrong += !exact;
        }
        assert_in_range(wrong, 1, 4);
    }
}

static struct outcome run_unruly(const char *walker)
{
    const char *program =
        compile("aarch64-linux-gnu-gcc", "unruly", "-static " FIXTURES "unruly_guest.c");
    const struct outcome outcome =
        outcome_of("%s --within leaf --walk-timeout 400 --walker guest:%s", program, walker);
    assert_contains(outcome.err, "undisturbed");
    return outcome;
}

static void misbehaviour_is_a_verdict_and_leaves_no_trace(void **state)
{
    assert_only_fault(run_unruly("reads_wildly"), "wild-read", 8, "reads_wildly");
    assert_only_fault(run_unruly("writes_wildly"), "crash", 8, "write");
    assert_only_fault(run_unruly("aborts"), "crash", 8, "Abort");
    assert_only_fault(run_unruly("exits"), "crash", 8, "exit(7)");
    assert_only_fault(run_unruly("loops"), "hang", 8, "still running");
    assert_only_fault(run_unruly("floods"), "hang", 8, "frames");
}

static void a_walker_that_always_loops_is_given_up_on(void **state)
{
    const struct outcome outcome = run_unruly("always_loops");
    assert_int_equal(verdicts_in(outcome.run, "hang"), 16);
    assert_string_equal(string_in(outcome.run, "status"), "incomplete");
}

static void backtrace_works_unchanged(void **state)
{
    assert_int_equal(verdicts_in(run_unruly("uses_backtrace").run, "exact"), 31);
    const char *dynamic = compile("aarch64-linux-gnu-gcc", "dynamic", FIXTURES "unruly_guest.c");
    const struct outcome outcome =
        outcome_of("%s --within leaf --walker guest:uses_backtrace", dynamic);
    assert_int_equal(verdicts_in(outcome.run, "exact"), 31);
}

static void a_walker_that_cannot_run_is_refused(void **state)
{
    const char *program =
        compile("aarch64-linux-gnu-gcc", "unruly", "-static " FIXTURES "unruly_guest.c");
    assert_refused(text_of("%s --within main --walker guest:absent", program), "named absent");
    assert_refused(text_of("%s --walker guest:exits", program), "add --within main");
    assert_refused(text_of("%s --walker guest:", program), "must follow the colon");
    assert_refused(FIXTURES "leaf.wk --walker guest:f", "is a scenario");
    assert_refused("--walker guest:f", "needs a program");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(libgcc_is_caught_only_at_a_late_directive),
        cmocka_unit_test(libgcc_works_on_the_other_targets),
        cmocka_unit_test(on_arm_libgcc_fails_where_exidx_does),
        cmocka_unit_test(misbehaviour_is_a_verdict_and_leaves_no_trace),
        cmocka_unit_test(a_walker_that_always_loops_is_given_up_on),
        cmocka_unit_test(backtrace_works_unchanged),
        cmocka_unit_test(a_walker_that_cannot_run_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
