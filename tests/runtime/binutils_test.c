/* Built images, as readelf and objdump see them. The listings and tables are worked out from each
 * architecture's ABI. */
#include "scenario/corpus.h"
#include "support/scenarios.h"

#define SQUEEZE "sed -E 's/[[:space:]]+/ /g; s/^ //; s/ $//' | tr '\\n' '|'"

static char *image_of(const char *arch, const char *attributes)
{
    struct wk_scenario *scenario =
        parsed(text_of("func main\ncall f\nfunc g\nfunc f %s\ncall g\n", attributes));
    char *path = built(scenario, wk_arch_named(arch));
    wk_scenario_destroy(scenario);
    return path;
}

static void assert_code(const char *arch, const char *attributes, const char *listing)
{
    assert_string_equal(must_run("objdump --disassemble=f --no-addresses --no-show-raw-insn %s | "
                                 "sed -n '/^<f>/,$p' | grep '^\t' | " SQUEEZE,
                                 image_of(arch, attributes)),
                        listing);
}

/* The last entry is f's. Each row starts with its offset in the function. readelf writes `u` for a
 * register that has no rule. */
static void assert_table(const char *arch, const char *attributes, const char *rows)
{
    char *text = must_run("readelf --debug-dump=frames-interp %s | tac | sed '/ LOC /q' | tac | "
                          "grep -v -e ZERO -e '^$' | " SQUEEZE,
                          image_of(arch, attributes));
    char *rest = NULL;
    const char *table = strtok_r(text, "|", &rest);
    unsigned long start = 0;
    for (char *row; (row = strtok_r(NULL, "|", &rest));) {
        const unsigned long address = strtoul(row, &row, 16);
        start = start ? start : address;
        table = text_of("%s|%lu%s", table, address - start, row);
    }
    assert_string_equal(table, rows);
}

static void x86_frames(void **state)
{
    need_program("objdump");
    assert_code("x64", "saves=1 locals=2",
                "push %rbp|mov %rsp,%rbp|push %rbx|sub $0x18,%rsp|add $0x1,%rbx|call <g>|"
                "add $0x18,%rsp|pop %rbx|pop %rbp|ret|");
    assert_table("x64", "saves=1 locals=2",
                 "LOC CFA rbx rbp ra|0 rsp+8 u u c-8|1 rsp+16 u c-16 c-8|4 rbp+16 u c-16 c-8|"
                 "5 rbp+16 c-24 c-16 c-8|23 rbp+16 u c-16 c-8|24 rsp+8 u u c-8");
    assert_code("ia32", "frame=none scratch=fp",
                "push %ebp|sub $0x8,%esp|mov $0x58,%ebp|call <g>|add $0x8,%esp|pop %ebp|ret|");
    assert_table("ia32", "frame=none scratch=fp",
                 "LOC CFA ebp ra|0 esp+4 u c-4|1 esp+8 c-8 c-4|4 esp+16 c-8 c-4|17 esp+8 c-8 c-4|"
                 "18 esp+4 u c-4");
}

static void arm_frames(void **state)
{
    need_program("objdump");
    assert_code("arm", "", "push {fp, lr}|mov fp, sp|bl <g>|pop {fp, lr}|bx lr|");
    assert_table("arm", "",
                 "LOC CFA r11 ra|0 r13+0 u u|4 r13+8 c-8 c-4|8 r11+8 c-8 c-4|16 r13+0 u u");
    assert_code("thumb", "return=pop", "push {r7, lr}|mov r7, sp|bl <g>|pop {r7, pc}|");
    assert_table("thumb", "return=pop", "LOC CFA r7 ra|0 r13+0 u u|2 r13+8 c-8 c-4|4 r7+8 c-8 c-4");
    assert_code("arm64", "sign",
                "paciasp|stp x29, x30, [sp, #-16]!|mov x29, sp|bl <g>|ldp x29, x30, [sp], #16|"
                "autiasp|ret|");
    assert_table("arm64", "",
                 "LOC CFA x29 ra|0 sp+0 u u|4 sp+16 c-16 c-8|8 x29+16 c-16 c-8|16 sp+0 u u");
    assert_string_equal(
        must_run("readelf -wf %s | grep -c negate_ra_state", image_of("arm64", "sign")), "2\n");
}

