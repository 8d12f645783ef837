/* The lines of exec:COMMAND, as docs/exec-protocol.md describes them. Nothing here waits. */
#ifndef WK_PLUGIN_PROTOCOL_H
#define WK_PLUGIN_PROTOCOL_H

#include "base/error.h"

#include <stdio.h>
#include <walkcheck/walker.h>

#define WK_PROTOCOL_VERSION 1

/* Cuts the next word off a line; "" at its end. What is left starts at the word after. */
char *wk_take_word(char **line);
/* Cuts off a number: decimal, or hexadecimal after 0x. */
bool wk_take_number(char **line, uint64_t *number);
/* Writes text that must not break the line. */
void wk_put_text(FILE *out, const char *text);

/* Fills in what the greeting declares. The strings point into `line`. */
bool wk_parse_greeting(char *line, struct wk_walker *walker, struct wk_error *error);
void wk_put_open(FILE *out, const struct wk_setup *setup);
void wk_put_walk(FILE *out, struct wk_snapshot *snapshot);

enum wk_line_kind {
    WK_LINE_GARBAGE,
    WK_LINE_TAKEN,
    WK_LINE_FLOOD, /* one frame more than the walk has room for */
    WK_LINE_LAST,
};

/* One line from the walker during a walk; any answer goes to `out`. The last line sets `status`,
 * and `walk->reason` to a part of `line`. */
enum wk_line_kind wk_take_line(char *line, struct wk_snapshot *snapshot, struct wk_walk *walk,
                               FILE *out, enum wk_walk_status *status);

/* False if `verb` is no question, or its arguments are malformed. */
bool wk_answer_question(const char *verb, char *arguments, struct wk_snapshot *snapshot, FILE *out);

#endif
