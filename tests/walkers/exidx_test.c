/* `exidx` on each form of entry and opcode. Its findings in prologues and epilogues are the
 * format's, so these tests look only at the walks from a callee. */
#include "support/guests.h"
#include "support/walkers.h"

static char *findings_from_callee(const char *arch, const char *prologue, const char *epilogue)
{
    const char *guest = guest_from_assembly(
        arch, text_of(".fpu vfpv3\n.globl __aeabi_unwind_cpp_pr0, __aeabi_unwind_cpp_pr1\n"
                      "__aeabi_unwind_cpp_pr0: __aeabi_unwind_cpp_pr1:\n"
                      "func callee\n.fnstart\nbx lr\n.fnend\nendfunc callee\n"
                      "func main\n.fnstart\n%s\nbl callee\n%s\n.fnend\nendfunc main\n",
                      prologue, epilogue));
    return findings_of(text_of("%s --walker exidx --within main --only callee", guest));
}

static void right_entries_are_followed(void **state)
{
    static const char *const frames[][2] = {
        {"push {r4-r6,lr}\n.save {r4-r6,lr}\nmov r5,#9", "pop {r4-r6,pc}"},
        {"push {r1,r5,r8,lr}\n.save {r1,r5,r8,lr}\nmov r8,#9", "pop {r1,r5,r8,pc}"},
        {"push {r4,lr}\n.save {r4,lr}\nsub sp,#4096\n.pad #4096", "add sp,#4096\npop {r4,pc}"},
        {"push {r7,lr}\n.save {r7,lr}\nadd r7,sp,#4\n.setfp r7,sp,#4\nsub sp,#24",
         "add sp,#24\npop {r7,pc}"},
        {"push {r0,r1}\n.pad #8\npush {r4,lr}\n.save {r4,lr}\nvpush {d8-d10}\n.vsave {d8-d10}\n"
         "vpush {d16}\n.vsave {d16}\nsub sp,#16\n.pad #16",
         "add sp,#48\npop {r4,lr}\nadd sp,#8\nbx lr"},
        {".personality probe\npush {r4,lr}\n.save {r4,lr}", "pop {r4,pc}"},
    };
    for (size_t i = 0; i < WK_COUNT(frames); i++)
        assert_string_equal(
            findings_from_callee(i % 2 ? "arm" : "thumb", frames[i][0], frames[i][1]), "");
}

static void wrong_entries_are_found(void **state)
{
    assert_string_equal(findings_from_callee("arm", "push {r4,lr}\n.cantunwind", "pop {r4,pc}"),
                        "main+0x4 truncated\n");
    assert_string_equal(findings_from_callee("arm", "push {r4,lr}\n.pad #8", "pop {r4,pc}"),
                        "main+0x4 truncated\n");
    assert_string_equal(
        findings_from_callee("arm", "push {r4,lr}\n.save {lr}\n.pad #4\nmov r4,#9", "pop {r4,pc}"),
        "main+0x8 wrong-register\n");
}

static void it_is_not_applicable_elsewhere(void **state)
{
    assert_string_equal(
        query(text_of("run %s --arch x64,arm64 --walker exidx", two_frames("a.wk", "")),
              "[.runs[] | .status, (.reason | contains(\".ARM.exidx\"))]"),
        "[\"not-applicable\",true,\"not-applicable\",true]");
}

/* The table that scenarios carry on ARM, against execution. */
static void scenarios_describe_their_bodies(void **state)
{
    assert_string_equal(
        query("run calls floats large-frame realigned-stack every-register push-ahead recursion "
              "--arch arm,thumb --walker exidx",
              "[([.runs[].findings[].phase] | unique), all(.runs[]; .verdicts.exact > 10)]"),
        "[[\"epilogue\",\"prologue\"],true]");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(right_entries_are_followed),
        cmocka_unit_test(wrong_entries_are_found),
        cmocka_unit_test(scenarios_describe_their_bodies),
        cmocka_unit_test(it_is_not_applicable_elsewhere),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
