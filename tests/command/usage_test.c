#include "base/alloc.h"
#include "library/options.h"
#include "support/command.h"

static void bad_usage_exits_2_and_says_why(void **state)
{
    static const char *const cases[][2] = {
        {"", "Usage: walkcheck COMMAND"},
        {"walk", "'walk' is not a command"},
        {"run --fast", "`run` has no option --fast"},
        {"run -x", "`run` has no option -x"},
        {"list -j 2", "`list` has no option -j"},
        {"run --arch", "--arch needs a value"},
        {"run --coverage=yes", "--coverage takes no value"},
        {"run --arch x64,vax", "--arch: 'vax' is not one of: all ia32"},
        {"run --arch ,", "--arch: the list is empty"},
        {"run --walker nobody", "'nobody' is not"},
        {"run --walker fp,FP", "two walkers are named 'fp'"},
        {"run --walker fp --expect-as pf", "no walker is named 'pf'"},
        {"run --expect-as fp", "--expect-as needs --walker"},
        {"run --format yaml", "'yaml' is not one of: text json junit html"},
        {"run --jobs 0", "--jobs: 0 is below the minimum of 1"},
        {"run --every -1", "'-1' is not a whole number"},
        {"run --max-steps 99999999999999999999", "above the maximum"},
        {"run --max-declined 101", "not a percentage"},
        {"run --max-declined nan", "not a percentage"},
        {"run --shard 0/2", "I from 1 to N"},
        {"run --shard 3/2", "I from 1 to N"},
        {"run --shard 1/2 --write-baseline build/never", "give --write-baseline to `merge`"},
        {"run --signal SIGWHAT", "not a signal"},
        {"run --signal-step 4", "--signal-step needs --signal"},
        {"run --call f", "takes no --call"},
        {"run --call f --call g", "--call may be given only once, but has both 'f' and 'g'"},
        {"run --baseline a --baseline b", "--baseline may be given only once"},
        {"run --within f --within g", "--within may be given only once"},
        {"run --shard 1/2 --shard 2/2", "--shard may be given only once"},
        {"run -w fp --expect-as cfi --expect-as fp", "--expect-as may be given only once"},
        {"port --arch x64 -w fp -w cfi", "--walker may be given only once"},
        {"run -w fp --walker-options depth=3", "fp is built in, and takes no options"},
        {"run --baseline no/such", "no/such: No such file"},
        {"run --output no/such/report", "no/such/report: No such file"},
        {"run no/such.wk", "no/such.wk: No such file"},
        {"run nosuch", "no such file or built-in scenario"},
        {"run sim/base", "no scenario (*.wk) in this folder"},
        {"run /dev/null", "neither an ELF, PE or Mach-O file nor a scenario"},
        {"build", "usage: walkcheck build SCENARIO"},
        {"build a b", "unexpected 'b'"},
        {"build native --arch x64", "needs --output"},
        {"build native --arch all --output build/never", "for one architecture"},
        {"build native --arch x64 --output build/never", "takes one scenario"},
        {"merge", "usage: walkcheck merge"},
        {"list planets", "'planets' is not one of"},
    };
    for (size_t i = 0; i < WK_COUNT(cases); i++)
        assert_command(cases[i][0], 2, cases[i][1]);
}

static void an_error_is_one_harmless_line(void **state)
{
    const struct shell_result result = shell(WALKCHECK " run './a\x1b[2J\nb'");
    assert_string_equal(result.out, "");
    assert_string_equal(result.err, "walkcheck: ./a\\x1b[2J\\x0ab: No such file or directory\n");
}

static void help_and_the_manual_have_every_option(void **state)
{
    char *help = must_run(WALKCHECK " run --help");
    const char *manual = must_run("cat docs/command-line.md");
    const char *forcing = must_run(WALKCHECK " audit --help && " WALKCHECK " explain --help");
    const struct wk_option *option;
    for (size_t i = 0; (option = wk_option_at(i)); i++) {
        assert_contains(strcmp(option->group, "forcing") == 0 ? forcing : help,
                        text_of("  --%s ", option->name));
        assert_contains(manual, text_of("`--%s%s", option->name, option->argument ? " " : "`"));
    }
    assert_contains(help, "Examples:");
    assert_string_equal(must_run(WALKCHECK " help run"), help);
    assert_command("--version", 0, "walkcheck " WK_VERSION "\n");
}

static void list_names_what_run_takes(void **state)
{
    assert_command("list", 0, "fp-prologue");
    assert_string_equal(query("list", "[.runtimes[].name] | sort | join(\" \")"),
                        "beam dart native ruby");
    const char *name = query("list scenarios", ".scenarios[0].name");
    assert_string_equal(query(text_of("run %s --arch x64", name), ".runs[0].input"), name);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bad_usage_exits_2_and_says_why),
        cmocka_unit_test(an_error_is_one_harmless_line),
        cmocka_unit_test(help_and_the_manual_have_every_option),
        cmocka_unit_test(list_names_what_run_takes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
