#include "fuzz/steering.h"

enum {
    CANDIDATES = 8
};

struct shape_pair {
    struct wk_phase_outcomes seen;
    uint32_t wishes; /* some pairs can never meet, and must not be wished for ever */
};

struct wk_steering {
    const struct wk_shapes *shapes;
    uint8_t allowed[WK_MAX_SHAPES];
    size_t allowed_count;
    struct shape_pair pairs[];
};

struct wk_steering *wk_steering_create(const struct wk_generator *generator)
{
    const size_t count = generator->shapes.count;
    struct wk_steering *steering =
        wk_zalloc(1, sizeof *steering + count * count * sizeof steering->pairs[0]);
    steering->shapes = &generator->shapes;
    steering->allowed_count = wk_shape_indexes(generator->allowed, steering->allowed);
    return steering;
}

void wk_steering_destroy(struct wk_steering *steering)
{
    free(steering);
}

/* The pair (a, a) records every outcome that was seen with shape a. */
static struct shape_pair *pair_of(struct wk_steering *steering, size_t a, size_t b)
{
    return &steering->pairs[WK_MIN(a, b) * steering->shapes->count + WK_MAX(a, b)];
}

/* Counts the outcomes that were seen with either shape but not yet with both in one function. A
 * shape that has not been seen at all scores extra. */
static uint32_t novelty_of(struct wk_steering *steering, size_t a, size_t b)
{
    const struct shape_pair *together = pair_of(steering, a, b);
    uint32_t unseen = 0;
    for (size_t phase = WK_PHASE_PROLOGUE; phase < WK_PHASE_COUNT; phase++) {
        const uint32_t of_a = pair_of(steering, a, a)->seen.in[phase];
        const uint32_t of_b = pair_of(steering, b, b)->seen.in[phase];
        unseen += (uint32_t)__builtin_popcount((of_a | of_b) & ~(uint32_t)together->seen.in[phase]);
        unseen += 2U * (uint32_t)(!of_a + !of_b);
    }
    return 16 * unseen / (1 + together->wishes);
}

wk_shape_set wk_steering_wish(struct wk_steering *steering, struct wk_draw *draw)
{
    if (!steering->allowed_count)
        return 0;
    size_t best[2] = {0};
    uint32_t best_novelty = 0;
    for (size_t i = 0; i < CANDIDATES; i++) {
        const size_t a = steering->allowed[wk_draw_below(draw, steering->allowed_count)];
        const size_t b = steering->allowed[wk_draw_below(draw, steering->allowed_count)];
        const uint32_t novelty = novelty_of(steering, a, b);
        if (i == 0 || novelty > best_novelty) {
            best[0] = a;
            best[1] = b;
            best_novelty = novelty;
        }
    }
    pair_of(steering, best[0], best[1])->wishes++;
    return WK_SHAPE(best[0]) | WK_SHAPE(best[1]);
}

static size_t learn_function(struct wk_steering *steering, wk_shape_set set,
                             const struct wk_phase_outcomes *outcomes)
{
    uint8_t shapes[WK_MAX_SHAPES];
    const size_t count = wk_shape_indexes(set, shapes);
    size_t news = 0;
    for (size_t i = 0; i < count; i++) {
        for (size_t j = i; j < count; j++) {
            wk_outcomes *seen = pair_of(steering, shapes[i], shapes[j])->seen.in;
            for (size_t phase = 0; phase < WK_PHASE_COUNT; phase++) {
                news += (size_t)__builtin_popcount(outcomes->in[phase] & ~(uint32_t)seen[phase]);
                seen[phase] |= outcomes->in[phase];
            }
        }
    }
    return news;
}

size_t wk_steering_learn(struct wk_steering *steering, const struct wk_program *program,
                         const struct wk_trial *trial)
{
    const struct wk_scenario *scenario = program->scenario;
    const wk_shape_set settings = wk_shapes_of_settings(steering->shapes, scenario);
    size_t count;
    const struct wk_symbol *symbols = wk_image_functions(program->image, &count);
    size_t news = 0;
    for (size_t i = 0; i < count; i++) {
        const size_t routine = wk_routine_of_symbol(scenario, symbols[i].name);
        if (routine != WK_NO_ROUTINE)
            news += learn_function(
                steering, settings | wk_shapes_of_function(steering->shapes, scenario, routine),
                &trial->outcomes[i]);
    }
    return news;
}
