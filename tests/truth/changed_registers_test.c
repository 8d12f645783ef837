/* A function that hands a callee-saved register back changed is noted. If it is exported, that is a
 * finding too, and its callers are not blamed in turn. */
#include "result/run.h"
#include "support/guests.h"
#include "support/linux.h"

static void expect(const char *target, const char *flags, bool is_exported)
{
    const char *path =
        cross_compile(target, TRUTH_GUESTS "lost_register.S",
                      text_of("-c -fno-pie %s %s", flags, is_exported ? "-DEXPORTED" : ""));
    const char *output;
    struct wk_run *run = follow_guest((struct guest){.path = path, .launch.call = "outer"}, "cfi",
                                      (struct wk_settings){0}, &output);
    assert_non_null(note_in(run, "changed-register", "culprit"));
    assert_int_equal(run->finding_count, is_exported);
    if (is_exported) {
        assert_string_equal(run->findings[0]->function, "culprit");
        assert_string_equal(run->findings[0]->at_fault, "program");
    }
    wk_run_destroy(run);
}

static void an_integer_register(void **state)
{
    expect(*state, "", false);
    expect(*state, "", true);
}

static void a_floating_point_register(void **state)
{
    expect(*state, "-DFLOAT", false);
    expect(*state, "-DFLOAT", true);
}

static void the_stack_pointer(void **state)
{
    expect(*state, "-DMOVES_SP", true);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_ALL_TARGETS(an_integer_register),      ON_ALL_TARGETS(the_stack_pointer),
        ON("arm", a_floating_point_register),     ON("thumb", a_floating_point_register),
        ON("arm64", a_floating_point_register),   ON("riscv32", a_floating_point_register),
        ON("riscv64", a_floating_point_register), ON("ppc32", a_floating_point_register),
        ON("mips32", a_floating_point_register),  ON("s390x", a_floating_point_register),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
