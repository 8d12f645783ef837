/* Real code with known answers, which were worked out with objdump and readelf. */
#include "support/walkers.h"

/* Returns the arguments that check the program from main. */
static char *build(const char *compiler, const char *source, const char *flags)
{
    need_debian_12(compiler);
    return text_of(
        "%s --within main",
        compile_with(compiler, text_of("-O2 -static %s corpora/programs/%s", flags, source)));
}

static char *with(const char *arguments, const char *walker)
{
    return text_of("%s --walker %s", arguments, walker);
}

static void moddi3_borrows_the_frame_pointer(void **state)
{
    const char *primes = build("i686-linux-gnu-gcc", "primes.c", "-O0 -fno-pie -no-pie");
    assert_contains(findings_matching(with(primes, "fp"), "__moddi3"),
                    "__moddi3+0x49..0x83 truncated\n");
    assert_string_equal(findings_of(primes), "");
    assert_string_equal(findings_matching(with(primes, "fp-prologue"), "__moddi3|is_prime"), "");
}

static void clang_has_no_epilogue_rules_on_arm64(void **state)
{
    const char *program =
        build(cross_compiler_for("arm64")->clang, "epilogue.c", "-fasynchronous-unwind-tables");
    assert_string_equal(findings_matching(program, "mid|leaf"),
                        "mid+0x4..0x8 wrong-register\nmid+0x20 missing-frame\n");
    assert_contains(advice_in(program, "mid"), "table: CFA = sp+0 -> CFA = sp+32\n");
}

/* At the end of `mid` the frame is gone, and its rule is not. */
static void assert_fault_in_epilogue(const char *arch, const char *place)
{
    const char *program =
        build(cross_compiler_for(arch)->clang, "epilogue.c", "-fasynchronous-unwind-tables");
    assert_contains(findings_matching(program, "mid"), place);
}

static void clang_has_no_epilogue_rules_on_riscv64(void **state)
{
    assert_fault_in_epilogue("riscv64", "mid+0x18 ");
}

static void clang_has_no_epilogue_rules_on_ppc32(void **state)
{
    assert_fault_in_epilogue("ppc32", "mid+0x28..0x2c ");
}

/* The offset is that of the build with -mbackchain. */
static void clang_has_no_epilogue_rules_on_s390x(void **state)
{
    assert_fault_in_epilogue("s390x", "mid+0x2a ");
}

static void exidx_cannot_describe_a_prologue(void **state)
{
    const char *program =
        build("arm-linux-gnueabihf-gcc", "epilogue.c", "-g -fasynchronous-unwind-tables");
    assert_string_equal(query(text_of("run %s", with(program, "exidx")),
                              "[.runs[0].findings[] | select(.function != \"main\")"
                              " | [.function, .first, .last]]"),
                        "[[\"mid\",0,0]]");
    assert_string_equal(advice_in(with(program, "exidx"), "mid"),
                        "exidx: pop {r3}; pop {lr} -> CFA = sp+0, ra = lr\n");
    assert_string_equal(findings_of(program), "");
}

static void gcc_leaves_a_stale_rule_after_realigning(void **state)
{
    const char *program = build("gcc", "realign.c", "-fno-omit-frame-pointer");
    assert_string_equal(
        query(text_of("run %s", program), "[.runs[0].findings[] | [.function, .first, .last]]"),
        "[[\"vla\",59,63]]");
    assert_contains(advice_in(program, "vla"), "rbp = [rbp+0]");
    assert_contains(advice_in(program, "vla"), "rbp = same");
}

static void glibc_string_functions_on_ia32(void **state)
{
    const char *findings = findings_of(build("i686-linux-gnu-gcc", "strings.c", "-fno-builtin"));
    assert_contains(findings, "memcpy+0x3e..0x4c ");
    assert_contains(findings, "__strnlen_sse2+0x3c7 ");
    assert_contains(findings, "[.plt]+");
    assert_contains(findings, "__x86.get_pc_thunk.bx+0x0..0x3 truncated\n");
}

static void longjmp_yields_a_mangled_address_on_arm64(void **state)
{
    const char *program = build("aarch64-linux-gnu-gcc", "longjmp.c", "");
    assert_memory_equal(findings_matching(program, "__longjmp"), "__longjmp+0x4..", 15);
}

static void longjmp_may_describe_its_target_on_x64(void **state)
{
    const char *program = build("gcc", "longjmp.c", "");
    assert_string_equal(findings_matching(program, "__longjmp"), "");
    assert_string_equal(query(text_of("run %s --only __longjmp", program), ".runs[0].checked > 15"),
                        "true");
}

static void libdw_forgets_that_rbx_is_preserved(void **state)
{
    const char *program = build("gcc", "rbx_cfa.c", "");
    assert_string_equal(findings_of(program), "");
    const char *version = must_run("pkg-config --modversion libdw");
    if (strcmp(version, "0.188\n") != 0) {
        print_message("skipped: the fault is known in libdw 0.188, but this is %s", version);
        skip();
    }
    assert_string_equal(findings_of(with(program, "libdw")), "tramp+0x8 truncated\n");
    assert_string_equal(advice_in(with(program, "libdw"), "tramp"),
                        "walker: CFA = rbx+16, ra = [CFA-8], rbx = [CFA-16] -> null\n");
}

static void cfi_is_exact_in_the_workload(void **state)
{
    for (const struct cross_compiler *compiler = cross_compilers; compiler->arch; compiler++) {
        if (!compiler->qemu)
            continue;
        const char *program = compile_with(
            compiler->gcc,
            "-O2 -g -static -fno-omit-frame-pointer -DROUNDS=3 corpora/programs/workload.c");
        assert_string_equal(
            findings_matching(text_of("%s --within main", program), "main|f[1-4]|leaf"), "");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(moddi3_borrows_the_frame_pointer),
        cmocka_unit_test(clang_has_no_epilogue_rules_on_arm64),
        cmocka_unit_test(clang_has_no_epilogue_rules_on_riscv64),
        cmocka_unit_test(clang_has_no_epilogue_rules_on_ppc32),
        cmocka_unit_test(clang_has_no_epilogue_rules_on_s390x),
        cmocka_unit_test(exidx_cannot_describe_a_prologue),
        cmocka_unit_test(gcc_leaves_a_stale_rule_after_realigning),
        cmocka_unit_test(glibc_string_functions_on_ia32),
        cmocka_unit_test(longjmp_yields_a_mangled_address_on_arm64),
        cmocka_unit_test(longjmp_may_describe_its_target_on_x64),
        cmocka_unit_test(libdw_forgets_that_rbx_is_preserved),
        cmocka_unit_test(cfi_is_exact_in_the_workload),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
