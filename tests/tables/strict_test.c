/* What the strict walker makes of rules that are wrong in less plain ways, on every target. */
#include "arch/arch.h"
#include "base/names.h"
#include "support/outside.h"
#include "support/walkers.h"

#include <dwarf.h>

struct syntax {
    const char *prefix; /* of the targets' names */
    const char *start;
    const char *nop;
    const char *ret;
};

static const struct syntax syntaxes[] = {
    {"arm64", "", "nop", "ret"},
    {"arm", ".syntax unified\n.fpu vfpv3\n.arm", "nop", "bx lr"},
    {"thumb", ".syntax unified\n.fpu vfpv3\n.thumb", "nop", "bx lr"},
    {"ppc", "", "nop", "blr"},
    {"mips", ".set noreorder", "nop", "jr $31\nnop"},
    {"s390x", "", "nopr", "br %r14"},
    {"", "", "nop", "ret"},
};

static const struct syntax *syntax_of(const char *arch)
{
    const struct syntax *syntax = syntaxes;
    while (strncmp(arch, syntax->prefix, strlen(syntax->prefix)) != 0)
        syntax++;
    return syntax;
}

/* `body` and a return, as the function f. It may call g, which only returns. */
static char *object_of(const char *arch, const char *body)
{
    const struct syntax *syntax = syntax_of(arch);
    const char *source = text_of(
        "%s\n.text\n.globl f\n.type f,%%function\nf: .cfi_startproc\n%s\n%s\n.cfi_endproc\n"
        ".size f,.-f\n.type g,%%function\ng: .cfi_startproc\n%s\n.cfi_endproc\n.size g,.-g\n",
        syntax->start, body, syntax->ret, syntax->ret);
    return compile_with(cross_compiler_for(arch)->gcc,
                        text_of("-c %s", scratch_file("f.s", source)));
}

/* How many instructions of f and g get each verdict but `exact`: "truncated 1, wrong-register 2".
 */
static char *faults_of(const char *object)
{
    const json_t *run = outcome_of("%s --call f --only f,g", object).run;
    assert_string_equal(string_in(run, "status"), "complete");
    assert_true(number_in(run, "checked") > 0);
    char *text = text_of("%s", "");
    for (size_t i = 0; i < WK_VERDICT_COUNT; i++) {
        const int64_t count = verdicts_in(run, wk_verdict_names[i]);
        if (count && i != WK_EXACT)
            text = text_of("%s%s%s %d", text, *text ? ", " : "", wk_verdict_names[i], (int)count);
    }
    return text;
}

static void expect_faults(const char *arch, const char *body, const char *expected)
{
    const char *found = faults_of(object_of(arch, body));
    if (strcmp(found, expected) != 0)
        fail_msg("%s: '%s', not '%s', for\n%s", arch, found, expected, body);
}

/* One instruction under each of five rules for the column that cannot be evaluated, and one under
 * `undefined`. The register never changes. */
static char *under_bad_rules(const char *arch, int32_t column)
{
    const char *escape = column < 128 ? text_of(".cfi_escape %d,%d", DW_CFA_expression, column)
                                      : text_of(".cfi_escape %d,%d,%d", DW_CFA_expression,
                                                column % 128 + 128, column / 128);
    const char *const rules[] = {
        text_of(".cfi_offset %d,-0x8000000", column),
        text_of(".cfi_register %d,2000", column),
        text_of("%s,1,0xff", escape),
        text_of("%s,2,%d,%d", escape, DW_OP_lit0, DW_OP_deref),
        text_of("%s,3,%d,0xff,0x7f", escape, DW_OP_bregx),
        text_of(".cfi_undefined %d", column),
    };
    char *body = text_of("%s", syntax_of(arch)->nop);
    for (size_t i = 0; i < WK_COUNT(rules); i++)
        body = text_of("%s\n%s\n%s", body, rules[i], syntax_of(arch)->nop);
    return text_of("%s\n.cfi_restore %d\n", body, column);
}

static void a_rule_that_cannot_be_evaluated_is_wrong(void **state)
{
    for (const struct cross_compiler *each = cross_compilers; each->arch; each++) {
        const struct wk_arch *arch = wk_arch_named(each->arch);
        const struct wk_target *target = &arch->target;
        expect_faults(each->arch,
                      text_of("%s%s%s", under_bad_rules(each->arch, target->saved[0]),
                              under_bad_rules(each->arch, arch->temporaries[0]),
                              target->other_count
                                  ? under_bad_rules(each->arch, target->others[0].number)
                                  : ""),
                      target->other_count ? "truncated 5, wrong-register 10"
                                          : "truncated 5, wrong-register 5");
    }
}

