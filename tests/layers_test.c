/* Includes run one way, in the order of the table in docs/architecture.md. */
#include "support/test.h"

static void folders_include_only_those_above_them(void **state)
{
    char *order = must_run("sed -n 's/^| `\\([a-z]*\\)` |.*/\\1/p' docs/architecture.md");
    assert_string_equal(must_run("ls sim | grep -vx include"),
                        must_run("printf '%%s' '%s' | sort", order));
    const char *allowed = "";
    for (const char *folder = strtok(order, "\n"); folder; folder = strtok(NULL, "\n")) {
        allowed = text_of("%s|%s", allowed, folder);
        assert_string_equal(
            shell("grep -rnE '#include \"[a-z.]+/' sim/%s | grep -vE '#include \"(walkers%s)/'",
                  folder, allowed)
                .out,
            "");
    }
}

static void walkers_see_only_their_header(void **state)
{
    assert_string_equal(shell("grep -rnE '#include .(walkcheck/|.*sim/)' walkers | "
                              "grep -v -e walkcheck/walker.h -e ^walkers/examples/")
                            .out,
                        "");
}

static void the_truth_reads_no_unwind_table(void **state)
{
    assert_string_equal(
        shell("grep -rnE 'elfutils|eh_frame|debug_frame|exidx|walkers/' sim/truth").out, "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(folders_include_only_those_above_them),
        cmocka_unit_test(walkers_see_only_their_header),
        cmocka_unit_test(the_truth_reads_no_unwind_table),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
