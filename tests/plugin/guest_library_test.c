/* --walker guest:SYMBOL@LIBRARY. */
#include "support/linux.h"
#include "support/outside.h"

#define SHARED "-shared -fPIC -Isim/include "

static const char *libgcc_for(const char *target)
{
    char *path = scratch_path(text_of("libgcc-%s.so", target));
    must_run("cp %s %s", cross_compile(target, "walkers/examples/guest_libgcc.c", SHARED), path);
    return text_of("--walker guest:libgcc_walk@%s", path);
}

static const char *fixture(const char *flags)
{
    return cross_compile("x64", "tests/plugin/fixtures/library_walkers.c",
                         text_of(SHARED "%s", flags));
}

static const char *two_frames(void)
{
    return scratch_file("two.wk", "func main\n  work 3\n  call inner\nfunc inner\n  work 20\n");
}

static void libgcc_is_exact_on_scenarios(void **state)
{
    const struct outcome outcome =
        outcome_of("%s signals --arch %s %s", two_frames(), (char *)*state, libgcc_for(*state));
    assert_string_equal(findings_in(outcome.run), "");
    assert_true(verdicts_in(json_array_get(outcome.runs, 1), "exact") > 50);
}

/* There it stops short of _start, and reads a table that describes only bodies. */
static void libgcc_is_exact_in_bodies_on_arm(void **state)
{
    const struct outcome outcome = outcome_of("%s --arch arm,thumb %s --conventions no-outermost",
                                              two_frames(), libgcc_for("arm"));
    for (size_t i = 0; i < 2; i++) {
        const json_t *run = json_array_get(outcome.runs, i);
        const json_t *findings = json_object_get(run, "findings");
        assert_true(verdicts_in(run, "exact") > 23);
        for (size_t k = 0; k < json_array_size(findings); k++)
            assert_string_not_equal(string_in(json_array_get(findings, k), "phase"), "body");
    }
}

static void a_program_runs_as_it_would_alone(void **state)
{
    static const char *const flags[] = {"", "-static"};
    for (size_t i = 0; i < 2; i++) {
        const char *program = cross_compile("x64", PROGRAMS "epilogue.c", flags[i]);
        const int64_t steps = number_in(outcome_of("%s --within main", program).run, "steps");
        const struct outcome outcome =
            outcome_of("%s --within main %s", program, libgcc_for("x64"));
        assert_int_equal(outcome.status, 0);
        assert_true(verdicts_in(outcome.run, "exact") > 10);
        assert_int_equal(number_in(outcome.run, "steps"), steps);
    }
}

static void a_table_that_the_program_registers_is_found(void **state)
{
    const char *program = scratch_file(
        "jit.c", "#include <string.h>\n#include <sys/mman.h>\n"
                 "extern char start[], end[], table[];\nvoid __register_frame(void *);\n"
                 /* push rbx; pop rbx; ret, and after it a table that counts from its own place. */
                 "__asm__(\".data; start: .byte 0x53, 0x5b, 0xc3, 0; table: .long 20, 0;\"\n"
                 "\".byte 1, 122, 82, 0, 1, 0x78, 16, 1, 0x1b, 0x0c, 7, 8, 0x90, 1, 0, 0;\"\n"
                 "\".long 20, 28, start - ., 3; .byte 0, 0x41, 0x0e, 16, 0x41, 0x0e, 8, 0; .long "
                 "0; end: .text\");\n"
                 "int main(void) {\n"
                 "char *page = mmap(0, 4096, 7, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);\n"
                 "memcpy(page, start, end - start); __register_frame(page + 4);\n"
                 "((void (*)(void))page)(); return 0; }\n");
    const struct outcome outcome = outcome_of("%s --within main --only '*jit*' %s",
                                              cross_compile("x64", program, ""), libgcc_for("x64"));
    assert_int_equal(verdicts_in(outcome.run, "exact"), 3);
}

