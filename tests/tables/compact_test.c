/* The reader of compact unwind against llvm-objdump and the assembler's directives, and what the
 * format cannot describe. */
#include "support/command.h"
#include "support/table_files.h"
#include "tables/compact.h"

#define FUNCTIONS 1956 /* the orders of one to six of six registers */

static const char *const registers[] = {"rbx", "r12", "r13", "r14", "r15", "rbp"};

struct pusher {
    FILE *source;
    const char *rules[FUNCTIONS];
    size_t count;
};

/* Every third frame is too large for its encoding, which then points at the subtraction. */
static void write_pushers(struct pusher *pusher, int *order, int length)
{
    if (length) {
        const int size =
            pusher->count % 3 ? 8 * (int)(pusher->count % 200) + 8 : 4096 + 16 * (int)pusher->count;
        const int cfa = 8 + 8 * length + size;
        const char *rule = text_of("CFA = rsp+%d, ra = [CFA-8]", cfa);
        fprintf(pusher->source, ".globl _f%zu\n_f%zu: .cfi_startproc\n", pusher->count,
                pusher->count);
        for (int i = 0; i < length; i++)
            fprintf(pusher->source, "push %%%s\n.cfi_def_cfa_offset %d\n", registers[order[i]],
                    16 + 8 * i);
        fprintf(pusher->source, "sub $%d, %%rsp\n.cfi_def_cfa_offset %d\n", size, cfa);
        for (int i = length; i-- > 0;) {
            fprintf(pusher->source, ".cfi_offset %%%s, %d\n", registers[order[i]], -16 - 8 * i);
            rule = text_of("%s, %s = [CFA%d]", rule, registers[order[i]], -16 - 8 * i);
        }
        fputs("ud2\n.cfi_endproc\n", pusher->source);
        pusher->rules[pusher->count++] = rule;
    }
    for (int next = 0; next < 6; next++) {
        bool is_taken = false;
        for (int i = 0; i < length; i++)
            is_taken |= order[i] == next;
        if (!is_taken) {
            order[length] = next;
            write_pushers(pusher, order, length + 1);
        }
    }
}

static void compare_with_objdump(const char *library, const struct table_file *file)
{
    char *rest =
        must_run("llvm-objdump --unwind-info %s | sed -n '/Second level index\\[0/,$p'", library);
    size_t count = 0;
    assert_contains(rest, "Second level index[2]");
    for (const char *line; (line = strtok_r(rest, "\n", &rest));) {
        unsigned offset;
        if (sscanf(line, " [%*d]: function offset=%x", &offset) != 1)
            continue;
        const struct wk_compact_entry entry =
            wk_compact_entry_at(file->guest.module.unwind_info, offset + 1);
        assert_int_equal(entry.start, offset);
        assert_int_equal(entry.encoding, strtoul(strrchr(line, '=') + 1, NULL, 16));
        count++;
    }
    assert_int_equal(count, FUNCTIONS);
}

static void every_order_of_pushes_is_decoded(void **state)
{
    need_program("llvm-objdump");
    struct pusher pusher = {.source = fopen(scratch_path("pushers.s"), "w")};
    write_pushers(&pusher, (int[6]){0}, 0);
    fclose(pusher.source);
    const char *object = foreign_object("apple-x64", scratch_path("pushers.s"));
    const char *const paths[] = {object, foreign_library("apple-x64", object, "")};
    for (size_t n = 0; n < WK_COUNT(paths); n++) {
        struct table_file file = open_table_file(paths[n], &wk_compact_format);
        for (size_t i = 0; i < FUNCTIONS; i++)
            assert_string_equal(rule_text_in(&file, start_of(&file, text_of("f%zu", i))),
                                pusher.rules[i]);
        if (paths[n] != object)
            compare_with_objdump(paths[n], &file);
        close_table_file(&file);
    }
}

/* As "verdicts declined; findings; notes". */
static const char *outcome_of(const char *target, const char *source)
{
    const char *text =
        text_of(".globl _f\n.p2align 2\n_f: .cfi_startproc\n%s\n.cfi_endproc\n", source);
    return query(text_of("run %s --call f", foreign_object(target, scratch_file("f.s", text))),
                 ".runs[] | \"\\(.verdicts.declined // 0); \\([.findings[] | .first]); "
                 "\\([.notes[]? | .kind])\"");
}

