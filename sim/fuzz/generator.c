/* Only a runtime knows what it can build and which needs the result meets, so the generator asks
 * it: about the smallest program with each shape, and then about each whole program. */
#include "fuzz/generator.h"

#include "base/names.h"
#include "fuzz/compose.h"
#include "fuzz/shrink.h"
#include "fuzz/trial.h"

enum {
    MOST_FUNCTIONS = 12,
    FRESH_STARTS = 24,
    WITNESS_FUNCTIONS = 2,
    ATTEMPTS_ALONE = 50,
    ATTEMPTS_WITH_ATTRIBUTES = 1000,
};

/* Most of its choices spoil a table only together with another shape. */
#define TABLE_FIELD "table"
/* Targets that lack these draw nothing for them, so that their seeds keep their meaning. */
#define FIRMWARE_SHAPES "interrupt,padded,process-stack,switch-task"

enum fit {
    FITS,
    UNFIT,
    BROKEN,
};

/* `first` may be NULL. It gets the first architecture's image, if the scenario fits. */
static enum fit fit_of(const struct wk_generator *generator, const struct wk_scenario *scenario,
                       struct wk_image **first, struct wk_error *reason)
{
    for (size_t i = generator->archs.count; i-- > 0;) {
        struct wk_image *image = NULL;
        const enum wk_build_status status =
            wk_build_image(scenario, generator->archs.items[i], &image, reason);
        if (status != WK_BUILD_DONE)
            return status == WK_BUILD_FAILED ? BROKEN : UNFIT;
        const uint32_t lacking = generator->needs & ~wk_image_notes(image)->provides;
        if (first && i == 0 && !lacking)
            *first = image;
        else
            wk_image_destroy(image);
        if (lacking) {
            wk_fail(reason, "needs %s",
                    lacking & WK_NEEDS_FRAME_POINTERS ? "frame pointers" : "right unwind tables");
            return UNFIT;
        }
    }
    return FITS;
}

bool wk_generator_admits(const struct wk_generator *generator, const struct wk_scenario *scenario)
{
    struct wk_error ignored;
    return fit_of(generator, scenario, NULL, &ignored) == FITS;
}

struct shape_search {
    const struct wk_shapes *shapes;
    wk_shape_set wanted;
};

static bool has_wanted_shape(void *context, const struct wk_scenario *scenario)
{
    const struct shape_search *search = context;
    return wk_shapes_of_scenario(search->shapes, scenario) & search->wanted;
}

/* NULL if no attempt has the shape. */
static struct wk_scenario *search_with(const struct wk_shapes *shapes, size_t shape,
                                       wk_shape_set enabled, size_t attempts)
{
    struct shape_search search = {shapes, WK_SHAPE(shape)};
    const struct wk_compose_request composing = {.shapes = shapes,
                                                 .enabled = enabled | search.wanted,
                                                 .wished = search.wanted,
                                                 .most_functions = WITNESS_FUNCTIONS};
    struct wk_draw draw = wk_draw_seeded(0, shape);
    struct wk_scenario *witness = NULL;
    for (size_t attempt = 0; !witness && attempt < attempts; attempt++) {
        struct wk_scenario *scenario = wk_compose(&composing, &draw);
        if (has_wanted_shape(&search, scenario))
            witness = wk_shrink(scenario, has_wanted_shape, &search);
        wk_scenario_destroy(scenario);
    }
    return witness;
}

/* The smallest scenario that has the shape. It gets other shapes only if it cannot do without. */
static struct wk_scenario *find_witness(const struct wk_shapes *shapes, size_t shape)
{
    struct wk_scenario *witness = search_with(shapes, shape, 0, ATTEMPTS_ALONE);
    wk_shape_set attributes = 0;
    for (size_t i = 0; i < shapes->count; i++)
        if (shapes->items[i].kind == WK_SHAPE_ATTRIBUTE)
            attributes |= WK_SHAPE(i);
    return witness ? witness : search_with(shapes, shape, attributes, ATTEMPTS_WITH_ATTRIBUTES);
}

static wk_shape_set partner_of(const struct wk_shapes *shapes, const struct wk_shape *shape)
{
    const char *partner = shape->field ? shape->field->partner : NULL;
    if (!partner && shape->form)
        partner = shape->form->partner;
    return partner ? wk_shapes_named(shapes, partner) : 0;
}

static void probe_shapes(struct wk_generator *generator)
{
    const struct wk_shapes *shapes = &generator->shapes;
    const wk_shape_set spoilers =
        generator->needs & WK_NEEDS_RIGHT_TABLES ? wk_shapes_named(shapes, TABLE_FIELD) : 0;
    for (size_t i = 0; i < shapes->count; i++) {
        struct wk_scenario *witness = spoilers & WK_SHAPE(i) ? NULL : find_witness(shapes, i);
        struct wk_error ignored;
        if (witness && fit_of(generator, witness, NULL, &ignored) != UNFIT) {
            generator->possible |= WK_SHAPE(i);
            generator->prerequisites[i] =
                wk_shapes_of_scenario(shapes, witness) | partner_of(shapes, &shapes->items[i]);
        }
        wk_scenario_destroy(witness);
    }
}

static wk_shape_set with_prerequisites(const struct wk_generator *generator, wk_shape_set set)
{
    wk_shape_set more = set;
    for (size_t i = 0; i < generator->shapes.count; i++)
        if (set & WK_SHAPE(i))
            more |= generator->prerequisites[i];
    return more;
}

