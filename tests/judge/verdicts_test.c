/* A walker broken on purpose earns each verdict, at the one instruction where it misbehaves. */
#include "base/alloc.h"
#include "builtin.h"
#include "support/test.h"

#include <signal.h>
#include <unistd.h>
#include <walkcheck/walkcheck.h>

static const char scenario[] = "func main frame=fp\n  call middle\n"
                               "func middle frame=fp saves=1\n  call leaf\n"
                               "func leaf frame=fp\n  work 2\n"
                               "allow scan fault\n";

/* At leaf's entry a right walk is leaf, middle, main, _start. */
typedef enum wk_walk_status spoiler(struct wk_snapshot *snapshot, struct wk_walk *walk);

#define SPOILER(name, ...)                                                                         \
    static enum wk_walk_status name(struct wk_snapshot *snapshot, struct wk_walk *walk)            \
    {                                                                                              \
        __VA_ARGS__;                                                                               \
        return WK_WALK_DONE;                                                                       \
    }

static void remove_frame(struct wk_walk *walk, uint32_t index)
{
    memmove(&walk->frames[index], &walk->frames[index + 1],
            (--walk->count - index) * sizeof *walk->frames);
}

static void insert_frame(struct wk_walk *walk, uint32_t index, uint64_t pc)
{
    memmove(&walk->frames[index + 1], &walk->frames[index],
            (walk->count++ - index) * sizeof *walk->frames);
    walk->frames[index] = (struct wk_frame){.pc = pc};
}

static _Noreturn void spin(void)
{
    for (;;)
        __asm__ volatile("" ::: "memory");
}

static void block_signals(void)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
}

SPOILER(declines, return wk_decline(walk, "not today"))
SPOILER(skips_caller, remove_frame(walk, 1))
SPOILER(skips_outer, remove_frame(walk, 2))
SPOILER(invents, insert_frame(walk, 1, 0x1234))
SPOILER(runs_past_the_end, wk_add_frame(snapshot, walk, 0x1234))
SPOILER(mistakes, walk->frames[1].pc += 4)
SPOILER(stops_early, walk->count = 2)
SPOILER(gives_nothing, walk->count = 0)
SPOILER(wrong_sp, walk->frames[1].sp += 16)
SPOILER(wrong_saved, walk->frames[2].saved[0] ^= 1; walk->frames[2].known |= 1)
SPOILER(wrong_sp_then_pc, walk->frames[1].sp += 16; walk->frames[3].pc++)
SPOILER(reads_wild, walk->count = 1; wk_load_word(snapshot, 8); return wk_decline(walk, "late"))
SPOILER(segfaults, walk->count = 1; raise(SIGSEGV))
SPOILER(aborts, walk->count = 1; abort())
SPOILER(exits, exit(0))
SPOILER(is_killed, raise(SIGKILL))
SPOILER(floods, walk->count = 1; for (;;) wk_add_frame(snapshot, walk, 0))
SPOILER(reads_forever, walk->count = 1;
        for (;;) wk_load_word(snapshot, wk_reg(snapshot, snapshot->target->sp)))
SPOILER(spins, walk->count = 1; spin())
SPOILER(spins_deaf, block_signals(); spin())

static const struct fault {
    const char *name;
    spoiler *spoil;
    enum wk_verdict verdict;
    const char *blamed;
    const char *detail;
    const char *arch;
} faults[] = {
#define FAULT(spoil, ...)                                                                          \
    {                                                                                              \
#spoil, spoil, __VA_ARGS__                                                                 \
    }
    FAULT(declines, WK_DECLINED, NULL, NULL, "all"),
    FAULT(skips_caller, WK_MISSING_FRAME, "leaf", NULL, "all"),
    FAULT(skips_outer, WK_MISSING_FRAME, "middle", NULL, "all"),
    FAULT(invents, WK_EXTRA_FRAME, "leaf", NULL, "all"),
    FAULT(runs_past_the_end, WK_EXTRA_FRAME, "_start", NULL, "all"),
    FAULT(mistakes, WK_WRONG_FRAME, "leaf", NULL, "all"),
    FAULT(stops_early, WK_TRUNCATED, "middle", NULL, "all"),
    FAULT(gives_nothing, WK_TRUNCATED, "leaf", NULL, "x64"),
    FAULT(wrong_sp, WK_WRONG_REGISTER, "leaf", "sp in frame 1", "all"),
    FAULT(wrong_saved, WK_WRONG_REGISTER, "middle", "in frame 2", "all"),
    FAULT(wrong_sp_then_pc, WK_WRONG_FRAME, "leaf", "sp in frame 1", "all"),
    FAULT(reads_wild, WK_WILD_READ, "leaf", "0x8", "all"),
    FAULT(segfaults, WK_CRASH, "leaf", "SIGSEGV", "all"),
    FAULT(aborts, WK_CRASH, "leaf", "SIGABRT", "all"),
    FAULT(exits, WK_CRASH, "leaf", "exit(0)", "x64,arm64"),
    FAULT(is_killed, WK_CRASH, "leaf", "SIGKILL", "x64"),
    FAULT(floods, WK_HANG, "leaf", "frames", "all"),
    FAULT(reads_forever, WK_HANG, "leaf", "reads", "all"),
    FAULT(spins, WK_HANG, "leaf", "in time", "x64,arm64"),
    FAULT(spins_deaf, WK_HANG, "leaf", "in time", "x64"),
};

