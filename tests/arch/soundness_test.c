/* Every port passes the checks that `walkcheck port` makes of a descriptor. */
#include "support/test.h"

#include "port/op_case.h"
#include "port/soundness.h"

static void check_operations(const struct wk_arch *arch, struct wk_item *item)
{
    wk_check_operations(arch, 1, 300, item);
}

static void assert_every_port_passes(void (*check)(const struct wk_arch *, struct wk_item *),
                                     uint64_t least)
{
    size_t gaps = 0;
    for (size_t i = 0; i < wk_arch_count(); i++) {
        struct wk_item item = {0};
        check(wk_arch_at(i), &item);
        WK_EACH (gap, &item.gaps)
            print_error("%s: %s\n", wk_arch_at(i)->target.name, gap->text);
        gaps += item.gaps.count;
        assert_true(item.gaps.count || item.checked >= least);
        wk_item_clear(&item);
    }
    assert_int_equal(gaps, 0);
}

static void register_tables_agree_with_unicorn_and_libdw(void **state)
{
    assert_every_port_passes(wk_check_registers, 10);
}

static void operations_do_what_they_state(void **state)
{
    assert_every_port_passes(check_operations, 5000);
}

static void samples_are_classified(void **state)
{
    assert_every_port_passes(wk_check_samples, 12);
}

static void classifiers_agree_with_execution(void **state)
{
    for (size_t i = 0; i < wk_arch_count(); i++) {
        struct wk_item item = {0};
        wk_check_encodings(wk_arch_at(i), 2, 20000, &item);
        if (item.gaps.count)
            fail_msg("%s: %s", wk_arch_at(i)->target.name, item.gaps.items[0].text);
        assert_true(item.checked > 3000);
        wk_item_clear(&item);
    }
}

/* Saying nothing is always sound, but makes the judge read those registers at every step. */
static void common_code_is_said_to_keep_the_other_registers(void **state)
{
    static const char *const cases[][3] = {
        {"arm", "vadd.f64 d0, d8, d9", "090b38ee"},
        {"arm", "vpush {d8-d15}", "108b2ded"},
        {"arm", "vld1.8 {d16, d17}, [r0]", "0f0a60f4"},
        {"thumb", "vmul.f32 s0, s16, s17", "28ee280a"},
        {"thumb", "vadd.i32 q8, q4, q5", "68ef4a08"},
        {"arm64", "fmadd d0, d8, d9, d10", "0029491f"},
        {"arm64", "stp d8, d9, [sp]", "e827006d"},
        {"arm64", "ldp q0, q1, [x0]", "000440ad"},
        {"arm64", "paciasp", "3f2303d5"},
        {"riscv64", "fadd.d fa0, fs0, fs1", "53759402"},
        {"riscv64", "feq.d s0, fa0, fa1", "5324b5a2"},
        {"ppc32", "fmul 1, 14, 15", "fc2e03f2"},
        {"ppc32", "cmpwi 7, 3, 0", "2f830000"},
        {"ppc32", "stfd 31, 8(1)", "dbe10008"},
        {"ppc32", "mflr 0", "7c0802a6"},
        {"mips32", "add.d $f0, $f20, $f22", "4636a000"},
        {"mips32", "sdc1 $f20, 8($sp)", "f7b40008"},
        {"s390x", "adbr %f0, %f8", "b31a0008"},
        {"s390x", "std %f8, 0(%r15)", "6080f000"},
        {"s390x", "lmg %r6, %r15, 48(%r15)", "eb6ff0300004"},
        {"s390x", "mvc 0(8,%r2), 0(%r3)", "d20720003000"},
    };
    for (size_t i = 0; i < WK_COUNT(cases); i++) {
        uint8_t bytes[WK_MAX_SAMPLE_BYTES];
        const size_t size = wk_sample_bytes(&(struct wk_sample){.hex = cases[i][2]}, bytes);
        if (!wk_arch_named(cases[i][0])->classify(bytes, size, size).preserves_others)
            fail_msg("%s: %s", cases[i][0], cases[i][1]);
    }
}

static void so_is_every_integer_operation(void **state)
{
    struct wk_random random = {3};
    for (size_t i = 0; i < 1000 * wk_arch_count(); i++) {
        struct wk_op_case trial = {.arch = wk_arch_at(i % wk_arch_count()),
                                   .op.kind = wk_random_below(&random, WK_OP_LOAD_FLOAT)};
        wk_op_case_choose(&trial, &random);
        struct wk_code code = {0};
        if (trial.op.kind != WK_OP_TRAP)
            trial.arch->emit(&code, &trial.op);
        WK_EACH (at, &code.instructions) {
            if (!trial.arch->classify(code.bytes.items + *at, code.bytes.count - *at, 1)
                     .preserves_others)
                fail_msg("%s: %s", trial.arch->target.name, wk_op_case_describe(&trial));
        }
        wk_code_clear(&code);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(register_tables_agree_with_unicorn_and_libdw),
        cmocka_unit_test(operations_do_what_they_state),
        cmocka_unit_test(samples_are_classified),
        cmocka_unit_test(classifiers_agree_with_execution),
        cmocka_unit_test(common_code_is_said_to_keep_the_other_registers),
        cmocka_unit_test(so_is_every_integer_operation),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
