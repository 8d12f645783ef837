/* How each kind of option reads its value. */
#ifndef WK_LIBRARY_OPTION_VALUES_H
#define WK_LIBRARY_OPTION_VALUES_H

#include "library/options.h"

typedef bool wk_option_parser(struct wk_options *options, const struct wk_option *option,
                              const char *value, struct wk_error *error);

/* These store at the option's offset. */
wk_option_parser wk_option_flag;
wk_option_parser wk_option_text;
wk_option_parser wk_option_choice;
wk_option_parser wk_option_u64;
wk_option_parser wk_option_positive_u64;
wk_option_parser wk_option_positive_u32;
wk_option_parser wk_option_percent;

/* The offset is into struct wk_walker_request. */
wk_option_parser wk_option_of_walkers;

wk_option_parser wk_option_archs;
wk_option_parser wk_option_walkers;
wk_option_parser wk_option_only;
wk_option_parser wk_option_readable;
wk_option_parser wk_option_environment;
wk_option_parser wk_option_signal;
wk_option_parser wk_option_signal_at;
wk_option_parser wk_option_fail_on;
wk_option_parser wk_option_shard;

#endif
