/* `cfi` on tables that compilers seldom write. */
#include "builtin.h"
#include "result/run.h"
#include "support/guests.h"
#include "support/walkers.h"

#include <dwarf.h>

/* main runs `body`, which may call `probe`, with rbx set to something of its caller's own. */
static const char *x64_guest(const char *body)
{
    return guest_from_assembly("x64",
                               text_of("func main\n push %%rbx\n.cfi_adjust_cfa_offset 8\n"
                                       ".cfi_offset rbx,-16\n mov $0x1234,%%ebx\n call f\n"
                                       "pop %%rbx\n.cfi_adjust_cfa_offset -8\n.cfi_restore rbx\n"
                                       "ret\nendfunc main\nfunc f\n%s\nendfunc f\n",
                                       body));
}

static uint64_t faults(const char *guest)
{
    struct wk_run *run = check_guest(guest, wk_builtin_named("cfi"), (struct wk_settings){0});
    assert_int_equal(run->status, WK_RUN_COMPLETE);
    assert_int_equal(run->verdicts[WK_HANG] + run->verdicts[WK_DECLINED], 0);
    const uint64_t count = wk_run_faults(run);
    wk_run_destroy(run);
    return count;
}

#define OPS(...)                                                                                   \
    {                                                                                              \
        sizeof((const uint8_t[]){__VA_ARGS__}),                                                    \
        {                                                                                          \
            __VA_ARGS__                                                                            \
        }                                                                                          \
    }
#define LIT(n) (DW_OP_lit0 + (n))

struct expression {
    size_t size;
    uint8_t bytes[16];
};

/* One instruction for each expression, under the rule CFA = rsp + its value. */
static char *under_expressions(const struct expression *expressions, size_t count)
{
    char *body = text_of("%s", "");
    for (size_t i = 0; i < count; i++) {
        body = text_of("%s.cfi_escape %d,%zu", body, DW_CFA_def_cfa_expression,
                       expressions[i].size + 3);
        for (size_t j = 0; j < expressions[i].size; j++)
            body = text_of("%s,%d", body, expressions[i].bytes[j]);
        body = text_of("%s,%d,0,%d\nnop\n", body, DW_OP_breg7, DW_OP_plus);
    }
    return text_of("%s.cfi_def_cfa rsp,8\nret", body);
}

static void every_operation_computes_its_value(void **state)
{
    static const struct expression eights[] = {
        OPS(DW_OP_const1u, 8),
        OPS(DW_OP_const1s, 0xf8, DW_OP_neg),
        OPS(DW_OP_const2s, 0xf8, 0xff, DW_OP_abs),
        OPS(DW_OP_consts, 0x77, DW_OP_not),
        OPS(LIT(11), LIT(3), DW_OP_minus),
        OPS(LIT(2), LIT(4), DW_OP_mul),
        OPS(LIT(17), DW_OP_neg, LIT(2), DW_OP_neg, DW_OP_div),
        OPS(LIT(26), LIT(9), DW_OP_mod),
        OPS(LIT(12), LIT(10), DW_OP_and),
        OPS(LIT(8), DW_OP_dup, DW_OP_or),
        OPS(LIT(13), LIT(5), DW_OP_xor),
        OPS(LIT(1), LIT(3), DW_OP_shl),
        OPS(LIT(16), LIT(1), DW_OP_shr),
        OPS(LIT(16), DW_OP_neg, LIT(1), DW_OP_shra, DW_OP_neg),
        OPS(LIT(3), LIT(11), DW_OP_swap, DW_OP_minus),
        OPS(LIT(8), LIT(1), DW_OP_over),
        OPS(LIT(8), LIT(1), LIT(2), DW_OP_pick, 2),
        OPS(LIT(1), LIT(2), LIT(8), DW_OP_rot, DW_OP_drop, DW_OP_drop),
        OPS(LIT(1), DW_OP_neg, LIT(1), DW_OP_lt, DW_OP_plus_uconst, 7),
        OPS(LIT(1), LIT(1), DW_OP_le, DW_OP_plus_uconst, 7),
        OPS(LIT(1), LIT(1), DW_OP_gt, DW_OP_plus_uconst, 8),
        OPS(LIT(1), LIT(1), DW_OP_ge, DW_OP_plus_uconst, 7),
        OPS(LIT(1), LIT(2), DW_OP_eq, DW_OP_plus_uconst, 8),
        OPS(LIT(1), LIT(2), DW_OP_ne, DW_OP_plus_uconst, 7),
        OPS(LIT(8), DW_OP_skip, 1, 0, LIT(1), DW_OP_nop),
        OPS(LIT(0), LIT(0), DW_OP_bra, 1, 0, LIT(8)),
        /* Counts up to 8 in a loop. */
        OPS(LIT(0), DW_OP_plus_uconst, 1, DW_OP_dup, LIT(8), DW_OP_ne, DW_OP_bra, 0xf8, 0xff),
        /* The low byte of the instruction at rip is a nop's 0x90. */
        OPS(DW_OP_breg16, 0, DW_OP_deref_size, 1, DW_OP_const1u, 0x88, DW_OP_minus),
    };
    assert_int_equal(faults(x64_guest(under_expressions(eights, WK_COUNT(eights)))), 0);
}

