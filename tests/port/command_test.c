#include "support/linux.h"

#include "arch/arch.h"

#include <jansson.h>

static void every_port_is_sound(void **state)
{
    for (size_t i = 0; i < wk_arch_count(); i++) {
        const char *name = wk_arch_at(i)->target.name;
        cross_tool(name, "gcc");
        const struct shell_result result =
            shell(WALKCHECK " port --arch %s --walker cfi --programs 30", name);
        if (result.status != 0)
            fail_msg("%s%s", result.out, result.err);
        assert_contains(result.out, "ok   `cfi` is exact on generated programs (30 programs)");
        assert_contains(result.out, "ok   The callee-saved registers are those");
        /* Debian has no C library for riscv32. */
        if (strcmp(name, "riscv32") != 0 && !wk_arch_at(i)->runs_firmware)
            assert_contains(result.out, "ok   A compiled Linux program runs");
    }
}

/* Dart's profiler repairs a lost caller on x86 only. */
static void gaps_come_with_reproducers_that_work(void **state)
{
    const char *folder = scratch_path("gaps");
    const struct shell_result result =
        shell(WALKCHECK
              " port --arch arm64 --against x64 --walker dart --programs 2 --format json --out %s",
              folder);
    assert_int_equal(result.status, 1);
    json_t *json = json_loads(result.out, 0, NULL);
    const char *against;
    json_t *items;
    assert_int_equal(json_unpack(json, "{ss so}", "against", &against, "items", &items), 0);
    assert_string_equal(against, "x64");
    assert_int_equal(json_array_size(items), 9);
    const char *text, *command;
    assert_int_equal(json_unpack(json_array_get(items, 8), "{s[{ss ss}]}", "gaps", "text", &text,
                                 "command", &command),
                     0);
    assert_contains(command, folder);
    const char *verdict = strstr(text, "` is ") + strlen("` is ");
    assert_contains(shell("%s", command).out, text_of("%.*s", (int)strcspn(verdict, " "), verdict));
    json_decref(json);
}

static void a_table_that_is_wrong_on_purpose_is_no_gap(void **state)
{
    must_run(WALKCHECK " port --arch riscv64 --against arm64 --walker cfi --programs 2");
}

static void bad_usage_is_named(void **state)
{
    static const char *const cases[][2] = {
        {"--walker cfi", "needs --arch"},
        {"--arch x64", "needs --arch ARCH and --walker"},
        {"--arch vax --walker cfi", "--arch: 'vax' is not one of: ia32 x64"},
        {"--arch x64 --walker cfi --against all", "--against: 'all' is not one of"},
        {"--arch x64 --walker cfi --against AMD64", "compared with itself"},
        {"--arch x64 --walker cfi,fp", "one walker"},
        {"--arch x64 --walker nobody", "'nobody'"},
        {"--arch x64 --walker cfi --programs 0", "--programs"},
        {"--arch x64 --walker cfi --format html", "not text or json"},
        {"--arch x64 --walker cfi --out Makefile", "Not a directory"},
    };
    for (size_t i = 0; i < WK_COUNT(cases); i++) {
        const struct shell_result result = shell(WALKCHECK " port %s", cases[i][0]);
        assert_int_equal(result.status, 2);
        assert_contains(result.err, cases[i][1]);
        assert_string_equal(result.out, "");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_port_is_sound),
        cmocka_unit_test(gaps_come_with_reproducers_that_work),
        cmocka_unit_test(a_table_that_is_wrong_on_purpose_is_no_gap),
        cmocka_unit_test(bad_usage_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
