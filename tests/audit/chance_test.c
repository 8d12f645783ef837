/* Rules that are right or wrong on only one way, or for only some values. */
#include "support/command.h"
#include "support/linux.h"

#include "arch/decode.h"
#include "base/random.h"

struct audit_case {
    const char *target;
    const char *code;
    const char *outcome; /* offsets that are blamed, and then instructions that are not reached */
};

static void check_cases(const struct audit_case *cases, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const char *source =
            scratch_file("f.s", text_of(".globl f; .type f, %%function; f: .cfi_startproc\n%s\n"
                                        ".cfi_endproc; .size f, . - f\n",
                                        cases[i].code));
        const char *outcome =
            query(text_of("audit %s", cross_compile(cases[i].target, source, "-c")),
                  ".runs[0] | \"\\([.findings[].first] | min) "
                  "\\([.coverage[] | .instructions - .checked] | add)\"");
        if (strcmp(outcome, cases[i].outcome) != 0)
            fail_msg("%s: %s: got '%s', not '%s'", cases[i].target, cases[i].code, outcome,
                     cases[i].outcome);
    }
}

#define PUSH_RBX "push %rbx; .cfi_def_cfa_offset 16;"
#define POP_RBX "; pop %rbx; .cfi_def_cfa_offset 8; ret"
#define SET_RBP "push %rbp; .cfi_def_cfa_offset 16; .cfi_offset rbp, -16; mov %rsp, %rbp;"
#define LEAVE "; leave; .cfi_def_cfa rsp, 8; ret"
#define PUSH(reg) "str " reg ", [sp, -16]!; .cfi_def_cfa_offset 16;"
#define POP(reg) "; ldr " reg ", [sp], 16; .cfi_def_cfa_offset 0; ret"

static void a_rule_must_hold_on_each_way_into_a_join(void **state)
{
    static const struct audit_case cases[] = {
        {"x64", PUSH_RBX "test %edi, %edi; jnz 1f; xor %ebx, %ebx; 1: nop" POP_RBX, "7 0"},
        {"x64", PUSH_RBX "test %edi, %edi; jz 1f; xor %ebx, %ebx; 1: nop" POP_RBX, "7 0"},
        {"x64", SET_RBP "test %edi, %edi; jnz 1f; push %rdi; 1: nop" LEAVE, "9 0"},
        {"x64",
         SET_RBP ".cfi_def_cfa_register rbp; test %edi, %edi; jnz 1f; xor %ebp, %ebp;"
                 "1: pop %rbp; .cfi_def_cfa rsp, 8; ret",
         "10 0"},
        {"arm64", PUSH("x30") "cbz x0, 1f; bl g; 1: nop" POP("x30"), "12 0"},
        {"arm64", PUSH("x30") ".cfi_offset x30, -16; cbz x0, 1f; bl g; 1: nop" POP("x30"),
         "null 0"},
    };
    check_cases(cases, WK_COUNT(cases));
}

static void a_write_that_may_change_nothing_still_needs_a_rule(void **state)
{
    static const struct audit_case cases[] = {
        {"x64", PUSH_RBX "test %edi, %edi; cmovz %rsi, %rbx" POP_RBX, "7 0"},
        {"arm64", PUSH("x19") "cmp x0, 0; csel x19, x1, x19, eq" POP("x19"), "12 0"},
        {"arm64", PUSH("d8") "fcmp d0, d1; fcsel d8, d8, d1, eq" POP("d8"), "12 0"},
        {"arm64", PUSH("d8") "add v8.4s, v8.4s, v0.4s" POP("d8"), "8 0"},
        {"arm64", PUSH("d8") "fmadd d8, d0, d1, d8" POP("d8"), "8 0"},
        {"mips32", ".set noreorder; sw $16, ($sp); movz $16, $4, $5; lw $16, ($sp); jr $31; nop",
         "8 0"},
        {"s390x", "stg %r7, 56(%r15); ltr %r2, %r2; locgre %r7, %r3; lg %r7, 56(%r15); br %r14",
         "12 0"},
        {"x64",
         SET_RBP
         ".cfi_def_cfa_register rbp; push %rbx; .cfi_offset rbx, -24; pop %rbx; push %rdi" LEAVE,
         "7 0"},
    };
    check_cases(cases, WK_COUNT(cases));
}

