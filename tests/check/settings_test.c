#include "builtin.h"
#include "result/run.h"
#include "support/guests.h"
#include "support/linux.h"
#include "support/test.h"

/* 4 instructions of _start, 2 of main, and 10 rounds of 3 in main and 1 in probe: 46. */
static const char ten_rounds[] =
    "func main; mov $10,%ecx; 1: call probe; dec %ecx; jnz 1b; ret; endfunc main";

static struct wk_run *check(const char *source, struct wk_settings settings)
{
    return check_guest(guest_from_assembly("x64", source), wk_builtin_named("cfi"), settings);
}

static void assert_checked(struct wk_run *run, uint64_t checked, bool sampled)
{
    assert_int_equal(run->status, WK_RUN_COMPLETE);
    assert_int_equal(run->checked, checked);
    assert_int_equal(run->sampled, sampled);
    wk_run_destroy(run);
}

static void assert_incomplete(struct wk_run *run, const char *reason)
{
    assert_int_equal(run->status, WK_RUN_INCOMPLETE);
    assert_contains(run->reason, reason);
    wk_run_destroy(run);
}

static void scope_and_sampling_choose_the_instructions(void **state)
{
    const char *const only[] = {"pro*", NULL};
    assert_checked(check(ten_rounds, (struct wk_settings){0}), 46, false);
    assert_checked(check(ten_rounds, (struct wk_settings){.within = "main"}), 42, false);
    assert_checked(check(ten_rounds, (struct wk_settings){.only = only}), 10, false);
    assert_checked(check(ten_rounds, (struct wk_settings){.first_step = 3, .last_step = 9}), 7,
                   true);
    assert_checked(check(ten_rounds, (struct wk_settings){.every = 10}), 5, true);
    assert_checked(check(ten_rounds, (struct wk_settings){.max_visits = 2}), 6 + 2 * 4, true);
    assert_checked(check(ten_rounds, (struct wk_settings){.max_visits = 10}), 46, false);
}

static void visits_are_counted_for_each_call_path(void **state)
{
    const char *const only[] = {"probe", NULL};
    assert_checked(check("func main; call probe; call probe; ret; endfunc main",
                         (struct wk_settings){.only = only, .max_visits = 1}),
                   2, false);
}

static void a_repeated_string_instruction_is_one_step(void **state)
{
    assert_checked(
        check("func main; lea -64(%rsp),%rdi; mov $20,%ecx; rep stosb; ret; endfunc main",
              (struct wk_settings){.within = "main"}),
        4, false);
}

static void limits_end_the_run_and_say_where(void **state)
{
    assert_checked(check(ten_rounds, (struct wk_settings){.max_steps = 46}), 46, false);
    assert_incomplete(
        check("func main; 1: jmp 1b; endfunc main", (struct wk_settings){.max_steps = 99}),
        "step limit of 99 reached at main+0x0");
    assert_incomplete(
        check("func main; nop; call main; endfunc main", (struct wk_settings){.max_depth = 40}),
        "depth limit of 40 calls reached at main+0x1");
}

static void a_runaway_recursion_is_refused_long_before_the_limit(void **state)
{
    struct wk_run *run = check("func main; nop; call main; endfunc main", (struct wk_settings){0});
    assert_true(run->checked < WK_DEFAULT_MAX_DEPTH / 10);
    assert_incomplete(run, "depth limit of 50000 calls reached at main+0x1");
}

static void an_arm_program_is_named_for_its_main(void **state)
{
    const char *const sets[] = {"arm", "thumb"};
    for (size_t i = 0; i < 2; i++) {
        const char *path = guest_from_assembly(
            sets[1 - i], text_of(".%s; func main; bx lr; endfunc main", sets[i]));
        struct wk_run *run =
            check_guest(path, wk_builtin_named("cfi"), (struct wk_settings){.within = "main"});
        assert_string_equal(run->arch, sets[i]);
        assert_checked(run, 1, false);
    }
}

static void a_run_that_checks_nothing_is_incomplete(void **state)
{
    assert_incomplete(
        check("func main; ret; endfunc main", (struct wk_settings){.within = "probe"}),
        "nothing was checked");
}

static void deep_recursion_is_exact(void **state)
{
    const char *const only[] = {"probe", NULL};
    struct wk_run *run = check("func main; mov $10000,%edi; jmp f; endfunc main\n"
                               "func f; dec %edi; js probe; call f; ret; endfunc f",
                               (struct wk_settings){.only = only});
    assert_int_equal(run->verdicts[WK_EXACT], 1);
    assert_checked(run, 1, false);
}

