/* Demangling, debug files, stripped code, call targets and functions of one name. */
#include "base/demangle.h"
#include "support/linux.h"
#include "support/slips.h"

#define PAIR "_ZN3app4pairIilEEvT_T0_" /* void app::pair<int, long>(int, long) */
#define FUNCTIONS "[.runs[0].findings[].function]"

static void assert_demangled(const char *symbol, const char *name)
{
    char *demangled = wk_demangled(symbol);
    assert_string_equal(demangled, name);
    free(demangled);
}

static void symbols_are_demangled(void **state)
{
    assert_demangled(PAIR, "app::pair<int, long>(int, long)");
    assert_demangled("_Z1fv.cold", "f() [clone .cold]");
    assert_demangled("_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write");
    assert_demangled("_RNvNtCs1234_7mycrate3foo3bar", "mycrate::foo::bar");
    assert_demangled("_Znonsense", "_Znonsense");
    assert_demangled("main", "main");
}

/* Each parameter is a template of the one before, twice over. */
static void a_name_of_gigabytes_stays_mangled(void **state)
{
    char *symbol = "_Z1f1AIiiE";
    for (int i = 0; i < 34; i++) {
        const char digit = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"[i];
        symbol = text_of("%sS_IS%c_S%c_E", symbol, digit, digit);
        if (i == 0)
            assert_demangled(symbol, "f(A<int, int>, A<A<int, int>, A<int, int> >)");
    }
    assert_demangled(symbol, symbol);
}

static void options_take_either_spelling(void **state)
{
    assembly_file("p.s", text_of("%s%s%s%s", function_text(".globl", PAIR, STALE_CFA),
                                 function_text(".globl", "_Z1fi", STALE_CFA),
                                 function_text(".globl", "_Z1fl", STALE_CFA),
                                 function_text(".globl", "main",
                                               "call " PAIR "; call _Z1fi; call _Z1fl; ret")));
    const char *run = text_of("run %s", gcc_x64("p", "-static p.s"));
    static const char *const spellings[] = {
        ("--only " PAIR), "--only 'app::pair<int, long>,nothing'", "--only 'app::*'",
        "--within 'void app::pair<int, long>(int, long)'", "--own-code --except f"};
    for (size_t i = 0; i < sizeof spellings / sizeof *spellings; i++)
        assert_string_equal(query(text_of("%s %s", run, spellings[i]),
                                  "[.runs[0].findings[] | .function, .demangled]"),
                            "[\"" PAIR "\",\"app::pair<int, long>(int, long)\"]");
    assert_string_equal(query(text_of("%s --within f", run), FUNCTIONS), "[\"_Z1fi\",\"_Z1fl\"]");
    assert_command(text_of("%s --call f", run), 2, "could be _Z1fi or _Z1fl");
    assert_command(text_of("run %s --call 'f(long)'", gcc_x64("p.o", "-c p.s")), 1,
                   "f(long)+0x2: truncated");
    assert_command(text_of("explain %s --at 'f(int)+2'", scratch_path("p")), 0, "f(int)+0x2");
}

/* Two neighbours, each wrong from its first instruction to its last. */
static const char *neighbours(const char *output, const char *flags)
{
    const char *wrong = ".cfi_def_cfa_offset 64; nop; ret";
    assembly_file("n.s", text_of("%s%s%s", function_text(".local", "left", wrong),
                                 function_text(".local", "right", wrong),
                                 function_text(".globl", "main", "call left; call right; ret")));
    return gcc_x64(output, text_of("-g n.s %s", flags));
}

static void stripped_code_is_split_by_unwind_entry(void **state)
{
    const char *path = neighbours("s", "");
    const char *names = must_run("%s -n %s | sed -En 's/^0*(.*) t (left|right)$/[s+0x\\1]/p'",
                                 cross_tool("x64", "nm"), path);
    must_run("%s %s", cross_tool("x64", "strip"), path);
    assert_string_equal(query(text_of("run %s --own-code", path), FUNCTIONS "[] + \"\\n\""), names);
    assert_string_equal(
        query(text_of("run %s --own-code --only '[s]'", path), FUNCTIONS "| length"), "2");
}

static bool is_named(const char *path)
{
    const char *text = shell(WALKCHECK " run %s --own-code", path).out;
    assert_contains(text, "2 unexpected findings");
    return strstr(text, "left+0x0") && strstr(text, "n.s:2");
}

