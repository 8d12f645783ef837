#ifndef WK_WALKERS_DART_H
#define WK_WALKERS_DART_H

#include <walkcheck/walker.h>

extern const struct wk_walker wk_dart_walker;
extern const struct wk_walker wk_dart_precise_walker;

#endif