static enum wk_walk_status walk_and_peek(void *state, struct wk_snapshot *snapshot,
                                         struct wk_walk *walk)
{
    const uint64_t sp = wk_reg(snapshot, snapshot->target->sp);
    const bool kept =
        wk_load_word(snapshot, sp - 128) == 1 && wk_load_word(snapshot, sp - 136) == 1;
    const bool red_zone_kept = wk_load_word(snapshot, sp - 128) == 1;
    return wk_decline(walk, kept ? "both" : red_zone_kept ? "red zone" : "neither");
}

static void an_interrupt_overwrites_only_past_the_red_zone(void **state)
{
    const char *const only[] = {"probe", NULL};
    const struct wk_walker peek = {.name = "peek", .walk = walk_and_peek};
    const char *path = guest_from_assembly(
        "x64", "func main; movq $1,-128(%rsp); movq $1,-136(%rsp); jmp probe; endfunc main");
    for (int clobber = 0; clobber < 2; clobber++) {
        struct wk_run *run = check_guest(
            path, &peek, (struct wk_settings){.only = only, .clobber_below_sp = clobber});
        assert_string_equal(run->declines[0]->reason, clobber ? "red zone" : "both");
        wk_run_destroy(run);
    }
}

static enum wk_walk_status trust_return_slot(void *state, struct wk_snapshot *snapshot,
                                             struct wk_walk *walk)
{
    wk_load_word(snapshot, wk_load_word(snapshot, wk_reg(snapshot, snapshot->target->sp)));
    return WK_WALK_DONE;
}

static void corruption_hurts_the_walker_and_not_the_guest(void **state)
{
    const struct wk_walker trusting = {.name = "trusting", .walk = trust_return_slot};
    const char *path = guest_from_assembly(
        "x64", "func main; mov $200,%ecx; 1: call probe; dec %ecx; jnz 1b; ret; endfunc main");
    struct wk_run *run = check_guest(path, &trusting, (struct wk_settings){.within = "main"});
    assert_int_equal(run->verdicts[WK_WILD_READ], 0);
    assert_int_equal(run->note_count, 0);
    wk_run_destroy(run);
    run = check_guest(path, &trusting, (struct wk_settings){.within = "main", .corruption = 1});
    assert_true(run->verdicts[WK_WILD_READ] > 0);
    assert_int_equal(run->verdicts[WK_WILD_READ] + run->verdicts[WK_EXACT], 802);
    assert_int_equal(run->note_count, 1);
    assert_string_equal(run->notes[0]->kind, "survival-only");
    assert_checked(run, 802, false);
}

/* With `f` hidden, `cfi` gives a frame too many at f's two instructions and probe's one. */
static void a_real_program_can_be_annotated(void **state)
{
    const char *path = guest_from_assembly("x64", "func main; call f; ret; endfunc main\n"
                                                  "func f; call probe; ret; endfunc f");
    struct wk_error error;
    struct wk_image *image = wk_image_from_file(path, &error);
    const struct wk_symbol *f = wk_image_function_named(image, "f");
    struct wk_span hidden = {f->start, f->end, .flags = WK_SPAN_HIDDEN};
    const struct wk_annotations annotations = {
        .runtime = "native", .stack_register = 7, .link_register = -1, .spans = {&hidden, 1}};
    const struct guest guest = {.path = path, .launch.annotations = &annotations};
    const char *output;
    struct wk_run *run = follow_guest(guest, "cfi", (struct wk_settings){0}, &output);
    assert_true(run->guest_exited);
    assert_int_equal(run->verdicts[WK_EXTRA_FRAME], 3);
    assert_int_equal(run->verdicts[WK_EXACT], run->checked - 3);
    wk_run_destroy(run);
    wk_image_destroy(image);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(scope_and_sampling_choose_the_instructions),
        cmocka_unit_test(visits_are_counted_for_each_call_path),
        cmocka_unit_test(a_repeated_string_instruction_is_one_step),
        cmocka_unit_test(limits_end_the_run_and_say_where),
        cmocka_unit_test(a_runaway_recursion_is_refused_long_before_the_limit),
        cmocka_unit_test(an_arm_program_is_named_for_its_main),
        cmocka_unit_test(a_run_that_checks_nothing_is_incomplete),
        cmocka_unit_test(a_real_program_can_be_annotated),
        cmocka_unit_test(deep_recursion_is_exact),
        cmocka_unit_test(an_interrupt_overwrites_only_past_the_red_zone),
        cmocka_unit_test(corruption_hurts_the_walker_and_not_the_guest),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
