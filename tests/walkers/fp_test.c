/* `fp`, `fp-prologue` and `scan`. The corpus holds them to the standard frames on every target. */
#include "support/guests.h"
#include "support/walkers.h"

static char *x64_findings(const char *walker, const char *source)
{
    return findings_of(text_of("%s --walker %s", guest_from_assembly("x64", source), walker));
}

#define MAIN "func main\n push %rbp\n mov %rsp,%rbp\n call f\n pop %rbp\n ret\nendfunc main\n"

static void fp_stops_where_the_chain_does_not_rise(void **state)
{
    /* For one instruction f's record points at itself, so main's call is the last frame. */
    const char *findings = x64_findings(
        "fp", MAIN "func f\n push %rbp\n mov %rsp,%rbp\n mov (%rbp),%rax\n mov %rbp,(%rbp)\n"
                   "mov %rax,(%rbp)\n pop %rbp\n ret\nendfunc f");
    assert_contains(findings, "main+0x0..0x4 truncated\n");
    assert_null(strstr(findings, "hang"));
}

static void fp_checks_its_reads(void **state)
{
    assert_contains(
        x64_findings("fp", MAIN "func f\n push %rbp\n mov $8,%ebp\n pop %rbp\n ret\nendfunc f"),
        "f+0x6 truncated\n");
}

static void fp_prologue_is_not_misled_by_a_call_that_never_returns(void **state)
{
    assert_string_equal(x64_findings("fp-prologue", MAIN
                                     "func f\n cmp %eax,%eax\n je 1f\n push %rbp\n mov %rsp,%rbp\n"
                                     "call probe\n1: nop\n ret\nendfunc f"),
                        "");
}

static void fp_prologue_loses_the_caller_of_a_frameless_caller(void **state)
{
    assert_string_equal(x64_findings("fp-prologue", MAIN "func f\n call probe\n ret\nendfunc f"),
                        "f+0x0 missing-frame\n");
}

static void assert_exact_on_shapes(const char *compiler, const char *flags)
{
    const char *object = compile_with(
        compiler, text_of("%s -fno-omit-frame-pointer -fno-pie -fno-stack-protector -c "
                          "tests/walkers/shapes.c",
                          flags));
    const char *findings = findings_of(text_of("%s --call shapes --walker fp-prologue", object));
    if (*findings)
        fail_msg("%s %s:\n%s", compiler, flags, findings);
}

static void fp_prologue_is_exact_on_compiled_code(void **state)
{
    for (const struct cross_compiler *compiler = cross_compilers; compiler->arch; compiler++) {
        assert_exact_on_shapes(compiler->gcc, "-O0");
        assert_exact_on_shapes(compiler->gcc, "-O2");
        assert_exact_on_shapes(compiler->clang, "-O2");
    }
}

static void scan_takes_a_function_pointer_for_a_frame(void **state)
{
    const char *guest = guest_from_assembly(
        "x64", MAIN "func f\n push $77\n pop %rax\n push $probe\n pop %rax\n ret\nendfunc f");
    assert_string_equal(
        findings_matching(text_of("%s --within main --walker scan", guest), "f|main"),
        "f+0x8 extra-frame\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fp_stops_where_the_chain_does_not_rise),
        cmocka_unit_test(fp_checks_its_reads),
        cmocka_unit_test(fp_prologue_is_not_misled_by_a_call_that_never_returns),
        cmocka_unit_test(fp_prologue_loses_the_caller_of_a_frameless_caller),
        cmocka_unit_test(fp_prologue_is_exact_on_compiled_code),
        cmocka_unit_test(scan_takes_a_function_pointer_for_a_frame),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
