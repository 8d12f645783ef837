/* The adapters to libdw and libunwind. */
#include "builtin.h"
#include "result/run.h"
#include "support/guests.h"
#include "support/walkers.h"

static void assert_exact(const char *walker, const char *compiler, const char *flags)
{
    const char *program =
        compile_with(compiler, text_of("-O2 -g -DROUNDS=1 %s corpora/programs/workload.c", flags));
    assert_string_equal(
        findings_matching(text_of("%s --within main --walker %s", program, walker), "f[1-4]|leaf"),
        "");
}

static void libdw_walks_position_independent_programs(void **state)
{
    for (size_t i = 0; i < 5; i++)
        assert_exact("libdw", cross_compilers[i].gcc, "-fpie -pie");
}

static void libdw_walks_scenarios_on_every_target_that_it_supports(void **state)
{
    const char *scenario = two_frames("two.wk", "");
    assert_string_equal(query(text_of("run %s --walker libdw", scenario),
                              "[.runs[] | select(.arch != \"mips32\")"
                              " | .checked > 0 and .verdicts.exact == .checked] | unique"),
                        "[true]");
}

static void need_libunwind(void)
{
#ifndef WK_HAVE_LIBUNWIND
    assert_contains(query(text_of("run %s --arch x64 --walker libunwind", two_frames("a.wk", "")),
                          ".runs[0] | .status + .reason"),
                    "not-applicablewalkcheck was built without libunwind");
    print_message("skipped: built without libunwind\n");
    skip();
#endif
}

static void libunwind_walks_x64(void **state)
{
    need_libunwind();
    assert_exact("libunwind", "gcc", "-fpie -pie");
    assert_exact("libunwind", "gcc", "-static -Wl,--eh-frame-hdr");
}

static void libunwind_says_what_it_lacks(void **state)
{
    need_libunwind();
    const char *program = compile_with("gcc", "-static -Wl,--no-eh-frame-hdr -DROUNDS=1 "
                                              "corpora/programs/workload.c");
    assert_command(text_of("run %s --walker libunwind", program), 3, "--eh-frame-hdr");
    assert_command(text_of("run %s --walker libunwind --arch arm64", two_frames("a.wk", "")), 3,
                   "only x64");
}

/* In this process, where the leak checker sees what the adapters keep. */
static void assert_exact_here(const char *walker)
{
    const char *program = compile_with("gcc", "-O2 -DROUNDS=1 corpora/programs/workload.c");
    struct wk_run *run =
        check_guest(program, wk_builtin_named(walker), (struct wk_settings){.within = "main"});
    assert_true(run->checked > 0);
    assert_int_equal(run->verdicts[WK_EXACT], run->checked);
    wk_run_destroy(run);
}

static void the_adapters_release_what_they_open(void **state)
{
    assert_exact_here("libdw");
    need_libunwind();
    assert_exact_here("libunwind");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(libdw_walks_position_independent_programs),
        cmocka_unit_test(libdw_walks_scenarios_on_every_target_that_it_supports),
        cmocka_unit_test(libunwind_walks_x64),
        cmocka_unit_test(libunwind_says_what_it_lacks),
        cmocka_unit_test(the_adapters_release_what_they_open),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
