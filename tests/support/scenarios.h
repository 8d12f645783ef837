/* Scenarios from text and from a seed, and their images. Each fails the test on any error. */
#ifndef WK_TESTS_SCENARIOS_H
#define WK_TESTS_SCENARIOS_H

#include "base/random.h"
#include "runtime/runtime.h"
#include "support/test.h"

/* Its path is "t.wk". The caller destroys it. */
struct wk_scenario *parsed(const char *text);
/* The text's canonical form. It lasts until the suite ends. */
char *reprinted(const char *text);
/* The message with which the text is refused. */
char *refusal(const char *text, size_t size);

/* Writes an image to a scratch file and returns its path; NULL if it is not applicable. */
char *built(const struct wk_scenario *scenario, const struct wk_arch *arch);

/* A valid scenario, drawn from the vocabulary's tables alone. */
struct wk_scenario *random_scenario(const struct wk_vocabulary *vocabulary,
                                    struct wk_random *random);

#endif
