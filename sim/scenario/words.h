/* A scenario's text, cut into lines of words. */
#ifndef WK_SCENARIO_WORDS_H
#define WK_SCENARIO_WORDS_H

#include "scenario/scenario.h"

/* `=` and `,` are words of their own, so that spaces around them do not matter. */
struct wk_word {
    const char *text; /* without any quotes; NULL ends a line */
    struct wk_position position;
};

struct wk_words {
    WK_ARRAY(struct wk_word) words; /* lines with no word are left out */
    WK_ARRAY(char) comment;         /* the opening one, with no NUL after it */
    char *storage;
};

/* `scenario` is for messages. Clear `words` afterwards, even on failure. */
bool wk_words_read(struct wk_words *words, const struct wk_scenario *scenario, const char *text,
                   size_t size, struct wk_error *error);
void wk_words_clear(struct wk_words *words);

/* Whether the text would be read back as this one word. */
bool wk_is_one_word(const char *text);

#endif
