/* What a finding says to mend. Late changes of the CFA are in moved_directive_test.c. */
#include "advice/advice.h"
#include "builtin.h"
#include "result/run.h"
#include "support/guests.h"
#include "support/linux.h"
#include "support/walkers.h"

static const char *guest(const char *body)
{
    return guest_from_assembly("x64", text_of("func main\n.cfi_undefined rbx\n.cfi_undefined rbp\n"
                                              "mov $0x1234,%%ebx\nmov $0x5678,%%ebp\ncall f\nret\n"
                                              "endfunc main\n%s\n",
                                              body));
}

static char *advice(const char *body)
{
    return advice_in(guest(text_of("func f\n%s\nendfunc f", body)), "f");
}

static void a_save_that_is_not_declared(void **state)
{
    assert_string_equal(advice("push %rbx\n.cfi_def_cfa_offset 16\nxor %ebx,%ebx\npop %rbx\n"
                               ".cfi_def_cfa_offset 8\nret"),
                        "table: rbx = same -> rbx = [CFA-16]\n");
}

static void a_save_in_another_register(void **state)
{
    assert_string_equal(advice("mov %rbx,%r8\nxor %ebx,%ebx\nmov %r8,%rbx\nret"),
                        "table: rbx = same -> rbx = r8\n");
}

static void a_saved_zero(void **state)
{
    assert_contains(advice("mov %r12,%rax\nmov $1,%r12d\nmov %rax,%r12\nret"),
                    "table: r12 = same -> r12 = rax");
}

static void two_slots_that_are_swapped(void **state)
{
    assert_string_equal(advice("push %rbx\n.cfi_def_cfa_offset 16\npush %rbp\n"
                               ".cfi_def_cfa_offset 24\n.cfi_offset rbp,-16\n.cfi_offset rbx,-24\n"
                               "xor %ebx,%ebx\nxor %ebp,%ebp\npop %rbp\n.cfi_def_cfa_offset 16\n"
                               ".cfi_restore rbp\n.cfi_offset rbx,-16\npop %rbx\n"
                               ".cfi_def_cfa_offset 8\nret"),
                        "table: rbx = [CFA-24], rbp = [CFA-16] -> "
                        "rbx = [CFA-16], rbp = [CFA-24]\n");
}

static void a_slot_that_is_used_again(void **state)
{
    assert_string_equal(advice("mov %rbx,-8(%rsp)\n.cfi_offset rbx,-16\nmovq $1,-8(%rsp)\nret"),
                        "table: rbx = [CFA-16] -> rbx = same\n");
}

static void a_frame_pointer_with_the_wrong_offset(void **state)
{
    assert_contains(advice("push %rbp\n.cfi_def_cfa_offset 16\n.cfi_offset rbp,-16\n"
                           "mov %rsp,%rbp\n.cfi_def_cfa rbp,8\npop %rbp\n.cfi_def_cfa rsp,8\nret"),
                    "table: CFA = rbp+8 -> CFA = rbp+16\n");
}

static void a_frame_pointer_that_is_gone(void **state)
{
    assert_string_equal(advice("push %rbp\n.cfi_def_cfa_offset 16\n.cfi_offset rbp,-16\n"
                               "mov %rsp,%rbp\n.cfi_def_cfa_register rbp\npop %rbp\nret"),
                        "table: CFA = rbp+16 -> CFA = rsp+8\n");
}

static void a_frame_pointer_that_is_not_declared(void **state)
{
    assert_string_equal(advice("push %rbp\n.cfi_def_cfa_offset 16\n.cfi_offset rbp,-16\n"
                               "mov %rsp,%rbp\nsub $32,%rsp\nleave\n.cfi_def_cfa_offset 8\nret"),
                        "table: CFA = rsp+16 -> CFA = rsp+48 (or rbp+16)\n");
}

static void a_function_with_no_entry(void **state)
{
    assert_string_equal(advice_in(guest(".type f,@function\nf: ret\n.size f,.-f"), "f"),
                        "table: no entry -> CFA = rsp+8, ra = [CFA-8]\n");
}

static void a_rule_that_is_wrong_only_during_a_call(void **state)
{
    assert_string_equal(advice("push %rax\n.cfi_def_cfa_offset 16\n.byte 0xe8\n"
                               ".cfi_undefined rip\n.long probe-.-4\n.cfi_offset rip,-8\n"
                               "pop %rax\n.cfi_def_cfa_offset 8\nret"),
                        "table: ra = undefined -> ra = [CFA-8]\n");
}

static void an_outside_walker_is_excused_by_a_wrong_table(void **state)
{
    const char *path = guest("func f\npush $1\npop %rax\nret\nendfunc f");
    assert_string_equal(advice_in(text_of("%s --walker libdw", path), "f"),
                        "table: CFA = rsp+8 -> CFA = rsp+16\n");
}

static void a_walker_without_tables_gets_no_advice(void **state)
{
    const char *path = guest("func f\nret\nendfunc f");
    assert_string_equal(advice_in(text_of("%s --walker fp", path), "f"), "null: null -> null\n");
}

/* With a longer file, the step of the finding falls in main's loop, whose table is right. */
static void a_replay_that_goes_another_way_gives_no_advice(void **state)
{
    const char *source = scratch_file(
        "reader.c", "#include <fcntl.h>\n#include <unistd.h>\nvoid bad(void);\n"
                    "__asm__(\"bad: .cfi_startproc; push %rax; pop %rax; ret; .cfi_endproc\");\n"
                    "int main(int argc, char **argv) { char c; int in = open(argv[1], O_RDONLY);\n"
                    "while (read(in, &c, 1) > 0); bad(); return 0; }\n");
    struct wk_error error;
    struct wk_image *image = wk_image_from_file(cross_compile("x64", source, "-static"), &error);
    const struct wk_walker_config config = {.walker = wk_builtin_named("cfi"), .name = "cfi"};
    const struct wk_job job = {
        .input = "reader",
        .launch = {.image = image, .arguments = WORDS(scratch_file("input", "x"))},
        .settings.only = WORDS("bad"),
        .configs = &config,
        .config_count = 1};
    for (int is_changed = 0; is_changed <= 1; is_changed++) {
        struct wk_run *run;
        assert_true(wk_job_run(&job, NULL, &run, &error));
        assert_int_equal(run->finding_count, 1);
        if (is_changed)
            scratch_file("input", "a longer text");
        assert_true(wk_advise(&job, &run, &error));
        assert_int_equal(!run->findings[0]->at_fault, is_changed);
        assert_int_equal(wk_run_has_note(run, "replay-differs"), is_changed);
        wk_run_destroy(run);
    }
    wk_image_destroy(image);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_save_that_is_not_declared),
        cmocka_unit_test(a_save_in_another_register),
        cmocka_unit_test(a_saved_zero),
        cmocka_unit_test(two_slots_that_are_swapped),
        cmocka_unit_test(a_slot_that_is_used_again),
        cmocka_unit_test(a_frame_pointer_with_the_wrong_offset),
        cmocka_unit_test(a_frame_pointer_that_is_gone),
        cmocka_unit_test(a_frame_pointer_that_is_not_declared),
        cmocka_unit_test(a_function_with_no_entry),
        cmocka_unit_test(a_rule_that_is_wrong_only_during_a_call),
        cmocka_unit_test(a_replay_that_goes_another_way_gives_no_advice),
        cmocka_unit_test(an_outside_walker_is_excused_by_a_wrong_table),
        cmocka_unit_test(a_walker_without_tables_gets_no_advice),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
