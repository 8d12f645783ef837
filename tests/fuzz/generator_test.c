#include "support/test.h"

#include "builtin.h"
#include "fuzz/steering.h"

static struct wk_generator *generator_for(const char *arch_name,
                                          struct wk_generator_request request)
{
    const struct wk_arch *arch = wk_arch_named(arch_name);
    struct wk_error reason;
    request.archs = &arch;
    request.arch_count = 1;
    request.runtime = request.runtime ? request.runtime : "native";
    struct wk_generator *generator = wk_generator_create(&request, &reason);
    if (!generator)
        fail_msg("%s", reason.message);
    return generator;
}

/* Checks each program, and returns every shape that one had. */
static wk_shape_set survey(const struct wk_generator *generator, uint64_t programs, uint32_t needs)
{
    wk_shape_set seen = 0;
    for (uint64_t i = 0; i < programs; i++) {
        struct wk_draw draw = wk_draw_seeded(7, i);
        struct wk_program program = wk_generate(generator, &draw, 0);
        struct wk_error error;
        if (!wk_scenario_validate(program.scenario, &error))
            fail_msg("%s\n%s", error.message, wk_scenario_print(program.scenario));
        assert_non_null(program.image);
        assert_int_equal(wk_image_notes(program.image)->provides & needs, needs);
        seen |= wk_shapes_of_scenario(&generator->shapes, program.scenario);
        wk_program_release(&program);
    }
    return seen;
}

static bool has(const struct wk_generator *generator, wk_shape_set set, const char *name)
{
    const wk_shape_set named = wk_shapes_named(&generator->shapes, name);
    assert_true(named != 0);
    return set & named;
}

static void every_shape_of_every_runtime_is_generated(void **state)
{
    for (size_t i = 0; wk_vocabulary_at(i); i++) {
        const struct wk_generator_request request = {.runtime = wk_vocabulary_at(i)->runtime,
                                                     .wrong_tables = true};
        struct wk_generator *arm64 = generator_for("arm64", request);
        struct wk_generator *riscv = generator_for("riscv64", request);
        wk_shape_set seen = survey(arm64, 150, 0) | survey(riscv, 150, 0);
        if (strcmp(request.runtime, "native") == 0) {
            struct wk_generator *cortex = generator_for("cortex-m", request);
            seen |= survey(cortex, 150, 0);
            wk_generator_destroy(cortex);
        }
        for (size_t shape = 0; shape < arm64->shapes.count; shape++)
            if (!(seen & WK_SHAPE(shape)))
                fail_msg("%s: no %s", request.runtime, arm64->shapes.items[shape].name);
        wk_generator_destroy(arm64);
        wk_generator_destroy(riscv);
    }
}

static void tables_are_right_unless_wrong_ones_are_asked_for(void **state)
{
    struct wk_generator *generator = generator_for("x64", (struct wk_generator_request){0});
    const wk_shape_set seen = survey(generator, 200, WK_NEEDS_RIGHT_TABLES);
    assert_false(has(generator, seen, "table"));
    assert_false(has(generator, seen, "sign"));
    assert_true(has(generator, seen, "pops") && has(generator, seen, "tail"));
    wk_generator_destroy(generator);
}

static void a_walker_that_needs_frame_pointers_gets_them(void **state)
{
    struct wk_generator *generator =
        generator_for("arm64", (struct wk_generator_request){.needs = WK_NEEDS_FRAME_POINTERS});
    const wk_shape_set seen = survey(generator, 60, WK_NEEDS_FRAME_POINTERS);
    assert_false(has(generator, seen, "scratch=fp"));
    assert_true(has(generator, seen, "frame=none"));
    wk_generator_destroy(generator);
}

static void lists_restrict_shapes(void **state)
{
    struct wk_generator *generator = generator_for(
        "x64", (struct wk_generator_request){.shapes = "Scratch, tail", .without = "scratch=lr"});
    const struct wk_shapes *shapes = &generator->shapes;
    assert_true(survey(generator, 60, 0) ==
                (wk_shapes_named(shapes, "scratch=fp") | wk_shapes_named(shapes, "scratch=both") |
                 wk_shapes_named(shapes, "tail")));
    wk_generator_destroy(generator);

    generator =
        generator_for("x64", (struct wk_generator_request){.runtime = "dart", .shapes = "smi"});
    shapes = &generator->shapes;
    assert_true(survey(generator, 60, 0) ==
                (wk_shapes_named(shapes, "smi") | wk_shapes_named(shapes, "locals")));
    wk_generator_destroy(generator);
}

