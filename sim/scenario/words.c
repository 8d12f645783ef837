#include "scenario/words.h"

struct reader {
    const struct wk_scenario *scenario;
    struct wk_error *error;
    struct wk_words *out;
    char *storage;
    const uint8_t *at;
    const uint8_t *end; /* of the line */
    struct wk_position position;
};

#define NOT_UTF8 UINT32_MAX

static uint32_t peek(const struct reader *reader, size_t *length)
{
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    const uint8_t *at = reader->at;
    *length = 1;
    if (*at < 0x80)
        return *at;
    const size_t count = *at >= 0xf0 ? 4 : *at >= 0xe0 ? 3 : 2;
    if (*at < 0xc0 || *at > 0xf4 || count > (size_t)(reader->end - at))
        return NOT_UTF8;
    uint32_t code = *at & (0xffU >> (count + 1));
    for (size_t i = 1; i < count; i++) {
        if ((at[i] & 0xc0) != 0x80)
            return NOT_UTF8;
        code = code << 6 | (at[i] & 0x3fU);
    }
    if (code < least[count] || code > 0x10ffff || (code >= 0xd800 && code < 0xe000))
        return NOT_UTF8;
    *length = count;
    return code;
}

/* Pasted text brings no-break and zero-width spaces, and joined files a byte-order mark. */
static bool is_space(uint32_t code)
{
    return code == ' ' || code == '\t' || code == '\f' || code == 0xa0 ||
           (code >= 0x2000 && code <= 0x200b) || code == 0x202f || code == 0x3000 || code == 0xfeff;
}

static bool is_control(uint32_t code)
{
    return code < 0x20 || (code >= 0x7f && code < 0xa0);
}

static bool is_quote(uint32_t code)
{
    return code == '"' || code == 0x201c || code == 0x201d;
}

static bool ends_word(uint32_t code)
{
    return is_space(code) || is_quote(code) || code == '=' || code == ',';
}

static void advance(struct reader *reader, size_t length)
{
    reader->at += length;
    reader->position.column++;
}

static bool keep(struct reader *reader, uint32_t code, size_t length)
{
    if (code == NOT_UTF8)
        return wk_scenario_fail(reader->scenario, reader->position, reader->error,
                                "byte 0x%02x is not UTF-8; save the file as UTF-8", *reader->at);
    if (is_control(code))
        return wk_scenario_fail(reader->scenario, reader->position, reader->error,
                                "control character 0x%02x; the file must be plain text", code);
    reader->storage = mempcpy(reader->storage, reader->at, length);
    advance(reader, length);
    return true;
}

static bool read_quoted(struct reader *reader, struct wk_position start)
{
    while (reader->at < reader->end) {
        size_t length;
        const uint32_t code = peek(reader, &length);
        if (is_quote(code)) {
            advance(reader, length);
            return true;
        }
        if (is_space(code)) {
            *reader->storage++ = ' ';
            advance(reader, length);
        } else if (!keep(reader, code, length)) {
            return false;
        }
    }
    return wk_scenario_fail(reader->scenario, start, reader->error, "this quote is never closed");
}

static bool read_word(struct reader *reader)
{
    const struct wk_word word = {reader->storage, reader->position};
    size_t length;
    uint32_t code = peek(reader, &length);
    if (is_quote(code)) {
        advance(reader, length);
        if (!read_quoted(reader, word.position))
            return false;
    } else if (ends_word(code)) {
        keep(reader, code, length);
    } else {
        do {
            if (!keep(reader, code, length))
                return false;
        } while (reader->at < reader->end && !ends_word(code = peek(reader, &length)));
    }
    *reader->storage++ = '\0';
    if (strlen(word.text) > 2 * WK_MAX_NAME)
        return wk_scenario_fail(reader->scenario, word.position, reader->error,
                                "this word is longer than the limit of %d bytes for a name",
                                WK_MAX_NAME);
    WK_APPEND(&reader->out->words, word);
    return true;
}

/* A comment may be in any encoding, but what is kept of it is printable UTF-8. */
static void keep_comment(struct reader *reader)
{
    __typeof__(reader->out->comment) *comment = &reader->out->comment;
    if (comment->count)
        WK_APPEND(comment, '\n');
    size_t length;
    if (++reader->at < reader->end && is_space(peek(reader, &length)))
        reader->at += length;
    for (; reader->at < reader->end; reader->at += length) {
        const uint32_t code = peek(reader, &length);
        if (is_space(code))
            WK_APPEND(comment, ' ');
        else if (code == NOT_UTF8 || is_control(code))
            WK_APPEND(comment, '?');
        else
            for (size_t i = 0; i < length; i++)
                WK_APPEND(comment, (char)reader->at[i]);
    }
    while (comment->count && comment->items[comment->count - 1] == ' ')
        comment->count--;
}

static bool read_line(struct reader *reader)
{
    const size_t before = reader->out->words.count;
    while (reader->at < reader->end) {
        size_t length;
        const uint32_t code = peek(reader, &length);
        if (code == '#') {
            if (!reader->out->words.count)
                keep_comment(reader);
            break;
        }
        if (code == 0xfeff)
            reader->at += length;
        else if (is_space(code))
            advance(reader, length);
        else if (!read_word(reader))
            return false;
    }
    if (reader->out->words.count > before)
        WK_APPEND(&reader->out->words, (struct wk_word){NULL, reader->position});
    return true;
}

static bool looks_like_utf16(const uint8_t *bytes, size_t size)
{
    return size >= 2 && ((bytes[0] == 0xff && bytes[1] == 0xfe) ||
                         (bytes[0] == 0xfe && bytes[1] == 0xff) || !bytes[0] != !bytes[1]);
}

bool wk_words_read(struct wk_words *words, const struct wk_scenario *scenario, const char *text,
                   size_t size, struct wk_error *error)
{
    const uint8_t *at = (const uint8_t *)text;
    const uint8_t *end = at + size;
    if (looks_like_utf16(at, size))
        return wk_scenario_fail(scenario, (struct wk_position){1, 1}, error,
                                "this looks like UTF-16; save the file as UTF-8");
    words->storage = wk_resize(NULL, size + 1, 2);
    struct reader reader = {scenario, error, words, .storage = words->storage};
    for (uint32_t line = 1; at < end; line++) {
        reader.at = at;
        while (at < end && *at != '\n' && *at != '\r')
            at++;
        reader.end = at;
        reader.position = (struct wk_position){line, 1};
        if (!read_line(&reader))
            return false;
        if (at < end)
            at += at + 1 < end && at[0] == '\r' && at[1] == '\n' ? 2 : 1;
    }
    while (words->comment.count && words->comment.items[words->comment.count - 1] == '\n')
        words->comment.count--;
    return true;
}

void wk_words_clear(struct wk_words *words)
{
    free(words->words.items);
    free(words->comment.items);
    free(words->storage);
    *words = (struct wk_words){0};
}

bool wk_is_one_word(const char *text)
{
    struct reader reader = {.at = (const uint8_t *)text};
    reader.end = reader.at + strlen(text);
    for (size_t length; reader.at < reader.end; reader.at += length) {
        const uint32_t code = peek(&reader, &length);
        if (code == NOT_UTF8 || is_control(code) || ends_word(code))
            return false;
    }
    return *text && *text != '#';
}
