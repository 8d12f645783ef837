/* Walks that are long enough for `cfi` to hand them over in parts. */
#include "builtin.h"
#include "result/run.h"
#include "support/guests.h"
#include "support/linux.h"

/* g has no table for rbx. So if it changes rbx, the walk is wrong in that frame alone: the next f
 * has saved its own. It runs once, `above` frames from the bottom of 1,500. */
static const char *deep_guest(int above, const char *in_g)
{
    return guest_from_assembly(
        "x64", text_of("func main; mov $1500,%%edi; call f; ret; endfunc main\n"
                       "func f; push %%rbx; .cfi_adjust_cfa_offset 8; .cfi_offset %%rbx,-16\n"
                       "mov %%edi,%%ebx; dec %%edi; js 1f; cmp $%d,%%edi; je 2f; call f; jmp 3f\n"
                       "1: call leaf; jmp 3f\n"
                       "2: call g\n"
                       "3: pop %%rbx; .cfi_adjust_cfa_offset -8; ret; endfunc f\n"
                       "func leaf; nop; nop; nop; ret; endfunc leaf\n"
                       "func g; %s; ret; endfunc g",
                       above, in_g));
}

static uint64_t count_in_leaf(const char *path, const struct wk_walker *walker,
                              enum wk_verdict verdict)
{
    struct wk_run *run = check_guest(path, walker, (struct wk_settings){.only = WORDS("leaf")});
    assert_int_equal(run->checked, 4);
    const uint64_t count = run->verdicts[verdict];
    wk_run_destroy(run);
    return count;
}

static void one_wrong_register_is_found_in_any_part(void **state)
{
    const struct wk_walker *cfi = wk_builtin_named("cfi");
    for (int above = 0; above < 1500; above += 107) {
        assert_int_equal(count_in_leaf(deep_guest(above, "call f"), cfi, WK_EXACT), 4);
        assert_int_equal(
            count_in_leaf(deep_guest(above, "not %rbx; call f; not %rbx"), cfi, WK_WRONG_REGISTER),
            4);
    }
}

/* g's rule counts from r12, which only h has saved, many parts further in. */
static void a_rule_finds_its_register_in_an_earlier_part(void **state)
{
    const char *path = guest_from_assembly(
        "x64", "func main; call g; ret; endfunc main\n"
               "func g; push %r12; .cfi_adjust_cfa_offset 8; .cfi_offset %r12,-16\n"
               "mov %rsp,%r12; .cfi_def_cfa_register %r12; mov $1500,%edi; call f\n"
               "pop %r12; .cfi_def_cfa %rsp,8; ret; endfunc g\n"
               "func f; dec %edi; js h; call f; ret; endfunc f\n"
               "func h; push %r12; .cfi_adjust_cfa_offset 8; .cfi_offset %r12,-16\n"
               "xor %r12d,%r12d; call leaf; pop %r12; .cfi_adjust_cfa_offset -8; ret; endfunc h\n"
               "func leaf; nop; nop; nop; ret; endfunc leaf");
    assert_int_equal(count_in_leaf(path, wk_builtin_named("cfi"), WK_EXACT), 4);
}

static enum misuse {
    TWICE,
    ENDLESS,
    NO_END
} misuse;

static enum wk_walk_status walk_amiss(void *state, struct wk_snapshot *snapshot,
                                      struct wk_walk *walk)
{
    wk_builtin_named("cfi")->walk(state, snapshot, walk);
    snapshot->host->take_back(snapshot, walk);
    uint64_t *const end = walk->packed_end;
    snapshot->host->hand_over(snapshot, walk);
    while (misuse == ENDLESS && walk->packed_end == walk->packed) {
        walk->packed_end = end;
        snapshot->host->hand_over(snapshot, walk);
    }
    walk->packed_end = misuse == NO_END ? NULL : end;
    if (misuse == ENDLESS) {
        snapshot->host->take_back(snapshot, walk);
        assert_ptr_equal(walk->packed_end, walk->packed_limit);
    }
    return WK_WALK_PACKED;
}

