#include "result/text.h"

#include "base/alloc.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

/* The length of the UTF-8 character at `text`; 0 if there is none. */
static size_t decode(const uint8_t *text, uint32_t *character)
{
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    *character = *text;
    if (*text < 0x80)
        return 1;
    const size_t length = *text >= 0xf0 ? 4 : *text >= 0xe0 ? 3 : 2;
    if (*text < 0xc0 || *text > 0xf4)
        return 0;
    *character &= 0x7fU >> length;
    for (size_t i = 1; i < length; i++) {
        if ((text[i] & 0xc0) != 0x80)
            return 0;
        *character = *character << 6 | (text[i] & 0x3fU);
    }
    const bool surrogate = *character >= 0xd800 && *character <= 0xdfff;
    return *character < least[length] || *character > 0x10ffff || surrogate ? 0 : length;
}

static bool is_anything(uint32_t character)
{
    (void)character;
    return true;
}

static bool is_printable(uint32_t character)
{
    const bool control = character < 0x20 || (character >= 0x7f && character < 0xa0);
    const bool reorders = (character >= 0x2028 && character <= 0x202e) ||
                          (character >= 0x2066 && character <= 0x2069);
    return !control && !reorders && character != 0xfffe && character != 0xffff;
}

static bool is_plain_in_dollar_quotes(uint32_t character)
{
    return is_printable(character) && character != '\'' && character != '\\';
}

static char *escape(const char *text, bool (*keep)(uint32_t character))
{
    char *escaped = wk_resize(NULL, strlen(text) + 1, 4);
    char *end = escaped;
    for (const uint8_t *at = (const uint8_t *)text; *at;) {
        uint32_t character;
        const size_t length = decode(at, &character);
        if (length && keep(character)) {
            end = mempcpy(end, at, length);
            at += length;
        } else {
            end += sprintf(end, "\\x%02x", *at++);
        }
    }
    *end = 0;
    return escaped;
}

json_t *wk_json_text(const char *text)
{
    if (!text)
        return json_null();
    char *valid = escape(text, is_anything);
    json_t *json = json_string_nocheck(valid);
    free(valid);
    return json;
}

char *wk_printable(const char *text)
{
    return escape(text, is_printable);
}

static char *single_quoted(const char *text)
{
    char *word = wk_resize(NULL, strlen(text) + 1, 4);
    char *end = stpcpy(word, "'");
    for (; *text; text++)
        end = *text == '\'' ? stpcpy(end, "'\\''") : mempcpy(end, text, 1);
    stpcpy(end, "'");
    return word;
}

char *wk_shell_word(const char *text)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,/:@%";
    if (*text && *text != '=' && !text[strspn(text, plain)])
        return wk_strdup(text);
    char *printable = wk_printable(text);
    const bool unchanged = strcmp(printable, text) == 0;
    free(printable);
    if (unchanged)
        return single_quoted(text);
    char *escaped = escape(text, is_plain_in_dollar_quotes);
    char *word = wk_format("$'%s'", escaped);
    free(escaped);
    return word;
}

void wk_put_shell_word(FILE *out, const char *before, const char *text)
{
    char *word = wk_shell_word(text);
    fprintf(out, "%s%s", before, word);
    free(word);
}

FILE *wk_text_stream_open(struct wk_text_stream *stream)
{
    stream->out = open_memstream(&stream->text, &stream->size);
    if (!stream->out)
        abort();
    return stream->out;
}

char *wk_text_stream_close(struct wk_text_stream *stream)
{
    fclose(stream->out);
    return stream->text;
}
