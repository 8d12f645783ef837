/* `walkcheck audit` on compiled code, on faults that few runs reach, and on bad input. */
#include "support/command.h"
#include "support/linux.h"

#include <walkcheck/walkcheck.h>

#define BLAMED "[.runs[].findings[].function] | unique | join(\" \")"
#define UNREACHED "[.runs[].coverage[] | .instructions - .checked] | add"
#define WRONG_FUNCTIONS                                                                            \
    "wrong_after_vector_code wrong_in_a_case wrong_in_the_second_round wrong_on_a_rare_way "       \
    "wrong_on_the_second_way_in"

static const char *faults(void)
{
    static const char *object;
    if (!object)
        object = cross_compile("x64", "tests/audit/guests/faults.s", "-c");
    return object;
}

/* On ARM gcc raises a large frame's sp in two steps, with one rule for both. */
static void compiled_code_is_all_reached(void **state)
{
    const char *object = cross_compile(*state, "tests/audit/guests/shapes.c",
                                       "-c -fPIC -w -fstack-clash-protection");
    const char *result =
        query(text_of("audit %s", object),
              "\"\\(" UNREACHED ") \\(.runs[0].coverage | length >= 8) \\(" BLAMED ")\"");
    const bool is_arm = strcmp(*state, "arm") == 0 || strcmp(*state, "thumb") == 0;
    assert_string_equal(result, is_arm ? "0 true probes_its_frame" : "0 true ");
}

static void landing_pads_are_reached_in_stripped_code(void **state)
{
    const char *library =
        cross_compile(*state, "tests/audit/guests/throws.cc", "-shared -fPIC -s -nostdlib");
    assert_string_equal(query(text_of("audit %s", library),
                              "\"\\(" UNREACHED ") \\(.runs[0].checked > 40) \\(" BLAMED ")\""),
                        "0 true ");
}

static void faults_are_found_in_every_kind_of_file(void **state)
{
    const char *library = scratch_path("faults.so");
    const char *archive = scratch_path("faults.a");
    must_run("gcc -shared -s %s -o %s && ar rcs %s %s", faults(), library, archive, faults());
    const char *const files[] = {faults(), library, archive};
    for (size_t i = 0; i < 3; i++)
        assert_string_equal(query(text_of("audit %s", files[i]), BLAMED), WRONG_FUNCTIONS);
}

static void what_is_in_doubt_is_unreached_and_says_why(void **state)
{
    assert_string_equal(
        query(
            text_of("audit %s --only 'right*'", faults()),
            "[.runs[0].coverage[].stretches[] | \"\\(.instructions) \\(.reason)\"] | join(\"; \")"),
        "3 it leaves by another way than a return to its caller; "
        "2 no branch that was reached leads to it");
    assert_command(text_of("audit %s --only 'right*' --min-coverage 50", faults()), 3,
                   "--min-coverage is 50");
}

static void a_long_function_is_cut_off_and_listed(void **state)
{
    assert_string_equal(query(text_of("audit %s --max-steps 12", faults()),
                              "[.runs[0].notes[] | select(.kind == \"cut-off\").function][0]"),
                        "wrong_in_the_second_round");
}

static void explain_shows_the_branches_that_led_to_a_finding(void **state)
{
    const char *arguments = query(
        text_of("audit %s", faults()),
        ".runs[0] | \"--step \\(.findings[] | select(.function == \"wrong_on_a_rare_way\").step) "
        "\\(.replay)\"");
    assert_command(text_of("explain %s", arguments), 0, "wrong_on_a_rare_way+0xc: ");
    assert_command(text_of("explain %s", arguments), 0, ": taken, to +0xb");
    assert_command(text_of("explain %s --audit --at wrong_in_a_case+8", faults()), 0,
                   "the caller's rbx");
}

static void any_walker_can_be_asked(void **state)
{
    const char *source = scratch_file("framed.c", "void g(void); int f(void) { g(); return 1; }");
    const char *object =
        cross_compile("x64", source, "-c -fno-omit-frame-pointer -fcf-protection=none");
    /* fp is wrong until the prologue has set it, and once the epilogue has taken it back. */
    assert_string_equal(query(text_of("audit %s --walker fp,cfi", object),
                              "[.runs[] | .checked - .verdicts.exact] | join(\" \")"),
                        "3 0");
}

