#include "support/vm.h"

#include "beam/beam.h"
#include "code_table.h"

/* From docs/runtimes.md. */
enum {
    PROCESS_SAVED_PC = 1
};

static void the_published_trace_comes_out(void **state)
{
    for (const struct wk_arch *arch = NULL; next_arch(&arch);) {
        struct vm_trace trace = vm_follow("beam-trace", arch, &wk_beam_walker);
        const struct vm_sample *sample = vm_first_in(&trace, "process_info");
        assert_string_equal(sample->truth, "do_apply exprs/7 eval_exprs eval_loop normal_exit");
        assert_string_equal(sample->walked, sample->truth);
        free(trace.items);
    }
}

static void the_stack_alone_runs_a_frame_late(void **state)
{
    for (const struct wk_arch *arch = NULL; next_arch(&arch);) {
        struct vm_trace trace = vm_follow("beam-trace", arch, &wk_beam_stack_walker);
        const struct vm_sample *sample = vm_first_in(&trace, "process_info");
        assert_string_equal(sample->walked, "exprs/7 eval_exprs eval_loop normal_exit");
        assert_on(arch, sample->verdict == WK_MISSING_FRAME);
        free(trace.items);
    }
}

static void beam_is_exact_whatever_unwritten_slots_hold(void **state)
{
    const char *const scenarios[] = {
        "beam-trace", "beam-stale-cp", "beam-catches", "beam-clear-cp",
        "runtime beam\nfunc f slots=200\n  catch g slot=199\nfunc g\n"};
    for (const struct wk_arch *arch = NULL; next_arch(&arch);) {
        for (size_t i = 0; i < WK_COUNT(scenarios); i++) {
            struct wk_run *run = vm_run_hostile(scenarios[i], arch, &wk_beam_walker);
            assert_on(arch, run->checked > 0 && run->verdicts[WK_EXACT] == run->checked);
            wk_run_destroy(run);
        }
    }
}

static enum wk_walk_status walk_from_saved_pc(void *state, struct wk_snapshot *snapshot,
                                              struct wk_walk *walk)
{
    const enum wk_walk_status status = wk_beam_walker.walk(state, snapshot, walk);
    if (walk->count)
        walk->frames[0].pc = wk_vm_field(snapshot, snapshot->thread, PROCESS_SAVED_PC);
    return status;
}

static void the_saved_pc_is_right_only_where_the_process_was_scheduled_out(void **state)
{
    struct wk_walker walker = wk_beam_walker;
    walker.walk = walk_from_saved_pc;
    for (const struct wk_arch *arch = NULL; next_arch(&arch);) {
        struct vm_trace trace = vm_follow("beam-trace", arch, &walker);
        assert_string_equal(vm_first_in(&trace, "do_apply")->walked,
                            "eval_loop exprs/7 eval_exprs eval_loop normal_exit");
        /* At the process's first instruction, and after its one `yield`. */
        assert_on(arch, vm_count(&trace, "eval_loop", WK_EXACT) == 2);
        free(trace.items);
    }
}

static void a_walker_that_always_trusts_cp_doubles_a_frame(void **state)
{
    for (const struct wk_arch *arch = NULL; next_arch(&arch);) {
        struct vm_trace trace = vm_follow("beam-stale-cp", arch, &wk_beam_cp_walker);
        size_t before_call = 0;
        size_t after_call = 0;
        WK_EACH (sample, &trace) {
            before_call += !strcmp(sample->walked, "outer main main normal_exit");
            after_call += !strcmp(sample->walked, "outer outer main normal_exit");
        }
        assert_on(arch, before_call >= 2 && after_call >= 2);
        assert_on(arch, vm_first_in(&trace, "leaf")->verdict == WK_EXACT);
        free(trace.items);
    }
}

static size_t faults_with_work(const struct wk_arch *arch, const char *setting, int work)
{
    struct vm_trace trace = vm_follow(
        text_of("runtime beam\n%s\nfunc f\n  work %d\n  call g\n  work %d\nfunc g\n  work %d\n",
                setting, work, work, work),
        arch, &wk_beam_cp_walker);
    const size_t faults = vm_count_faults(&trace);
    free(trace.items);
    return faults;
}

/* What faults remain lie inside the VM's own instructions, and so do not grow with the work. */
static void a_cleared_cp_can_be_trusted(void **state)
{
    for (const struct wk_arch *arch = NULL; next_arch(&arch);) {
        assert_on(arch, faults_with_work(arch, "set clear-cp", 11) ==
                            faults_with_work(arch, "set clear-cp", 1));
        assert_on(arch, faults_with_work(arch, "", 11) >= faults_with_work(arch, "", 1) + 20);
    }
}

static void impossible_code_is_refused_at_its_line(void **state)
{
    assert_contains(vm_refusal("runtime beam\nfunc f slots=1\n  catch g slot=1\nfunc g\n"),
                    "test.wk:3:3: `catch` needs a slot");
    assert_contains(vm_refusal("runtime beam\nfunc f code=builtin\n  tail g\nfunc g\n"),
                    "test.wk:3:3: `tail` is for Erlang code");
    assert_contains(vm_refusal("runtime beam\nfunc f code=builtin slots=1\n"),
                    "a built-in has no slots");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_published_trace_comes_out),
        cmocka_unit_test(the_stack_alone_runs_a_frame_late),
        cmocka_unit_test(beam_is_exact_whatever_unwritten_slots_hold),
        cmocka_unit_test(the_saved_pc_is_right_only_where_the_process_was_scheduled_out),
        cmocka_unit_test(a_walker_that_always_trusts_cp_doubles_a_frame),
        cmocka_unit_test(a_cleared_cp_can_be_trusted),
        cmocka_unit_test(impossible_code_is_refused_at_its_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
