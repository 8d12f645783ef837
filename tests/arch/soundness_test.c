/* Every port passes the checks that `walkcheck port` makes of a descriptor. */
#include "support/test.h"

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

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(register_tables_agree_with_unicorn_and_libdw),
        cmocka_unit_test(operations_do_what_they_state),
        cmocka_unit_test(samples_are_classified),
        cmocka_unit_test(classifiers_agree_with_execution),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
