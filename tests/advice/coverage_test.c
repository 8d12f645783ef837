#include "support/guests.h"
#include "support/walkers.h"

/* "name checked/instructions table unreached" for each function. */
static char *coverage(const char *arch, const char *source, const char *options)
{
    return query(text_of("run %s --coverage %s", guest_from_assembly(arch, source), options),
                 ".runs[0].coverage[] | \"\\(.function) \\(.checked)/\\(.instructions)"
                 " \\(.\"has-table\") \\(.unreached)\\n\"");
}

static const char *const branches = "func main\n jmp 1f\n inc %eax\n inc %eax\n1: jmp 2f\n"
                                    "inc %eax\n.balign 16\n2: ret\nendfunc main\n"
                                    ".type bare,@function\nbare: ret\n.size bare,.-bare";

static void unreached_instructions_are_listed_without_padding(void **state)
{
    assert_string_equal(coverage("x64", branches, "--only 'ma*'"), "main 3/6 true 0x2..0x4, 0x8\n");
}

static void functions_that_never_ran_are_listed(void **state)
{
    const char *text = coverage("x64", branches, "");
    assert_contains(text, "probe 0/1 true 0x0\n");
    assert_contains(text, "bare 0/1 false 0x0\n");
}

static void a_function_is_found_by_its_alias(void **state)
{
    const char *source = "func main\nret\nendfunc main\n.weak other\n.set other,main";
    assert_contains(coverage("x64", source, "--only other"), " 1/1 true null\n");
    assert_contains(coverage("x64", source, "--only main"), " 1/1 true null\n");
}

static void literal_pools_are_not_instructions(void **state)
{
    const char *source = "func main\n ldr r0,=0x12345678\n add.w r0,r0,#1\n bx lr\n.ltorg\n"
                         "endfunc main";
    assert_string_equal(coverage("thumb", source, "--only main"), "main 3/3 true null\n");
}

static void each_walker_has_its_own_kind_of_table(void **state)
{
    assert_string_equal(coverage("arm",
                                 "func main\n.fnstart\n bx lr\n.cantunwind\n.fnend\nendfunc main",
                                 "--only main --walker exidx"),
                        "main 1/1 false null\n");
}

static void the_stubs_of_a_call_are_left_out(void **state)
{
    const char *object =
        compile_with("gcc", text_of("-O2 -c %s", scratch_file("f.c", "void f() {}")));
    assert_string_equal(
        query(text_of("run %s --call f --coverage", object), "[.runs[0].coverage[].function]"),
        "[\"f\"]");
}

static void a_thin_run_fails_the_gate(void **state)
{
    const char *guest = guest_from_assembly("x64", branches);
    assert_int_equal(shell(WALKCHECK " run %s --only main --min-coverage 50", guest).status, 0);
    assert_int_equal(shell(WALKCHECK " run %s --only main --min-coverage 51", guest).status, 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(unreached_instructions_are_listed_without_padding),
        cmocka_unit_test(functions_that_never_ran_are_listed),
        cmocka_unit_test(a_function_is_found_by_its_alias),
        cmocka_unit_test(literal_pools_are_not_instructions),
        cmocka_unit_test(each_walker_has_its_own_kind_of_table),
        cmocka_unit_test(the_stubs_of_a_call_are_left_out),
        cmocka_unit_test(a_thin_run_fails_the_gate),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
