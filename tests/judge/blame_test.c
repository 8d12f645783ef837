/* Wrong and right tables in assembly, where every offset can be counted by hand. */
#include "builtin.h"
#include "result/run.h"
#include "support/guests.h"
#include "support/linux.h"

static struct wk_run *audit(const char *arch, const char *source, struct wk_settings settings)
{
    struct wk_run *run =
        check_guest(guest_from_assembly(arch, source), wk_builtin_named("cfi"), settings);
    if (run->status != WK_RUN_COMPLETE)
        fail_msg("%s", run->reason);
    return run;
}

static void assert_only_finding(struct wk_run *run, enum wk_verdict verdict, const char *function,
                                uint64_t first, uint64_t last, uint64_t count)
{
    assert_int_equal(run->finding_count, 1);
    assert_int_equal(run->findings[0]->verdict, verdict);
    assert_string_equal(run->findings[0]->function, function);
    assert_int_equal(run->findings[0]->first, first);
    assert_int_equal(run->findings[0]->last, last);
    assert_int_equal(run->findings[0]->count, count);
    assert_int_equal(run->verdicts[WK_EXACT], run->checked - count);
    wk_run_destroy(run);
}

static void assert_all_exact(struct wk_run *run)
{
    if (run->finding_count)
        fail_msg("a finding in %s", run->findings[0]->function);
    assert_int_equal(run->verdicts[WK_EXACT], run->steps);
    wk_run_destroy(run);
}

#define ARM64_MAIN                                                                                 \
    "func main; str x30,[sp,-16]!; .cfi_def_cfa_offset 16; .cfi_offset x30,-16; bl f\n"            \
    "ldr x30,[sp],16; .cfi_def_cfa_offset 0; .cfi_restore x30; ret; endfunc main\n"

/* x19 is saved with no directive. It differs from +8 until the reload at +16 has run: three
 * instructions of f and two calls of probe. */
static void one_bad_entry_is_one_finding(void **state)
{
    struct wk_run *run = audit(
        "arm64",
        ARM64_MAIN "func f; stp x19,x30,[sp,-16]!; .cfi_def_cfa_offset 16; .cfi_offset x30,-8\n"
                   "mov x19,7; bl probe; bl probe; ldp x19,x30,[sp],16\n"
                   ".cfi_def_cfa_offset 0; .cfi_restore x30; ret; endfunc f",
        (struct wk_settings){0});
    assert_string_equal(run->findings[0]->detail, "x19 in frame 1 is 0x7, should be 0x0");
    assert_int_equal(run->findings[0]->step, 6);
    assert_only_finding(run, WK_WRONG_REGISTER, "f", 8, 16, 5);
}

static void code_that_never_ran_does_not_split_a_finding(void **state)
{
    assert_only_finding(audit("arm64",
                              ARM64_MAIN "func f; mov x9,x19; mov x19,7; b 1f; nop; 1: mov x19,x9\n"
                                         "ret; endfunc f",
                              (struct wk_settings){0}),
                        WK_WRONG_REGISTER, "f", 8, 16, 2);
}

static void a_register_returned_changed_is_exempt(void **state)
{
    assert_all_exact(audit("ia32",
                           "func main; push %esi; .cfi_def_cfa_offset 8; .cfi_offset esi,-8\n"
                           "call thunk; pop %esi; .cfi_def_cfa_offset 4; .cfi_restore esi; ret\n"
                           "endfunc main\nfunc thunk; mov (%esp),%esi; ret; endfunc thunk",
                           (struct wk_settings){0}));
}

/* The thunk is exempt, but main restores esi without its table saying from where. */
static void an_exemption_does_not_cover_the_caller(void **state)
{
    assert_only_finding(audit("ia32",
                              "func main; push %esi; .cfi_def_cfa_offset 8; call thunk; pop %esi\n"
                              ".cfi_def_cfa_offset 4; ret; endfunc main\n"
                              "func thunk; mov (%esp),%esi; ret; endfunc thunk",
                              (struct wk_settings){0}),
                        WK_WRONG_REGISTER, "main", 6, 6, 1);
}

#define LONG_JUMP(rules)                                                                           \
    "func main; call set; test %eax,%eax; jnz 1f; call f; 1: ret; endfunc main\n"                  \
    "func set; mov (%rsp),%rdx; lea 8(%rsp),%r8; xor %eax,%eax; ret; endfunc set\n"                \
    "func f; call jump; endfunc f\n"                                                               \
    "func jump; mov $1,%eax; " rules "; mov %r8,%rsp; jmp *%rdx; endfunc jump"

static void a_table_may_describe_where_a_jump_lands(void **state)
{
    assert_all_exact(audit("x64", LONG_JUMP(".cfi_def_cfa r8,0; .cfi_register rip,rdx"),
                           (struct wk_settings){0}));
}

/* Once sp has moved, the top word is main's return address: neither stack's second frame. */
static void a_table_that_describes_neither_stack_is_wrong(void **state)
{
    assert_only_finding(audit("x64", LONG_JUMP(""), (struct wk_settings){0}), WK_MISSING_FRAME,
                        "jump", 8, 8, 1);
}

/* main's table is wrong at its call, which is past f's return address. */
static void nothing_counts_past_the_caller_of_within(void **state)
{
    const char *source = "func main; push $0; call f; pop %rax; ret; endfunc main\n"
                         "func f; call probe; ret; endfunc f";
    struct wk_run *run = audit("x64", source, (struct wk_settings){.within = "f"});
    assert_int_equal(run->checked, 3);
    assert_int_equal(run->verdicts[WK_EXACT], 3);
    wk_run_destroy(run);
    run = audit("x64", source, (struct wk_settings){0});
    assert_int_equal(run->checked - run->verdicts[WK_EXACT], 5);
    wk_run_destroy(run);
}

/* f changes rbx with no rule for it, so each walk in g is held until f returns. */
static void each_walker_keeps_its_own_faults(void **state)
{
    const char *path =
        guest_from_assembly("x64", "func main; call f; ret; endfunc main\n"
                                   "func f; not %rbx; call g; not %rbx; ret; endfunc f\n"
                                   "func g; .rept 8191; nop; .endr; ret; endfunc g");
    const struct wk_walker_config cfi = {.walker = wk_builtin_named("cfi"), .name = "cfi"};
    const struct wk_walker_config configs[] = {cfi, cfi, cfi};
    struct wk_error error;
    struct wk_image *image = wk_image_from_file(path, &error);
    assert_non_null(image);
    const struct wk_job job = {.input = path,
                               .launch.image = image,
                               .settings.only = WORDS("g"),
                               .configs = configs,
                               .config_count = WK_COUNT(configs)};
    struct wk_run *runs[WK_COUNT(configs)];
    assert_true(wk_job_run(&job, NULL, runs, &error));
    for (size_t i = 0; i < WK_COUNT(runs); i++) {
        assert_int_equal(runs[i]->verdicts[WK_WRONG_REGISTER], 8192);
        wk_run_destroy(runs[i]);
    }
    wk_image_destroy(image);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_bad_entry_is_one_finding),
        cmocka_unit_test(code_that_never_ran_does_not_split_a_finding),
        cmocka_unit_test(a_register_returned_changed_is_exempt),
        cmocka_unit_test(an_exemption_does_not_cover_the_caller),
        cmocka_unit_test(a_table_may_describe_where_a_jump_lands),
        cmocka_unit_test(a_table_that_describes_neither_stack_is_wrong),
        cmocka_unit_test(nothing_counts_past_the_caller_of_within),
        cmocka_unit_test(each_walker_keeps_its_own_faults),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
