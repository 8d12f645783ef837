/* Programs that people ship, against what they print natively. */
#include "support/linux.h"

static void it_runs_as_it_does_natively(void **state)
{
    need_program(*state);
    need_program("jq");
    const char *name = strcmp(*state, "go") == 0 ? "go-x64" : *state;
    assert_contains(must_run("WALKCHECK=" WALKCHECK
                             " OUT=%s OPTIONS='--every 100 --detail none' tools/programs/run %s",
                             scratch_path("programs"), name),
                    " 0 partly judged");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON("xz", it_runs_as_it_does_natively),
        ON("git", it_runs_as_it_does_natively),
        ON("go", it_runs_as_it_does_natively),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
