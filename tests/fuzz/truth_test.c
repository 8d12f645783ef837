/* The inferred truth against the stack that a program has by construction. */
#include "hard_programs.h"
#include "image/image.h"
#include "scenario/corpus.h"
#include "support/oracle/oracle.h"
#include "support/scenarios.h"

static void assert_right(const struct truth_tally *tally)
{
    assert_int_equal(tally->wrong, 0);
    assert_in_range(100 * tally->partly_judged, 0, tally->steps - 1);
}

static bool can_happen(enum wk_event_kind kind, const struct wk_arch *arch)
{
    return arch->runs_firmware ? kind != WK_EVENT_FAULT : kind < WK_EVENT_EXCEPTION;
}

/* One long program can hold most of a small sample's doubt, so that is added up over the targets.
 */
static void the_truth_is_right_on_generated_programs(void **state)
{
    struct truth_tally all = {0};
    for (size_t i = 0; i < wk_arch_count(); i++) {
        struct truth_sweep sweep = {.arch = wk_arch_at(i),
                                    .seed = i,
                                    .programs = 150,
                                    .most_functions = 6,
                                    .most_shown = 1,
                                    .most_partly_judged = UINT64_MAX};
        sweep_truth(&sweep, stderr);
        for (size_t way = 0; way < WK_COUNT(sweep.tallies); way++) {
            all.wrong += sweep.tallies[way].wrong;
            all.steps += sweep.tallies[way].steps;
            all.partly_judged += sweep.tallies[way].partly_judged;
            for (enum wk_event_kind kind = WK_EVENT_CALL; kind <= WK_EVENT_TASK; kind++)
                assert_int_equal(sweep.tallies[way].events[kind] > 0, can_happen(kind, sweep.arch));
        }
    }
    assert_right(&all);
}

/* False if the target cannot have such a program. */
static bool assert_right_on(const char *text, const struct wk_arch *arch, struct truth_tally *tally)
{
    struct wk_scenario *scenario = parsed(text);
    struct wk_unmarked program;
    struct wk_error error;
    const bool is_built =
        wk_scenario_build_unmarked(scenario, arch, &program, &error) == WK_BUILD_DONE;
    for (size_t stripped = 0; is_built && stripped < 2; stripped++) {
        const char *problem = compare_truth(scenario, &program, stripped, tally);
        if (problem)
            fail_msg("on %s: %s\n%s", arch->target.name, problem, text);
    }
    release_unmarked(&program);
    wk_scenario_destroy(scenario);
    return is_built;
}

static void the_truth_is_right_on_each_transfer_of_the_corpus(void **state)
{
    struct truth_tally tally = {0};
    for (size_t i = 0; i < wk_corpus_count * wk_arch_count(); i++) {
        const struct wk_corpus_file *file = &wk_corpus[i / wk_arch_count()];
        const struct wk_arch *arch = wk_arch_at(i % wk_arch_count());
        const bool is_foreign = arch->runs_firmware && strcmp(file->name, "signals") == 0;
        if (strstr(file->path, "/transfers/") ||
            (arch->runs_firmware && strstr(file->path, "/exceptions/")))
            assert_int_equal(assert_right_on(file->text, arch, &tally), !is_foreign);
    }
    assert_right(&tally);
}

static void the_truth_is_right_on_hard_programs(void **state)
{
    for (size_t i = 0; i < WK_COUNT(hard_programs); i++) {
        size_t built = 0;
        for (size_t arch = 0; arch < wk_arch_count(); arch++)
            built += assert_right_on(hard_programs[i], wk_arch_at(arch), &(struct truth_tally){0});
        assert_true(built > 0);
    }
}

/* What the comparison says once the first such event has been turned into another. */
static char *with_changed_event(const char *text, enum wk_event_kind from, enum wk_event_kind to)
{
    const struct wk_arch *arch = wk_arch_named("arm64");
    struct wk_scenario *scenario = parsed(text);
    struct wk_unmarked program;
    struct wk_error error;
    assert_int_equal(wk_scenario_build_unmarked(scenario, arch, &program, &error), WK_BUILD_DONE);
    struct wk_event *event = program.events.items;
    while (event->kind != from)
        event++;
    event->kind = to;
    char *problem = compare_truth(scenario, &program, false, &(struct truth_tally){0});
    char *kept = text_of("%s", problem ? problem : "");
    free(problem);
    release_unmarked(&program);
    wk_scenario_destroy(scenario);
    return kept;
}

static void the_comparison_can_fail(void **state)
{
    static const char throws[] = "func main\ntry\ncall f\nend\nfunc f\nthrow";
    assert_string_equal(with_changed_event(throws, WK_EVENT_THROW, WK_EVENT_THROW), "");
    assert_contains(with_changed_event(throws, WK_EVENT_THROW, WK_EVENT_NONE),
                    "wrong depth after throw+");
    assert_contains(with_changed_event("func main\nmove-stack", WK_EVENT_MOVE, WK_EVENT_NONE),
                    "wrong sp after move_stack+");
    assert_contains(
        with_changed_event("func main\ndeopt\nend", WK_EVENT_DROP_CALL, WK_EVENT_RETURN),
        "not as constructed");
    assert_contains(with_changed_event("func main\nexit", WK_EVENT_EXIT, WK_EVENT_NONE),
                    "stopped early");
}

static void a_stripped_program_has_no_functions_and_no_marks(void **state)
{
    struct wk_scenario *scenario = parsed("func main\nresume f\nfunc f");
    struct wk_unmarked program;
    struct wk_error error;
    wk_scenario_build_unmarked(scenario, wk_arch_named("thumb"), &program, &error);
    for (size_t stripped = 0; stripped < 2; stripped++) {
        struct wk_image *image =
            wk_image_from_bytes("t", program.elf[stripped], program.size[stripped], &error);
        size_t count;
        wk_image_functions(image, &count);
        assert_int_equal(count, stripped ? 0 : 6); /* with _start and the three stubs */
        assert_int_equal(wk_image_notes(image)->annotations.marks.count, 0);
        wk_image_destroy(image);
    }
    release_unmarked(&program);
    wk_scenario_destroy(scenario);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_truth_is_right_on_generated_programs),
        cmocka_unit_test(the_truth_is_right_on_each_transfer_of_the_corpus),
        cmocka_unit_test(the_truth_is_right_on_hard_programs),
        cmocka_unit_test(the_comparison_can_fail),
        cmocka_unit_test(a_stripped_program_has_no_functions_and_no_marks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
