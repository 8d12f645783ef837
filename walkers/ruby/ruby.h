#ifndef WK_WALKERS_RUBY_H
#define WK_WALKERS_RUBY_H

#include <walkcheck/walker.h>

extern const struct wk_walker wk_walker_ruby;
extern const struct wk_walker wk_walker_ruby_profile;
extern const struct wk_walker wk_walker_ruby_event;

#endif
