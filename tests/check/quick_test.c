/* The quick step, the pre-test and the counting of repeats, held to the general step. MIPS brings
 * delay slots, and on ARM and Thumb the program and the C library are in different instruction
 * sets. */
#include "builtin.h"
#include "result/run.h"
#include "support/guests.h"
#include "support/linux.h"

static void compare_ways(const char *path, const char *call, const char *within)
{
    static const char *const walkers[] = {"fp", "cfi", "fp-prologue"};
    for (size_t i = 0; i < WK_COUNT(walkers); i++) {
        json_t *reports[2];
        const char *output;
        for (int general = 0; general < 2; general++) {
            const struct wk_settings settings = {
                .within = within, .general_step = general, .detail = WK_DETAIL_ALL};
            struct wk_run *run =
                call ? follow_guest((struct guest){.path = path, .launch.call = call}, walkers[i],
                                    settings, &output)
                     : check_guest(path, wk_builtin_named(walkers[i]), settings);
            assert_true(run->checked > 500);
            reports[general] = wk_run_to_json(run);
            wk_run_destroy(run);
        }
        if (!json_equal(reports[0], reports[1]))
            fail_msg("%s differs on %s", walkers[i], path);
        json_decref(reports[0]);
        json_decref(reports[1]);
    }
}

static void short_cuts_change_no_result(void **state)
{
    const char *flags = "-static -fno-omit-frame-pointer -DROUNDS=100";
    const char *workload = cross_compile(*state, PROGRAMS "workload.c", flags);
    compare_ways(workload, NULL, NULL);
    compare_ways(workload, NULL, "f3");
    compare_ways(cross_compile(*state, PROGRAMS "signals.c", "-static"), NULL, "main");
}

/* Each way of storing spoils outer frames for a few steps, with no call or return after it. */
static void nor_where_outer_frames_are_overwritten(void **state)
{
    const char *path = cross_compile(*state, "tests/check/overwrite.c", "-static");
    json_t *reports[2];
    for (int general = 0; general < 2; general++) {
        const struct wk_settings settings = {
            .within = "main", .general_step = general, .detail = WK_DETAIL_ALL};
        struct wk_run *run = check_guest(path, wk_builtin_named("cfi"), settings);
        assert_true(run->guest_exited && run->guest_status == 0);
        assert_true(run->checked - run->verdicts[WK_EXACT] + run->excused > 100);
        reports[general] = wk_run_to_json(run);
        wk_run_destroy(run);
    }
    assert_true(json_equal(reports[0], reports[1]));
    json_decref(reports[0]);
    json_decref(reports[1]);
}

static void expect_faults(const char *arch, const char *source, uint64_t faults)
{
    const char *path = guest_from_assembly(arch, source);
    for (int general = 0; general < 2; general++) {
        struct wk_run *run = check_guest(path, wk_builtin_named("cfi"),
                                         (struct wk_settings){.general_step = general});
        assert_int_equal(run->checked - run->verdicts[WK_EXACT], faults);
        wk_run_destroy(run);
    }
}

static const char *arm64_caller(const char *before_call, const char *callee)
{
    return text_of("func main; str x30,[sp,-16]!; .cfi_def_cfa_offset 16; .cfi_offset x30,-16\n"
                   "%s; bl g; .cfi_restore x19\n"
                   "ldr x30,[sp],16; .cfi_restore x30; .cfi_def_cfa_offset 0; ret; endfunc main\n"
                   "func g; %s; ret; endfunc g",
                   before_call, callee);
}

/* Each rule of main is right at the call, and wrong for g's last three instructions. The escape
 * says that rax is saved where rcx points. */
static void nor_where_an_outer_rule_reads_a_scratch_register(void **state)
{
    (void)state;
    expect_faults("arm64",
                  arm64_caller("fmov d0,x19; .cfi_register x19,d0", "fmov d0,1.0; nop; nop"), 3);
    expect_faults("x64",
                  "func main; mov %rsp,%rcx; .cfi_escape 0x10,0,2,0x72,0\n"
                  "call g; .cfi_restore rax; ret; endfunc main\n"
                  "func g; xor %ecx,%ecx; nop; nop; ret; endfunc g",
                  3);
}

/* The loop lasts until stores to the stack have been quickened. */
static void nor_where_a_cache_line_is_zeroed(void **state)
{
    (void)state;
    expect_faults("arm64",
                  arm64_caller("mov x0,sp",
                               "ldr x2,[x0]; mov x1,1000; 1: str x1,[x0,8]; subs x1,x1,1; b.ne 1b\n"
                               "dc zva,x0; nop; nop; str x2,[x0]"),
                  3);
}

/* The signal arrives at a call that has never run. That call's rule is wrong, which shows there and
 * in g's four instructions. So is the restorer's, in its own two and in the handler's one. */
static void nor_where_a_signal_interrupts_a_new_call(void **state)
{
    (void)state;
    expect_faults(
        "x64",
        "func main; push $0; .cfi_def_cfa_offset 16; push $restorer; .cfi_def_cfa_offset 24\n"
        "push $0x4000000; .cfi_def_cfa_offset 32; push $probe; .cfi_def_cfa_offset 40\n"
        "mov $13,%eax; mov $10,%edi; mov %rsp,%rsi; xor %edx,%edx; mov $8,%r10d; syscall\n"
        "mov $39,%eax; syscall; mov %eax,%edi; mov $10,%esi; mov $62,%eax; syscall\n"
        ".cfi_def_cfa_offset 32; call g; .cfi_def_cfa_offset 40\n"
        "add $32,%rsp; .cfi_def_cfa_offset 8; ret; endfunc main\n"
        "func g; nop; nop; nop; ret; endfunc g\n"
        "func restorer; mov $15,%eax; syscall; endfunc restorer",
        8);
}

static void nor_without_a_c_library(void **state)
{
    const char *source = scratch_file(
        "fib.c",
        "__attribute__((noipa)) int fib(int n) { return n < 2 ? n : fib(n - 1) ^ fib(n - 2); }\n"
        "int top(void) { return fib(12) + fib(9); }\n");
    const char *object = cross_compile(*state, source, "-c -fno-omit-frame-pointer");
    compare_ways(object, "top", NULL);
    compare_ways(object, "top", "fib");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_LIBC_TARGETS(short_cuts_change_no_result),
        ON_LIBC_TARGETS(nor_where_outer_frames_are_overwritten),
        cmocka_unit_test(nor_where_an_outer_rule_reads_a_scratch_register),
        cmocka_unit_test(nor_where_a_cache_line_is_zeroed),
        cmocka_unit_test(nor_where_a_signal_interrupts_a_new_call),
        ON("riscv32", nor_without_a_c_library),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
