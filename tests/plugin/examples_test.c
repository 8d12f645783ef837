/* Each example is built as its header says, and must agree with the built-in walker it imitates. */
#include "support/outside.h"

#define CALLS "corpora/native/calls.wk "

static void assert_walks_as_fp(const char *walker)
{
    const struct outcome outcome = outcome_of(
        CALLS "--arch ia32,x64,arm,thumb,arm64 --walker fp --walker '%s' --expect-as fp", walker);
    assert_int_equal(outcome.status, 0);
    assert_int_equal(json_array_size(outcome.runs), 10);
    for (size_t i = 0; i < 10; i += 2) {
        const json_t *built_in = json_array_get(outcome.runs, i);
        const json_t *example = json_array_get(outcome.runs, i + 1);
        assert_true(verdicts_in(example, "exact") > 0);
        assert_int_equal(verdicts_in(example, "exact"), verdicts_in(built_in, "exact"));
        assert_string_equal(findings_in(example), findings_in(built_in));
    }
}

static void in_c(void **state)
{
    assert_walks_as_fp(BUILD_DIR "/examples/fp_plugin.so");
}

static void in_cxx(void **state)
{
    need_program("g++");
    const char *path = scratch_path("cxx.so");
    must_run("g++ -Wall -Wextra -Werror -shared -fPIC -Isim/include "
             "walkers/examples/fp_plugin.cc -o %s",
             path);
    assert_walks_as_fp(path);
    const struct outcome capped =
        outcome_of(CALLS "--arch x64 --walker %s --walker-options depth=2", path);
    assert_true(verdicts_in(capped.run, "truncated") > 0);
    assert_refused(text_of(CALLS "--walker %s --walker-options x", path), "only option");
}

static void in_rust(void **state)
{
    need_program("rustc");
    const char *path = scratch_path("rust.so");
    must_run("rustc --edition 2021 --crate-type cdylib walkers/examples/fp_plugin.rs -o %s", path);
    assert_walks_as_fp(path);
}

static void in_python(void **state)
{
    need_program("python3");
    assert_walks_as_fp("exec:python3 walkers/examples/fp_walker.py");
}

static void gdb_is_right_with_right_tables(void **state)
{
    need_program("gdb-multiarch");
    const struct outcome outcome =
        outcome_of(CALLS "--arch x64,arm64 --only next --within main "
                         "--walker 'exec:python3 walkers/examples/gdb_walker.py'");
    assert_true(verdicts_in(outcome.run, "exact") > 0);
    assert_int_equal(outcome.status, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(in_c),
        cmocka_unit_test(in_cxx),
        cmocka_unit_test(in_rust),
        cmocka_unit_test(in_python),
        cmocka_unit_test(gdb_is_right_with_right_tables),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