static void a_bad_expression_ends_the_walk(void **state)
{
    static const struct expression bad[] = {
        OPS(DW_OP_drop, LIT(8)),
        OPS(LIT(8), LIT(0), DW_OP_div),
        OPS(LIT(8), LIT(0), DW_OP_mod),
        OPS(LIT(8), DW_OP_pick, 9),
        OPS(LIT(8), DW_OP_rot),
        OPS(LIT(8), DW_OP_deref),
        OPS(LIT(8), DW_OP_skip, 0xfd, 0xff),
        OPS(LIT(8), DW_OP_dup, DW_OP_skip, 0xfc, 0xff),
        OPS(DW_OP_bregx, 99, 8),
    };
    assert_int_equal(faults(x64_guest(under_expressions(bad, WK_COUNT(bad)))), WK_COUNT(bad));
}

static void an_undefined_register_is_not_claimed(void **state)
{
    const char *format = "mov %%rbx,%%r8\n%s\nxor %%ebx,%%ebx\nmov %%r8,%%rbx\nret";
    assert_int_equal(faults(x64_guest(text_of(format, ""))), 1);
    assert_int_equal(faults(x64_guest(text_of(format, ".cfi_undefined rbx"))), 0);
    assert_int_equal(faults(x64_guest(text_of(format, ".cfi_register rbx,r8"))), 0);
}

static void a_value_in_a_vector_register_is_no_fault(void **state)
{
    const char *guest = guest_from_assembly(
        "x64",
        "func main\npush %rbp\n.cfi_def_cfa_offset 16\n.cfi_offset rbp,-16\nmov %rsp,%rbp\n"
        ".cfi_def_cfa_register rbp\ncall f\npop %rbp\n.cfi_def_cfa rsp,8\nret\nendfunc main\n"
        "func f\nmovq %rbp,%xmm0\n.cfi_register rbp,17\nxor %ebp,%ebp\nmovq %xmm0,%rbp\n"
        ".cfi_restore rbp\nret\nendfunc f");
    assert_string_equal(findings_of(guest), "");
    assert_int_equal(faults(guest), 0);
}

static void scratch_registers_are_carried_across_calls(void **state)
{
    assert_int_equal(faults(x64_guest("pop %r9\n.cfi_def_cfa_offset 0\n.cfi_register rip,r9\n"
                                      "call probe\npush %r9\n.cfi_def_cfa_offset 8\n"
                                      ".cfi_offset rip,-8\nret")),
                     0);
    assert_int_equal(faults(guest_from_assembly("arm64", "func main\nmov x15,x30\n"
                                                         ".cfi_register x30,x15\nbl probe\n"
                                                         "ret x15\nendfunc main")),
                     0);
}

static void the_link_register_is_lost_in_a_caller(void **state)
{
    /* With no rule for x30 the walk must stop at main, not repeat it as sp rises. */
    const char *guest = guest_from_assembly(
        "arm64", "func main\nstr x30,[sp,-16]!\n.cfi_def_cfa_offset 16\nbl probe\n"
                 ".cfi_offset x30,-16\nldr x30,[sp],16\n.cfi_def_cfa_offset 0\n.cfi_restore x30\n"
                 "ret\nendfunc main");
    assert_string_equal(findings_of(guest), "main+0x4 truncated\n");
    assert_string_equal(advice_in(guest, "main"), "table: ra = x30 -> ra = [CFA-16]\n");
}

static void a_table_that_leads_in_circles_is_no_hang(void **state)
{
    assert_int_equal(faults(x64_guest("lea 1f(%rip),%rax\n.cfi_register rip,rax\n"
                                      "nop\n1: .cfi_restore rip\nret")),
                     1);
    assert_int_equal(faults(x64_guest("lea 1f(%rip),%rax\nmov %rax,-8(%rsp)\n"
                                      ".cfi_def_cfa_offset 0\nnop\n1: .cfi_def_cfa_offset 8\nret")),
                     1);
}

static void debug_frame_serves_as_well(void **state)
{
    for (int compressed = 0; compressed < 2; compressed++) {
        const char *program = compile_with(
            "gcc", text_of("-O2 -g %s -fno-asynchronous-unwind-tables -static -DROUNDS=1 "
                           "corpora/programs/workload.c",
                           compressed ? "-gz" : ""));
        assert_string_equal(findings_of(text_of("%s --within main", program)), "");
    }
}

static void there_is_no_fallback_to_frame_pointers(void **state)
{
    const char *program =
        compile_with("gcc", "-O0 -fno-asynchronous-unwind-tables -static -DROUNDS=1 "
                            "corpora/programs/workload.c");
    assert_string_equal(query(text_of("run %s --within main", program),
                              ".runs[0] | .checked > 100 and .verdicts.truncated == .checked"),
                        "true");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_operation_computes_its_value),
        cmocka_unit_test(a_bad_expression_ends_the_walk),
        cmocka_unit_test(an_undefined_register_is_not_claimed),
        cmocka_unit_test(a_value_in_a_vector_register_is_no_fault),
        cmocka_unit_test(scratch_registers_are_carried_across_calls),
        cmocka_unit_test(the_link_register_is_lost_in_a_caller),
        cmocka_unit_test(a_table_that_leads_in_circles_is_no_hang),
        cmocka_unit_test(debug_frame_serves_as_well),
        cmocka_unit_test(there_is_no_fallback_to_frame_pointers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
