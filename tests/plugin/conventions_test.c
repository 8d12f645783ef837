/* --conventions and --safety-only. */
#include "support/outside.h"

static const char *const conventions[] = {"no-frame-0", "call-sites", "no-outermost",
                                          "call-sites,no-frame-0"};

/* Long bodies, so that few walks are in the prologues where frame pointers fail. */
static char *arguments_for(const char *has)
{
    char *plug_in = scratch_path("conventional.so");
    must_run("test -f %s || cc -shared -fPIC -Isim/include tests/plugin/fixtures/conventional.c "
             "-o %s",
             plug_in, plug_in);
    const char *scenario = scratch_file("long.wk", "func main\n  work 60\n  call inner\n"
                                                   "func inner\n  work 60\n");
    return text_of("%s --arch x64 --only main,inner --walker %s --walker-options '%s'", scenario,
                   plug_in, has);
}

static void a_declared_convention_leaves_only_the_real_faults(void **state)
{
    const struct outcome plain = outcome_of("%s", arguments_for("none"));
    const int64_t exact = verdicts_in(plain.run, "exact");
    assert_in_range(exact, 120, number_in(plain.run, "checked") - 4);
    for (size_t i = 0; i < sizeof conventions / sizeof *conventions; i++) {
        const char *arguments = arguments_for(conventions[i]);
        assert_int_equal(verdicts_in(outcome_of("%s", arguments).run, "exact"), 0);
        const struct outcome declared =
            outcome_of("%s --conventions %s", arguments, conventions[i]);
        assert_int_equal(verdicts_in(declared.run, "exact"), exact);
        assert_contains(string_in(declared.run, "replay"), "--conventions");
    }
}

static void the_report_names_the_option_once(void **state)
{
    const char *other = scratch_file("other.wk", "func main\n  work 60\n  call inner\n"
                                                 "func inner\n  work 70\n");
    for (size_t i = 0; i < 3; i++)
        assert_string_equal(must_run(WALKCHECK " run %s %s | grep ^note | grep -o '`.*`'", other,
                                     arguments_for(conventions[i])),
                            text_of("`--conventions %s`\n", conventions[i]));
    assert_null(strstr(shell(WALKCHECK " run %s", arguments_for("none")).out, "convention:"));
}

static void an_unknown_convention_is_refused(void **state)
{
    assert_refused("calls --walker fp --conventions call-site", "'call-site' is not one of: no-");
    assert_refused("calls --conventions call-sites", "needs --walker");
}

static void safety_only_judges_nothing_but_survival(void **state)
{
    const char *report = must_run(WALKCHECK " run %s --safety-only", arguments_for("call-sites"));
    assert_contains(report, "% survived");
    assert_null(strstr(report, "exact"));
    assert_null(strstr(shell(WALKCHECK " run calls --walker fp --corrupt 1").out, "exact"));

    /* Step 7 is the first of main, where `fp` loses the caller. */
    const char *picture =
        must_run(WALKCHECK " explain calls --step 7 --walker fp,cfi --safety-only");
    assert_contains(picture, ": survived (fp");
    assert_contains(picture, "its frames are not judged");
    assert_null(strstr(picture, "exact"));

    /* This scenario keeps other values in the frame pointer, which the walker follows unchecked. */
    const struct outcome wild = outcome_of("borrowed-fp --arch x64 --safety-only --walker %s",
                                           scratch_path("conventional.so"));
    assert_int_equal(wild.status, 1);
    assert_int_equal(verdicts_in(wild.run, "exact") + verdicts_in(wild.run, "wild-read"),
                     number_in(wild.run, "checked"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_declared_convention_leaves_only_the_real_faults),
        cmocka_unit_test(the_report_names_the_option_once),
        cmocka_unit_test(an_unknown_convention_is_refused),
        cmocka_unit_test(safety_only_judges_nothing_but_survival),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
