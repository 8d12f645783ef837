#include "support/test.h"

/* The table of `leaf` is right only if each floating-point register is read by its DWARF number. */
static void registers_saved_in_floating_point_ones_are_recovered(void **state)
{
    need_program("s390x-linux-gnu-gcc");
    /* From the ABI. The assembler gets them wrong if it is given names. */
    static const int dwarf[] = {16, 20, 17, 21, 18, 22, 19, 23, 24, 28, 25, 29, 26, 30, 27, 31};
    const char *body = "";
    for (int i = 0; i < 16; i++)
        body = text_of("%s ldgr %%f%d, %%r14\n .cfi_register %%r14, %d\n lghi %%r14, %d\n"
                       " lgdr %%r14, %%f%d\n .cfi_restore %%r14\n lzdr %%f%d\n",
                       body, i, dwarf[i], i + 1, i, i);
    const char *path =
        scratch_file("leaf.s", text_of(".globl leaf\n.type leaf, @function\nleaf: .cfi_startproc\n"
                                       "%s br %%r14\n.cfi_endproc\n.size leaf, .-leaf\n",
                                       body));
    must_run("s390x-linux-gnu-gcc -c %s -o %s.o", path, path);
    assert_string_equal(must_run(WALKCHECK " run %s.o --call leaf --only leaf --format json | jq "
                                           "-c '.runs[0] | [.checked, .verdicts.exact]'",
                                 path),
                        "[65,65]\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(registers_saved_in_floating_point_ones_are_recovered),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
