/* Users' bytes (symbols, paths, a walker's reasons) as harmless text. The caller frees results. */
#ifndef WK_RESULT_TEXT_H
#define WK_RESULT_TEXT_H

#include <jansson.h>

/* A JSON string, in which bytes that are not UTF-8 are spelled \xNN. NULL gives JSON's null. */
json_t *wk_json_text(const char *text);

/* For terminals and XML: control and direction-changing characters are spelled \xNN as well. */
char *wk_printable(const char *text);

/* One word for a shell. Unprintable bytes take the $'\xNN' form of bash, zsh and ksh. */
char *wk_shell_word(const char *text);
/* Writes `before` as it is, and then that word. */
void wk_put_shell_word(FILE *out, const char *before, const char *text);

/* A stream into memory. Closing it gives the text. */
struct wk_text_stream {
    FILE *out;
    char *text;
    size_t size;
};

FILE *wk_text_stream_open(struct wk_text_stream *stream);
char *wk_text_stream_close(struct wk_text_stream *stream);

#endif
