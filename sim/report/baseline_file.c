/* A baseline as text: a version line, then one line of words for each entry. */
#include "arch/arch.h"
#include "base/file.h"
#include "base/names.h"
#include "report/baseline.h"
#include "result/text.h"

#include <stdio.h>
#include <strings.h>

#define MAGIC "walkcheck-baseline"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define NO_BREAK_SPACE "\xc2\xa0"

struct baseline_line {
    const char *words[WK_BASELINE_COLUMNS + 1];
    size_t count;
};

static size_t blank_at(const char *text)
{
    if (strncmp(text, NO_BREAK_SPACE, 2) == 0)
        return 2;
    return *text == ' ' || *text == '\t';
}

static bool split(char *text, struct baseline_line *line, struct wk_error *error)
{
    if (strchr(text, '\033'))
        return wk_fail(error, "the line has a terminal's escape codes in it");
    while (line->count < WK_COUNT(line->words)) {
        while (blank_at(text))
            text += blank_at(text);
        if (!*text || *text == '#')
            break;
        const bool quoted = *text == '"';
        line->words[line->count++] = text += quoted;
        while (*text && (quoted ? *text != '"' : !blank_at(text)))
            text++;
        if (quoted && !*text)
            return wk_fail(error, "a double quote is not closed");
        char *end = text;
        text += quoted ? 1 : blank_at(text);
        *end = 0;
    }
    return true;
}

static bool read_version(const struct baseline_line *line, struct wk_error *error)
{
    char *end = NULL;
    const long version = line->count == 2 ? strtol(line->words[1], &end, 10) : 0;
    if (strcasecmp(line->words[0], MAGIC) != 0 || version < 1 || *end)
        return wk_fail(error, "not a baseline: it must start with \"" MAGIC " %d\"",
                       WK_BASELINE_VERSION);
    return version <= WK_BASELINE_VERSION ||
           wk_fail(error, "baseline version %s is newer than this walkcheck reads (%d)",
                   line->words[1], WK_BASELINE_VERSION);
}

static const char *fault_named(const char *name)
{
    const int32_t verdict = wk_name_index(wk_verdict_names, WK_VERDICT_COUNT, name);
    if (verdict > WK_DECLINED)
        return wk_verdict_names[verdict];
    const int32_t outcome = wk_name_index(wk_guard_outcome_names, WK_GUARD_OUTCOME_COUNT, name);
    return outcome >= WK_GUARD_FALSE_POSITIVE ? wk_guard_outcome_names[outcome] : NULL;
}

static bool is_utf8(const char *word)
{
    json_t *text = json_string(word);
    const bool valid = text;
    json_decref(text);
    return valid;
}

static bool read_entry(struct wk_baseline *baseline, struct baseline_line *line,
                       struct wk_error *error)
{
    if (line->count <= WK_BASELINE_FUNCTION || line->count > WK_BASELINE_COLUMNS)
        return wk_fail(error, "expected ARCH WALKER VERDICT FUNCTION [SCENARIO], with double "
                              "quotes around a name that has spaces");
    for (size_t i = 0; i < line->count; i++)
        if (!is_utf8(line->words[i]))
            return wk_fail(error, "'%s' is not UTF-8; save the file as UTF-8", line->words[i]);
    const struct wk_arch *arch = wk_arch_named(line->words[WK_BASELINE_ARCH]);
    if (!arch)
        return wk_fail(error, "'%s' is not an architecture", line->words[WK_BASELINE_ARCH]);
    const char *fault = fault_named(line->words[WK_BASELINE_VERDICT]);
    if (!fault)
        return wk_fail(error, "'%s' is not a fault's verdict", line->words[WK_BASELINE_VERDICT]);
    line->words[WK_BASELINE_ARCH] = arch->target.name;
    line->words[WK_BASELINE_VERDICT] = fault;
    wk_baseline_add(baseline, line->words);
    return true;
}

static bool read_lines(struct wk_baseline *baseline, const char *path, char *text,
                       struct wk_error *error)
{
    bool started = false;
    for (size_t number = 1; *text; number++) {
        char *start = text + (strncmp(text, BYTE_ORDER_MARK, 3) == 0 ? 3 : 0);
        char *end = text + strcspn(text, "\r\n");
        text = end + (*end != 0) + (strncmp(end, "\r\n", 2) == 0);
        *end = 0;
        struct baseline_line line = {0};
        bool sound = split(start, &line, error);
        if (sound && line.count) {
            /* The version line may come again, where files were joined. */
            const bool is_version = !started || strcasecmp(line.words[0], MAGIC) == 0;
            sound = is_version ? read_version(&line, error) : read_entry(baseline, &line, error);
            started = true;
        }
        if (!sound)
            return wk_fail(error, "%s:%zu: %s", path, number, error->message);
    }
    return started || wk_fail(error, "%s: not a baseline: it is empty", path);
}

struct wk_baseline *wk_baseline_parse(const char *path, const char *text, size_t size,
                                      struct wk_error *error)
{
    if (memchr(text, 0, size)) {
        wk_fail(error, "%s: not a baseline: it has NUL bytes; if it is UTF-16, save it as UTF-8",
                path);
        return NULL;
    }
    struct wk_baseline *baseline = wk_baseline_create();
    char *copy = memcpy(wk_zalloc(size + 1, 1), text, size);
    const bool sound = read_lines(baseline, path, copy, error);
    free(copy);
    if (sound)
        return baseline;
    wk_baseline_destroy(baseline);
    return NULL;
}

struct wk_baseline *wk_baseline_load(const char *path, struct wk_error *error)
{
    size_t size;
    char *text = (char *)wk_read_file(path, WK_MAX_BASELINE_BYTES, &size, error);
    struct wk_baseline *baseline = text ? wk_baseline_parse(path, text, size, error) : NULL;
    free(text);
    return baseline;
}

char *wk_baseline_line(const struct wk_baseline_entry *entry)
{
    char *line = wk_strdup("");
    for (size_t i = 0; i < WK_BASELINE_COLUMNS && entry->columns[i]; i++) {
        const char *word = entry->columns[i];
        const bool plain = *word && !strpbrk(word, " #") && !strstr(word, NO_BREAK_SPACE);
        const char *quote = plain ? "" : "\"";
        char *longer = wk_format("%s%s%s%s%s", line, i ? " " : "", quote, word, quote);
        free(line);
        line = longer;
    }
    return line;
}

static int compare_lines(const void *left, const void *right)
{
    return strcmp(*(char *const *)left, *(char *const *)right);
}

bool wk_baseline_save(const struct wk_baseline *baseline, const char *path, struct wk_error *error)
{
    wk_strings lines = {0};
    WK_EACH (entry, &baseline->entries)
        if (!(*entry)->gone)
            WK_APPEND(&lines, wk_baseline_line(*entry));
    WK_SORT(&lines, compare_lines);
    struct wk_text_stream stream;
    FILE *out = wk_text_stream_open(&stream);
    fprintf(out, MAGIC " %d\n# Accepted findings: ARCH WALKER VERDICT FUNCTION [SCENARIO]\n",
            WK_BASELINE_VERSION);
    WK_EACH (line, &lines)
        fprintf(out, "%s\n", *line);
    char *text = wk_text_stream_close(&stream);
    const bool written = wk_write_file(path, text, stream.size, 0666, error);
    free(text);
    wk_strings_clear(&lines);
    return written;
}
