/* Shared by the parts of the parser. Each takes words from the current line, and fails at a word.
 */
#ifndef WK_SCENARIO_PARSER_H
#define WK_SCENARIO_PARSER_H

#include "scenario/directory.h"
#include "scenario/words.h"

struct wk_parser {
    const struct wk_language *language;
    struct wk_scenario *scenario;
    struct wk_directory directory;
    const struct wk_word *word; /* the next one */
    struct wk_error *error;
};

/* Always false. */
__attribute__((format(printf, 3, 4))) bool
wk_parser_fail(struct wk_parser *parser, const struct wk_word *word, const char *format, ...);
/* Fails with "expected WHAT, found ...". */
bool wk_parser_expected(struct wk_parser *parser, const char *what);
/* Takes the next word if it is this one, in any letter case. */
bool wk_parser_accept(struct wk_parser *parser, const char *text);
/* Takes the next word, unless it is punctuation or the line has ended: then fails with NULL. */
const struct wk_word *wk_parser_take(struct wk_parser *parser, const char *what);
bool wk_parser_unknown_function(struct wk_parser *parser, const struct wk_word *word,
                                const char *name);
/* Adds a name to a list such as "a, b", for a message. */
void wk_offer(struct wk_error *list, const char *name);

/* The fields that a line may set, and where they go. */
struct wk_field_set {
    const struct wk_form *form;
    struct wk_value *values;
    uint32_t given; /* a bit for each field */
};

/* The rest of the line. Only the first set may have positional fields. */
bool wk_parse_fields(struct wk_parser *parser, struct wk_field_set *sets, size_t count);
bool wk_parser_number(struct wk_parser *parser, const struct wk_word *word, const char *text,
                      int64_t *number);

/* A list of architectures, stored with their usual names. */
bool wk_parse_arches(struct wk_parser *parser, char **list);
/* A whole `expect` or `allow` line. */
bool wk_parse_claims(struct wk_parser *parser);

#endif
