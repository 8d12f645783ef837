#include "support/test.h"

#include "fuzz/generator.h"
#include "fuzz/shrink.h"

static struct wk_scenario *parsed(const char *text)
{
    struct wk_error error;
    struct wk_scenario *scenario = wk_scenario_parse("test.wk", text, strlen(text), &error);
    if (!scenario)
        fail_msg("%s", error.message);
    return scenario;
}

static char *printed(struct wk_scenario *scenario)
{
    char *text = wk_scenario_print(scenario);
    char *kept = text_of("%s", text);
    free(text);
    wk_scenario_destroy(scenario);
    return kept;
}

static void assert_shrinks_to(const char *before, wk_still_fails *still_fails, const char *after)
{
    struct wk_scenario *scenario = parsed(before);
    assert_true(still_fails(NULL, scenario));
    assert_string_equal(printed(wk_shrink(scenario, still_fails, NULL)), printed(parsed(after)));
    wk_scenario_destroy(scenario);
}

static int64_t attribute(const struct wk_scenario *scenario, int32_t function, const char *name)
{
    return scenario->functions.items[function]
        .values[wk_field_index(&scenario->vocabulary->function, name)]
        .number;
}

static bool has_a_large_frame(void *context, const struct wk_scenario *scenario)
{
    for (int32_t i = 0; i < (int32_t)scenario->functions.count; i++)
        if (attribute(scenario, i, "locals") >= 37)
            return true;
    return false;
}

static void numbers_shrink_to_their_threshold(void **state)
{
    assert_shrinks_to("set stack-fill=stale\n"
                      "func a saves=3\n loop 3\n call b\n end\n"
                      "func b locals=5000 saves=2 frame=none\n work 9\n call c\n"
                      "func c\n",
                      has_a_large_frame, "func b locals=37\n");
}

static bool reaches_a_borrower(const struct wk_scenario *scenario, const struct wk_block *block)
{
    WK_EACH (statement, block) {
        const int32_t callee = statement->values[0].function;
        if (reaches_a_borrower(scenario, &statement->block) ||
            (wk_callee_field(statement->form) >= 0 &&
             (attribute(scenario, callee, "scratch") ||
              reaches_a_borrower(scenario, &scenario->functions.items[callee].body))))
            return true;
    }
    return false;
}

static bool a_reaches_a_borrower(void *context, const struct wk_scenario *scenario)
{
    return strcmp(scenario->functions.items[0].name, "a") == 0 &&
           reaches_a_borrower(scenario, &scenario->functions.items[0].body);
}

static void functions_in_between_are_bypassed(void **state)
{
    assert_shrinks_to("func a\n cold\n tail b indirect after=2\n end\n"
                      "func b\n call c\n"
                      "func c\n call d\n"
                      "func d scratch=fp saves=4\n plant &a\n",
                      a_reaches_a_borrower, "func a\n call d\nfunc d scratch=fp\n");
}

struct watch {
    const struct wk_shapes *shapes;
    wk_shape_set original;
    struct wk_random random;
    size_t candidates;
};

static bool fails_at_random(void *context, const struct wk_scenario *candidate)
{
    struct watch *watch = context;
    struct wk_error error;
    assert_true(wk_scenario_validate(candidate, &error));
    assert_true(!(wk_shapes_of_scenario(watch->shapes, candidate) & ~watch->original));
    watch->candidates++;
    return wk_random_below(&watch->random, 30) == 0;
}

static void candidates_are_valid_and_gain_no_shape(void **state)
{
    const struct wk_arch *arch = wk_arch_named("arm64");
    for (size_t i = 0; wk_vocabulary_at(i); i++) {
        struct wk_error reason;
        struct wk_generator *generator = wk_generator_create(
            &(struct wk_generator_request){
                .runtime = wk_vocabulary_at(i)->runtime, .archs = &arch, .arch_count = 1},
            &reason);
        struct watch watch = {.shapes = &generator->shapes};
        for (uint64_t index = 0; index < 15; index++) {
            struct wk_scenario *scenario = wk_generate_seeded(generator, 1, index);
            watch.original = wk_shapes_of_scenario(watch.shapes, scenario);
            wk_scenario_destroy(wk_shrink(scenario, fails_at_random, &watch));
            wk_scenario_destroy(scenario);
        }
        assert_true(watch.candidates > 100);
        wk_generator_destroy(generator);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_shrink_to_their_threshold),
        cmocka_unit_test(functions_in_between_are_bypassed),
        cmocka_unit_test(candidates_are_valid_and_gain_no_shape),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
