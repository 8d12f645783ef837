/* Choosing shapes for the next program, toward combinations of two shapes in one function, a phase
 * and an outcome that have not been seen. */
#ifndef WK_FUZZ_STEERING_H
#define WK_FUZZ_STEERING_H

#include "fuzz/generator.h"
#include "fuzz/trial.h"

struct wk_steering;

struct wk_steering *wk_steering_create(const struct wk_generator *generator);
void wk_steering_destroy(struct wk_steering *steering);

wk_shape_set wk_steering_wish(struct wk_steering *steering, struct wk_draw *draw);
/* Returns how many combinations were new. */
size_t wk_steering_learn(struct wk_steering *steering, const struct wk_program *program,
                         const struct wk_trial *trial);

#endif
