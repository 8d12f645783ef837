#ifndef WK_WALKERS_BEAM_H
#define WK_WALKERS_BEAM_H

#include <walkcheck/walker.h>

extern const struct wk_walker wk_walker_beam;
extern const struct wk_walker wk_walker_beam_stack;

#endif
