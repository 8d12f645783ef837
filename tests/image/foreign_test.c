/* PE, COFF and Mach-O files: that they run as they were compiled to, and how bad ones are refused.
 */
#include "base/file.h"
#include "support/command.h"
#include "support/table_files.h"

/* With the arguments 1 to 5 and "xA" the sum is 1 + 4 + 9 + 16 + 25, 'A', 6 and 6, and zero from
 * each stub. */
static const char callee[] =
    "long long absent(long long), common;\n"
    "static long long table[] = {5, 6, 7};\n"
    "long long *volatile pointer = table + 1;\n"
    "long long (*volatile import)(long long) = absent;\n"
    "void f(long long a, long long b, long long c, long long d, long long e, const char *text) {\n"
    "    common += *pointer;\n"
    "    long long sum = a + 2 * b + 3 * c + 4 * d + 5 * e + text[1] + common + table[a];\n"
    "    if (sum + absent(a) + import(b) != 132) __builtin_trap();\n"
    "}\n";

/* An import library gives a DLL something to import from. */
static const char *library_of(const char *target, const char *object)
{
    if (!strstr(target, "windows"))
        return foreign_library(target, object, "");
    const char *other = foreign_library(
        target, foreign_object(target, scratch_file("other.c", "int absent(void) { return 9; }")),
        "-export:absent");
    return foreign_library(target, object,
                           text_of("-export:f %.*s.lib", (int)strlen(other) - 3, other));
}

static void arguments_data_and_imports_reach_the_function(void **state)
{
    const char *object =
        foreign_object(*state, text_of("-O1 -fcommon %s", scratch_file("callee.c", callee)));
    const char *const paths[] = {object, library_of(*state, object)};
    for (size_t i = 0; i < WK_COUNT(paths); i++)
        assert_command(text_of("run %s --call f -- 1 2 3 4 5 str:xA", paths[i]), 0, "PASSED");
    assert_command(text_of("run %s --call f -- 1 2 3 4 6 str:xA", object), 3, "INCOMPLETE");
}

static void compiled_frames_have_no_finding(void **state)
{
    const char *object = foreign_object(*state, "-O2 " FRAMES_SOURCE);
    assert_command(text_of("run %s --call all_frames --min-coverage 90", object), 0, "PASSED");
}

/* What follows a library's last table is padding or a signature, which nothing reads. */
static void a_cut_file_gets_one_line(void **state)
{
    const char *object =
        foreign_object(*state, text_of("-O1 %s", scratch_file("callee.c", callee)));
    const char *const paths[] = {object, library_of(*state, object)};
    for (size_t i = 0; i < WK_COUNT(paths); i++) {
        struct wk_error error;
        size_t size;
        uint8_t *bytes = wk_read_file(paths[i], SIZE_MAX / 2, &size, &error);
        for (size_t cut = 4; cut < (i ? size * 3 / 4 : size); cut += 1 + cut / 64) {
            assert_null(wk_image_from_bytes("cut", bytes, cut, &error));
            assert_contains(error.message, "cut: truncated: ");
        }
        free(bytes);
    }
}

/* Each of the switch's cases runs, so all that is left of the function is its table. */
static void a_jump_table_among_the_code_is_data(void **state)
{
    const char *object = foreign_object(*state, "-O2 -DSMALL " FRAMES_SOURCE);
    assert_string_equal(
        query(text_of("run %s --call all_frames --coverage", object),
              ".runs[0].coverage[] | select(.function == \"chooses\") | .instructions - .checked"),
        "0");
}

/* The Windows targets are MinGW's here, whose handlers are reached as on other systems. */
static void an_audit_reaches_every_case_and_landing_pad(void **state)
{
    const char *target = *state;
    const char *flags = !strstr(target, "windows") ? ""
                        : strstr(target, "x64")    ? "--target=x86_64-w64-mingw32"
                                                   : "--target=aarch64-w64-mingw32";
    const char *throws =
        foreign_object(target, text_of("%s -O2 tests/tables/samples/throws.cc", flags));
    assert_command(text_of("audit %s %s %s --min-coverage 100",
                           foreign_object(target, "-O2 " FRAMES_SOURCE), throws,
                           *flags ? "" : foreign_library(target, throws, "")),
                   0, "PASSED");
}

static void registers_are_named_by_the_platforms_convention(void **state)
{
    const char *source =
        ".globl f; f: .seh_proc f; sub $24, %rsp; .seh_stackalloc 24; .seh_endprologue\n"
        "movups %xmm7, (%rsp); xorps %xmm7, %xmm7; movups (%rsp), %xmm7; add $24, %rsp; ret; "
        ".seh_endproc\n";
    const char *object = foreign_object("windows-x64", scratch_file("xmm.s", source));
    assert_string_equal(
        query(text_of("audit %s", object), ".runs[0].findings[] | [.wrong[], .directives] | @tsv"),
        "xmm7 = same\t`.seh_savexmm %xmm7, 0`");
    assert_command(text_of("audit %s --suggest", object), 2, "--suggest writes .cfi");
}