static char *text_of_program(const struct wk_generator *generator, uint64_t seed, uint64_t index)
{
    struct wk_scenario *scenario = wk_generate_seeded(generator, seed, index);
    char *printed = wk_scenario_print(scenario);
    char *text = text_of("%s", printed);
    free(printed);
    wk_scenario_destroy(scenario);
    return text;
}

static void one_seed_gives_one_program_where_shapes_allow(void **state)
{
    const struct wk_generator_request request = {.shapes = "saves, locals, tail, recursion, plant"};
    struct wk_generator *x64 = generator_for("x64", request);
    struct wk_generator *ppc = generator_for("ppc32", request);
    for (uint64_t i = 0; i < 20; i++)
        assert_string_equal(text_of_program(x64, 3, i), text_of_program(ppc, 3, i));
    assert_string_not_equal(text_of_program(x64, 3, 1), text_of_program(x64, 4, 1));
    wk_generator_destroy(x64);
    wk_generator_destroy(ppc);
}

static void any_bytes_give_a_valid_program(void **state)
{
    struct wk_generator *generator = generator_for("ia32", (struct wk_generator_request){0});
    struct wk_random random = {1};
    uint8_t bytes[600];
    size_t most_functions = 0;
    for (size_t size = 0; size < sizeof bytes; size += 7) {
        for (size_t i = 0; i < size; i++)
            bytes[i] = size % 5 ? (uint8_t)wk_random_next(&random) : 0xff;
        struct wk_draw draw = wk_draw_bytes(bytes, size);
        struct wk_program program = wk_generate(generator, &draw, 0);
        struct wk_error error;
        assert_true(wk_scenario_validate(program.scenario, &error));
        assert_non_null(program.image);
        assert_true(size > 0 || wk_scenario_cost(program.scenario) == 1);
        most_functions = WK_MAX(most_functions, program.scenario->functions.count);
        wk_program_release(&program);
    }
    assert_true(most_functions >= 8);
    wk_generator_destroy(generator);
}

static size_t combinations_seen(const struct wk_generator *generator, bool steered)
{
    const struct wk_criteria criteria = {.config = {wk_builtin_named("fp"), "fp"}};
    struct wk_steering *steering = wk_steering_create(generator);
    struct wk_draw draw = wk_draw_seeded(1, 0);
    size_t combinations = 0;
    for (size_t i = 0; i < 100; i++) {
        struct wk_program program =
            wk_generate(generator, &draw, steered ? wk_steering_wish(steering, &draw) : 0);
        struct wk_trial trial;
        struct wk_error error;
        assert_true(wk_trial_run(&trial, &criteria, program.image, 0, NULL, &error));
        combinations += wk_steering_learn(steering, &program, &trial);
        wk_trial_release(&trial);
        wk_program_release(&program);
    }
    wk_steering_destroy(steering);
    return combinations;
}

static void steering_reaches_more_combinations(void **state)
{
    struct wk_generator *generator = generator_for("x64", (struct wk_generator_request){0});
    assert_in_range(combinations_seen(generator, true), combinations_seen(generator, false) + 1,
                    SIZE_MAX);
    wk_generator_destroy(generator);
}

static void a_runtime_without_a_port_is_refused(void **state)
{
    const struct wk_arch *arch = wk_arch_named("mips32");
    struct wk_error reason;
    assert_null(wk_generator_create(
        &(struct wk_generator_request){.runtime = "dart", .archs = &arch, .arch_count = 1},
        &reason));
    assert_contains(reason.message, "no mips32 port");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_shape_of_every_runtime_is_generated),
        cmocka_unit_test(tables_are_right_unless_wrong_ones_are_asked_for),
        cmocka_unit_test(a_walker_that_needs_frame_pointers_gets_them),
        cmocka_unit_test(lists_restrict_shapes),
        cmocka_unit_test(one_seed_gives_one_program_where_shapes_allow),
        cmocka_unit_test(any_bytes_give_a_valid_program),
        cmocka_unit_test(steering_reaches_more_combinations),
        cmocka_unit_test(a_runtime_without_a_port_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
