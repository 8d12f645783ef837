#ifndef WK_WALKERS_BEAM_H
#define WK_WALKERS_BEAM_H

#include <walkcheck/walker.h>

extern const struct wk_walker wk_beam_walker;
extern const struct wk_walker wk_beam_cp_walker;
extern const struct wk_walker wk_beam_stack_walker;

#endif