static void riscv_frames(void **state)
{
    need_program("objdump");
    assert_table("riscv64", "",
                 "LOC CFA ra s0|0 sp+0 u u|2 sp+16 u u|4 sp+16 c-8 u|6 sp+16 c-8 c-16|"
                 "8 s0+0 c-8 c-16|14 s0+0 u c-16|16 sp+16 u u|18 sp+0 u u");
    assert_table("riscv32", "frame=other",
                 "LOC CFA ra s0|0 sp+0 u u|2 sp+8 u u|4 sp+8 c-4 u|6 sp+8 c-4 c-8|"
                 "8 s0+8 c-4 c-8|18 s0+8 u c-8|20 sp+8 u u|22 sp+0 u u");
}

static void back_chain_frames(void **state)
{
    need_program("objdump");
    assert_code("ppc32", "",
                "stwu r1,-16(r1)|mflr r0|stw r0,20(r1)|bl <g>|lwz r0,20(r1)|mtlr r0|addi r1,r1,16|"
                "blr|");
    assert_table("ppc32", "", "LOC CFA ra|0 r1+0 u|4 r1+16 u|12 r1+16 c+4|24 r1+16 u|28 r1+0 u");
    assert_table("s390x", "",
                 "LOC CFA ra r15|0 r15+160 u v-160|6 r15+160 c-48 v-160|14 r15+320 c-48 v-160|"
                 "30 r15+160 c-48 v-160|36 r15+160 u v-160");
}

static void wrong_tables_are_wrong_as_stated(void **state)
{
    need_program("readelf");
    assert_table("x64", "table=late",
                 "LOC CFA rbp ra|0 rsp+8 u c-8|4 rsp+16 c-16 c-8|9 rbp+16 c-16 c-8");
    assert_table("x64", "table=no-epilogue",
                 "LOC CFA rbp ra|0 rsp+8 u c-8|1 rsp+16 c-16 c-8|4 rbp+16 c-16 c-8");
    assert_table("x64", "table=no-restore",
                 "LOC CFA rbp ra|0 rsp+8 u c-8|1 rsp+16 c-16 c-8|4 rbp+16 c-16 c-8|"
                 "10 rsp+8 c-16 c-8");
    assert_string_equal(must_run("readelf -wf %s | grep -c FDE", image_of("x64", "table=none")),
                        "3\n");
}

static char *corpus_images(const struct wk_arch *arch)
{
    char *paths = text_of("%s", "");
    for (size_t i = 0; i < wk_corpus_count; i++) {
        struct wk_error error;
        const struct wk_corpus_file *file = &wk_corpus[i];
        struct wk_scenario *scenario =
            wk_scenario_parse(file->path, file->text, file->size, &error);
        assert_non_null(scenario);
        const char *path = built(scenario, arch);
        paths = path ? text_of("%s %s", paths, strrchr(path, '/') + 1) : paths;
        wk_scenario_destroy(scenario);
    }
    return paths;
}

static void the_whole_corpus_is_read_without_complaint(void **state)
{
    need_program("objdump");
    for (size_t i = 0; i < wk_arch_count(); i++) {
        const char *images = corpus_images(wk_arch_at(i));
        struct shell_result result =
            shell("cd %s && readelf -a --debug-dump=frames %s > /dev/null && objdump -d %s",
                  scratch_path(""), images, images);
        assert_int_equal(result.status, 0);
        assert_string_equal(result.err, "");
        assert_contains(result.out, "<_start>:");
        static const char *const undecoded[] = {"(bad)", "UNDEFINED", "undefined", ".word",
                                                ".long", ".2byte",    ".4byte"};
        for (size_t k = 0; k < WK_COUNT(undecoded); k++)
            if (strstr(result.out, undecoded[k]))
                fail_msg("%s: %.200s", wk_arch_at(i)->target.name,
                         strstr(result.out, undecoded[k]) - 100);
    }
}

static void the_note_is_not_loaded(void **state)
{
    need_program("readelf");
    const char *path = image_of("x64", "");
    assert_contains(must_run("readelf -n %s", path), WK_NOTES_SECTION);
    const char *segments = must_run("readelf -l %s", path);
    assert_contains(segments, "GNU_EH_FRAME");
    assert_null(strstr(segments, WK_NOTES_SECTION));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(x86_frames),
        cmocka_unit_test(arm_frames),
        cmocka_unit_test(riscv_frames),
        cmocka_unit_test(back_chain_frames),
        cmocka_unit_test(wrong_tables_are_wrong_as_stated),
        cmocka_unit_test(the_whole_corpus_is_read_without_complaint),
        cmocka_unit_test(the_note_is_not_loaded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
