/* The options that only fuzzing has, by name: for the command and the libFuzzer entry point. */
#ifndef WK_FUZZ_OPTIONS_H
#define WK_FUZZ_OPTIONS_H

#include "fuzz/plan.h"

/* Any other name is tried as one of the check's. `value` is NULL for a flag. */
bool wk_fuzz_options_set(struct wk_fuzz_options *options, struct wk_check *check, const char *name,
                         const char *value, struct wk_error *error);

#endif
