/* A baseline as text: a version line, then one line of words for each entry. */
#include "arch/arch.h"
#include "base/demangle.h"
#include "base/file.h"
#include "base/names.h"
#include "report/baseline.h"
#include "result/text.h"

#include <stdio.h>
#include <strings.h>

#define MAGIC "walkcheck-baseline"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define NO_BREAK_SPACE "\xc2\xa0"

#define POSITIONAL (WK_BASELINE_FUNCTION + 1)
#define FUNCTIONS_KEY WK_BASELINE_COLUMNS
#define MAX_FUNCTIONS 1000000

static const char *const keys[] = {
    [WK_BASELINE_SCENARIO] = "scenario", [WK_BASELINE_MODULE] = "module",
    [WK_BASELINE_FILE] = "file",         [WK_BASELINE_SIZE] = "size",
    [WK_BASELINE_WRONG] = "wrong",       [WK_BASELINE_ORIGIN] = "origin",
    [FUNCTIONS_KEY] = "functions",
};

struct baseline_line {
    uint32_t version; /* of the lines so far; 0 at the start */
    const char *words[WK_COUNT(keys)];
    size_t count; /* of those without a key */
};

static size_t blank_at(const char *text)
{
    if (strncmp(text, NO_BREAK_SPACE, 2) == 0)
        return 2;
    return *text == ' ' || *text == '\t';
}

/* Ends the word at `*text`, and moves past it. NULL on failure. */
static const char *take_word(char **text, struct wk_error *error)
{
    const bool quoted = **text == '"';
    char *word = *text + quoted;
    char *end = word;
    while (*end && (quoted ? *end != '"' : !blank_at(end)))
        end++;
    if (quoted && !*end) {
        wk_fail(error, "a double quote is not closed");
        return NULL;
    }
    *text = end + (quoted ? 1 : blank_at(end));
    *end = 0;
    return word;
}

static bool take_keyed_word(char **text, struct baseline_line *line, struct wk_error *error)
{
    char *key = *text;
    char *end = key + strcspn(key, "= \t");
    const bool has_value = *end == '=';
    *end = 0;
    const int32_t index = has_value ? wk_name_index(keys, WK_COUNT(keys), key) : -1;
    if (index < 0)
        return wk_fail(error,
                       "'%s' is not KEY=VALUE, with one of the keys scenario, module, file, size, "
                       "wrong, origin and functions; a value that has spaces needs double quotes",
                       key);
    if (line->words[index])
        return wk_fail(error, "%s= is given twice", key);
    *text = end + 1;
    return (line->words[index] = take_word(text, error));
}

static bool split(char *text, struct baseline_line *line, struct wk_error *error)
{
    if (strchr(text, '\033'))
        return wk_fail(error, "the line has a terminal's escape codes in it");
    bool sound = true;
    while (sound && line->count < WK_COUNT(line->words)) {
        while (blank_at(text))
            text += blank_at(text);
        if (!*text || *text == '#')
            break;
        if (line->version > 1 && line->count == POSITIONAL)
            sound = take_keyed_word(&text, line, error);
        else
            sound = (line->words[line->count++] = take_word(&text, error));
    }
    return sound;
}

