/* Where the profiler's walk fails, counted instruction by instruction, and that dart-precise does
 * not. */
#include "support/vm.h"

#include "dart/dart.h"
#include "scenario/corpus.h"

static bool has_link(const struct wk_arch *arch)
{
    return arch->target.link != WK_REG_NONE;
}

static bool is_riscv(const struct wk_arch *arch)
{
    return wk_list_has("riscv32,riscv64", arch->target.name);
}

static size_t count_in_phase(const struct vm_trace *trace, const char *function,
                             enum wk_phase phase, enum wk_verdict verdict)
{
    size_t count = 0;
    WK_EACH (sample, trace)
        count += !strcmp(sample->function, function) && sample->phase == phase &&
                 sample->verdict == verdict;
    return count;
}

static void a_link_register_loses_the_caller_wherever_fp_is_the_callers(void **state)
{
    for (const struct wk_arch *arch = NULL; next_dart_arch(&arch);) {
        struct vm_trace trace = vm_follow("dart-lost-caller", arch, &wk_dart_walker);
        /* ARM: push, set FP; return. RISC-V: lower SP, two stores, set FP; load RA, raise SP,
         * return. */
        const size_t before = is_riscv(arch) ? 4 : has_link(arch) ? 2 : 0;
        const size_t after = is_riscv(arch) ? 3 : has_link(arch) ? 1 : 0;
        assert_on(arch,
                  count_in_phase(&trace, "framed", WK_PHASE_PROLOGUE, WK_MISSING_FRAME) == before);
        assert_on(arch,
                  count_in_phase(&trace, "framed", WK_PHASE_EPILOGUE, WK_MISSING_FRAME) == after);
        assert_string_equal(vm_first_in(&trace, "frameless")->walked,
                            has_link(arch) ? "frameless main" : "frameless outer main");
        assert_on(arch,
                  vm_count(&trace, "frameless", has_link(arch) ? WK_EXACT : WK_MISSING_FRAME) == 0);
        free(trace.items);
    }
}

static void the_stubs_callee_loses_every_sample_until_it_overwrites_lr(void **state)
{
    for (const struct wk_arch *arch = NULL; next_dart_arch(&arch);) {
        struct vm_trace trace = vm_follow("dart-first-callee", arch, &wk_dart_walker);
        assert_on(arch, count_in_phase(&trace, "overwrites_lr", WK_PHASE_BODY, WK_EXACT) >= 20);
        if (has_link(arch))
            assert_on(arch, vm_count(&trace, "keeps_lr", WK_EXACT) == 0);
        else
            assert_on(arch, count_in_phase(&trace, "keeps_lr", WK_PHASE_BODY, WK_EXACT) >= 20);
        free(trace.items);
    }
}

static void on_x86_one_push_defeats_the_repair_and_two_the_guard(void **state)
{
    for (const struct wk_arch *arch = NULL; next_dart_arch(&arch);) {
        struct wk_run *two = vm_run("dart-guard-missed", arch, &wk_dart_walker);
        struct wk_run *one = vm_run("runtime dart\nfunc main ahead=1\n", arch, &wk_dart_walker);
        assert_on(arch, two->guard[WK_GUARD_MISSED] == !has_link(arch));
        assert_on(arch, one->guard[WK_GUARD_MISSED] == 0);
        wk_run_destroy(one);
        wk_run_destroy(two);
        if (has_link(arch))
            continue;
        struct vm_trace trace = vm_follow("dart-push-ahead", arch, &wk_dart_walker);
        assert_on(arch, vm_count(&trace, "checked", WK_MISSING_FRAME) == 1);
        assert_on(arch, vm_count_faults(&trace) == 1);
        free(trace.items);
    }
}

static void the_guard_misses_exactly_one_riscv_epilogue_instruction(void **state)
{
    for (const struct wk_arch *arch = NULL; next_dart_arch(&arch);) {
        struct vm_trace trace = vm_follow("dart-riscv-epilogue", arch, &wk_dart_walker);
        size_t missed = 0;
        WK_EACH (sample, &trace) {
            if (sample->guard != WK_GUARD_MISSED)
                continue;
            missed++;
            /* It loads RA; raising SP and returning follow, and there the guard fires. */
            assert_on(arch, sample[-1].verdict == WK_EXACT && sample->verdict == WK_WILD_READ);
            assert_on(arch, sample[1].guard == WK_GUARD_NEEDED);
            assert_on(arch, sample[2].guard == WK_GUARD_NEEDED);
            assert_string_equal(sample[3].function, "InvokeDartCode");
        }
        assert_on(arch, missed == is_riscv(arch));
        free(trace.items);
    }
}

