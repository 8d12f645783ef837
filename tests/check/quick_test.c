/* The quick step, the pre-test and the counting of repeats, held to the general step. MIPS brings
 * delay slots, and on ARM and Thumb the program and the C library are in different instruction
 * sets. */
#include "builtin.h"
#include "result/run.h"
#include "support/guests.h"
#include "support/linux.h"

static void compare_ways(const char *path, const char *call, const char *within)
{
    static const char *const walkers[] = {"fp", "cfi", "fp-prologue"};
    for (size_t i = 0; i < WK_COUNT(walkers); i++) {
        json_t *reports[2];
        const char *output;
        for (int general = 0; general < 2; general++) {
            const struct wk_settings settings = {
                .within = within, .general_step = general, .detail = WK_DETAIL_ALL};
            struct wk_run *run =
                call ? follow_guest((struct guest){.path = path, .launch.call = call}, walkers[i],
                                    settings, &output)
                     : check_guest(path, wk_builtin_named(walkers[i]), settings);
            assert_true(run->checked > 500);
            reports[general] = wk_run_to_json(run);
            wk_run_destroy(run);
        }
        if (!json_equal(reports[0], reports[1]))
            fail_msg("%s differs on %s", walkers[i], path);
        json_decref(reports[0]);
        json_decref(reports[1]);
    }
}

static void short_cuts_change_no_result(void **state)
{
    const char *flags = "-static -fno-omit-frame-pointer -DROUNDS=100";
    const char *workload = cross_compile(*state, PROGRAMS "workload.c", flags);
    compare_ways(workload, NULL, NULL);
    compare_ways(workload, NULL, "f3");
    compare_ways(cross_compile(*state, PROGRAMS "signals.c", "-static"), NULL, "main");
}

/* Each way of storing spoils outer frames for a few steps, with no call or return after it. */
static void nor_where_outer_frames_are_overwritten(void **state)
{
    const char *path = cross_compile(*state, "tests/check/overwrite.c", "-static");
    json_t *reports[2];
    for (int general = 0; general < 2; general++) {
        const struct wk_settings settings = {
            .within = "main", .general_step = general, .detail = WK_DETAIL_ALL};
        struct wk_run *run = check_guest(path, wk_builtin_named("cfi"), settings);
        assert_true(run->guest_exited && run->guest_status == 0);
        assert_true(run->checked - run->verdicts[WK_EXACT] + run->excused > 100);
        reports[general] = wk_run_to_json(run);
        wk_run_destroy(run);
    }
    assert_true(json_equal(reports[0], reports[1]));
    json_decref(reports[0]);
    json_decref(reports[1]);
}

static void nor_without_a_c_library(void **state)
{
    const char *source = scratch_file(
        "fib.c",
        "__attribute__((noipa)) int fib(int n) { return n < 2 ? n : fib(n - 1) ^ fib(n - 2); }\n"
        "int top(void) { return fib(12) + fib(9); }\n");
    const char *object = cross_compile(*state, source, "-c -fno-omit-frame-pointer");
    compare_ways(object, "top", NULL);
    compare_ways(object, "top", "fib");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_LIBC_TARGETS(short_cuts_change_no_result),
        ON_LIBC_TARGETS(nor_where_outer_frames_are_overwritten),
        ON("riscv32", nor_without_a_c_library),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