static bool read_version(struct baseline_line *line, struct wk_error *error)
{
    char *end = NULL;
    const long version = line->count == 2 ? strtol(line->words[1], &end, 10) : 0;
    if (strcasecmp(line->words[0], MAGIC) != 0 || version < 1 || *end)
        return wk_fail(error, "not a baseline: it must start with \"" MAGIC " %d\"",
                       WK_BASELINE_VERSION);
    line->version = (uint32_t)version;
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

static bool add_entry(struct wk_baseline *baseline, const struct baseline_line *line,
                      struct wk_error *error)
{
    const char *count = line->words[FUNCTIONS_KEY] ? line->words[FUNCTIONS_KEY] : "1";
    char *end;
    const long functions = strtol(count, &end, 10);
    if (*end || functions < 1 || functions > MAX_FUNCTIONS)
        return wk_fail(error, "functions=%s is not a number from 1 to %d", count, MAX_FUNCTIONS);
    struct wk_baseline_key key = {.version = line->version};
    memcpy(key.columns, line->words, sizeof key.columns);
    struct wk_baseline_entry *entry = wk_baseline_add(baseline, &key);
    entry->functions = WK_MAX(entry->functions, (size_t)functions);
    return true;
}

static bool read_entry(struct wk_baseline *baseline, struct baseline_line *line,
                       struct wk_error *error)
{
    if (line->count <= WK_BASELINE_FUNCTION || line->count > WK_BASELINE_SCENARIO + 1)
        return wk_fail(error,
                       "expected ARCH WALKER VERDICT FUNCTION [%s], with double "
                       "quotes around a name that has spaces",
                       line->version > 1 ? "KEY=VALUE..." : "SCENARIO");
    for (size_t i = 0; i < WK_COUNT(line->words); i++)
        if (line->words[i] && !is_utf8(line->words[i]))
            return wk_fail(error, "'%s' is not UTF-8; save the file as UTF-8", line->words[i]);
    const struct wk_arch *arch = wk_arch_named(line->words[WK_BASELINE_ARCH]);
    if (!arch)
        return wk_fail(error, "'%s' is not an architecture", line->words[WK_BASELINE_ARCH]);
    const char *fault = fault_named(line->words[WK_BASELINE_VERDICT]);
    if (!fault)
        return wk_fail(error, "'%s' is not a fault's verdict", line->words[WK_BASELINE_VERDICT]);
    line->words[WK_BASELINE_ARCH] = arch->target.name;
    line->words[WK_BASELINE_VERDICT] = fault;
    return add_entry(baseline, line, error);
}

static bool read_lines(struct wk_baseline *baseline, const char *path, char *text,
                       struct wk_error *error)
{
    uint32_t version = 0;
    for (size_t number = 1; *text; number++) {
        char *start = text + (strncmp(text, BYTE_ORDER_MARK, 3) == 0 ? 3 : 0);
        char *end = text + strcspn(text, "\r\n");
        text = end + (*end != 0) + (strncmp(end, "\r\n", 2) == 0);
        *end = 0;
        struct baseline_line line = {.version = version};
        bool sound = split(start, &line, error);
        if (sound && line.count) {
            /* The version line may come again, where files were joined. */
            const bool is_version = !version || strcasecmp(line.words[0], MAGIC) == 0;
            sound = is_version ? read_version(&line, error) : read_entry(baseline, &line, error);
            version = line.version;
        }
        if (!sound)
            return wk_fail(error, "%s:%zu: %s", path, number, error->message);
    }
    return version || wk_fail(error, "%s: not a baseline: it is empty", path);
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
    struct wk_text_stream stream;
    FILE *out = wk_text_stream_open(&stream);
    for (size_t i = 0; i < WK_BASELINE_COLUMNS; i++) {
        const char *word = entry->columns[i];
        if (!word)
            continue;
        const bool plain = *word && !strpbrk(word, " #") && !strstr(word, NO_BREAK_SPACE);
        fputs(i ? " " : "", out);
        if (entry->version > 1 && keys[i])
            fprintf(out, "%s=", keys[i]);
        fprintf(out, plain ? "%s" : "\"%s\"", word);
    }
    if (entry->functions > 1)
        fprintf(out, " %s=%zu", keys[FUNCTIONS_KEY], entry->functions);
    char *name = wk_demangled(entry->columns[WK_BASELINE_FUNCTION]);
    char *printable = wk_printable(name);
    if (strcmp(name, entry->columns[WK_BASELINE_FUNCTION]) != 0)
        fprintf(out, "  # %s", printable);
    free(printable);
    free(name);
    return wk_text_stream_close(&stream);
}

static int compare_lines(const void *left, const void *right)
{
    return strcmp(*(char *const *)left, *(char *const *)right);
}

static void put_entries(FILE *out, const struct wk_baseline *baseline, uint32_t version)
{
    wk_strings lines = {0};
    WK_EACH (entry, &baseline->entries)
        if (!(*entry)->is_obsolete && (*entry)->version == version)
            WK_APPEND(&lines, wk_baseline_line(*entry));
    WK_SORT(&lines, compare_lines);
    if (lines.count || version == WK_BASELINE_VERSION)
        fprintf(out, MAGIC " %u\n# Accepted findings: ARCH WALKER VERDICT FUNCTION [%s]\n", version,
                version > 1 ? "KEY=VALUE..." : "SCENARIO");
    WK_EACH (line, &lines)
        fprintf(out, "%s\n", *line);
    wk_strings_clear(&lines);
}

bool wk_baseline_save(const struct wk_baseline *baseline, const char *path, struct wk_error *error)
{
    struct wk_text_stream stream;
    FILE *out = wk_text_stream_open(&stream);
    for (uint32_t version = WK_BASELINE_VERSION; version; version--)
        put_entries(out, baseline, version);
    char *text = wk_text_stream_close(&stream);
    const bool written = wk_write_file(path, text, stream.size, 0666, error);
    free(text);
    return written;
}
