/* A shape is one thing that a scenario can say beyond `work` and `call`: `frame=none`, `locals`,
 * `tail`, `recursion`. Shapes are read off a vocabulary, so a runtime's new words need no code
 * here. */
#ifndef WK_FUZZ_SHAPES_H
#define WK_FUZZ_SHAPES_H

#include "scenario/scenario.h"

#define WK_MAX_SHAPES 128
typedef unsigned __int128 wk_shape_set;
#define WK_SHAPE(index) ((wk_shape_set)1 << (index))

/* Every vocabulary starts with these. */
enum {
    WK_SHAPE_RECURSION, /* a call to the same function or an earlier one */
    WK_SHAPE_AFTER,
    WK_SHAPE_TIMES,
};

enum wk_shape_kind {
    WK_SHAPE_CONDITION,
    WK_SHAPE_SETTING,
    WK_SHAPE_ATTRIBUTE,
    WK_SHAPE_STATEMENT,
    WK_SHAPE_MODIFIER, /* a flag or choice of a statement */
};

struct wk_shape {
    char name[48];
    enum wk_shape_kind kind;
    const struct wk_form *form;
    const struct wk_field *field; /* NULL for a statement or a condition */
    int64_t choice;
};

struct wk_shapes {
    const struct wk_vocabulary *vocabulary;
    const struct wk_form *call;
    size_t count;
    struct wk_shape items[WK_MAX_SHAPES];
};

void wk_shapes_init(struct wk_shapes *shapes, const struct wk_vocabulary *vocabulary);

/* One name, in any letter case. `frame` stands for every `frame=...`. Empty if it is unknown. */
wk_shape_set wk_shapes_named(const struct wk_shapes *shapes, const char *name);
/* Empty for a value that is no shape, such as a preset. */
wk_shape_set wk_shape_of_value(const struct wk_shapes *shapes, const struct wk_field *field,
                               const struct wk_value *value);
wk_shape_set wk_shapes_of_function(const struct wk_shapes *shapes,
                                   const struct wk_scenario *scenario, size_t function);
wk_shape_set wk_shapes_of_settings(const struct wk_shapes *shapes,
                                   const struct wk_scenario *scenario);
wk_shape_set wk_shapes_of_scenario(const struct wk_shapes *shapes,
                                   const struct wk_scenario *scenario);

/* Stores the set's indexes in rising order, and returns how many there are. */
size_t wk_shape_indexes(wk_shape_set set, uint8_t indexes[WK_MAX_SHAPES]);

/* The field in which a statement names the function that it runs; -1 if it has none. */
int32_t wk_callee_field(const struct wk_form *form);

#endif
