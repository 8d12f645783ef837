#include "runtime/native/native.h"
#include "support/scenarios.h"

#define HEAD "version 1\nruntime native\n\n"

static void reads_functions_statements_and_values(void **state)
{
    struct wk_scenario *scenario = parsed("# One.\n#\n# Two.\n"
                                          "func leaf frame=none saves=010\n"
                                          "func main\n"
                                          "  loop 0x10\n"
                                          "    call leaf indirect after=1 times=2  # why\n"
                                          "  end\n"
                                          "  plant inside:main slot=3\n");
    assert_string_equal(scenario->name, "t");
    assert_string_equal(scenario->comment, "One.\n\nTwo.");
    assert_int_equal(wk_scenario_entry(scenario), 1);
    const struct wk_routine *leaf = &scenario->functions.items[0];
    assert_int_equal(leaf->values[WK_NATIVE_FRAME].number, WK_NATIVE_FRAME_NONE);
    assert_int_equal(leaf->values[WK_NATIVE_SAVES].number, 10);
    const struct wk_statement *body = scenario->functions.items[1].body.items;
    assert_int_equal(body[0].values[0].number, 16);
    const struct wk_statement *call = body[0].block.items;
    assert_true(wk_native_is(call, WK_NATIVE_CALL) && call->values[WK_NATIVE_INDIRECT].number);
    assert_true(call->after == 1 && call->times == 2);
    assert_true(call->position.line == 7 && call->position.column == 5);
    assert_int_equal(body[1].values[WK_NATIVE_PLANTED].kind, WK_VALUE_INSIDE);
    assert_int_equal(body[1].values[WK_NATIVE_PLANTED].function, 1);
    wk_scenario_destroy(scenario);
}

static void lists_in_an_expectation_give_every_combination(void **state)
{
    assert_string_equal(
        reprinted("func f\nallow a , b hang in F prologue,body on X86_64, i686, x64\n"
                  "expect d guard false-positive cause=\"stale LR\" except link-register\n"),
        HEAD "func f\n\n"
             "allow a hang in f prologue on x64,ia32\nallow a hang in f body on x64,ia32\n"
             "allow b hang in f prologue on x64,ia32\nallow b hang in f body on x64,ia32\n"
             "expect d guard false-positive cause \"stale LR\" except link-register\n");
}

static void text_as_people_save_it_reads_the_same(void **state)
{
    static const char *const forms[] = {
        "func größe saves=2\n  work 1\nexpect cfi exact in größe\n",
        "func größe saves=2\r\n  work 1\r\nexpect cfi exact in größe\r\n",
        "func größe saves=2\r  work 1\rexpect cfi exact in größe",
        "\xef\xbb\xbf"
        "func größe saves=2\nwork 1\nexpect cfi exact in größe",
        "\n\n \t\nfunc\tgröße\tsaves = 2 \n\n\twork\xc2\xa0"
        "1\t\n\nexpect cfi exact in größe\n\n",
        "VERSION 1\nFunc größe SAVES=2\n  Work 1 # caf\xe9\nEXPECT CFI Exact IN Größe\n",
        "expect cfi exact in größe\nfunc größe saves=2\n  work 1\nruntime Native\n",
    };
    for (size_t i = 0; i < WK_COUNT(forms); i++)
        assert_string_equal(reprinted(forms[i]),
                            HEAD "func größe saves=2\n  work 1\n\nexpect cfi exact in größe\n");
}