/* Each part is the exact walk, and so, but for NO_END, is what is left in place. */
static void misuse_is_never_exact(void **state)
{
    const char *path = deep_guest(0, "call f");
    const enum wk_verdict expected[] = {WK_EXTRA_FRAME, WK_EXTRA_FRAME, WK_CRASH};
    struct wk_walker walker = *wk_builtin_named("cfi");
    walker.walk = walk_amiss;
    for (misuse = TWICE; misuse <= NO_END; misuse++)
        assert_int_equal(count_in_leaf(path, &walker, expected[misuse]), 4);
}

static enum wk_walk_status walk_twice(void *state, struct wk_snapshot *snapshot,
                                      struct wk_walk *walk)
{
    static uint64_t words[20000];
    struct wk_walk own = {.packed = words, .packed_limit = words + 19000, .packed_end = words};
    wk_builtin_named("cfi")->walk(state, snapshot, &own);
    return wk_builtin_named("cfi")->walk(state, snapshot, walk);
}

static void a_walkers_own_walk_is_left_alone(void **state)
{
    struct wk_walker walker = *wk_builtin_named("cfi");
    walker.walk = walk_twice;
    assert_int_equal(count_in_leaf(deep_guest(0, "call f"), &walker, WK_EXACT), 4);
}

/* f's table puts its caller's sp at its own, where a return address into f lies. A walk that did
 * not demand a rising sp would go round until its budget ended. */
static void a_step_that_does_not_rise_ends_the_walk(void **state)
{
    const char *path =
        guest_from_assembly("x64", "func main; call f; ret; endfunc main\n"
                                   "func f; .cfi_def_cfa_offset 0; call leaf; ret; endfunc f\n"
                                   "func leaf; nop; nop; nop; ret; endfunc leaf");
    struct wk_run *run =
        check_guest(path, wk_builtin_named("cfi"), (struct wk_settings){.only = WORDS("leaf")});
    assert_int_equal(run->verdicts[WK_TRUNCATED], 4);
    wk_run_destroy(run);
}

static uint64_t in_parts;

static enum wk_walk_status walk_and_look(void *state, struct wk_snapshot *snapshot,
                                         struct wk_walk *walk)
{
    const enum wk_walk_status status = wk_builtin_named("cfi")->walk(state, snapshot, walk);
    in_parts += walk->packed_end - walk->packed < WK_PACKED_PART + WK_PACKED_LONGEST;
    return status;
}

static void a_deep_walk_stays_within_one_part(void **state)
{
    struct wk_walker walker = *wk_builtin_named("cfi");
    walker.walk = walk_and_look;
    assert_int_equal(count_in_leaf(deep_guest(0, "call f"), &walker, WK_EXACT), 4);
    assert_int_equal(in_parts, 4);
}

static void a_compiled_recursion_is_exact_all_the_way(void **state)
{
    const char *path =
        cross_compile(*state, "tools/bench/recursion.c", "-static -DDEPTH=700 -DROUNDS=2");
    struct wk_run *run =
        check_guest(path, wk_builtin_named("cfi"),
                    (struct wk_settings){.within = "main", .only = WORDS("descend*")});
    assert_true(run->checked > 700);
    assert_int_equal(run->verdicts[WK_EXACT], run->checked);
    wk_run_destroy(run);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_wrong_register_is_found_in_any_part),
        cmocka_unit_test(a_rule_finds_its_register_in_an_earlier_part),
        cmocka_unit_test(misuse_is_never_exact),
        cmocka_unit_test(a_walkers_own_walk_is_left_alone),
        cmocka_unit_test(a_step_that_does_not_rise_ends_the_walk),
        cmocka_unit_test(a_deep_walk_stays_within_one_part),
        ON_LIBC_TARGETS(a_compiled_recursion_is_exact_all_the_way),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
