#include "scenario/parser.h"

#include <stdarg.h>
#include <stdio.h>
#include <strings.h>

bool wk_parser_fail(struct wk_parser *parser, const struct wk_word *word, const char *format, ...)
{
    struct wk_error cause;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause.message, sizeof cause.message, format, arguments);
    va_end(arguments);
    return wk_scenario_fail(parser->scenario, word->position, parser->error, "%s", cause.message);
}

bool wk_parser_expected(struct wk_parser *parser, const char *what)
{
    const struct wk_word *word = parser->word;
    return word->text ? wk_parser_fail(parser, word, "expected %s, found `%s`", what, word->text)
                      : wk_parser_fail(parser, word, "expected %s, but the line ends", what);
}

bool wk_parser_accept(struct wk_parser *parser, const char *text)
{
    if (!parser->word->text || strcasecmp(parser->word->text, text) != 0)
        return false;
    parser->word++;
    return true;
}

const struct wk_word *wk_parser_take(struct wk_parser *parser, const char *what)
{
    const char *text = parser->word->text;
    if (text && strcmp(text, "=") != 0 && strcmp(text, ",") != 0)
        return parser->word++;
    wk_parser_expected(parser, what);
    return NULL;
}

/* Two spellings of an accented letter look the same on the screen. */
bool wk_parser_unknown_function(struct wk_parser *parser, const struct wk_word *word,
                                const char *name)
{
    bool is_ascii = true;
    for (const char *at = name; *at; at++)
        is_ascii &= (unsigned char)*at < 0x80;
    return wk_parser_fail(parser, word, "unknown function `%s`%s", name,
                          is_ascii ? ""
                                   : "; an accented letter must have the same case and the same "
                                     "Unicode form (composed or not) as in the `func` line");
}

void wk_offer(struct wk_error *list, const char *name)
{
    wk_fail(list, "%s%s%s", list->message, *list->message ? ", " : "", name);
}