static void errors_name_line_column_and_cause(void **state)
{
    static const char *const cases[][2] = {
        {"", "1:1: there is no function"},
        {"# only a comment\n", "1:1: there is no function"},
        {"version 2\nwhatever new\n", "1:9: version 2 needs a newer walkcheck"},
        {"runtime java\n", "1:9: unknown runtime `java`; there are native, "},
        {"runtime native\nruntime native\n", "2:1: `runtime` is already given, on line 1"},
        {"work 1\n", "1:1: `work` is outside any function"},
        {"func\n", "1:5: expected the function's name, but the line ends"},
        {"func frame=fp\n", "1:6: expected the function's name, found `frame=`"},
        {"func f\nfunc F\n", "2:6: function `F` is already defined, on line 1"},
        {"func _start\n", "1:6: the name `_start` is kept"},
        {"func f.cold\n", "1:6: the name `f.cold` is kept"},
        {"func \"a b\"\n", "1:6: a function's name is one word"},
        {"func é colour=red\n", "1:8: unknown attribute `colour`; this line takes frame, saves"},
        {"func f frame=big\n", "1:14: `frame` cannot be `big`; it is one of fp, none"},
        {"func f saves\n", "1:8: `saves` needs a value"},
        {"func f sign=1\n", "1:8: `sign` takes no value"},
        {"func f saves=1 saves=2\n", "1:16: `saves` is given twice"},
        {"func f saves=21\n", "1:14: `saves` must be from 0 to 20, not 21"},
        {"func f saves=1.5\n", "1:14: expected a whole number, found `1.5`"},
        {"func f locals=1,000\n", "1:16: expected an attribute, found `,`"},
        {"func f\r\n  cal f\r\n", "2:3: unknown keyword `cal`"},
        {"func f\n  call g\n", "2:8: unknown function `g`"},
        {"func caf\xc3\xa9\n  tail cafe\xcc\x81\n",
         "2:8: unknown function `cafe\xcc\x81`; an accented"},
        {"func f\n  call fiber_yield\n", "2:3: `fiber_yield` is the runtime's own code"},
        {"func f\n  work 1 times=0\n", "2:16: `times` must be from 1"},
        {"func f\n  plant 0x10000000000000000\n", "2:9: `0x10000000000000000` does not fit"},
        {"func f\n  plant f\n", "2:9: expected a value such as"},
        {"func f\n  plant sp+9999\n", "2:3: a value may be at most 1024 words from sp"},
        {"func f\n  loop 2\nfunc g\n", "2:3: this `loop` has no `end`"},
        {"func f\nend\n", "2:1: this `end` closes no block"},
        {"func f\n  call g\nfunc g\n  tail f after=1\n", "4:3: this `tail` recurses without end"},
        {"func f\nfunc unused\n  call unused\n", "3:3: this `call` recurses without end"},
        {"func f\nexpect fp\n", "2:10: expected a verdict, but the line ends"},
        {"func f\nexpect fp right\n", "2:11: unknown verdict `right`"},
        {"func f\nexpect fp guard exact\n", "2:17: unknown guard outcome `exact`"},
        {"func f\nallow fp hang in f, g\n", "2:21: unknown function `g`"},
        {"func f\nallow fp hang body, end\n", "2:21: unknown phase `end`"},
        {"func f\nallow fp hang on vax\n", "2:18: unknown architecture `vax`"},
        {"func f\nallow fp hang f\n", "2:15: expected `in`, "},
        {"func f\nallow fp exact\n", "2:1: a right walk is always allowed"},
        {"func f\nallow fp hang cause Smi\n", "2:1: only `guard false-positive` has a cause"},
        {"func f\nallow fp guard missed cause \"x\n", "2:29: this quote is never closed"},
        {"func f\nexpect fp exact\n  work 1\n", "3:3: `work` is outside any function"},
        {"func caf\xe9\n", "1:9: byte 0xe9 is not UTF-8"},
        {"func \x1b[2J\n", "1:6: control character 0x1b"},
        {"\xff\xfe"
         "f",
         "1:1: this looks like UTF-16"},
        {"func f frame=short\n  read-pc\n", "1:6: `frame=short` saves no return address"},
        {"func f frame=none realign=32\n", "1:6: `realign` needs `frame=fp`"},
        {"func f return=register\n", "1:6: `return=register` needs `frame=none`"},
        {"func f\n  yield\n  prologue\n", "2:3: `yield` needs the frame"},
        {"func f\n  prologue\n  prologue\n", "3:3: `prologue` may stand only once"},
        {"func f\n  prologue times=1\n", "2:3: `prologue` cannot have `after` or `times`"},
        {"func f\n  plant 1 slot=1 in=fp\n", "2:3: `plant` takes a slot or a register"},
        {"func f frame=none millicode\n", "1:6: the function that runs first cannot be"},
        {"func f\nfunc g millicode\n", "2:6: `millicode` is for leaves with `frame=none`"},
        {"func f\n  tail g\nfunc g frame=none millicode\n", "2:3: `tail` cannot reach `millicode`"},
        {"func f\n  resume g\nfunc g pops=1\n", "2:3: `resume` passes no arguments"},
    };
    for (size_t i = 0; i < WK_COUNT(cases); i++)
        assert_contains(refusal(cases[i][0], strlen(cases[i][0])), text_of("t.wk:%s", cases[i][1]));
}

/* `line` may hold a %d, for its number. */
static char *repeated(const char *head, const char *line, int count)
{
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    fputs(head, out);
    for (int i = 0; i < count; i++)
        fprintf(out, line, i, i + 1);
    fclose(out);
    char *kept = text_of("%s", text);
    free(text);
    return kept;
}

static void assert_limit(const char *head, const char *line, int limit, const char *message)
{
    wk_scenario_destroy(parsed(repeated(head, line, limit)));
    const char *past = repeated(head, line, limit + 1);
    assert_contains(refusal(past, strlen(past)), message);
}

static void limits_hold_exactly(void **state)
{
    assert_limit("", "func f%d\n", WK_MAX_FUNCTIONS, "4097:1: more than the limit of 4096 func");
    assert_limit("func f\n", "work 1\n", WK_MAX_STATEMENTS, "limit of 50000 statements");
    assert_limit("func f\n", "allow w%d hang\n", WK_MAX_EXPECTATIONS, "limit of 10000 expect");
    assert_limit("func ", "x", WK_MAX_NAME, "limit of 255 bytes");
    assert_limit("func f\n", "\n", WK_MAX_SCENARIO_BYTES - 7, "larger than the limit");
    const char *deep = repeated("func f\n", "loop 1\n", WK_MAX_NESTING);
    wk_scenario_destroy(parsed(repeated(deep, "end\n", WK_MAX_NESTING)));
    deep = text_of("%sloop 1\n", deep);
    assert_contains(refusal(deep, strlen(deep)), "18:1: blocks nest deeper than the limit of 16");
}

static void the_longest_chain_of_calls_builds(void **state)
{
    const char *chain = repeated("", "func f%d\ncall f%d\n", WK_MAX_FUNCTIONS - 1);
    struct wk_scenario *scenario = parsed(text_of("%sfunc f%d\nexit", chain, WK_MAX_FUNCTIONS - 1));
    assert_int_equal(wk_scenario_cost(scenario), 2 * WK_MAX_FUNCTIONS);
    assert_non_null(built(scenario, wk_arch_named("arm64")));
    wk_scenario_destroy(scenario);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_functions_statements_and_values),
        cmocka_unit_test(lists_in_an_expectation_give_every_combination),
        cmocka_unit_test(text_as_people_save_it_reads_the_same),
        cmocka_unit_test(errors_name_line_column_and_cause),
        cmocka_unit_test(limits_hold_exactly),
        cmocka_unit_test(the_longest_chain_of_calls_builds),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