static void the_toolchain_fails_nothing_unless_asked(void **state)
{
    const char *source = scratch_file("empty.c", "int main(void) { return 0; }");
    for (int stripped = 0; stripped < 2; stripped++) {
        const char *program = cross_compile("x64", source, stripped ? "-s" : "");
        assert_command(text_of("audit %s", program), 0,
                       "of the toolchain's stubs were not audited");
        if (!stripped)
            assert_command(text_of("audit %s --toolchain", program), 1, "register_tm_clones");
    }
}

static void a_bad_file_does_not_stop_the_others(void **state)
{
    const char *text = scratch_file("notes.txt", "no code here\n");
    const char *cut = scratch_path("cut.so");
    must_run("head -c 3000 %s > %s", cross_compile("x64", faults(), "-shared"), cut);
    const char *arguments = text_of("audit %s %s /no/such/file %s", text, cut, faults());
    assert_string_equal(query(arguments, "[.runs[].status] | join(\" \")"),
                        "incomplete incomplete incomplete complete");
    assert_command(arguments, 1, "truncated: ");
    assert_command(text_of("audit %s", text), 2, "notes.txt: not an ELF");
}

static void what_cannot_be_audited_is_named(void **state)
{
    const char *archive = scratch_path("odd.a");
    must_run("ar rcT %s %s", archive, faults());
    assert_command(text_of("audit %s", archive), 2, "is a thin archive");
    const char *data = scratch_file("data.c", "int data = 1;");
    const char *other = scratch_path("other.o");
    must_run("clang --target=x86_64-pc-windows-msvc -c %s -o %s", data, other);
    must_run("rm %s && ar rc %s %s %s", archive, archive, faults(), other);
    assert_command(text_of("audit %s", archive), 2, "holds COFF or Mach-O objects");
    must_run("clang -mx32 -c %s -o %s", data, other);
    assert_command(text_of("audit %s", other), 2, "is for x32");
    assert_command(text_of("audit %s", cross_compile("x64", data, "-c")), 3, "no machine code");
}

static void helpers_that_the_compiler_brings_are_the_toolchains(void **state)
{
    const char *source = scratch_file("calls.cc", "void g(); void f() noexcept { g(); }");
    const char *object = scratch_path("calls.o");
    must_run("clang -O2 -c %s -o %s", source, object);
    assert_command(text_of("audit %s", object), 0, "stubs were not audited");
    assert_command(text_of("audit %s --toolchain", object), 1, "__clang_call_terminate");
    assert_command(text_of("audit %s", cross_compile("x64", source, "-c -fsplit-stack")), 0,
                   "stubs were not audited");
}

/* At -Os gcc leaves through libgcc's routines, and clang puts a word of data before a function. */
static void powerpc_has_no_finding_outside_its_own_functions(void **state)
{
    const char *source =
        scratch_file("saves.c", "extern int x; void g(int); void e(void) {}\n"
                                "int f(int a, int b, int c) { g(x); g(a); g(b); g(c); return a; }");
    const char *object = cross_compile("ppc32", source, "-c -Os -fPIC");
    assert_contains(must_run("nm %s", object), "_restgpr_");
    assert_string_equal(query(text_of("audit %s", object), BLAMED), "");
    must_run("clang --target=powerpc-linux-gnu -O2 -fPIC -fasynchronous-unwind-tables -c %s -o %s",
             source, object);
    assert_string_equal(
        query(text_of("audit %s", object), "[.runs[0].coverage[].function] | tostring"),
        "[\"e\",\"f\"]");
}

/* Such code tests each condition again after its branch, and has barriers after its jumps. */
static void code_that_is_hardened_against_speculation_passes(void **state)
{
    const char *object = cross_compile("arm64", "tests/audit/guests/shapes.c",
                                       "-c -w -mtrack-speculation -mharden-sls=all");
    assert_string_equal(query(text_of("audit %s", object), "\"\\(" UNREACHED ") \\(" BLAMED ")\""),
                        "0 ");
}

