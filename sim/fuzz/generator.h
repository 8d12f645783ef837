/* Random programs that are valid, that end, and that meet a walker's needs on given architectures.
 */
#ifndef WK_FUZZ_GENERATOR_H
#define WK_FUZZ_GENERATOR_H

#include "fuzz/draw.h"
#include "fuzz/shapes.h"
#include "runtime/runtime.h"

struct wk_generator_request {
    const char *runtime;
    /* Every program builds on each of these, of which there is at least one. */
    const struct wk_arch *const *archs;
    size_t arch_count;
    uint32_t needs;      /* enum wk_need */
    bool wrong_tables;   /* otherwise tables are right, wherever the runtime has them */
    const char *shapes;  /* only these, and what they depend on; with commas. NULL for all. */
    const char *without; /* or NULL. In both lists, names of other runtimes are passed over. */
};

struct wk_generator {
    struct wk_shapes shapes;
    wk_shape_set possible; /* on these architectures, under these needs */
    wk_shape_set allowed;  /* of those, what the lists leave */
    wk_shape_set undrawn;  /* take no number from a seed */
    wk_shape_set prerequisites[WK_MAX_SHAPES];
    WK_ARRAY(const struct wk_arch *) archs;
    uint32_t needs;
};

/* NULL, with the reason, if no program at all could meet the request. */
struct wk_generator *wk_generator_create(const struct wk_generator_request *request,
                                         struct wk_error *reason);
void wk_generator_destroy(struct wk_generator *generator);

struct wk_program {
    struct wk_scenario *scenario;
    struct wk_image
        *image; /* for the first architecture; NULL if the build failed, which is a bug */
};

/* The same request, draws and wishes give the same program on every machine. */
struct wk_program wk_generate(const struct wk_generator *generator, struct wk_draw *draw,
                              wk_shape_set wished);
void wk_program_release(struct wk_program *program);

/* Program `index` of `seed`, unsteered. The caller destroys it. */
struct wk_scenario *wk_generate_seeded(const struct wk_generator *generator, uint64_t seed,
                                       uint64_t index);

/* Quicker, and of any size, since it builds nothing: the result may not fit the request. */
struct wk_scenario *wk_generate_untried(const struct wk_generator *generator, struct wk_draw *draw,
                                        uint32_t most_functions);

/* Whether a scenario, such as a shrunk one, builds on each architecture and meets the needs. */
bool wk_generator_admits(const struct wk_generator *generator, const struct wk_scenario *scenario);

#endif