static void the_guard_is_needed_at_each_instruction_without_a_frame(void **state)
{
    for (const struct wk_arch *arch = NULL; next_dart_arch(&arch);) {
        struct wk_run *run = vm_run("dart-entry", arch, &wk_dart_walker);
        assert_on(arch, run->guard[WK_GUARD_NEEDED] == (is_riscv(arch) ? 7 : 3));
        /* Four of `work`; then setting SP, and the instruction that restores FP. */
        assert_on(arch, run->guard[WK_GUARD_NEEDLESS] == 6);
        /* Setting SP, which takes Thumb two; then a load and a store for each of four fields. */
        const uint64_t after_return = arch->mode_bit ? 10 : 9;
        assert_on(arch, run->guard[WK_GUARD_FALSE_POSITIVE] == (has_link(arch) ? after_return : 0));
        wk_run_destroy(run);
    }
}

/* The only leaf call in the corpus is to `modulo`. */
static bool is_transition(const struct vm_sample *sample)
{
    return sample->verdict == WK_DECLINED &&
           wk_list_has("Deoptimize,JumpToFrame,modulo", sample->function);
}

static void hold_precise_against_the_profiler(const char *scenario, const struct wk_arch *arch)
{
    struct vm_trace profiler = vm_follow(scenario, arch, &wk_dart_walker);
    struct vm_trace precise = vm_follow(scenario, arch, &wk_dart_precise_walker);
    assert_int_equal(precise.count, profiler.count);
    for (size_t i = 0; i < precise.count; i++) {
        const struct vm_sample *sample = &precise.items[i];
        /* The profiler does sample this stub, and is wrong there if nothing catches. */
        const bool is_landing =
            sample->verdict == WK_DECLINED && !strcmp(sample->function, "RunExceptionHandler");
        if (sample->verdict != WK_EXACT && !is_landing &&
            !(is_transition(sample) && profiler.items[i].verdict == WK_DECLINED))
            fail_msg("%s on %s: %s in %s", scenario, arch->target.name,
                     wk_verdict_names[sample->verdict], sample->function);
    }
    free(profiler.items);
    free(precise.items);
}

static void precise_is_exact_outside_the_vms_transitions(void **state)
{
    size_t scenarios = 0;
    for (size_t i = 0; i < wk_corpus_count; i++) {
        /* The profiler's abort needs a worker process, and has its own test. */
        if (!strstr(wk_corpus[i].path, "/dart/") || !strcmp(wk_corpus[i].name, "dart-abort"))
            continue;
        scenarios++;
        for (const struct wk_arch *arch = NULL; next_dart_arch(&arch);)
            hold_precise_against_the_profiler(wk_corpus[i].name, arch);
    }
    assert_true(scenarios >= 20);
}

static void precise_reads_nothing_unwritten_or_below_sp(void **state)
{
    const char *const scenarios[] = {"dart-reentry", "dart-uncaught", "dart-deoptimize",
                                     "runtime dart\nfunc f code=jit locals=200 catch ahead=8 "
                                     "pop-pc\n  call f times=1\n  throw\n"};
    for (const struct wk_arch *arch = NULL; next_dart_arch(&arch);) {
        for (size_t i = 0; i < WK_COUNT(scenarios); i++) {
            struct wk_run *run = vm_run_hostile(scenarios[i], arch, &wk_dart_precise_walker);
            assert_on(arch, run->finding_count == 0 && run->verdicts[WK_EXACT] > 0);
            wk_run_destroy(run);
        }
    }
}

static void an_abort_is_a_verdict_at_its_step_and_the_run_goes_on(void **state)
{
    assert_string_equal(
        must_run(WALKCHECK
                 " run dart-abort --arch ia32,x64 --walker dart --format json | jq -c '.runs[] | "
                 "[.status, .checked == .steps, (.findings[] | .verdict, .count)]'"),
        "[\"complete\",true,\"crash\",1]\n[\"complete\",true,\"crash\",1]\n");
}

static void only_the_cap_ends_a_cycle(void **state)
{
    struct vm_trace trace = vm_follow("dart-cycle", wk_arch_named("x64"), &wk_dart_walker);
    assert_int_equal(vm_count_faults(&trace), 1);
    WK_EACH (sample, &trace)
        if (wk_is_fault(sample->verdict))
            assert_int_equal(sample->walked_depth, 128);
    free(trace.items);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_link_register_loses_the_caller_wherever_fp_is_the_callers),
        cmocka_unit_test(the_stubs_callee_loses_every_sample_until_it_overwrites_lr),
        cmocka_unit_test(on_x86_one_push_defeats_the_repair_and_two_the_guard),
        cmocka_unit_test(the_guard_misses_exactly_one_riscv_epilogue_instruction),
        cmocka_unit_test(the_guard_is_needed_at_each_instruction_without_a_frame),
        cmocka_unit_test(an_abort_is_a_verdict_at_its_step_and_the_run_goes_on),
        cmocka_unit_test(only_the_cap_ends_a_cycle),
        cmocka_unit_test(precise_is_exact_outside_the_vms_transitions),
        cmocka_unit_test(precise_reads_nothing_unwritten_or_below_sp),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