static struct outcome walk_chain(const char *errors)
{
    return outcome_of("%s --arch x64 --only inner --walker guest-frames:chain@%s", two_frames(),
                      fixture(errors));
}

static void claims_of_sp_and_registers_are_checked(void **state)
{
    const struct outcome right = walk_chain("");
    const int64_t exact = verdicts_in(right.run, "exact");
    assert_in_range(exact, 20, 25);
    assert_int_equal(verdicts_in(walk_chain("-DSP_ERROR=8").run, "wrong-register"), exact);
    assert_int_equal(verdicts_in(walk_chain("-DFP_ERROR=8").run, "wrong-register"), exact);
}

static void a_walker_that_gives_nothing_is_explained(void **state)
{
    const char *report =
        shell(WALKCHECK " run %s --arch x64 --walker guest:gives_up@%s", two_frames(), fixture(""))
            .out;
    assert_contains(report,
                    "it gave 1 frame: the signal's trampoline. It was refused perf_event_open (");
    assert_contains(must_run(WALKCHECK
                             " run %s --arch x64 --safety-only --walker guest:gives_up@%s",
                             two_frames(), fixture("")),
                    "no-usable-walk");
}

static void each_target_takes_its_own_file(void **state)
{
    libgcc_for("x64");
    const struct outcome outcome =
        outcome_of("%s --arch x64,riscv32 --walker 'guest:libgcc_walk@%s'", two_frames(),
                   scratch_path("libgcc-{arch}.so"));
    assert_int_equal(outcome.status, 0);
    assert_contains(string_in(json_array_get(outcome.runs, 1), "reason"), "libgcc-riscv32.so");
}

static void a_library_that_cannot_serve_is_refused(void **state)
{
    const char *library = fixture("-DNEEDS_MORE");
    assert_refused(text_of("calls --walker guest:gives_up@%s", library),
                   "undefined symbol: absent; link it with");
    assert_null(
        strstr(shell(WALKCHECK " run calls --walker guest:gives_up@%s", library).err, "--sysroot"));
    assert_refused(text_of("calls --walker guest:other@%s", library), "no function is named other");
    assert_refused("calls --walker 'guest:f@none-{arch}.so'", "no such file for any target");
    assert_refused("calls --walker guest:f@", "must follow the @");
    assert_refused(
        text_of("calls --walker guest:main@%s", cross_compile("x64", PROGRAMS "epilogue.c", "")),
        "not a shared library");
}

static void the_fuzzer_shrinks_what_it_finds(void **state)
{
    const struct shell_result result = shell(
        WALKCHECK " fuzz --arch x64 --programs 2 --shapes frame=none --ignore prologue,epilogue "
                  "--out %s --walker guest-frames:chain@%s",
        scratch_path("found"), fixture(""));
    assert_contains(result.out, "with frame=none");
    assert_int_equal(shell("$(sed -n 's/^# Replay: //p' %s/*)", scratch_path("found")).status, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON("x64", libgcc_is_exact_on_scenarios),
        ON("ia32", libgcc_is_exact_on_scenarios),
        ON("arm64", libgcc_is_exact_on_scenarios),
        ON("riscv64", libgcc_is_exact_on_scenarios),
        ON("ppc32", libgcc_is_exact_on_scenarios),
        ON("mips32", libgcc_is_exact_on_scenarios),
        ON("s390x", libgcc_is_exact_on_scenarios),
        cmocka_unit_test(libgcc_is_exact_in_bodies_on_arm),
        cmocka_unit_test(a_program_runs_as_it_would_alone),
        cmocka_unit_test(a_table_that_the_program_registers_is_found),
        cmocka_unit_test(claims_of_sp_and_registers_are_checked),
        cmocka_unit_test(a_walker_that_gives_nothing_is_explained),
        cmocka_unit_test(each_target_takes_its_own_file),
        cmocka_unit_test(a_library_that_cannot_serve_is_refused),
        cmocka_unit_test(the_fuzzer_shrinks_what_it_finds),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