/* MSVC's helpers leave a cookie on their caller's stack, and take it off again. */
static void an_audit_follows_the_stack_cookie_of_arm64(void **state)
{
    const char *source =
        ".globl f; f: .seh_proc f; stp x29, x30, [sp, -16]!; .seh_save_fplr_x 16; mov x29, sp; "
        ".seh_set_fp\n"
        ".seh_endprologue; bl push; bl pop; .seh_startepilogue; ldp x29, x30, [sp], 16; "
        ".seh_save_fplr_x 16\n"
        ".seh_endepilogue; ret; .seh_endproc\n"
        ".def push; .type 32; .endef; push: sub sp, sp, 16; str x17, [sp, 8]; ret\n"
        ".def pop; .type 32; .endef; pop: adrp x17, f; ldr x16, [sp, 8]; ldr x17, [x17]; sub x16, "
        "sp, x16\n"
        "cmp x16, x17; b.ne 1f; add sp, sp, 16; ret; 1: brk 1\n";
    assert_command(text_of("audit %s --only f --min-coverage 100",
                           foreign_object("windows-arm64", scratch_file("cookie.s", source))),
                   0, "PASSED");
}

/* As instructions these branch far away, or else change x20 and trap. */
static void constants_among_the_code_are_no_function(void **state)
{
    const char *source = ".globl f; f: .seh_proc f; sub sp, sp, 16; .seh_stackalloc 16; "
                         ".seh_endprologue; brk 1; .seh_endproc\n"
                         ".long 0xb4900008, 0x4a010014, 0xd503201f, 0x4a010014, 0xd4200020\n";
    assert_command(
        text_of("audit %s", foreign_object("windows-arm64", scratch_file("guid.s", source))), 0,
        "unclaimed");
}

static void what_is_not_supported_is_named(void **state)
{
    static const char *const cases[][2] = {
        {"--target=i686-pc-windows-msvc", "Windows on 32-bit x86"},
        {"--target=thumbv7-pc-windows-msvc", "Windows on 32-bit ARM"},
        {"--target=i386-apple-macos10.12", "Mach-O for another processor"},
        {"--target=arm64e-apple-macos11", "is for arm64e"},
        {"--target=mips64-linux-gnuabin32", "is for MIPS n32"},
        {"--target=mips-linux-gnu -mips32r6", "is for MIPS Release 6"},
        {"--target=mips-linux-gnu -mmicromips", "is for microMIPS"},
    };
    need_program("clang");
    const char *path = scratch_path("other.o");
    for (size_t i = 0; i < WK_COUNT(cases); i++) {
        must_run("echo 'int f(void) { return 0; }' | clang %s -x c -c - -o %s", cases[i][0], path);
        assert_command(text_of("run %s --call f", path), 2, cases[i][1]);
    }
    must_run("printf '\\312\\376\\272\\276\\0\\0\\0\\2' >%s", path);
    assert_command(text_of("run %s --call f", path), 2, "lipo -thin");
    const char *object = foreign_object("windows-x64", "-DSMALL " FRAMES_SOURCE);
    assert_command(text_of("run %s", object), 2, "only Linux programs can be run");
}

static void a_plugin_is_told_the_convention_and_the_sections(void **state)
{
    const char *log = scratch_path("log");
    const char *script =
        scratch_file("walker.sh", text_of("tee %s | python3 walkers/examples/fp_walker.py", log));
    shell(WALKCHECK " run %s --call leaf --walker 'exec:sh %s'",
          foreign_object("windows-x64", "-DSMALL " FRAMES_SOURCE), script);
    const char *opening = must_run("grep ^open %s", log);
    assert_contains(opening, " red-zone=0 platform=windows ");
    assert_contains(opening, " saved=3,4,5,6,12,13,14,15 others=23:16,");
}

#define ON(test, target)                                                                           \
    {                                                                                              \
#test " on " target, test, .initial_state = (void *)(target)                               \
    }
#define ON_EACH(test)                                                                              \
    ON(test, "windows-x64"), ON(test, "windows-arm64"), ON(test, "apple-x64"),                     \
        ON(test, "apple-arm64")

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_EACH(arguments_data_and_imports_reach_the_function),
        ON_EACH(compiled_frames_have_no_finding),
        ON_EACH(a_cut_file_gets_one_line),
        ON(a_jump_table_among_the_code_is_data, "windows-x64"),
        ON(a_jump_table_among_the_code_is_data, "apple-x64"),
        ON_EACH(an_audit_reaches_every_case_and_landing_pad),
        cmocka_unit_test(registers_are_named_by_the_platforms_convention),
        cmocka_unit_test(an_audit_follows_the_stack_cookie_of_arm64),
        cmocka_unit_test(constants_among_the_code_are_no_function),
        cmocka_unit_test(what_is_not_supported_is_named),
        cmocka_unit_test(a_plugin_is_told_the_convention_and_the_sections),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
