#include "support/vm.h"

#include "ruby/ruby.h"

static void the_profiling_api_has_one_more_frame_in_every_sample(void **state)
{
    for (const struct wk_arch *arch = NULL; next_arch(&arch);) {
        struct vm_trace trace = vm_follow("ruby-base-frame", arch, &wk_ruby_profile_walker);
        size_t deepest = 0;
        WK_EACH (sample, &trace) {
            if (!strcmp(sample->function, "_start"))
                continue;
            assert_on(arch, sample->verdict == WK_EXTRA_FRAME);
            assert_on(arch, sample->walked_depth == sample->true_depth + 1);
            if (sample->true_depth == 2)
                assert_string_equal(sample->walked, "descend <main> <main>");
            deepest = WK_MAX(deepest, sample->walked_depth);
        }
        assert_on(arch, deepest == 28);
        free(trace.items);
    }
}

static void the_backtrace_api_has_27_frames_and_is_exact(void **state)
{
    for (const struct wk_arch *arch = NULL; next_arch(&arch);) {
        struct vm_trace trace = vm_follow("ruby-base-frame", arch, &wk_ruby_walker);
        size_t deepest = 0;
        WK_EACH (sample, &trace)
            deepest = WK_MAX(deepest, sample->walked_depth);
        assert_on(arch, deepest == 27);
        assert_on(arch, vm_count(&trace, NULL, WK_EXACT) == trace.count);
        free(trace.items);
    }
}

static void a_c_call_hook_lacks_the_top_frame_and_sees_the_callers_receiver(void **state)
{
    for (const struct wk_arch *arch = NULL; next_arch(&arch);) {
        struct vm_trace trace = vm_follow("ruby-c-call-hook", arch, &wk_ruby_walker);
        const struct vm_sample *c = vm_first_in(&trace, "c_call_hook");
        assert_string_equal(c->truth, "String#upcase Report#print <main>");
        assert_string_equal(c->walked, "Report#print <main>");
        assert_on(arch, c->true_value == 4 && c->walked_value == 2);

        const struct vm_sample *ruby = vm_first_in(&trace, "call_hook");
        assert_string_equal(ruby->walked, "Report#title Report#print <main>");
        assert_on(arch, ruby->verdict == WK_EXACT && ruby->walked_value == 3);
        free(trace.items);
    }
}

static void the_event_supplies_the_frame_that_is_lacking(void **state)
{
    for (const struct wk_arch *arch = NULL; next_arch(&arch);) {
        struct vm_trace trace = vm_follow("ruby-c-call-hook", arch, &wk_ruby_event_walker);
        const struct vm_sample *c = vm_first_in(&trace, "c_call_hook");
        assert_string_equal(c->walked, "String#upcase Report#print <main>");
        assert_on(arch, c->walked_value == 4);
        assert_on(arch, vm_count(&trace, NULL, WK_EXACT) == trace.count);
        free(trace.items);
    }
}

static enum wk_walk_status walk_with_one_receiver(void *state, struct wk_snapshot *snapshot,
                                                  struct wk_walk *walk)
{
    const enum wk_walk_status status = wk_ruby_walker.walk(state, snapshot, walk);
    for (uint32_t i = 1; i < walk->count; i++)
        walk->frames[i].value = walk->frames[0].value;
    return status;
}

static void a_wrong_receiver_alone_is_a_wrong_frame(void **state)
{
    struct wk_walker walker = wk_ruby_walker;
    walker.walk = walk_with_one_receiver;
    for (const struct wk_arch *arch = NULL; next_arch(&arch);) {
        struct vm_trace trace = vm_follow("ruby-blocks", arch, &walker);
        WK_EACH (sample, &trace)
            assert_on(arch,
                      sample->verdict == (sample->true_depth > 1 ? WK_WRONG_FRAME : WK_EXACT));
        free(trace.items);
    }
}

static void there_is_room_for_a_deep_recursion(void **state)
{
    struct vm_trace trace = vm_follow("runtime ruby\nfunc f\n  call f times=300\n",
                                      wk_arch_named("ia32"), &wk_ruby_walker);
    size_t deepest = 0;
    WK_EACH (sample, &trace)
        deepest = WK_MAX(deepest, sample->walked_depth);
    assert_int_equal(deepest, 301);
    assert_int_equal(vm_count_faults(&trace), 0);
    free(trace.items);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_profiling_api_has_one_more_frame_in_every_sample),
        cmocka_unit_test(the_backtrace_api_has_27_frames_and_is_exact),
        cmocka_unit_test(a_c_call_hook_lacks_the_top_frame_and_sees_the_callers_receiver),
        cmocka_unit_test(the_event_supplies_the_frame_that_is_lacking),
        cmocka_unit_test(a_wrong_receiver_alone_is_a_wrong_frame),
        cmocka_unit_test(there_is_room_for_a_deep_recursion),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