#define ARM64_LEAF(size) "sub sp, sp, 32\n.cfi_def_cfa_offset " #size "\nnop\nadd sp, sp, 32\nret"

static void prologues_and_epilogues_are_listed_apart(void **state)
{
    assert_string_equal(outcome_of("apple-arm64", ARM64_LEAF(32)), "2; []; [\"format-limit\"]");
    assert_string_equal(outcome_of("apple-arm64", "cbz x0, 1f\n" ARM64_LEAF(32) "\n1: ret"),
                        "2; []; [\"format-limit\"]");
}

static void a_frame_that_is_never_whole_is_no_prologue(void **state)
{
    assert_string_equal(outcome_of("apple-arm64", ARM64_LEAF(48)), "3; [4]; [\"format-limit\"]");
    assert_string_equal(outcome_of("apple-arm64", ARM64_LEAF(16)), "2; [4]; [\"format-limit\"]");
}

static const char *audit_of(const char *target, const char *source)
{
    const char *text =
        text_of(".globl _f\n.p2align 2\n_f: .cfi_startproc\n%s\n.cfi_endproc\n", source);
    return query(text_of("audit %s", foreign_object(target, scratch_file("f.s", text))),
                 "[.runs[].findings[].first] | tostring");
}

static void a_call_is_no_part_of_a_prologue_unless_it_probes(void **state)
{
    const char *x64 = "push %%rbx\nmov $32, %%eax\ncall _g\n%s\n.cfi_def_cfa_offset 48\n"
                      ".cfi_offset %%rbx, -16\ncall _g\nadd $32, %%rsp\npop %%rbx\nret";
    assert_string_equal(audit_of("apple-x64", text_of(x64, "sub $32, %rsp")), "[6]");
    assert_string_equal(audit_of("apple-x64", text_of(x64, "sub %rax, %rsp")), "[]");
}

static void an_outlined_epilogue_is_listed_apart(void **state)
{
    const char *arm64 = "sub sp, sp, 32\n.cfi_def_cfa_offset 32\nnop\nb _%s\n.cfi_endproc\n"
                        "_%s: .cfi_startproc\nadd sp, sp, 32\nret";
    const char *name = "OUTLINED_FUNCTION_0";
    assert_string_equal(audit_of("apple-arm64", text_of(arm64, name, name)), "[]");
    assert_string_equal(audit_of("apple-arm64", text_of(arm64, "tail", "tail")), "[0]");
}

/* No encoding has a CFA in another register. DWARF can describe a prologue, and so must. */
static void dwarf_entries_are_held_to_every_instruction(void **state)
{
    const char *x64 = "mov %%rsp, %%rax\n.cfi_def_cfa_register %%rax\npush %%rcx\npop %%rcx\nxor "
                      "%%eax, %%eax\n%s\nret";
    assert_string_equal(outcome_of("apple-x64", text_of(x64, ".cfi_def_cfa_register %rsp")),
                        "0; []; []");
    assert_string_equal(outcome_of("apple-x64", text_of(x64, "")), "0; [7]; []");
    const char *arm64 = "str x19, [sp, -16]!\n.cfi_def_cfa_offset 16\n.cfi_offset x19, -16\nmov "
                        "x19, 0\nldr x19, [sp], 16\n%s\nret";
    assert_string_equal(
        outcome_of("apple-arm64", text_of(arm64, ".cfi_adjust_cfa_offset -16\n.cfi_restore x19")),
        "0; []; []");
    assert_string_equal(outcome_of("apple-arm64", text_of(arm64, "")), "0; [12]; []");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_order_of_pushes_is_decoded),
        cmocka_unit_test(prologues_and_epilogues_are_listed_apart),
        cmocka_unit_test(a_frame_that_is_never_whole_is_no_prologue),
        cmocka_unit_test(a_call_is_no_part_of_a_prologue_unless_it_probes),
        cmocka_unit_test(an_outlined_epilogue_is_listed_apart),
        cmocka_unit_test(dwarf_entries_are_held_to_every_instruction),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
