/* The model itself: its frames, its stubs and its rules. */
#include "support/vm.h"

#include "builtin.h"
#include "code_table.h"
#include "dart/dart.h"
#include "dart/sample.h"
#include "runtime/runtime.h"
#include "scenario/corpus.h"

static void native_frames_and_stubs_are_not_in_the_view(void **state)
{
    for (const struct wk_arch *arch = NULL; next_dart_arch(&arch);) {
        struct vm_trace trace = vm_follow("dart-reentry", arch, &wk_dart_precise_walker);
        assert_string_equal(vm_first_in(&trace, "InvokeDartCode")->truth, "");
        assert_string_equal(vm_first_in(&trace, "borrows_fp")->walked, "second first main");
        assert_string_equal(vm_first_in(&trace, "innermost")->walked,
                            "innermost third second first main");
        free(trace.items);
    }
}

static void the_view_is_capped_and_skipped(void **state)
{
    for (const struct wk_arch *arch = NULL; next_dart_arch(&arch);) {
        struct vm_trace trace = vm_follow("dart-skip", arch, &wk_dart_walker);
        assert_string_equal(vm_first_in(&trace, "allocate")->walked, "main");
        free(trace.items);

        trace = vm_follow("dart-cap", arch, &wk_dart_walker);
        size_t deepest = 0;
        WK_EACH (sample, &trace)
            if (sample->verdict == WK_EXACT)
                deepest = WK_MAX(deepest, sample->walked_depth);
        assert_on(arch, deepest == 4);
        free(trace.items);
    }
}

static void the_cap_is_128_unless_it_is_set(void **state)
{
    struct vm_trace trace = vm_follow("runtime dart\nfunc f\n  call f times=140\n",
                                      wk_arch_named("x64"), &wk_dart_walker);
    size_t deepest = 0;
    WK_EACH (sample, &trace) {
        deepest = WK_MAX(deepest, sample->walked_depth);
        assert_int_not_equal(sample->guard, WK_GUARD_MISSED);
    }
    assert_int_equal(deepest, 128);
    assert_int_equal(vm_count_faults(&trace), 0);
    free(trace.items);
}

/* The stack at the first instruction after the jump to a handler. */
static void assert_lands_in(const char *scenario, const char *function, const char *stack)
{
    for (const struct wk_arch *arch = NULL; next_dart_arch(&arch);) {
        struct vm_trace trace = vm_follow(scenario, arch, &wk_dart_precise_walker);
        const struct vm_sample *sample = vm_first_in(&trace, "JumpToFrame");
        while (!strcmp(sample->function, "JumpToFrame"))
            assert_string_equal((sample++)->reason, "jumping to an exception handler");
        assert_string_equal(sample->function, function);
        assert_string_equal(sample->truth, stack);
        assert_on(arch, sample->verdict == WK_EXACT && vm_count_faults(&trace) == 0);
        free(trace.items);
    }
}

static void an_exception_lands_in_the_newest_handler_or_entry_frame(void **state)
{
    assert_lands_in("dart-throw", "catcher", "catcher main");
    assert_lands_in("dart-uncaught", "InvokeDartCode", "main");
    assert_lands_in("runtime dart\nfunc f catch\n  call f times=2\n  throw\n", "f", "f f f");
    assert_lands_in("runtime dart\nfunc f catch\n  call g\n  throw\nfunc g catch\n", "f", "f");
}

static void a_smi_is_even_and_lies_in_the_stub(void **state)
{
    for (const char *const *name = (const char *const[]){"ia32", "x64", NULL}; *name; name++) {
        struct wk_run *run = vm_run("dart-smi", wk_arch_named(*name), &wk_dart_walker);
        assert_true(run->guard_finding_count > 0);
        const struct wk_guard_finding *finding = run->guard_findings[0];
        assert_string_equal(finding->cause, "Smi");
        assert_string_equal(finding->location, **name == 'x' ? "[sp+8]" : "[sp+4]");
        assert_int_equal(finding->value % 2, 0);
        /* Four of `work`, and the epilogue's first instruction. */
        assert_int_equal(run->guard[WK_GUARD_FALSE_POSITIVE], 5);
        wk_run_destroy(run);
    }
}