/* The second way must not see what the first left in the scratch register. */
#define KEPT_IN(save, fork, restore, spoil, ret)                                                   \
    save ";" fork " 1f;" restore ";" spoil ";" ret "; 1:" restore ";" spoil ";" ret

static void a_value_may_be_kept_in_a_scratch_vector(void **state)
{
    static const struct audit_case cases[] = {
        {"x64",
         "movq %rbx, %xmm0; movaps %xmm0, %xmm1; .cfi_register rbx, xmm1; xor %ebx, %ebx; "
         "movq %xmm1, %rbx; ret",
         "null 0"},
        {"arm64",
         "mov v16.16b, v8.16b; .cfi_register d8, 80; movi v8.2d, 0; mov v8.16b, v16.16b; ret",
         "null 0"},
        {"arm64", KEPT_IN("fmov d16, d8", "cbz x0,", "fmov d8, d16", "movi v16.2d, 0", "ret"),
         "null 0"},
        {"arm",
         KEPT_IN("vmov.f64 d0, d8; cmp r0, #0", "beq", "vmov.f64 d8, d0", "vmov.f64 d0, d1",
                 "bx lr"),
         "null 0"},
        {"riscv64",
         KEPT_IN("fmv.d ft0, fs0", "beqz a0,", "fmv.d fs0, ft0", "fmv.d ft0, ft1", "ret"),
         "null 0"},
        {"ppc32", KEPT_IN("fmr 0, 31", "beq", "fmr 31, 0", "fmr 0, 1", "blr"), "null 0"},
        {"s390x", KEPT_IN("ldr %f0, %f8", "je", "ldr %f8, %f0", "ldr %f0, %f1", "br %r14"),
         "null 0"},
        {"arm64", PUSH("x30") ".cfi_offset x30, -16; mov x9, sp; strh w0, [x9, 6]" POP("x30"),
         "null 0"},
        {"x64", "test %edi, %edi; jz 1f; vmovq %rbx, %xmm1; vmovq %xmm1, %rbx; ret; 1: ret",
         "null 3"},
        {"arm64",
         "str x30, [x18], 8; .cfi_escape 0x10, 30, 2, 0x82, 0x78; bl g; ldr x30, [x18, -8]!;"
         ".cfi_restore x30; ret",
         "null 0"},
    };
    check_cases(cases, WK_COUNT(cases));
}

/* f's switch leaves for a fragment, if its value is out of range. */
static const char *findings_and_checked(const char *dispatch, int fragment_frame, const char *more)
{
    const char *source = scratch_file(
        "f.s",
        text_of(".globl f; .type f, @function; f: .cfi_startproc; push %%rax\n"
                ".cfi_def_cfa_offset 16; cmp $1, %%edi; ja 1f; %s\n"
                "pop %%rax; .cfi_def_cfa_offset 8; ret; .cfi_endproc; .size f, . - f\n"
                ".p2align 6; 1: .cfi_startproc; .cfi_def_cfa_offset %d; ud2; .cfi_endproc; %s\n",
                dispatch, fragment_frame, more));
    return query(text_of("audit %s", cross_compile("x64", source, "-shared -nostdlib")),
                 ".runs[0] | \"\\(.findings | length) \\([.coverage[].checked] | add)\"");
}