/* 40,000 instructions make two parts. */
static void the_report_does_not_depend_on_the_workers(void **state)
{
    const char *source = scratch_file("many.s", ".macro one\n"
                                                ".globl f\\@; f\\@: .cfi_startproc\n"
                                                ".fill 1997, 1, 0xf8; push %rax; pop %rax; ret\n"
                                                ".cfi_endproc; .endm\n"
                                                ".rept 20; one; .endr\n");
    const char *object = cross_compile("x64", source, "-c");
    const char *filter = "[.runs[] | .checked, (.findings | length), .findings[].step] | tostring";
    const char *alone = query(text_of("audit %s --jobs 1", object), filter);
    assert_contains(alone, "[40000,20,");
    assert_string_equal(query(text_of("audit %s --jobs 3", object), filter), alone);
}

static void the_pretest_changes_no_report(void **state)
{
    const char *object = cross_compile(*state, "tests/audit/guests/shapes.c", "-c -fPIC -w");
    const char *files = strcmp(*state, "x64") == 0 ? text_of("%s %s", object, faults()) : object;
    assert_string_equal(query(text_of("audit %s", files), ".runs"),
                        query(text_of("audit %s --general-step", files), ".runs"));
}

/* Its code starts at address 0, and gcc saves no register in a task that loops for ever. */
static void firmware_passes_with_no_byte_unclaimed(void **state)
{
    need_program("arm-none-eabi-gcc");
    const char *firmware = scratch_path("firmware");
    must_run("arm-none-eabi-gcc -mcpu=cortex-m4 -mfloat-abi=hard -O2 -g -nostdlib -T " PROGRAMS
             "firmware.ld " PROGRAMS "firmware.c -o %s",
             firmware);
    assert_string_equal(
        query(text_of("audit %s", firmware),
              ".runs[0] | [.checked > 200, .findings[].function, .notes[]?.kind] | tostring"),
        "[true]");
}

static void the_library_audits(void **state)
{
    struct wk_check *check = wk_check_create();
    wk_check_add_audit(check, faults());
    wk_check_set(check, "only", "wrong_on_a_rare_way");
    struct wk_report *report = wk_check_run(check);
    assert_int_equal(wk_report_status(report), WK_STATUS_FINDINGS);
    const struct wk_run *run = wk_report_run(report, 0);
    assert_int_equal(run->coverage[0]->checked, 6);
    assert_string_equal(run->findings[0]->right_rule, "CFA = rsp+16");
    wk_report_destroy(report);
    wk_check_destroy(check);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_LIBC_TARGETS(compiled_code_is_all_reached),
        ON("x64", landing_pads_are_reached_in_stripped_code),
        ON("ia32", landing_pads_are_reached_in_stripped_code),
        ON("arm64", landing_pads_are_reached_in_stripped_code),
        cmocka_unit_test(faults_are_found_in_every_kind_of_file),
        cmocka_unit_test(what_is_in_doubt_is_unreached_and_says_why),
        cmocka_unit_test(a_long_function_is_cut_off_and_listed),
        cmocka_unit_test(explain_shows_the_branches_that_led_to_a_finding),
        cmocka_unit_test(any_walker_can_be_asked),
        cmocka_unit_test(the_toolchain_fails_nothing_unless_asked),
        cmocka_unit_test(a_bad_file_does_not_stop_the_others),
        cmocka_unit_test(what_cannot_be_audited_is_named),
        cmocka_unit_test(helpers_that_the_compiler_brings_are_the_toolchains),
        cmocka_unit_test(powerpc_has_no_finding_outside_its_own_functions),
        cmocka_unit_test(code_that_is_hardened_against_speculation_passes),
        cmocka_unit_test(the_report_does_not_depend_on_the_workers),
        ON("x64", the_pretest_changes_no_report),
        ON("thumb", the_pretest_changes_no_report),
        ON("s390x", the_pretest_changes_no_report),
        cmocka_unit_test(firmware_passes_with_no_byte_unclaimed),
        cmocka_unit_test(the_library_audits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
