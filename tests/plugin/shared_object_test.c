#include "support/outside.h"

#define LEAF "tests/plugin/fixtures/leaf.wk --arch arm64 --only main "

static char *unruly(const char *name, const char *flags)
{
    char *path = scratch_path(name);
    must_run("test -f %s || cc -shared -fPIC -Isim/include %s tests/plugin/fixtures/unruly.c -o %s",
             path, flags, path);
    return path;
}

static struct outcome run_unruly(const char *how)
{
    return outcome_of(LEAF "--walk-timeout 200 --walker %s --walker-options '%s'",
                      unruly("unruly.so", ""), how);
}

static void misbehaviour_is_a_verdict_at_its_step(void **state)
{
    assert_only_fault(run_unruly("segfault"), "crash", 8, "SIGSEGV");
    assert_only_fault(run_unruly("abort"), "crash", 8, "SIGABRT");
    assert_only_fault(run_unruly("exit"), "crash", 8, "exit(7)");
    assert_only_fault(run_unruly("loop"), "hang", 8, "no answer in time");
    assert_only_fault(run_unruly("flood"), "hang", 8, "frames");
    assert_only_fault(run_unruly("wild"), "wild-read", 8, "0x10");
    assert_only_fault(run_unruly("stop"), "hang", 8, "stopped its own process");
    assert_only_fault(run_unruly("fork"), "crash", 8, "forked");
    assert_only_fault(run_unruly("reason"), "crash", 8, "`reason` that cannot be read");
    assert_int_equal(run_unruly("helper").status, 0);
}

static void failing_at_every_step_is_counted_at_every_step(void **state)
{
    const char *const kinds[] = {"always segfault", "always exit"};
    for (size_t i = 0; i < 2; i++) {
        const struct outcome outcome = run_unruly(kinds[i]);
        assert_true(number_in(outcome.run, "checked") > 60);
        assert_int_equal(verdicts_in(outcome.run, "crash"), number_in(outcome.run, "checked"));
    }
}

static void what_it_prints_stays_out_of_the_report(void **state)
{
    const char *path = unruly("chatty.so", "-D'AT_LOAD=puts(\"hi\")' -D'AT_UNLOAD=puts(\"bye\")'");
    const struct outcome outcome = outcome_of(LEAF "--walker %s --walker-options print", path);
    assert_int_equal(outcome.status, 0);
    assert_string_equal(outcome.err, "hi\nnot a part of the report\nbye\n");
}

static void a_plug_in_that_cannot_be_used_is_refused(void **state)
{
    static const char *const cases[][2] = {
        {"-DAT_ENTRY=walker.abi=2", "ABI 2, and this walkcheck has ABI 1"},
        {"-DAT_ENTRY=walker.size=8", "`size` is 8"},
        {"-DAT_ENTRY=walker.needs=64", "`needs` has bits 0x40"},
        {"-D'AT_ENTRY=walker.table_format=\"orc\"'", "'orc', and this walkcheck reads only: dwarf"},
        {"-DAT_ENTRY=walker.walk=0", "needs `name` and `walk`"},
        {"-D'AT_ENTRY=walker.name=(char *)8'", "did not survive"},
        {"-D'AT_ENTRY=return 0'", "returned NULL"},
        {"-Dwk_plugin=other", "exports no function wk_plugin"},
        {"-D'AT_LOAD=abort()'", "SIGABRT"},
        {"-D'AT_LOAD=exit(0)'", "exit(0)"},
        {"-D'AT_LOAD=pause()'", "no answer in time"},
        {"-D'AT_UNLOAD=abort()'", "SIGABRT"},
        {"-D'AT_LOAD=void absent(void); absent()'", "undefined symbol: absent"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof cases[0]; i++) {
        const char *path = unruly(text_of("case%zu.so", i), cases[i][0]);
        const int timeout = strstr(cases[i][0], "pause") ? 50 : 2000;
        assert_refused(text_of(LEAF "--walk-timeout %d --walker %s", timeout, path), cases[i][1]);
    }
    assert_refused(LEAF "--walker absent.so", "No such file");
    assert_refused(LEAF "--walker ./Makefile", "cannot load it");
    need_program("aarch64-linux-gnu-gcc");
    const char *foreign = scratch_path("foreign.so");
    must_run("aarch64-linux-gnu-gcc -shared -fPIC -Isim/include walkers/examples/fp_plugin.c -o %s",
             foreign);
    assert_refused(text_of(LEAF "--walker %s", foreign), "built for another machine");
}

static void a_structure_that_has_grown_is_accepted(void **state)
{
    const char *path = unruly("grown.so", "-DAT_ENTRY=walker.size+=16");
    assert_int_equal(outcome_of(LEAF "--walker %s", path).status, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(misbehaviour_is_a_verdict_at_its_step),
        cmocka_unit_test(failing_at_every_step_is_counted_at_every_step),
        cmocka_unit_test(what_it_prints_stays_out_of_the_report),
        cmocka_unit_test(a_plug_in_that_cannot_be_used_is_refused),
        cmocka_unit_test(a_structure_that_has_grown_is_accepted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