/* An empty fragment or function has the address of whatever follows it. */
static void what_is_empty_lends_its_frame_to_no_neighbour(void **state)
{
    assert_string_equal(findings_and_checked("jmp *%rsi", 16, ""), "0 7");
    assert_string_equal(findings_and_checked("jmp *%rsi", 48, ""), "0 6");
    assert_string_equal(findings_and_checked("clc", 48, ""), "1 7");
    const char *owner = ".globl g; .type g, @function; g: .cfi_startproc; sub $40, %rsp;"
                        ".cfi_def_cfa_offset 48; jmp 1b; .cfi_endproc; .size g, . - g";
    assert_string_equal(findings_and_checked("clc", 48, owner), "0 9");
    check_cases(&(struct audit_case){"x64", ".cfi_def_cfa_offset 48; ud2", "null 1"}, 1);
    check_cases(&(struct audit_case){"x64", ".cfi_def_cfa_offset 48; ret", "0 0"}, 1);
}

/* The case is first tried from the tail call before it, where only its jump to the fragment fails.
 */
static void a_fragment_shows_which_jump_leads_to_a_case(void **state)
{
    const char *source = scratch_file(
        "f.s",
        ".globl f; .type f, @function; f: .cfi_startproc; push %rax; .cfi_def_cfa_offset 16\n"
        "cmp $1, %edi; ja f.cold; jz 1f; jmp *%rsi; 1: pop %rax; .cfi_def_cfa_offset 8; jmp *%rdx\n"
        ".cfi_def_cfa_offset 16; cmp $1, %edi; ja f.cold; jmp *%rsi; .cfi_endproc; .size f, . - f\n"
        ".p2align 6; .type f.cold, @function; f.cold: .cfi_startproc; .cfi_def_cfa_offset 16\n"
        "ud2; .cfi_endproc; .size f.cold, . - f.cold\n");
    assert_command(text_of("audit %s", cross_compile("x64", source, "-c")), 0,
                   "11 of 11 instructions");
}

/* objdump puts a result first. Stores, and reductions to a scalar, are not at issue. */
static void sve_results_are_where_objdump_has_them(void **state)
{
    enum {
        WORDS = 40000
    };
    static uint32_t words[WORDS];
    struct wk_random random = {1};
    for (size_t i = 0; i < WORDS; i++)
        words[i] = ((uint32_t)wk_random_next(&random) & ~0x1e00001fU) | 0x04000008;
    const char *path = scratch_path("words");
    FILE *file = fopen(path, "wb");
    assert_int_equal(fwrite(words, sizeof words, 1, file), 1);
    fclose(file);
    need_program("aarch64-linux-gnu-objdump");
    const char *kinds = must_run(
        "aarch64-linux-gnu-objdump -D -b binary -m aarch64 %s | awk -F'\\t' 'NF > 2 { printf "
        "\"%%s\", "
        "$3 ~ /^(st|\\.inst)/ || $4 ~ /^[bhsdqv]8/ ? \"-\" : $4 ~ /^[{]?z8/ ? \"z\" : \"o\" }'",
        path);
    assert_int_equal(strlen(kinds), WORDS);
    assert_non_null(strchr(kinds, 'z'));
    for (size_t i = 0; i < WORDS; i++) {
        struct wk_stand_in stand_in = {0};
        wk_arm64_decode((const uint8_t *)&words[i], 0, &stand_in);
        const bool writes = stand_in.clobbered_wide ||
                            (stand_in.has_effect && stand_in.effect.kind == WK_EFFECT_LOAD);
        if (kinds[i] != '-' && writes != (kinds[i] == 'z'))
            fail_msg("%08x is taken %sto write z8", words[i], writes ? "" : "not ");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_rule_must_hold_on_each_way_into_a_join),
        cmocka_unit_test(a_write_that_may_change_nothing_still_needs_a_rule),
        cmocka_unit_test(a_value_may_be_kept_in_a_scratch_vector),
        cmocka_unit_test(what_is_empty_lends_its_frame_to_no_neighbour),
        cmocka_unit_test(a_fragment_shows_which_jump_leads_to_a_case),
        cmocka_unit_test(sve_results_are_where_objdump_has_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
