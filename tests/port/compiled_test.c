/* Compiler output on the ports whose frames differ most. Offsets were read from objdump. */
#include "support/command.h"
#include "support/linux.h"
#include "support/walkers.h"

static char *faults_in_mid(const char *machine)
{
    const char *clang = text_of("clang --target=%s-linux-gnu", machine);
    need_debian_12(clang);
    const char *program =
        compile_with(clang, "-O2 -static -fasynchronous-unwind-tables corpora/programs/epilogue.c");
    return findings_matching(text_of("%s --within main", program), "mid");
}

/* `addi r1,r1,32` at +0x24 releases the frame, and mtlr and blr follow with no new rule. The stale
 * CFA is then main's, so the slot above it holds main's own return address. */
static void clang_has_no_epilogue_rules_on_ppc32(void **state)
{
    assert_contains(faults_in_mid("powerpc"), "mid+0x28..0x2c missing-frame\n");
}

/* `lmg` at +0x1a restores sp with the rest, and the return follows it. */
static void clang_has_no_epilogue_rules_on_s390x(void **state)
{
    assert_contains(faults_in_mid("s390x"), "mid+0x20 ");
}

/* There are none here either, but the frame goes in the return's delay slot, which is last. */
static void a_delay_slot_hides_that_on_mips32(void **state)
{
    assert_string_equal(faults_in_mid("mips"), "");
}

/* A thunk runs `br %r14` through `exrl`, or on a z900 through `ex`. If that return were missed,
 * each call of `leaf` would leave a frame behind in the truth. */
static void returns_through_thunks_are_seen_on_s390x(void **state)
{
    const char *source =
        scratch_file("thunks.c", "__attribute__((noipa)) int leaf(int x) { return x + 1; }\n"
                                 "int (*volatile pointer)(int) = leaf;\n"
                                 "int main(void) { return leaf(pointer(leaf(0))) - 3; }\n");
    static const char *const machines[] = {"z900", "z13"};
    for (size_t i = 0; i < 2; i++) {
        const char *program = cross_compile(
            "s390x", source,
            text_of("-static -march=%s -mindirect-branch=thunk -mfunction-return=thunk",
                    machines[i]));
        assert_string_equal(
            query(text_of("run %s --within main --only leaf", program),
                  ".runs[0] | [.status, .checked >= 6, .verdicts.exact == .checked] | join(\" \")"),
            "complete true true");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(clang_has_no_epilogue_rules_on_ppc32),
        cmocka_unit_test(clang_has_no_epilogue_rules_on_s390x),
        cmocka_unit_test(a_delay_slot_hides_that_on_mips32),
        cmocka_unit_test(returns_through_thunks_are_seen_on_s390x),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