static wk_shape_set listed(const struct wk_shapes *shapes, const char *list)
{
    wk_shape_set set = 0;
    for (size_t i = 0; list && i < shapes->count; i++) {
        const struct wk_shape *shape = &shapes->items[i];
        if (wk_list_has(list, shape->name) ||
            (shape->field && wk_list_has(list, shape->field->name)))
            set |= WK_SHAPE(i);
    }
    return set;
}

/* Also asks for right tables, if they are wanted and the runtime's plainest program has them. */
static bool can_generate(struct wk_generator *generator, bool wrong_tables, struct wk_error *reason)
{
    struct wk_scenario *plainest = wk_scenario_create("generated", generator->shapes.vocabulary);
    wk_scenario_add_function(plainest, "main");
    struct wk_image *image = NULL;
    const bool fits = fit_of(generator, plainest, &image, reason) == FITS;
    if (fits) {
        if (!wrong_tables)
            generator->needs |= wk_image_notes(image)->provides & WK_NEEDS_RIGHT_TABLES;
        wk_image_destroy(image);
    }
    wk_scenario_destroy(plainest);
    return fits;
}

struct wk_generator *wk_generator_create(const struct wk_generator_request *request,
                                         struct wk_error *reason)
{
    const struct wk_runtime *runtime = wk_runtime_named(request->runtime);
    if (!runtime) {
        wk_fail(reason, "no runtime is named '%s'", request->runtime);
        return NULL;
    }
    struct wk_generator *generator = WK_NEW(struct wk_generator);
    const struct wk_shapes *shapes = &generator->shapes;
    wk_shapes_init(&generator->shapes, runtime->vocabulary);
    generator->needs = request->needs;
    for (size_t i = 0; i < request->arch_count; i++)
        WK_APPEND(&generator->archs, request->archs[i]);
    if (!can_generate(generator, request->wrong_tables, reason)) {
        wk_generator_destroy(generator);
        return NULL;
    }
    probe_shapes(generator);
    generator->undrawn = listed(shapes, FIRMWARE_SHAPES) & ~generator->possible;
    generator->allowed = generator->possible & ~listed(shapes, request->without);
    if (request->shapes)
        generator->allowed &= with_prerequisites(generator, listed(shapes, request->shapes));
    return generator;
}

void wk_generator_destroy(struct wk_generator *generator)
{
    if (generator)
        free(generator->archs.items);
    free(generator);
}

/* Each program leaves some shapes out, so that the rest are frequent enough to be combined. */
static wk_shape_set choose_subset(const struct wk_generator *generator, struct wk_draw *draw)
{
    if (draw->from_bytes)
        return generator->allowed;
    const uint32_t odds = 1U << wk_draw_below(draw, 3);
    wk_shape_set subset = 0;
    for (size_t i = 0; i < generator->shapes.count; i++)
        if (!(generator->undrawn & WK_SHAPE(i)) && wk_draw_one_in(draw, odds))
            subset |= WK_SHAPE(i);
    return with_prerequisites(generator, subset & generator->allowed) & generator->allowed;
}

static bool is_not_unfit(const void *generator, const struct wk_scenario *scenario)
{
    struct wk_error ignored;
    return fit_of(generator, scenario, NULL, &ignored) != UNFIT;
}

struct wk_program wk_generate(const struct wk_generator *generator, struct wk_draw *draw,
                              wk_shape_set wished)
{
    struct wk_compose_request composing = {.shapes = &generator->shapes,
                                           .wished = with_prerequisites(generator, wished) &
                                                     generator->allowed,
                                           .most_functions = MOST_FUNCTIONS,
                                           .context = generator};
    struct wk_program program = {0};
    struct wk_error ignored;
    /* Shapes that fit alone may not fit together. Starting again is quicker than building after
     * each edit, but would never yield a combination that seldom fits, so do both. */
    for (size_t attempt = 1;; attempt++) {
        composing.enabled = choose_subset(generator, draw) | composing.wished;
        const struct wk_draw start = *draw;
        program.scenario = wk_compose(&composing, draw);
        if (fit_of(generator, program.scenario, &program.image, &ignored) != UNFIT)
            return program;
        wk_scenario_destroy(program.scenario);
        if (draw->from_bytes || attempt == FRESH_STARTS || wk_draw_one_in(draw, FRESH_STARTS)) {
            *draw = start;
            break;
        }
    }
    composing.accepts = is_not_unfit;
    program.scenario = wk_compose(&composing, draw);
    fit_of(generator, program.scenario, &program.image, &ignored);
    return program;
}

void wk_program_release(struct wk_program *program)
{
    wk_scenario_destroy(program->scenario);
    if (program->image)
        wk_image_destroy(program->image);
}

struct wk_scenario *wk_generate_seeded(const struct wk_generator *generator, uint64_t seed,
                                       uint64_t index)
{
    struct wk_draw draw = wk_draw_seeded(seed, index);
    const struct wk_program program = wk_generate(generator, &draw, 0);
    if (program.image)
        wk_image_destroy(program.image);
    return program.scenario;
}

struct wk_scenario *wk_generate_untried(const struct wk_generator *generator, struct wk_draw *draw,
                                        uint32_t most_functions)
{
    const struct wk_compose_request composing = {.shapes = &generator->shapes,
                                                 .enabled = choose_subset(generator, draw),
                                                 .most_functions = most_functions};
    return wk_compose(&composing, draw);
}
