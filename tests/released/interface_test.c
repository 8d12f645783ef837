/* Programs written against the released headers work with this build: as they were compiled then,
 * and compiled again with today's headers. tools/make/released.mk builds both kinds. */
#include "base/alloc.h"
#include "support/guests.h"
#include "support/outside.h"

#define BUILT BUILD_DIR "/tests/released/"

/* A packed run of the plug-in has five words, so the deepest walks need two parts. */
#define DEPTH 300
#define IN_FIRST_PART 3
#define IN_SECOND_PART 250

static const struct guest {
    const char *arch;
    const char *enter;
    const char *leave;
    const char *call;
    const char *set_counter;
    const char *count_down;
} guests[] = {
    {"x64", "push %rbp; mov %rsp,%rbp; push %rbx; push %rbx", "pop %rbx; leave; ret", "call",
     "mov $depth,%ebx", "dec %ebx; jz 1f"},
    {"arm64", "stp x29,x30,[sp,-16]!; mov x29,sp; str x19,[sp,-16]!",
     "ldr x19,[sp],16; ldp x29,x30,[sp],16; ret", "bl", "mov x19,depth", "subs x19,x19,1; b.eq 1f"},
    {"arm", "push {fp,lr}; mov fp,sp; push {r4,r5}", "pop {r4,r5}; pop {fp,pc}", "bl",
     "mov r4,#depth", "subs r4,r4,#1; beq 1f"},
};

/* At the Nth of its DEPTH calls of `probe`, the stack is probe, N times descend, main and _start.
 */
static const char *recursion_on(const struct guest *guest)
{
    return guest_from_assembly(
        guest->arch,
        text_of("depth = %d\n"
                "func main\n%s\n%s\n%s descend\n%s\nendfunc main\n"
                "func descend\n%s\n%s probe\n%s\n%s descend\n1: %s\nendfunc descend\n",
                DEPTH, guest->enter, guest->set_counter, guest->call, guest->leave, guest->enter,
                guest->call, guest->count_down, guest->call, guest->leave));
}

static void assert_verdicts(const char *arguments, const char *form, const char *flaw, int frame)
{
    const struct outcome outcome =
        outcome_of("%s --only probe --walker-options '%s %s %d'", arguments, form, flaw, frame);
    /* The Nth stack has frames 0 to N + 2. */
    const int64_t faults = frame ? DEPTH - (frame - 3) : 0;
    const char *verdict = strcmp(flaw, "pc") == 0 ? "wrong-frame" : "wrong-register";
    if (outcome.status != (faults > 0) || verdicts_in(outcome.run, verdict) != faults ||
        verdicts_in(outcome.run, "exact") != DEPTH - faults)
        fail_msg("%s, as %s with flaw %s in frame %d: exit %d with %d exact, and\n%s", arguments,
                 form, flaw, frame, outcome.status, (int)verdicts_in(outcome.run, "exact"),
                 findings_in(outcome.run));
}

static void plug_ins_get_their_verdicts_in_every_form(void **headers)
{
    static const char *const forms[] = {"pcs",   "frames",     "packed",
                                        "parts", "taken-back", "unpacked"};
    const size_t guest_count = strcmp(*headers, "frozen") == 0 ? WK_COUNT(guests) : 1;
    for (size_t i = 0; i < guest_count; i++) {
        const char *arguments = text_of("%s --walker " BUILT "%s/plugin.so",
                                        recursion_on(&guests[i]), (const char *)*headers);
        for (size_t form = 0; form < WK_COUNT(forms); form++) {
            assert_verdicts(arguments, forms[form], "none", 0);
            assert_verdicts(arguments, forms[form], "pc", IN_SECOND_PART);
            if (strcmp(forms[form], "pcs") == 0)
                continue;
            assert_verdicts(arguments, forms[form], "register", IN_FIRST_PART);
            assert_verdicts(arguments, forms[form], "sp", IN_SECOND_PART);
        }
    }
}

static void a_library_client_reads_its_results(void **headers)
{
    assert_string_equal(must_run(BUILT "%s/client", (const char *)*headers),
                        "raw code: status 1\n"
                        "mine on x64: 3 checked, 0 exact\n"
                        "truncated in inner+0..2, 3 times: inner<outer\n"
                        "3 truncated, also in JSON\n"
                        "scenarios: status 0, 2 runs, the first of text\n"
                        "bad option: status 2, named\n");
}

static void no_member_has_moved_and_no_constant_has_changed(void **state)
{
    must_run(BUILT "frozen/layout >%1$s && " BUILT "current/layout | diff %1$s - && grep -q . %1$s",
             scratch_path("layout"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_prestate(plug_ins_get_their_verdicts_in_every_form, "frozen"),
        cmocka_unit_test_prestate(plug_ins_get_their_verdicts_in_every_form, "current"),
        cmocka_unit_test_prestate(a_library_client_reads_its_results, "frozen"),
        cmocka_unit_test_prestate(a_library_client_reads_its_results, "current"),
        cmocka_unit_test(no_member_has_moved_and_no_constant_has_changed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
