/* A walk of bare pcs must earn just what the same walk earns as frames, however it is wrong. */
#include "base/random.h"
#include "builtin.h"
#include "result/run.h"
#include "support/guests.h"
#include "support/linux.h"

static struct wk_random dice;
static bool as_frames;
static uint64_t earned[WK_VERDICT_COUNT];

static void spoil(struct wk_snapshot *snapshot, struct wk_walk *walk)
{
    const uint32_t at = (uint32_t)wk_random_below(&dice, walk->pc_count);
    uint64_t *pc = &walk->pcs[at];
    switch (wk_random_below(&dice, 8)) {
    case 0:
        *pc += 16;
        break;
    case 1:
        memmove(pc, pc + 1, (--walk->pc_count - at) * sizeof *pc);
        break;
    case 2:
        memmove(pc + 1, pc, (walk->pc_count++ - at) * sizeof *pc);
        break;
    case 3:
        walk->pc_count = at;
        break;
    case 4:
        walk->pc_count = at;
        if (as_frames)
            wk_unpack_pcs(walk);
        wk_load_word(snapshot, 8);
        break;
    default:
        break;
    }
}

static enum wk_walk_status walk_badly(void *state, struct wk_snapshot *snapshot,
                                      struct wk_walk *walk)
{
    if (wk_builtin_named("cfi")->walk(state, snapshot, walk) == WK_WALK_PACKED)
        wk_unpack_walk(snapshot, walk);
    for (uint32_t i = 0; i < walk->count; i++)
        wk_add_pc(snapshot, walk, walk->frames[i].pc);
    walk->count = 0;
    spoil(snapshot, walk);
    if (as_frames)
        wk_unpack_pcs(walk);
    return WK_WALK_DONE;
}

static void compare_forms(const char *path, const char *within)
{
    struct wk_walker walker = *wk_builtin_named("cfi");
    walker.walk = walk_badly;
    json_t *reports[2];
    for (size_t form = 0; form < 2; form++) {
        dice = (struct wk_random){7};
        as_frames = form;
        struct wk_run *run = check_guest(path, &walker, (struct wk_settings){.within = within});
        assert_int_equal(run->status, WK_RUN_COMPLETE);
        for (size_t i = 0; i < WK_VERDICT_COUNT; i++)
            earned[i] += run->verdicts[i];
        reports[form] = wk_run_to_json(run);
        wk_run_destroy(run);
    }
    assert_true(json_equal(reports[0], reports[1]));
    json_decref(reports[0]);
    json_decref(reports[1]);
}

/* Verdicts are summed: on ARM `cfi` has no tables for libc, and few walks of longjmp.c get far. */
static void both_forms_get_the_same_report(void **state)
{
    memset(earned, 0, sizeof earned);
    compare_forms(cross_compile(*state, PROGRAMS "longjmp.c", "-static"), NULL);
    compare_forms(cross_compile(*state, PROGRAMS "signals.c", "-static"), "main");
    const enum wk_verdict seen[] = {WK_EXACT,       WK_MISSING_FRAME, WK_EXTRA_FRAME,
                                    WK_WRONG_FRAME, WK_TRUNCATED,     WK_WILD_READ};
    for (size_t i = 0; i < WK_COUNT(seen); i++)
        assert_true(earned[seen[i]] > 0);
}

static enum misuse {
    ENDLESS,
    TOO_MANY,
    BOTH_FORMS,
    NOTHING
} misuse;

static enum wk_walk_status walk_amiss(void *state, struct wk_snapshot *snapshot,
                                      struct wk_walk *walk)
{
    wk_builtin_named("fp")->walk(state, snapshot, walk);
    switch (misuse) {
    case ENDLESS:
        for (;;)
            wk_add_pc(snapshot, walk, 1);
    case TOO_MANY:
        walk->pc_count = UINT32_MAX;
        break;
    case BOTH_FORMS:
        wk_add_frame(snapshot, walk, snapshot->pc);
        break;
    case NOTHING:
        walk->pc_count = 0;
        break;
    }
    return WK_WALK_DONE;
}

/* In f the chain is whole, so each walk would be exact if it were left alone. */
static void misuse_is_never_exact(void **state)
{
    const char *path =
        guest_from_assembly("x64", "func main; push %rbp; mov %rsp,%rbp; jmp f; endfunc main\n"
                                   "func f; nop; nop; pop %rbp; endfunc f; func g; ret; endfunc g");
    const enum wk_verdict expected[] = {WK_HANG, WK_HANG, WK_CRASH, WK_TRUNCATED};
    struct wk_walker walker = *wk_builtin_named("fp");
    struct wk_run *run = check_guest(path, &walker, (struct wk_settings){.only = WORDS("f")});
    assert_int_equal(run->verdicts[WK_EXACT], 3);
    wk_run_destroy(run);
    walker.walk = walk_amiss;
    for (misuse = ENDLESS; misuse <= NOTHING; misuse++) {
        run = check_guest(path, &walker, (struct wk_settings){.only = WORDS("f")});
        assert_int_equal(run->verdicts[expected[misuse]], 3);
        wk_run_destroy(run);
    }
}

static enum wk_walk_status walk_mixed(void *state, struct wk_snapshot *snapshot,
                                      struct wk_walk *walk)
{
    wk_add_frame(snapshot, walk, snapshot->pc);
    wk_add_pc(snapshot, walk, wk_load_word(snapshot, wk_reg(snapshot, snapshot->target->sp)));
    wk_unpack_pcs(walk);
    return WK_WALK_DONE;
}

static void pcs_are_unpacked_after_the_frames(void **state)
{
    const char *path = guest_from_assembly("x64", "func main; nop; ret; endfunc main");
    const struct wk_walker walker = {.name = "mixed", .walk = walk_mixed};
    struct wk_run *run = check_guest(path, &walker, (struct wk_settings){.only = WORDS("main")});
    assert_int_equal(run->verdicts[WK_EXACT], 2);
    wk_run_destroy(run);
}

/* `probe` keeps no frame, so the walk lacks its caller. With `bare` it lacks main as well, 5,000
 * frames further out, and then no one gap explains it. */
static void gaps_are_told_apart_in_a_deep_recursion(void **state)
{
    const struct {
        const char *callee;
        enum wk_verdict verdict;
    } cases[] = {{"f", WK_MISSING_FRAME}, {"bare", WK_WRONG_FRAME}};
    for (size_t i = 0; i < WK_COUNT(cases); i++) {
        const char *path = guest_from_assembly(
            "x64", text_of("func main; push %%rbp; mov %%rsp,%%rbp; mov $5000,%%edi; call %s\n"
                           "leave; ret; endfunc main\n"
                           "func bare; call f; ret; endfunc bare\n"
                           "func f; push %%rbp; mov %%rsp,%%rbp; dec %%edi; js 1f; call f; leave\n"
                           "ret; 1: call probe; leave; ret; endfunc f",
                           cases[i].callee));
        struct wk_run *run =
            check_guest(path, wk_builtin_named("fp"), (struct wk_settings){.only = WORDS("probe")});
        assert_int_equal(run->verdicts[cases[i].verdict], 1);
        wk_run_destroy(run);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_LIBC_TARGETS(both_forms_get_the_same_report),
        cmocka_unit_test(misuse_is_never_exact),
        cmocka_unit_test(pcs_are_unpacked_after_the_frames),
        cmocka_unit_test(gaps_are_told_apart_in_a_deep_recursion),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