static void a_rule_that_needs_an_undefined_register_is_not_wrong(void **state)
{
    const char *source = ".globl f\n.type f,@function\nf: .cfi_startproc\npush %rax\n"
                         ".cfi_def_cfa_offset 16\n.cfi_register rbx,r12\n"
                         ".byte 0xe8\n.long g-.-4\n.cfi_restore rbx\npop %rax\n"
                         ".cfi_def_cfa_offset 8\nret\n.cfi_endproc\n.size f,.-f\n"
                         ".type g,@function\ng: .cfi_startproc\n.cfi_undefined r12\nnop\n"
                         ".cfi_restore r12\nret\n.cfi_endproc\n.size g,.-g\n";
    const char *object = compile_with("gcc", text_of("-c %s", scratch_file("f.s", source)));
    /* f's rule is wrong at its call and at g's return, but at g's nop nothing shows it. */
    assert_string_equal(faults_of(object), "wrong-register 2");
}

static void the_link_register_holds_nothing_across_a_call(void **state)
{
    expect_faults("arm64",
                  "str x30,[sp,-16]!\n.cfi_def_cfa_offset 16\n.cfi_offset x30,-16\nmov x30,x19\n"
                  ".cfi_register x19,x30\nbl g\n.cfi_restore x19\nldr x30,[sp],16\n"
                  ".cfi_def_cfa_offset 0\n.cfi_restore x30",
                  "wrong-register 1");
}

static void a_new_register_after_an_expression_keeps_the_old_offset(void **state)
{
    for (const struct cross_compiler *each = cross_compilers; each->arch; each++) {
        const struct wk_target *target = &wk_arch_named(each->arch)->target;
        const int32_t offset =
            target->link == WK_REG_NONE ? (int32_t)target->word_size : target->cfa_offset;
        const char *nop = syntax_of(each->arch)->nop;
        /* With an offset of 64 the last nop is wrong, which shows that the offset is kept. */
        for (int32_t error = 0; error <= 64; error += 64) {
            const char *body = text_of(
                ".cfi_def_cfa_offset %d\n.cfi_escape %d,5,%d,0,%d,%d,%d\n%s\n"
                ".cfi_def_cfa_register %d\n%s\n.cfi_def_cfa %d,%d",
                offset + error, DW_CFA_def_cfa_expression, DW_OP_breg0 + target->sp, DW_OP_const1u,
                offset, DW_OP_plus, nop, target->sp, nop, target->sp, offset);
            const char *faults = faults_of(object_of(each->arch, body));
            assert_true(error ? strcmp(strrchr(text_of(" %s", faults), ' '), " 1") == 0 : !*faults);
        }
    }
}

/* A function that saves a register, changes it, calls g and restores it. */
struct save {
    const char *arch;
    const char *before; /* up to the save */
    const char *right;
    const char *misplaced;
    const char
        *during; /* changes the register, calls, and reloads it: `wrong` steps see it changed */
    const char *after;
    int wrong;
};

#define ARM_SAVE(arch, right, misplaced)                                                           \
    {                                                                                              \
        arch,                                                                                      \
            "push {r4,lr}\n.cfi_def_cfa_offset 8\n.cfi_offset lr,-4\nvpush {d9}\n"                 \
            ".cfi_def_cfa_offset 16",                                                              \
            right, misplaced, "vmov.f64 d9,#3.0\nbl g\nvldr d9,[sp]",                              \
            "ldr lr,[sp,#12]\nadd sp,#16\n.cfi_def_cfa_offset 0", 3                                \
    }
#define RISCV_SAVE(arch, store, load)                                                              \
    {                                                                                              \
        arch,                                                                                      \
            "addi sp,sp,-32\n.cfi_def_cfa_offset 32\n" store " ra,24(sp)\n.cfi_offset ra,-8\n"     \
            "fsd fs3,8(sp)",                                                                       \
            ".cfi_offset 51,-24", ".cfi_offset 51,-20", "fcvt.d.w fs3,sp\njal g\nfld fs3,8(sp)",   \
            load " ra,24(sp)\naddi sp,sp,32\n.cfi_def_cfa_offset 0", 3                             \
    }
