#include "base/alloc.h"
#include "base/random.h"
#include "judge/search.h"
#include "support/test.h"

static size_t find_plainly(struct wk_pcs wanted, struct wk_pcs list, bool may_overhang)
{
    for (size_t start = 0; start < list.count; start++) {
        bool fits = may_overhang || start + wanted.count <= list.count;
        for (size_t i = 0; i < wanted.count && start + i < list.count; i++)
            fits &= wanted.items[i] == list.items[start + i];
        if (fits)
            return start;
    }
    return WK_NOWHERE;
}

static struct wk_pcs draw(struct wk_random *dice, uint64_t *items, size_t count, uint64_t kinds)
{
    for (size_t i = 0; i < count; i++)
        items[i] = wk_random_below(dice, kinds);
    return (struct wk_pcs){items, count};
}

static void it_finds_what_trying_every_place_finds(void **state)
{
    struct wk_random dice = {1};
    size_t found = 0;
    const size_t trials = 100000;
    for (size_t trial = 0; trial < trials; trial++) {
        uint64_t few[9];
        uint64_t many[40];
        const uint64_t kinds = 1 + wk_random_below(&dice, 3);
        const struct wk_pcs wanted = draw(&dice, few, 1 + trial % WK_COUNT(few), kinds);
        const struct wk_pcs list = draw(&dice, many, wk_random_below(&dice, WK_COUNT(many)), kinds);
        const size_t expected = find_plainly(wanted, list, trial & 1);
        assert_int_equal(wk_pcs_find(wanted, list, trial & 1), expected);
        found += expected != WK_NOWHERE;
    }
    assert_in_range(found, trials / 10, trials - trials / 10);
}

/* Trying every place would take a million million steps. */
static void a_recursion_is_passed_once(void **state)
{
    const size_t half = 1000000;
    uint64_t *pcs = wk_zalloc(2 * half + 1, sizeof *pcs);
    pcs[2 * half] = 1;
    const struct wk_pcs all = {pcs, 2 * half + 1};
    assert_int_equal(wk_pcs_find(wk_pcs_from(all, half), all, false), half);
    assert_int_equal(wk_pcs_find(wk_pcs_from(all, half), (struct wk_pcs){pcs, 2 * half}, false),
                     WK_NOWHERE);
    free(pcs);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_finds_what_trying_every_place_finds),
        cmocka_unit_test(a_recursion_is_passed_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