static enum wk_walk_status walk_regardless(void *state, struct wk_snapshot *snapshot,
                                           struct wk_walk *walk)
{
    if (wk_dart_precise_walker.walk(state, snapshot, walk) == WK_WALK_DONE)
        return WK_WALK_DONE;
    struct wk_dart_sample sample;
    wk_dart_begin(&sample, state, snapshot, walk);
    wk_dart_walk_callers(&sample, sample.exit_frame ? sample.exit_frame : sample.fp);
    return WK_WALK_DONE;
}

static void each_decline_of_the_precise_walker_avoids_a_fault(void **state)
{
    static const char *const cases[][2] = {{"dart-deoptimize", "Deoptimize"},
                                           {"dart-throw", "JumpToFrame"},
                                           {"dart-leaf-call", "modulo"}};
    struct wk_walker walker = wk_dart_precise_walker;
    walker.walk = walk_regardless;
    for (const struct wk_arch *arch = NULL; next_dart_arch(&arch);) {
        for (size_t i = 0; i < WK_COUNT(cases); i++) {
            struct vm_trace trace = vm_follow(cases[i][0], arch, &walker);
            size_t faults = 0;
            WK_EACH (sample, &trace)
                faults += wk_is_fault(sample->verdict) && !strcmp(sample->function, cases[i][1]);
            assert_on(arch, faults > 0 && faults == vm_count_faults(&trace));
            free(trace.items);
        }
    }
}

/* The second stub then runs in the entry frame, which the walk steps over. */
static void the_profiler_is_wrong_in_an_uncaught_throw_of_two_hops(void **state)
{
    for (const struct wk_arch *arch = NULL; next_dart_arch(&arch);) {
        struct vm_trace trace = vm_follow("runtime dart\nset two-hop-throw\nfunc main\n  throw\n",
                                          arch, &wk_dart_walker);
        assert_on(arch, wk_is_fault(vm_first_in(&trace, "RunExceptionHandler")->verdict));
        free(trace.items);
    }
}

static void a_scenario_fails_without_its_shape(void **state)
{
    static const char *const cases[][3] = {
        {"dart-push-ahead", "x64", "ahead=1"},
        {"dart-guard-missed", "ia32", "ahead=2"},
        {"dart-smi", "x64", "smi inside:InvokeDartCode slot=1"},
        {"dart-unboxed", "ia32", "unboxed inside:InvokeDartCode slot=0"},
        {"dart-stale-slot", "x64", "call first"},
        {"dart-scratch-lr", "arm64", "scratch-lr inside:InvokeDartCode"},
        {"dart-pop-pc", "thumb", " pop-pc"},
        {"dart-riscv-epilogue", "riscv64", "call helper"},
    };
    for (size_t i = 0; i < WK_COUNT(cases); i++) {
        const struct wk_corpus_file *file = wk_corpus_named(cases[i][0]);
        char *text = text_of("%.*s", (int)file->size, file->text);
        for (size_t removed = 0; removed < 2; removed++) {
            if (removed)
                memset(strstr(text, cases[i][2]), ' ', strlen(cases[i][2]));
            struct wk_run *run = vm_run(text, wk_arch_named(cases[i][1]), &wk_dart_walker);
            if ((run->unmet_count > 0) != removed)
                fail_msg("%s: %zu expectations are not met", cases[i][0], run->unmet_count);
            wk_run_destroy(run);
        }
    }
}

/* `cfi` knows nothing of Dart. This reduces what it finds to the Dart frames. */
static enum wk_walk_status walk_by_tables(void *state, struct wk_snapshot *snapshot,
                                          struct wk_walk *walk)
{
    enum {
        THREAD_CODE_TABLE = 8
    };
    enum wk_walk_status status = wk_builtin_named("cfi")->walk(state, snapshot, walk);
    if (status == WK_WALK_PACKED && wk_unpack_walk(snapshot, walk))
        status = WK_WALK_DONE;
    const uint64_t table = wk_vm_field(snapshot, snapshot->thread, THREAD_CODE_TABLE);
    uint32_t kept = 0;
    for (uint32_t i = 0; i < walk->count; i++) {
        struct wk_vm_code code;
        if (wk_vm_code_at(snapshot, table, walk->frames[i].pc, &code) && code.kind == 0)
            walk->frames[kept++] = walk->frames[i];
    }
    walk->count = kept;
    return status;
}