#define PPC_SAVE(save, right, misplaced, change, reload, wrong)                                    \
    {                                                                                              \
        "ppc32",                                                                                   \
            ".machine altivec\nstwu 1,-48(1)\n.cfi_def_cfa_offset 48\nmflr 0\nstw 0,52(1)\n"       \
            ".cfi_offset 65,4\n" save,                                                             \
            right, misplaced, change "\nbl g\n" reload,                                            \
            "lwz 0,52(1)\nmtlr 0\naddi 1,1,48\n.cfi_def_cfa_offset 0", wrong                       \
    }

static const struct save saves[] = {
    {"arm64", "str x30,[sp,-32]!\n.cfi_def_cfa_offset 32\n.cfi_offset x30,-32\nstr d15,[sp,8]",
     ".cfi_offset d15,-24", ".cfi_offset d15,-32", "fmov d15,3.0\nbl g\nldr d15,[sp,8]",
     "ldr x30,[sp],32\n.cfi_def_cfa_offset 0", 3},
    ARM_SAVE("arm", ".cfi_offset 265,-16", ".cfi_offset 265,-12"),
    ARM_SAVE("thumb", ".cfi_offset 82,-16\n.cfi_offset 83,-12",
             ".cfi_offset 82,-16\n.cfi_offset 83,-4"),
    RISCV_SAVE("riscv32", "sw", "lw"),
    RISCV_SAVE("riscv64", "sd", "ld"),
    {"s390x",
     "stg %r14,112(%r15)\n.cfi_offset 14,-48\naghi %r15,-168\n.cfi_def_cfa_offset 328\n"
     "std %f10,160(%r15)",
     ".cfi_offset 25,-168", ".cfi_offset 25,-48", "ldgr %f10,%r15\nbrasl %r14,g\nld %f10,160(%r15)",
     "lg %r14,280(%r15)\naghi %r15,168\n.cfi_def_cfa_offset 160", 3},
    /* Both the call and g's return have a delay slot. */
    {"mips32",
     "addiu $sp,-32\n.cfi_def_cfa_offset 32\nsw $31,28($sp)\n.cfi_offset 31,-4\nsdc1 $f22,16($sp)",
     ".cfi_offset 54,-12\n.cfi_offset 55,-16", ".cfi_offset 54,-4\n.cfi_offset 55,-16",
     "mtc1 $sp,$f22\nbal g\nnop\nldc1 $f22,16($sp)",
     "lw $31,28($sp)\naddiu $sp,32\n.cfi_def_cfa_offset 0", 5},
    PPC_SAVE("stfd 20,16(1)", ".cfi_offset 52,-32", ".cfi_offset 52,0", "lfd 20,0(1)",
             "lfd 20,16(1)", 3),
    PPC_SAVE("li 9,16\nstvx 25,1,9", ".cfi_offset 102,-32", ".cfi_offset 102,-40", "vspltisb 25,5",
             "lvx 25,1,9", 3),
    PPC_SAVE("mfcr 12\nstw 12,16(1)\nnot 11,12\nstw 11,20(1)", ".cfi_offset 70,-32",
             ".cfi_offset 70,-28", "crnot 13,13", "mtcrf 0x38,12", 3),
    PPC_SAVE("mfcr 12\nstw 12,16(1)\nnot 11,12\nstw 11,20(1)", ".cfi_offset 72,-32",
             ".cfi_offset 72,-28", "crnot 17,17", "mtcrf 0x38,12", 3),
    PPC_SAVE("mfcr 12\nnot 11,12", ".cfi_register 70,12", ".cfi_register 70,11", "crnot 9,9",
             "mtcrf 0x38,12", 3),
};

static void expect_under(const struct save *save, const char *rule, int wrong)
{
    expect_faults(save->arch,
                  text_of("%s\n.cfi_remember_state\n%s\n%s\n.cfi_restore_state\n%s", save->before,
                          rule, save->during, save->after),
                  wrong ? text_of("wrong-register %d", wrong) : "");
}

/* A misplaced rule is wrong one step sooner than a missing one: before the register changes. */
static void other_registers_are_recovered(void **state)
{
    for (const struct save *save = saves; save < saves + WK_COUNT(saves); save++) {
        expect_under(save, save->right, 0);
        expect_under(save, "", save->wrong);
        expect_under(save, save->misplaced, save->wrong + 1);
    }
}

