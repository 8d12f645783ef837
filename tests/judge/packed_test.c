/* A packed walk must earn just what the same walk earns as frames, however it is wrong. */
#include "base/random.h"
#include "builtin.h"
#include "result/run.h"
#include "support/guests.h"
#include "support/linux.h"

static struct wk_random dice;
static enum form {
    PACKED,
    FRAMES,
    FORM_COUNT
} form;
static uint64_t exact;
static uint64_t wrong;

static size_t run_length(const uint64_t *run)
{
    return WK_PACKED_VALUES + (size_t)__builtin_popcountll(run[WK_PACKED_MASK]);
}

static void cut(struct wk_walk *walk, uint64_t *from, size_t count)
{
    walk->packed_end -= count;
    memmove(from, from + count, (size_t)(walk->packed_end - from) * sizeof *from);
}

/* Leaving out a register is harmless if the callee has not changed it. */
static void spoil(struct wk_walk *walk)
{
    uint64_t *run = walk->packed;
    for (uint64_t n = wk_random_below(&dice, 4); n && run + run_length(run) < walk->packed_end; n--)
        run += run_length(run);
    const uint64_t mask = run[WK_PACKED_MASK];
    switch (wk_random_below(&dice, 12)) {
    case 0:
        run[wk_random_below(&dice, WK_PACKED_MASK)] += 16;
        break;
    case 1:
        run[run_length(run) - 1] ^= mask ? 1 : 0;
        break;
    case 2:
    case 3:
        run[WK_PACKED_MASK] &= mask - 1;
        cut(walk, run + WK_PACKED_VALUES, mask != 0);
        break;
    case 4:
        run[WK_PACKED_MASK] = 0;
        cut(walk, run + WK_PACKED_VALUES, (size_t)__builtin_popcountll(mask));
        break;
    case 5:
        cut(walk, run, run_length(run));
        break;
    case 6:
        walk->packed_end = run;
        break;
    default:
        break;
    }
}

static enum wk_walk_status walk_badly(void *state, struct wk_snapshot *snapshot,
                                      struct wk_walk *walk)
{
    const enum wk_walk_status status = wk_builtin_named("cfi")->walk(state, snapshot, walk);
    if (status != WK_WALK_PACKED || walk->packed_end == walk->packed)
        return status;
    spoil(walk);
    return form == FRAMES && wk_unpack_walk(snapshot, walk) ? WK_WALK_DONE : WK_WALK_PACKED;
}

static void compare_forms(const char *path, const char *within)
{
    struct wk_walker walker = *wk_builtin_named("cfi");
    walker.walk = walk_badly;
    json_t *reports[FORM_COUNT];
    for (form = 0; form < FORM_COUNT; form++) {
        dice = (struct wk_random){7};
        struct wk_run *run = check_guest(path, &walker, (struct wk_settings){.within = within});
        assert_int_equal(run->status, WK_RUN_COMPLETE);
        exact += run->verdicts[WK_EXACT];
        wrong += run->verdicts[WK_WRONG_REGISTER];
        reports[form] = wk_run_to_json(run);
        wk_run_destroy(run);
    }
    assert_true(json_equal(reports[PACKED], reports[FRAMES]));
    for (size_t i = 0; i < FORM_COUNT; i++)
        json_decref(reports[i]);
}

static void all_forms_get_the_same_report(void **state)
{
    exact = wrong = 0;
    compare_forms(cross_compile(*state, PROGRAMS "longjmp.c", "-static"), NULL);
    compare_forms(cross_compile(*state, PROGRAMS "signals.c", "-static"), "main");
    assert_true(exact > 100 && wrong > 10);
}

static void they_do_across_switches_of_stack(void **state)
{
    compare_forms(cross_compile(*state, PROGRAMS "fibers.c", "-static"), NULL);
}

/* No table says where f keeps its caller's rbx, so each walk from the first call to the second mov
 * inherits a wrong one. h returns past g, as longjmp would. */
static void an_inherited_register_is_held_to_the_truth(void **state)
{
    const char *path = guest_from_assembly(
        "x64", "func main; call f; ret; endfunc main\n"
               "func f; mov %rbx,%rax; not %rbx; call probe; call g; nop; mov %rax,%rbx; ret\n"
               "endfunc f\n"
               "func g; call h; ud2; endfunc g\n"
               "func h; add $8,%rsp; ret; endfunc h");
    const struct {
        const char *only;
        uint64_t wrong, exact;
    } cases[] = {{"f", 4, 3}, {"probe", 1, 0}, {"g", 1, 0}, {"main", 0, 2}};
    for (size_t i = 0; i < WK_COUNT(cases); i++) {
        struct wk_run *run = check_guest(path, wk_builtin_named("cfi"),
                                         (struct wk_settings){.only = WORDS(cases[i].only)});
        assert_int_equal(run->verdicts[WK_WRONG_REGISTER], cases[i].wrong);
        assert_int_equal(run->verdicts[WK_EXACT], cases[i].exact);
        wk_run_destroy(run);
    }
}

static int malformation;

static enum wk_walk_status walk_malformed(void *state, struct wk_snapshot *snapshot,
                                          struct wk_walk *walk)
{
    const enum wk_walk_status status = wk_builtin_named("cfi")->walk(state, snapshot, walk);
    if (malformation == 0)
        walk->packed_end--;
    else if (malformation == 1)
        walk->packed_end = NULL;
    else
        walk->packed[WK_PACKED_MASK] = malformation == 2 ? 1U << 6 : UINT64_MAX;
    return status;
}

static void words_that_are_not_runs_are_a_crash(void **state)
{
    const char *path = guest_from_assembly("x64", "func main; nop; nop; ret; endfunc main");
    struct wk_walker walker = *wk_builtin_named("cfi");
    walker.walk = walk_malformed;
    for (malformation = 0; malformation < 4; malformation++) {
        struct wk_run *run =
            check_guest(path, &walker, (struct wk_settings){.only = WORDS("main")});
        assert_int_equal(run->verdicts[WK_CRASH], 3);
        assert_contains(run->findings[0]->detail, "malformed packed walk");
        wk_run_destroy(run);
    }
}

static enum wk_walk_status walk_idly(void *state, struct wk_snapshot *snapshot,
                                     struct wk_walk *walk)
{
    static bool works;
    works = !works;
    return works ? wk_builtin_named("cfi")->walk(state, snapshot, walk) : WK_WALK_PACKED;
}

static void an_earlier_walk_is_not_credited_to_a_later(void **state)
{
    const char *path = guest_from_assembly("x64", "func main; nop; nop; nop; ret; endfunc main");
    struct wk_walker walker = *wk_builtin_named("cfi");
    walker.walk = walk_idly;
    struct wk_run *run = check_guest(path, &walker, (struct wk_settings){.within = "main"});
    assert_int_equal(run->verdicts[WK_EXACT], 2);
    assert_int_equal(run->verdicts[WK_TRUNCATED], 2);
    wk_run_destroy(run);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_LIBC_TARGETS(all_forms_get_the_same_report),
        ON_MAIN_TARGETS(they_do_across_switches_of_stack),
        cmocka_unit_test(an_inherited_register_is_held_to_the_truth),
        cmocka_unit_test(words_that_are_not_runs_are_a_crash),
        cmocka_unit_test(an_earlier_walk_is_not_credited_to_a_later),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
