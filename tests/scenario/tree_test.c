#include "scenario/corpus.h"
#include "support/scenarios.h"

static void assert_same_values(const struct wk_value *a, const struct wk_value *b)
{
    assert_memory_equal(a, b, WK_MAX_FIELDS * sizeof *a);
}

static void assert_same_block(const struct wk_block *a, const struct wk_block *b)
{
    assert_int_equal(a->count, b->count);
    for (size_t i = 0; i < a->count; i++) {
        assert_ptr_equal(a->items[i].form, b->items[i].form);
        assert_int_equal(a->items[i].after, b->items[i].after);
        assert_int_equal(a->items[i].times, b->items[i].times);
        assert_same_values(a->items[i].values, b->items[i].values);
        assert_same_block(&a->items[i].block, &b->items[i].block);
    }
}

/* Destroys the original. */
static void assert_round_trip(struct wk_scenario *original)
{
    struct wk_scenario *copy = wk_scenario_copy(original);
    char *text = wk_scenario_print(copy);
    wk_scenario_destroy(copy);
    struct wk_scenario *back = parsed(text);
    assert_ptr_equal(back->vocabulary, original->vocabulary);
    assert_same_values(back->common, original->common);
    assert_same_values(back->settings, original->settings);
    assert_int_equal(back->claims.count, original->claims.count);
    assert_int_equal(back->functions.count, original->functions.count);
    for (size_t i = 0; i < back->functions.count; i++) {
        assert_string_equal(back->functions.items[i].name, original->functions.items[i].name);
        assert_same_values(back->functions.items[i].values, original->functions.items[i].values);
        assert_same_block(&back->functions.items[i].body, &original->functions.items[i].body);
    }
    assert_string_equal(reprinted(text), text);
    free(text);
    wk_scenario_destroy(back);
    wk_scenario_destroy(original);
}

static void random_trees_of_every_runtime_survive_printing(void **state)
{
    struct wk_random random = {1};
    for (size_t runtime = 0; wk_vocabulary_at(runtime); runtime++)
        for (int i = 0; i < 300; i++)
            assert_round_trip(random_scenario(wk_vocabulary_at(runtime), &random));
}

static void the_corpus_is_its_files_and_survives_printing(void **state)
{
    assert_int_equal(wk_corpus_count, strtol(must_run("find corpora -name '*.wk' | wc -l"), 0, 10));
    for (const struct wk_corpus_file *file = wk_corpus; file < wk_corpus + wk_corpus_count;
         file++) {
        assert_ptr_equal(wk_corpus_named(file->name), file);
        assert_string_equal(file->text, must_run("cat %s", file->path));
        assert_int_equal(file->size, strlen(file->text));
        assert_round_trip(parsed(file->text));
    }
}

static void damaged_text_is_refused_or_survives_printing(void **state)
{
    static const char alphabet[] = " \n\r\t#=,\"&:+-019azAZ\xc3\xa9\xff";
    struct wk_random random = {2};
    int accepted = 0;
    for (int i = 0; i < 5000; i++) {
        const struct wk_corpus_file *file = &wk_corpus[wk_random_below(&random, wk_corpus_count)];
        const size_t size = file->size - wk_random_below(&random, 20);
        char *text = wk_copy(file->text, size);
        text[wk_random_below(&random, size)] = alphabet[wk_random_below(&random, sizeof alphabet)];
        struct wk_error error;
        struct wk_scenario *scenario = wk_scenario_parse("t.wk", text, size, &error);
        free(text);
        accepted += scenario != NULL;
        if (scenario)
            assert_round_trip(scenario);
        else
            assert_true(strncmp(error.message, "t.wk:", 5) == 0 && error.message[5] != ' ');
    }
    assert_in_range(accepted, 1, 4999);
}

static void assert_prints(struct wk_scenario *scenario, const char *text)
{
    char *printed = wk_scenario_print(scenario);
    assert_string_equal(printed, reprinted(text));
    free(printed);
    wk_scenario_destroy(scenario);
}

static void removing_a_function_removes_what_names_it(void **state)
{
    struct wk_scenario *scenario = parsed("func a\nloop 2\ncall b\ncall bb\nend\nplant &b\n"
                                          "func b\nfunc bb\nplant inside:bb\nplant &fiber_yield\n"
                                          "allow fp hang in a, b, b.cold, bb\n");
    wk_scenario_remove_function(scenario, 1);
    assert_prints(scenario, "func a\nloop 2\ncall bb\nend\nfunc bb\nplant inside:bb\n"
                            "plant &fiber_yield\nallow fp hang in a, bb\n");
}

static void unwrapping_keeps_the_order(void **state)
{
    struct wk_scenario *scenario = parsed("func a\nwork 1\nloop 2\nwork 2\ncold\nwork 3\nend\nend\n"
                                          "work 4\n");
    wk_block_unwrap(&scenario->functions.items[0].body, 1);
    assert_prints(scenario, "func a\nwork 1\nwork 2\ncold\nwork 3\nend\nwork 4\n");
}

static void an_edited_tree_is_held_to_the_same_rules(void **state)
{
    struct wk_scenario *scenario = parsed("func a\ncall b\nfunc b\n");
    struct wk_value *target = &scenario->functions.items[0].body.items[0].values[0];
    struct wk_error error;
    target->function = 2;
    assert_false(wk_scenario_validate(scenario, &error));
    assert_string_equal(error.message, "t.wk:2:1: `function` is out of range");
    target->function = 0;
    assert_false(wk_scenario_validate(scenario, &error));
    assert_contains(error.message, "recurses without end");
    wk_scenario_destroy(scenario);
}

static uint64_t cost_of(const char *text)
{
    struct wk_scenario *scenario = parsed(text);
    const uint64_t cost = wk_scenario_cost(scenario);
    wk_scenario_destroy(scenario);
    return cost;
}

static void cost_multiplies_in_loops_and_adds_for_times(void **state)
{
    /* Entry, and three rounds of: the loop, the call, the callee's entry, its work. */
    assert_int_equal(cost_of("func a\nloop 3\ncall b\nend\nfunc b\nwork 5\n"), 1 + 3 * 8);
    /* One activation costs 4; ten more come with a call each. */
    assert_int_equal(cost_of("func a\nwork 2\ncall a times=10\n"), 4 + 10 * 5);
    assert_true(cost_of("func a\nloop 1000000\nloop 1000000\nloop 1000000\nloop 1000000\n"
                        "end\nend\nend\nend\n") == UINT64_MAX);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_trees_of_every_runtime_survive_printing),
        cmocka_unit_test(the_corpus_is_its_files_and_survives_printing),
        cmocka_unit_test(damaged_text_is_refused_or_survives_printing),
        cmocka_unit_test(removing_a_function_removes_what_names_it),
        cmocka_unit_test(unwrapping_keeps_the_order),
        cmocka_unit_test(an_edited_tree_is_held_to_the_same_rules),
        cmocka_unit_test(cost_multiplies_in_loops_and_adds_for_times),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