static void a_value_can_wait_in_a_register_of_another_kind(void **state)
{
    static const char *const moves[][5] = {
        {"x64", "movq %rbx,%xmm1", "3,18", "not %rbx\nmovq %xmm1,%rbx", "3,19"},
        {"arm64", "fmov d16,x19", "19,80", "mvn x19,x19\nfmov x19,d16", "19,72"},
        {"arm64", "fmov x9,d8", "72,9", "fmov d8,3.0\nfmov d8,x9", "72,19"},
        {"arm", "vmov r2,s17", "81,2", "vmov s17,lr\nvmov s17,r2", "81,4"},
        {"riscv64", "fmv.d.x ft0,s1", "9,32", "not s1,s1\nfmv.x.d s1,ft0", "9,40"},
        {"s390x", "ldgr %f2,%r6", "6,17", "lgr %r6,%r15\nlgdr %r6,%f2", "6,24"},
    };
    for (size_t i = 0; i < WK_COUNT(moves); i++)
        for (size_t is_wrong = 0; is_wrong < 2; is_wrong++)
            expect_faults(moves[i][0],
                          text_of("%s\n.cfi_register %s\n%s\n.cfi_restore %d", moves[i][1],
                                  moves[i][is_wrong ? 4 : 2], moves[i][3], atoi(moves[i][2])),
                          is_wrong ? "wrong-register 2" : "");
}

static void exidx_recovers_doubles(void **state)
{
    static const char *const rules[][2] = {
        {".vsave {d8-d9}", ""},
        {".unwind_raw 16,0xd1", ""},
        {".pad #16", "wrong-register 1"},
        {".vsave {d9-d10}", "wrong-register 1"},
    };
    for (size_t i = 0; i < WK_COUNT(rules); i++) {
        const char *source = text_of(
            ".fpu vfpv3\n.globl f\n.type f,%%function\nf: .fnstart\npush {r4,lr}\n.save {r4,lr}\n"
            "vpush {d8-d9}\n%s\nvmov.f64 d9,#3.0\nbl g\nvpop {d8-d9}\npop {r4,pc}\n.fnend\n"
            ".size f,.-f\n.type g,%%function\ng: .fnstart\nbx lr\n.fnend\n.size g,.-g\n",
            rules[i][0]);
        const char *object =
            compile_with("arm-linux-gnueabihf-gcc", text_of("-c %s", scratch_file("f.s", source)));
        assert_string_equal(
            query(
                text_of("run %s --call f --only g --walker exidx", object),
                ".runs[0] | [.checked, .verdicts.exact // 0, .verdicts[\"wrong-register\"] // 0]"),
            *rules[i][1] ? "[1,0,1]" : "[1,1,0]");
    }
}

/* Each level has another sp, so among 600 signatures a few are all zeros. */
static char *signed_recursion(char key, const char *before, const char *signs, const char *accepts)
{
    return object_of(
        "arm64", text_of("%s\n%s\npaci%csp\n%s\nstr x30,[sp,-16]!\n.cfi_def_cfa_offset 16\n"
                         ".cfi_offset x30,-16\nsubs x0,x0,1\nb.eq 1f\nbl f\n1: ldr x30,[sp],16\n"
                         ".cfi_def_cfa_offset 0\n.cfi_restore x30\nauti%csp\n%s",
                         key == 'b' ? ".cfi_b_key_frame" : "", before, key, signs, key, accepts));
}

static int64_t wrong_frames(const char *object)
{
    need_program("jq");
    return atoi(must_run(
        WALKCHECK " run %s --format json --call f --only f -- 600 | jq '.runs[0] | "
                  "(.checked - .verdicts.exact) as $faults | "
                  "if $faults == (.verdicts[\"wrong-frame\"] // 0) then $faults else -1 end'",
        object));
}