static void unwind_tables_are_right_where_dart_keeps_the_machines_sp(void **state)
{
    const char *const scenarios[] = {"dart-reentry", "dart-jit", "dart-push-ahead", "dart-pop-pc",
                                     "dart-leaf-call"};
    struct wk_walker walker = *wk_builtin_named("cfi");
    walker.runtimes = "dart";
    walker.needs = walker.features = 0;
    walker.walk = walk_by_tables;
    for (const struct wk_arch *arch = NULL; next_dart_arch(&arch);) {
        for (size_t i = 0; i < WK_COUNT(scenarios) && arch != wk_arch_named("arm64"); i++) {
            struct wk_run *run = vm_run(scenarios[i], arch, &walker);
            if (run->finding_count)
                fail_msg("%s on %s: %s in %s+%#lx", scenarios[i], arch->target.name,
                         wk_verdict_names[run->findings[0]->verdict], run->findings[0]->function,
                         run->findings[0]->first);
            assert_on(arch, run->verdicts[WK_EXACT] == run->checked);
            wk_run_destroy(run);
        }
    }
}

static void dart_is_not_applicable_where_it_has_no_port(void **state)
{
    const char *text = "runtime dart\nfunc main\n";
    struct wk_error error;
    struct wk_scenario *scenario = wk_scenario_parse("test.wk", text, strlen(text), &error);
    for (const struct wk_arch *arch = NULL; next_arch(&arch);) {
        if (!wk_list_has("ppc32,mips32,s390x", arch->target.name))
            continue;
        uint8_t *elf = NULL;
        size_t size = 0;
        assert_int_equal(wk_scenario_build(scenario, arch, &elf, &size, &error),
                         WK_BUILD_NOT_APPLICABLE);
        assert_contains(error.message, text_of("has no %s port", arch->target.name));
    }
    wk_scenario_destroy(scenario);
}

static void code_that_the_vm_never_makes_is_refused(void **state)
{
    static const char *const cases[][2] = {
        {"func f frame=none\n  call g\nfunc g\n", "3:3: `call` needs a frame"},
        {"func f frame=none\n  loop 2\n    scratch-lr 0\n  end\n",
         "4:5: `scratch-lr` needs a frame"},
        {"func f frame=none locals=1\n", "need a frame"},
        {"func f frame=none code=jit\n", "JIT code always builds a frame"},
        {"func f frame=scratch-fp\n", "needs code=native"},
        {"func f code=native catch\n", "are for Dart code"},
        {"func f code=native\n  throw\n", "`throw` is for Dart code"},
        {"func f locals=2\n  smi 1 slot=2\n", "`smi` needs a slot below"},
        {"func f\n  unboxed 1\n", "`unboxed` needs a slot below"},
        {"func f\n  scratch-fp 0\n", "needs frame=scratch-fp"},
        {"func f\n  deoptimize\n", "needs code=jit"},
        {"func f\n  leaf-call g\nfunc g\n", "code=native that makes no calls"},
        {"func f\n  leaf-call g\nfunc g code=native\n  call h\nfunc h\n", "makes no calls"},
    };
    for (size_t i = 0; i < WK_COUNT(cases); i++)
        assert_contains(vm_refusal(text_of("runtime dart\n%s", cases[i][0])), cases[i][1]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(native_frames_and_stubs_are_not_in_the_view),
        cmocka_unit_test(the_view_is_capped_and_skipped),
        cmocka_unit_test(the_cap_is_128_unless_it_is_set),
        cmocka_unit_test(an_exception_lands_in_the_newest_handler_or_entry_frame),
        cmocka_unit_test(a_smi_is_even_and_lies_in_the_stub),
        cmocka_unit_test(each_decline_of_the_precise_walker_avoids_a_fault),
        cmocka_unit_test(the_profiler_is_wrong_in_an_uncaught_throw_of_two_hops),
        cmocka_unit_test(a_scenario_fails_without_its_shape),
        cmocka_unit_test(unwind_tables_are_right_where_dart_keeps_the_machines_sp),
        cmocka_unit_test(dart_is_not_applicable_where_it_has_no_port),
        cmocka_unit_test(code_that_the_vm_never_makes_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