static void a_debug_link_must_have_the_right_checksum(void **state)
{
    const char *path = neighbours("linked", "-Wl,--build-id=none");
    const char *objcopy = cross_tool("x64", "objcopy");
    must_run("%s --only-keep-debug %s %s.debug", objcopy, path, path);
    must_run("%s --strip-all --add-gnu-debuglink=%s.debug %s", objcopy, path, path);
    assert_true(is_named(path));
    must_run("cd %s && mkdir .debug && mv linked.debug .debug", scratch_path(""));
    assert_true(is_named(path));
    must_run("echo >>%s", scratch_path(".debug/linked.debug"));
    assert_false(is_named(path));
}

static void a_debug_file_is_found_by_build_id_under_any_root(void **state)
{
    const char *file = scratch_path("root/usr/lib/debug/.build-id/12/345678.debug");
    const char *objcopy = cross_tool("x64", "objcopy");
    must_run("mkdir -p $(dirname %s) %s", file, scratch_path("root/usr/bin"));
    const char *path = neighbours("root/usr/bin/p", "-Wl,--build-id=0x12345678");
    must_run("%s --only-keep-debug --compress-debug-sections %s %s", objcopy, path, file);
    must_run("%s --strip-all %s", objcopy, path);
    assert_true(is_named(path));
    must_run("truncate -s 1000 %s", file);
    assert_false(is_named(path));
    must_run("cp %s %s", neighbours("other", "-Wl,--build-id=0x12345679"), file);
    assert_false(is_named(path));
}

static void call_targets_are_named(void **state)
{
    const char *source =
        scratch_file("calls.c", "__attribute__((noipa)) int direct(void) { return 1; }\n"
                                "int indirect(void) { return 2; }\n"
                                "int (*volatile pointer)(void) = indirect;\n"
                                "int main(void) { return direct() + pointer() - 3; }\n");
    assert_string_equal(
        query(text_of("run %s --only main --detail all", cross_compile(*state, source, "-static")),
              "[.runs[0].listing[].text | capture(\"<(?<name>[a-z]+)>\").name] | sort"),
        "[\"direct\",\"indirect\"]");
}

static void a_call_into_the_plt_has_the_imports_name(void **state)
{
    const char *source =
        scratch_file("plt.c", "int getpid(void), getuid(void);\n"
                              "int main(void) { getuid(); getpid(); return 0; }\n");
    assert_string_equal(
        query(text_of("run %s --only main --detail all", cross_compile(*state, source, "")),
              "[.runs[0].listing[].text | capture(\"<(?<name>[a-z]+)>\").name]"),
        "[\"getuid\",\"getpid\"]");
}

static void two_functions_of_one_name_stay_two(void **state)
{
    for (int i = 1; i <= 2; i++)
        assembly_file(text_of("f%d.s", i),
                      text_of(".file \"f%d.s\"\n%s%s", i,
                              function_text(".local", "helper", STALE_CFA),
                              function_text(".globl", text_of("f%d", i), "jmp helper")));
    scratch_file("two.c", "void f1(void), f2(void); int main(void) { f1(); f2(); return 0; }\n");
    const char *run = text_of("run %s --within helper", gcc_x64("two", "-static two.c f1.s f2.s"));
    assert_string_equal(
        query(text_of("%s --coverage --detail all", run),
              ".runs[0] | [.findings, .listing, .coverage | map(.which[:4] // empty) | unique"
              " | map(select(test(\"f[12]\")))] | unique"),
        "[[\"f1.s\",\"f2.s\"]]");
    assert_command(run, 1, "which one    f2.s, 0x");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(symbols_are_demangled),
        cmocka_unit_test(a_name_of_gigabytes_stays_mangled),
        cmocka_unit_test(options_take_either_spelling),
        cmocka_unit_test(stripped_code_is_split_by_unwind_entry),
        cmocka_unit_test(a_debug_link_must_have_the_right_checksum),
        cmocka_unit_test(a_debug_file_is_found_by_build_id_under_any_root),
        ON("x64", call_targets_are_named),
        ON("riscv64", call_targets_are_named),
        ON("mips32", call_targets_are_named),
        ON("x64", a_call_into_the_plt_has_the_imports_name),
        ON("ia32", a_call_into_the_plt_has_the_imports_name),
        ON("arm", a_call_into_the_plt_has_the_imports_name),
        ON("arm64", a_call_into_the_plt_has_the_imports_name),
        ON("riscv64", a_call_into_the_plt_has_the_imports_name),
        ON("s390x", a_call_into_the_plt_has_the_imports_name),
        cmocka_unit_test(two_functions_of_one_name_stay_two),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
