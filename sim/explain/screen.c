/* A picture as one screen of text. */
#include "explain/picture.h"

enum {
    SCREEN_COLUMNS = 100,
    MAX_COLUMNS = 5,
    MAX_PADDING = 40
};

struct screen_row {
    enum wk_ink ink;
    const char *mark;
    char *cells[MAX_COLUMNS];
};

typedef WK_ARRAY(struct screen_row) table;

static const char *text_in(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

static long long number_in(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

static bool has(const json_t *object, const char *key)
{
    return json_object_get(object, key) != NULL;
}

static void add_row(table *rows, enum wk_ink ink, const char *mark,
                    const char *const cells[MAX_COLUMNS])
{
    struct screen_row row = {.ink = ink, .mark = mark};
    for (size_t i = 0; i < MAX_COLUMNS; i++)
        row.cells[i] = wk_strdup(cells[i] ? cells[i] : "");
    WK_APPEND(rows, row);
}

#define ADD_ROW(rows, ink, mark, ...)                                                              \
    add_row((rows), (ink), (mark), (const char *const[MAX_COLUMNS]){__VA_ARGS__})

/* The length of `text` up to the first space that follows `from` and ends a `separator`. */
static int next_break(const char *text, int from, const char *separator)
{
    const char *found = strstr(text + from, separator);
    return (int)(found ? (size_t)(found - text) + strlen(separator) - 1 : strlen(text));
}

/* The text begins at `column`, and further lines at `indent`. */
static void say_wrapped(const struct wk_page *page, enum wk_ink ink, int column, int indent,
                        const char *separator, const char *text)
{
    while (*text) {
        int length = next_break(text, 0, separator);
        while (text[length]) {
            const int longer = next_break(text, length + 1, separator);
            if (column + longer > SCREEN_COLUMNS)
                break;
            length = longer;
        }
        wk_say(page, ink, "%.*s", length, text);
        text += length + (text[length] != '\0');
        if (*text) {
            wk_end_line(page);
            wk_say(page, WK_INK_PLAIN, "%*s", column = indent, "");
        }
    }
}

static void print_row(const struct wk_page *page, const struct screen_row *row, const int *widths)
{
    size_t last = MAX_COLUMNS - 1;
    while (last && !*row->cells[last])
        last--;
    int column = 2;
    wk_say(page, row->ink, "%-2s", row->mark);
    for (size_t i = 0; i < last; i++) {
        const int padding = widths[i] ? WK_MAX(widths[i] - wk_columns(row->cells[i]), 0) + 2 : 0;
        wk_say(page, row->ink, "%s%*s", row->cells[i], padding, "");
        column += wk_columns(row->cells[i]) + padding;
    }
    say_wrapped(page, row->ink, column, WK_MIN(column, SCREEN_COLUMNS - 30), ", ",
                row->cells[last]);
    wk_end_line(page);
}

/* Empties the table. */
static void print_table(const struct wk_page *page, table *rows)
{
    int widths[MAX_COLUMNS] = {0};
    WK_EACH (row, rows)
        for (size_t i = 0; i < MAX_COLUMNS; i++)
            widths[i] = WK_MAX(widths[i], WK_MIN(wk_columns(row->cells[i]), MAX_PADDING));
    wk_end_line(page);
    WK_EACH (row, rows) {
        print_row(page, row, widths);
        for (size_t i = 0; i < MAX_COLUMNS; i++)
            free(row->cells[i]);
    }
    free(rows->items);
    *rows = (table){0};
}

static const char *word_for(const json_t *picture, const char *verdict)
{
    return has(picture, "survival-only") && strcmp(verdict, "exact") == 0 ? "survived" : verdict;
}

static char *joined(const json_t *picture, const json_t *names)
{
    char *text = wk_strdup(json_array_size(names) ? "" : "-");
    for (size_t i = 0; i < json_array_size(names); i++) {
        char *longer = wk_format("%s%s%s", text, i ? ", " : "",
                                 word_for(picture, json_string_value(json_array_get(names, i))));
        free(text);
        text = longer;
    }
    return text;
}

static void add_code(table *rows, const json_t *picture, enum wk_ink highlight)
{
    const json_t *code = json_object_get(picture, "code");
    ADD_ROW(rows, WK_INK_BOLD, "", "code", "", "verdict", "table rule");
    const char *last_rule = NULL;
    for (size_t i = 0; i < json_array_size(code); i++) {
        const json_t *line = json_array_get(code, i);
        const bool is_call = strcmp(text_in(line, "mark"), "blamed") == 0;
        const char *rule = has(line, "rule") ? text_in(line, "rule") : "none";
        const bool repeats = !is_call && last_rule && strcmp(rule, last_rule) == 0;
        const char *at = text_in(line, "at");
        char *verdicts =
            is_call ? wk_strdup("(blamed)") : joined(picture, json_object_get(line, "verdicts"));
        if (is_call)
            ADD_ROW(rows, WK_INK_FAINT, "", "...");
        ADD_ROW(rows, has(line, "mark") ? highlight : WK_INK_PLAIN,
                is_call             ? "!"
                : has(line, "mark") ? ">"
                                    : "",
                is_call || !strrchr(at, '+') ? at : strrchr(at, '+'), text_in(line, "text"),
                verdicts, repeats ? "\"" : rule);
        free(verdicts);
        last_rule = rule;
    }
}

static void add_values(table *rows, const json_t *values)
{
    for (size_t i = 0; i < json_array_size(values); i++) {
        const json_t *value = json_array_get(values, i);
        if (has(value, "gap"))
            ADD_ROW(rows, WK_INK_FAINT, "", "...");
        char *label = wk_format("%s%s%s", text_in(value, "label"),
                                has(value, "note") ? "  <- " : "", text_in(value, "note"));
        ADD_ROW(rows, has(value, "note") ? WK_INK_WARNING : WK_INK_PLAIN,
                has(value, "read") ? "*" : "", text_in(value, "name"), text_in(value, "value"),
                label);
        free(label);
    }
}

static const char *frame_in(const json_t *frame, const char *side, long long depth)
{
    return number_in(frame, "index") == depth ? "(end)" : text_in(frame, side);
}

static void add_frames(table *rows, const json_t *picture)
{
    const json_t *frames = json_object_get(picture, "frames");
    const long long true_depth = number_in(picture, "true-depth");
    const long long walked_depth = number_in(picture, "walked-depth");
    long long index = 0;
    ADD_ROW(rows, WK_INK_BOLD, "", "frame", "true stack", "walked");
    for (size_t i = 0; i < json_array_size(frames); i++) {
        const json_t *frame = json_array_get(frames, i);
        char number[24];
        snprintf(number, sizeof number, "#%lld", index = number_in(frame, "index"));
        ADD_ROW(rows, has(frame, "differs") ? WK_INK_BAD : WK_INK_PLAIN,
                has(frame, "differs") ? ">" : "", number, frame_in(frame, "truth", true_depth),
                frame_in(frame, "walked", walked_depth));
    }
    if (index + 1 < WK_MAX(true_depth, walked_depth))
        ADD_ROW(rows, WK_INK_FAINT, "", "", index + 1 < true_depth ? "..." : "",
                index + 1 < walked_depth ? "..." : "");
}

static void print_footnotes(const struct wk_page *page, const json_t *picture)
{
    const json_t *others = json_object_get(picture, "others");
    const size_t count = json_array_size(others);
    if (count)
        wk_end_line(page);
    for (size_t i = 0; i < count; i++)
        wk_say(page, WK_INK_FAINT, "%s %s %s",
               i ? "," : "Other walkers here:", text_in(json_array_get(others, i), "walker"),
               word_for(picture, text_in(json_array_get(others, i), "verdict")));
    if (count)
        wk_end_line(page);
    if (has(picture, "note")) {
        say_wrapped(page, WK_INK_FAINT, 0, 0, " ", text_in(picture, "note"));
        wk_end_line(page);
    }
    if (json_is_false(json_object_get(picture, "in-scope")))
        wk_line(page, WK_INK_WARNING, "A run does not check this step: see --within and --only.");
}

/* Only an audit's picture has them. */
static void print_branches(const struct wk_page *page, const json_t *branches)
{
    if (!branches)
        return;
    wk_line(page, WK_INK_BOLD, "From the function's entry%s",
            json_array_size(branches) ? ":" : ", no branch leads here.");
    for (size_t i = 0; i < json_array_size(branches); i++)
        wk_line(page, WK_INK_PLAIN, "  %s", json_string_value(json_array_get(branches, i)));
}

void wk_page_picture(const struct wk_page *page, const json_t *picture)
{
    const char *verdict = text_in(picture, "verdict");
    const enum wk_ink ink = strcmp(verdict, "exact") == 0      ? WK_INK_GOOD
                            : strcmp(verdict, "declined") == 0 ? WK_INK_WARNING
                                                               : WK_INK_BAD;
    wk_say(page, WK_INK_BOLD, "%s: ", text_in(picture, "at"));
    wk_say(page, ink, "%s%s%s", word_for(picture, verdict), has(picture, "guard") ? ", guard " : "",
           text_in(picture, "guard"));
    wk_say(page, WK_INK_PLAIN, " (%s on %s, ", text_in(picture, "walker"),
           text_in(picture, "arch"));
    if (has(picture, "thread"))
        wk_say(page, WK_INK_PLAIN, "thread %lld, ", number_in(picture, "thread"));
    wk_line(page, WK_INK_PLAIN, "step %lld)", number_in(picture, "step"));
    say_wrapped(page, WK_INK_PLAIN, 0, 0, " ", text_in(picture, "cause"));
    wk_end_line(page);

    table rows = {0};
    add_code(&rows, picture, ink);
    print_table(page, &rows);
    ADD_ROW(&rows, WK_INK_BOLD, "", "register", "value", "really");
    add_values(&rows, json_object_get(picture, "registers"));
    ADD_ROW(&rows, WK_INK_BOLD, "", "stack", "", "(* the walker read it)");
    add_values(&rows, json_object_get(picture, "slots"));
    print_table(page, &rows);
    add_frames(&rows, picture);
    print_table(page, &rows);
    print_footnotes(page, picture);
    print_branches(page, json_object_get(picture, "branches"));
}
