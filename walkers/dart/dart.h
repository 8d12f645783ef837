#ifndef WK_WALKERS_DART_H
#define WK_WALKERS_DART_H

#include <walkcheck/walker.h>

extern const struct wk_walker wk_walker_dart;
extern const struct wk_walker wk_walker_dart_precise;

#endif
