#ifndef WK_WALKERS_RUBY_H
#define WK_WALKERS_RUBY_H

#include <walkcheck/walker.h>

extern const struct wk_walker wk_ruby_walker;
extern const struct wk_walker wk_ruby_profile_walker;
extern const struct wk_walker wk_ruby_event_walker;

#endif