static void the_signing_state_is_checked_both_ways(void **state)
{
    const char *negate = ".cfi_negate_ra_state";
    assert_int_equal(wrong_frames(signed_recursion('a', "", negate, negate)), 0);
    assert_int_equal(wrong_frames(signed_recursion('b', "", negate, negate)), 0);
    /* DW_CFA_val_expression for RA_SIGN_STATE, with DW_OP_lit1 and then DW_OP_lit0. */
    assert_int_equal(wrong_frames(signed_recursion('a', "", ".cfi_escape 0x16,34,1,0x31",
                                                   ".cfi_escape 0x16,34,1,0x30")),
                     0);
    /* One step on each level is wrong, except where the signature is all zeros. */
    assert_in_range(wrong_frames(signed_recursion('a', negate, "", negate)), 580, 599);
    assert_in_range(wrong_frames(signed_recursion('b', "", negate, "")), 580, 599);
    assert_true(wrong_frames(signed_recursion('a', "", "", "")) > 600 * 6);
}

/* The discarded section has an entry for every four bytes, and reaches past the live code. */
static void expect_only_live_entries(const char *arch, const char *linker)
{
    const struct syntax *syntax = syntax_of(arch);
    const char *source = text_of(
        "%s\n.cfi_sections .debug_frame\n.section .text.dead,\"ax\"\n.rept 1500\n.cfi_startproc\n"
        ".cfi_def_cfa_offset 800\n.skip 4\n.cfi_endproc\n.endr\n.text\n.globl f,bare\n"
        ".type f,%%function\nf: .cfi_startproc\n.rept 8\n%s\n.endr\n%s\n.cfi_endproc\n.size f,.-f\n"
        ".section .text.large,\"ax\"\n.cfi_startproc\n.skip 0x30000\n.cfi_endproc\n"
        ".section .text.bare,\"ax\"\n.type bare,%%function\nbare: %s\n.size bare,.-bare\n",
        syntax->start, syntax->nop, syntax->ret, syntax->ret);
    const char *program = compile_with(
        cross_compiler_for(arch)->gcc,
        text_of("-fPIE -pie -fuse-ld=%s -Wl,--gc-sections,-z,noexecstack %s %s", linker,
                scratch_file("gc.s", source),
                scratch_file("main.c",
                             "void f(void), bare(void);\nint main(void) { f(); bare(); }\n")));
    assert_int_equal(outcome_of("%s --within f", program).status, 0);
    const json_t *findings =
        json_object_get(outcome_of("%s --within bare", program).run, "findings");
    assert_string_equal(string_in(json_array_get(findings, 0), "declared-rule"), "no entry");
}

static void entries_of_discarded_code_are_passed_over(void **state)
{
    for (const struct cross_compiler *each = cross_compilers; each->arch; each++)
        if (each->qemu)
            expect_only_live_entries(each->arch, "bfd");
    need_program("ld.gold");
    expect_only_live_entries("x64", "gold");
}

/* Past the signal's trampoline comes the frame at pc 0, which has no table. */
static void an_interrupted_pc_of_zero_is_a_frame(void **state)
{
    const char *source = scratch_file(
        "null.c", "#include <signal.h>\n#include <unistd.h>\nvoid (*volatile nothing)(void);\n"
                  "void handler(int number) { _exit(0); }\n"
                  "int main(void) { signal(SIGSEGV, handler); nothing(); return 1; }\n");
    static const char *const targets[] = {"ia32",  "x64",    "arm64", "riscv64",
                                          "ppc32", "mips32", "s390x"};
    for (size_t i = 0; i < WK_COUNT(targets); i++) {
        const char *program =
            compile_with(cross_compiler_for(targets[i])->gcc,
                         text_of("-O2 -static -fasynchronous-unwind-tables %s", source));
        const json_t *run = outcome_of("%s --within main --only handler", program).run;
        const char *findings = findings_in(run);
        assert_true(number_in(run, "checked") > 0);
        if (strstr(findings, "restore") || strstr(findings, "sigreturn"))
            fail_msg("%s: %s", targets[i], findings);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_rule_that_cannot_be_evaluated_is_wrong),
        cmocka_unit_test(a_rule_that_needs_an_undefined_register_is_not_wrong),
        cmocka_unit_test(the_link_register_holds_nothing_across_a_call),
        cmocka_unit_test(a_new_register_after_an_expression_keeps_the_old_offset),
        cmocka_unit_test(other_registers_are_recovered),
        cmocka_unit_test(a_value_can_wait_in_a_register_of_another_kind),
        cmocka_unit_test(exidx_recovers_doubles),
        cmocka_unit_test(the_signing_state_is_checked_both_ways),
        cmocka_unit_test(an_interrupted_pc_of_zero_is_a_frame),
        cmocka_unit_test(entries_of_discarded_code_are_passed_over),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