static spoiler *spoil;
static bool everywhere;
static const char *expect_as;

static enum wk_walk_status walk_badly(void *state, struct wk_snapshot *snapshot,
                                      struct wk_walk *walk)
{
    struct wk_function leaf = {0};
    if (wk_builtin_named("cfi")->walk(state, snapshot, walk) == WK_WALK_PACKED)
        wk_unpack_walk(snapshot, walk);
    snapshot->host->function_named(snapshot, "leaf", &leaf);
    return everywhere || snapshot->pc == leaf.start ? spoil(snapshot, walk) : WK_WALK_DONE;
}

static struct wk_report *check_broken(const char *arch)
{
    struct wk_walker broken = *wk_builtin_named("cfi");
    broken.name = "broken";
    broken.features = 0;
    broken.walk = walk_badly;
    struct wk_check *check = wk_check_create();
    wk_check_add_scenario(check, "three-deep", scenario);
    wk_check_add_walker(check, &broken);
    if (expect_as)
        wk_check_set(check, "expect-as", expect_as);
    wk_check_set(check, "arch", arch);
    wk_check_set(check, "walk-timeout", "300");
    struct wk_report *report = wk_check_run(check);
    if (!report)
        fail_msg("%s", wk_check_error(check));
    wk_check_destroy(check);
    assert_true(wk_report_run_count(report) > 0);
    return report;
}

static void earns_its_verdict(void **state)
{
    const struct fault *fault = *state;
    spoil = fault->spoil;
    everywhere = false;
    struct wk_report *report = check_broken(fault->arch);
    for (size_t i = 0; i < wk_report_run_count(report); i++) {
        const struct wk_run *run = wk_report_run(report, i);
        assert_int_equal(run->status, WK_RUN_COMPLETE);
        assert_int_equal(run->verdicts[fault->verdict], 1);
        assert_int_equal(run->verdicts[WK_EXACT], run->steps - 1);
        assert_int_equal(run->finding_count, fault->blamed != NULL);
        if (fault->blamed)
            assert_string_equal(run->findings[0]->function, fault->blamed);
        if (fault->blamed && strcmp(fault->blamed, "leaf") == 0)
            assert_int_equal(run->findings[0]->last, 0);
        if (fault->detail)
            assert_contains(run->findings[0]->detail, fault->detail);
    }
    assert_int_equal(wk_report_status(report), fault->blamed ? WK_STATUS_FINDINGS : WK_STATUS_OK);
    wk_report_destroy(report);
}

static void every_step_gets_its_verdict_from_a_walker_that_always_dies(void **state)
{
    spoiler *const deaths[] = {segfaults, exits};
    everywhere = true;
    for (size_t i = 0; i < WK_COUNT(deaths); i++) {
        spoil = deaths[i];
        struct wk_report *report = check_broken("x64");
        const struct wk_run *run = wk_report_run(report, 0);
        assert_int_equal(run->status, WK_RUN_COMPLETE);
        assert_true(run->steps > 10);
        assert_int_equal(run->verdicts[WK_CRASH], run->steps);
        wk_report_destroy(report);
    }
}

static void a_walker_that_declines_everything_checked_nothing(void **state)
{
    spoil = declines;
    everywhere = true;
    struct wk_report *report = check_broken("x64");
    assert_string_equal(wk_report_run(report, 0)->declines[0]->reason, "not today");
    assert_int_equal(wk_report_status(report), WK_STATUS_INCOMPLETE);
    wk_report_destroy(report);
}

static void borrowed_allowances_do_not_cover_a_death(void **state)
{
    expect_as = "scan";
    everywhere = false;
    for (int dies = 0; dies < 2; dies++) {
        spoil = dies ? reads_wild : skips_caller;
        struct wk_report *report = check_broken("x64");
        assert_int_equal(wk_report_status(report), dies ? WK_STATUS_FINDINGS : WK_STATUS_OK);
        wk_report_destroy(report);
    }
    expect_as = NULL;
}

int main(void)
{
    struct CMUnitTest tests[3 + WK_COUNT(faults)] = {
        cmocka_unit_test(borrowed_allowances_do_not_cover_a_death),
        cmocka_unit_test(every_step_gets_its_verdict_from_a_walker_that_always_dies),
        cmocka_unit_test(a_walker_that_declines_everything_checked_nothing),
    };
    for (size_t i = 0; i < WK_COUNT(faults); i++)
        tests[3 + i] =
            (struct CMUnitTest){faults[i].name, earns_its_verdict, NULL, NULL, (void *)&faults[i]};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
