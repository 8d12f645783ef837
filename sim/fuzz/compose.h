/* Writing one random scenario, edit by edit. An edit that the runtime refuses is undone. */
#ifndef WK_FUZZ_COMPOSE_H
#define WK_FUZZ_COMPOSE_H

#include "fuzz/draw.h"
#include "fuzz/shapes.h"

struct wk_compose_request {
    const struct wk_shapes *shapes;
    wk_shape_set enabled;
    wk_shape_set wished; /* tried often, and in the same functions; among the enabled */
    uint32_t most_functions;
    /* Optional: a further test of each edit. */
    bool (*accepts)(const void *context, const struct wk_scenario *scenario);
    const void *context;
};

/* The result is valid, and so it ends. */
struct wk_scenario *wk_compose(const struct wk_compose_request *request, struct wk_draw *draw);

/* Calls the first function `main`, and the others f1, f2 and so on. */
void wk_name_functions(struct wk_scenario *scenario);

#endif
