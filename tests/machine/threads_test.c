/* Threads: their schedule, their waits, and the truth about each. */
#include "result/run.h"
#include "support/guests.h"
#include "support/linux.h"

static struct guest errand(const char *target, const char *name)
{
    static const char *built_for, *path;
    static const char *arguments[2];
    if (!built_for || strcmp(built_for, target) != 0)
        path = cross_compile(target, GUESTS "threads.c", "-static");
    built_for = target;
    arguments[0] = name;
    return (struct guest){.path = path, .launch.arguments = arguments};
}

static void threads_share_wait_and_keep_their_truth(void **state)
{
    output_of(errand(*state, "wait"));
    struct guest guest = errand(*state, "share");
    guest.launch.schedule = 7;
    const char *output;
    struct wk_run *run = follow_guest(
        guest, "cfi", (struct wk_settings){.within = "count", .only = WORDS("count", "add")},
        &output);
    assert_int_equal(strlen(output), 18);
    assert_int_equal(run->finding_count, 0);
    assert_int_equal(run->partly_judged, 0);
    assert_true(run->checked > 1800 * 10);
    wk_run_destroy(run);
}

static void a_seed_picks_the_schedule(void **state)
{
    struct guest guest = errand("x64", "share");
    const struct guest_outcome usual = run_guest(guest);
    assert_int_equal(run_guest(guest).trace, usual.trace);
    guest.launch.schedule = 1;
    const struct guest_outcome other = run_guest(guest);
    assert_int_equal(run_guest(guest).trace, other.trace);
    assert_string_not_equal(other.output, usual.output);
}

static void the_schedule_does_not_depend_on_what_is_checked(void **state)
{
    const struct wk_settings settings[] = {
        {0}, {.general_step = true}, {.every = 100}, {.within = "add"}};
    const char *outputs[WK_COUNT(settings)];
    uint64_t steps[WK_COUNT(settings)];
    for (size_t i = 0; i < WK_COUNT(settings); i++) {
        struct wk_run *run = follow_guest(errand("x64", "share"), "cfi", settings[i], &outputs[i]);
        steps[i] = run->steps;
        wk_run_destroy(run);
        assert_int_equal(steps[i], steps[0]);
        assert_string_equal(outputs[i], outputs[0]);
    }
}

static void a_fiber_keeps_its_truth_on_another_thread(void **state)
{
    const char *output;
    struct wk_run *run =
        follow_guest(errand("x64", "fiber"), "cfi",
                     (struct wk_settings){.only = WORDS("wander", "give_way", "resume")}, &output);
    assert_int_equal(run->finding_count, 0);
    assert_int_equal(run->partly_judged, 0);
    wk_run_destroy(run);
}

static void a_deadlock_says_what_each_thread_waits_for(void **state)
{
    const struct shell_result result =
        shell(WALKCHECK " run %s --only main -- deadlock", errand("x64", "").path);
    assert_int_equal(result.status, 3);
    assert_contains(result.out, "deadlock: thread 4242 waits for the end of thread 4244 at ");
    assert_contains(result.out, "thread 4243 waits for read on descriptor 3 at ");
    assert_contains(result.out, "thread 4244 waits for the futex at 0x");
}

static void reports_name_the_thread(void **state)
{
    const char *path = errand("x64", "").path;
    const char *core = scratch_path("core");
    const char *report = shell(WALKCHECK " run %s --within flawed --format json -- flaw", path).out;
    assert_contains(report, "\"thread\": 4243");
    assert_contains(shell(WALKCHECK " explain %s --at flawed+1 --core %s -- flaw", path, core).out,
                    "thread 4243, step");
    need_program("gdb-multiarch");
    assert_contains(
        must_run("gdb-multiarch -nx -q -batch -ex 'info threads' %s %s 2>&1", path, core),
        "LWP 4243");
}

static void code_outside_within_is_noted(void **state)
{
    const char *output;
    struct wk_run *run =
        follow_guest(errand("x64", "flaw"), "cfi", (struct wk_settings){.within = "main"}, &output);
    assert_false(has_finding_in(run, "flawed"));
    assert_non_null(note_in(run, "outside-within", NULL));
    wk_run_destroy(run);
    run = follow_guest(errand("x64", "nothing"), "cfi", (struct wk_settings){.within = "main"},
                       &output);
    assert_null(note_in(run, "outside-within", NULL));
    wk_run_destroy(run);
}

static void code_that_is_rewritten_through_another_view_runs_anew(void **state)
{
    output_of(errand("x64", "rewrite"));
}

static void a_profiled_cxx_program_keeps_its_truth(void **state)
{
    const struct guest guest = {.path =
                                    cross_compile(*state, PROGRAMS "threads.cc", "-O1 -static")};
    const char *output;
    struct wk_run *run = follow_guest(
        guest, "cfi", (struct wk_settings){.within = "consume", .only = WORDS("consume", "square")},
        &output);
    assert_string_equal(output, "338181\n"); /* the first hundred squares, less 13's */
    assert_int_equal(run->finding_count, 0);
    assert_int_equal(run->partly_judged, 0);
    wk_run_destroy(run);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_seed_picks_the_schedule),
        cmocka_unit_test(the_schedule_does_not_depend_on_what_is_checked),
        cmocka_unit_test(a_fiber_keeps_its_truth_on_another_thread),
        cmocka_unit_test(a_deadlock_says_what_each_thread_waits_for),
        cmocka_unit_test(reports_name_the_thread),
        cmocka_unit_test(code_outside_within_is_noted),
        cmocka_unit_test(code_that_is_rewritten_through_another_view_runs_anew),
        ON_LIBC_TARGETS(threads_share_wait_and_keep_their_truth),
        ON("x64", a_profiled_cxx_program_keeps_its_truth),
        ON("arm64", a_profiled_cxx_program_keeps_its_truth),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
