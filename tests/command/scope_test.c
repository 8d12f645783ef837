/* The user's own code, apart from the toolchain's and the system's. */
#include "support/linux.h"
#include "support/slips.h"

#define FUNCTIONS "[.runs[0].findings[].function] | sort"

/* main calls `mine`, which has a stale CFA, `bare`, which has no entry, and a library's `theirs`,
 * which loses rbx. */
static const char *program(void)
{
    static const char *path;
    if (path)
        return path;
    gcc_x64(
        "libtheirs.so.1.2",
        text_of("-shared %s", assembly_file("t.s", function_text(".globl", "theirs", LOSES_RBX))));
    assembly_file(
        "m.s", text_of("%s.globl bare; bare: ret\n", function_text(".globl", "mine", STALE_CFA)));
    scratch_file("main.c", "void mine(void), bare(void), theirs(void);\n"
                           "int main(void) { mine(); bare(); theirs(); return 0; }\n");
    return path = text_of("run %s --read %s", gcc_x64("prog", "main.c m.s libtheirs.so.1.2"),
                          scratch_path("libtheirs.so.1.2"));
}

static char *blamed(const char *options)
{
    return query(text_of("%s %s", program(), options), FUNCTIONS);
}

static void an_empty_program_has_only_main_of_its_own(void **state)
{
    const char *source = scratch_file("empty.c", "int main(void) { return 0; }\n");
    const char *path = cross_compile(*state, source, "");
    assert_string_equal(query(text_of("run %s --own-code --coverage", path),
                              "[.exit, [.runs[0].coverage[].function]]"),
                        "[0,[\"main\"]]");
}

static void stripped_and_static_start_up_code_is_known(void **state)
{
    const char *source = scratch_file("empty.c", "int main(void) { return 0; }\n");
    assert_command(text_of("run %s --own-code", cross_compile(*state, source, "-s")), 0, "PASSED");
    assert_command(text_of("run %s --own-code", cross_compile(*state, source, "-static")), 0,
                   "PASSED");
}

static void own_findings_come_first_and_the_rest_fold(void **state)
{
    const struct shell_result result = shell(WALKCHECK " %s", program());
    assert_int_equal(result.status, 1);
    const char *fold = strstr(result.out, "in the toolchain's stubs (cfi on x64): _init, ");
    assert_non_null(fold);
    assert_contains(fold, "--own-code");
    assert_null(strstr(fold, "explain"));
    assert_null(strstr(result.out, "_init+0x0"));
    assert_contains(result.out, "theirs+0x6: wrong-register");

    const char *unfolded = shell(WALKCHECK " %s --max-shown 0", program()).out;
    assert_true(strstr(unfolded, ": _init+0x0") > strstr(unfolded, ": theirs+0x6"));
}

static void each_option_narrows(void **state)
{
    assert_string_equal(blamed("--own-code"), "[\"bare\",\"mine\",\"theirs\"]");
    assert_string_equal(blamed("--own-code --module libtheirs"), "[\"theirs\"]");
    assert_string_equal(blamed("--own-code --module 'pro?'"), "[\"bare\",\"mine\"]");
    assert_string_equal(blamed("--own-code --except 'libtheirs.so.1,m?ne'"), "[\"bare\"]");
    assert_string_equal(blamed("--ignore no-entry"), "[\"mine\",\"theirs\"]");
    assert_string_equal(blamed("--ignore No-Entry,wrong-register --detail none"), "[\"mine\"]");
}

static void what_is_left_out_is_said(void **state)
{
    assert_command(text_of("%s --own-code --ignore table", program()), 0,
                   "--ignore left out 3 findings");
    /* The three instructions of STALE_CFA. */
    assert_command(text_of("%s --except mine", program()), 1, "--except left out 3 of the");
    assert_command(text_of("%s --module nothing", program()), 3, "'nothing' matches no module");
    assert_command(text_of("%s --ignore exact", program()), 2, "'exact' is not one of: no-entry");
}

static void the_printed_command_keeps_the_scope(void **state)
{
    char *text = shell(WALKCHECK " %s --own-code --module prog --except bare", program()).out;
    char *command = strstr(text, WALKCHECK " explain");
    assert_non_null(command);
    *strchr(command, '\n') = 0;
    assert_contains(must_run("%s", command), "mine+0x2");
}

static void a_callers_fault_goes_with_the_caller(void **state)
{
    assembly_file(
        "c.s", text_of("%s%s", function_text(".globl", "main", "push $0; call leaf; pop %rax; ret"),
                       function_text(".globl", "leaf", "ret")));
    const char *run = text_of("run %s", gcc_x64("caller", "c.s"));
    assert_command(text_of("%s --only leaf", run), 1, "call 0x");
    assert_command(text_of("%s --only leaf --except main", run), 0, "and 1 finding blamed on them");
}

/* With the rule of the entry in force, a walk takes each pushed word for the return address. */
static void one_wrong_rule_is_one_finding(void **state)
{
    assembly_file("r.s", function_text(".globl", "main",
                                       "push $0; push $1; pop %rax; pop %rax; nop; " LOSES_RBX));
    const char *run = text_of("run %s --own-code", gcc_x64("rule", "r.s"));
    assert_string_equal(query(run, "[.runs[0].findings[] | [.first, .last, .count, .wrong[0]]]"),
                        "[[2,5,3,\"CFA = rsp+8, not rsp+16\"],[13,13,1,\"rbx = same\"]]");
    assert_command(run, 1, "verdicts     1 wrong-frame, 2 truncated");
    assert_command(text_of("%s --ignore truncated,wrong-register", run), 1, "1 unexpected");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_LIBC_TARGETS(an_empty_program_has_only_main_of_its_own),
        ON("x64", stripped_and_static_start_up_code_is_known),
        ON("ia32", stripped_and_static_start_up_code_is_known),
        ON("riscv64", stripped_and_static_start_up_code_is_known),
        ON("mips32", stripped_and_static_start_up_code_is_known),
        cmocka_unit_test(own_findings_come_first_and_the_rest_fold),
        cmocka_unit_test(each_option_narrows),
        cmocka_unit_test(what_is_left_out_is_said),
        cmocka_unit_test(the_printed_command_keeps_the_scope),
        cmocka_unit_test(a_callers_fault_goes_with_the_caller),
        cmocka_unit_test(one_wrong_rule_is_one_finding),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
