#include "scenario/parser.h"

#include <strings.h>

struct reading {
    struct wk_parser parser;
    const struct wk_word *first;
    const struct wk_word *end;
    struct wk_field_set settings[2];
    size_t functions;
    size_t statements;
    struct wk_block *body; /* of the function being read, or NULL */
    struct wk_statement *open[WK_MAX_NESTING];
    size_t depth;
};

static const struct wk_word *next_line(const struct wk_word *word)
{
    while (word->text)
        word++;
    return word + 1;
}

static bool end_line(struct wk_parser *parser)
{
    return !parser->word->text || wk_parser_expected(parser, "the end of the line");
}

static bool parse_version(struct wk_parser *parser)
{
    const struct wk_word *word = wk_parser_take(parser, "a number");
    int64_t version = 0;
    if (!word || !wk_parser_number(parser, word, word->text, &version))
        return false;
    if (version > WK_SCENARIO_VERSION)
        return wk_parser_fail(parser, word,
                              "version %s needs a newer walkcheck; this one reads version %d",
                              word->text, WK_SCENARIO_VERSION);
    return version > 0 || wk_parser_fail(parser, word, "versions start at 1");
}

static bool parse_runtime(struct wk_parser *parser)
{
    const struct wk_word *word = wk_parser_take(parser, "a runtime's name");
    if (!word)
        return false;
    struct wk_error known = {""};
    const struct wk_vocabulary *vocabulary;
    for (size_t i = 0; (vocabulary = parser->language->vocabulary_at(i)); i++) {
        if (strcasecmp(vocabulary->runtime, word->text) == 0) {
            parser->scenario->vocabulary = vocabulary;
            wk_values_preset(parser->scenario->settings, &vocabulary->settings);
            return true;
        }
        wk_offer(&known, vocabulary->runtime);
    }
    return wk_parser_fail(parser, word, "unknown runtime `%s`; there are %s", word->text,
                          known.message);
}

/* Reads the line that starts with `keyword`, wherever it is: it decides what the others mean. */
static bool parse_heading(struct reading *reading, const char *keyword,
                          bool (*parse)(struct wk_parser *parser))
{
    struct wk_parser *parser = &reading->parser;
    const struct wk_word *seen = NULL;
    for (const struct wk_word *line = reading->first; line != reading->end;
         line = next_line(line)) {
        parser->word = line;
        if (!wk_parser_accept(parser, keyword))
            continue;
        if (seen)
            return wk_parser_fail(parser, line, "`%s` is already given, on line %u", keyword,
                                  seen->position.line);
        seen = line;
        if (!parse(parser) || !end_line(parser))
            return false;
    }
    return true;
}

static bool declare_functions(struct reading *reading)
{
    struct wk_parser *parser = &reading->parser;
    for (const struct wk_word *line = reading->first; line != reading->end;
         line = next_line(line)) {
        parser->word = line;
        if (!wk_parser_accept(parser, "func"))
            continue;
        const struct wk_word *name = wk_parser_take(parser, "the function's name");
        if (!name)
            return false;
        if (parser->word->text && strcmp(parser->word->text, "=") == 0)
            return wk_parser_fail(parser, name, "expected the function's name, found `%s=`",
                                  name->text);
        if (parser->scenario->functions.count == WK_MAX_FUNCTIONS)
            return wk_parser_fail(parser, line, "more than the limit of %d functions",
                                  WK_MAX_FUNCTIONS);
        wk_scenario_add_function(parser->scenario, name->text)->position = name->position;
    }
    return wk_directory_fill(&parser->directory, parser->scenario, parser->error);
}

static bool close_function(struct reading *reading)
{
    reading->body = NULL;
    if (!reading->depth)
        return true;
    const struct wk_statement *open = reading->open[reading->depth - 1];
    return wk_scenario_fail(reading->parser.scenario, open->position, reading->parser.error,
                            "this `%s` has no `end`", open->form->keyword);
}

static bool parse_function(struct reading *reading)
{
    struct wk_scenario *scenario = reading->parser.scenario;
    struct wk_routine *routine = &scenario->functions.items[reading->functions++];
    struct wk_field_set set = {&scenario->vocabulary->function, routine->values, 0};
    reading->body = &routine->body;
    reading->parser.word += 2;
    return wk_parse_fields(&reading->parser, &set, 1);
}

static bool parse_settings(struct reading *reading)
{
    reading->parser.word++;
    return wk_parse_fields(&reading->parser, reading->settings, WK_COUNT(reading->settings));
}

static bool parse_only(struct reading *reading)
{
    struct wk_parser *parser = &reading->parser;
    parser->word++;
    if (!wk_parser_accept(parser, "except")) {
        wk_parser_accept(parser, "on");
        if (!wk_parse_arches(parser, &parser->scenario->on))
            return false;
        if (!wk_parser_accept(parser, "except"))
            return end_line(parser);
    }
    return wk_parse_arches(parser, &parser->scenario->except) && end_line(parser);
}

static bool parse_claims(struct reading *reading)
{
    return wk_parse_claims(&reading->parser);
}

/* The lines that are not statements. Those without a parser have been read already. */
static const struct {
    const char *keyword;
    bool (*parse)(struct reading *reading);
} top_lines[] = {
    {"func", parse_function}, {"expect", parse_claims}, {"allow", parse_claims},
    {"set", parse_settings},  {"only", parse_only},     {"runtime", NULL},
    {"version", NULL},
};

static bool fail_unknown(struct wk_parser *parser, const struct wk_word *word)
{
    const struct wk_vocabulary *vocabulary = parser->scenario->vocabulary;
    struct wk_error known = {""};
    for (size_t i = 0; i < WK_COUNT(top_lines); i++)
        wk_offer(&known, top_lines[i].keyword);
    for (size_t i = 0; i < vocabulary->statement_count; i++)
        wk_offer(&known, vocabulary->statements[i].keyword);
    return wk_parser_fail(parser, word,
                          "unknown keyword `%s`; the %s runtime has %s, work, loop and end",
                          word->text, vocabulary->runtime, known.message);
}

static bool parse_statement(struct reading *reading)
{
    struct wk_parser *parser = &reading->parser;
    const struct wk_word *word = parser->word++;
    const struct wk_form *form = wk_statement_form(parser->scenario->vocabulary, word->text);
    if (!form)
        return fail_unknown(parser, word);
    if (!reading->body)
        return wk_parser_fail(parser, word, "`%s` is outside any function", form->keyword);
    if (++reading->statements > WK_MAX_STATEMENTS)
        return wk_parser_fail(parser, word, "more than the limit of %d statements",
                              WK_MAX_STATEMENTS);
    if (form->has_block && reading->depth == WK_MAX_NESTING)
        return wk_parser_fail(parser, word, "blocks nest deeper than the limit of %d",
                              WK_MAX_NESTING);

    struct wk_block *block =
        reading->depth ? &reading->open[reading->depth - 1]->block : reading->body;
    struct wk_statement *statement = wk_block_insert(block, block->count, form);
    statement->position = word->position;
    if (form->has_block)
        reading->open[reading->depth++] = statement;
    struct wk_value conditions[WK_MAX_FIELDS] = {0};
    struct wk_field_set sets[] = {{form, statement->values, 0}, {&wk_conditions, conditions, 0}};
    if (!wk_parse_fields(parser, sets, WK_COUNT(sets)))
        return false;
    statement->after = (uint32_t)conditions[WK_AFTER].number;
    statement->times = (uint32_t)conditions[WK_TIMES].number;
    return true;
}

static bool parse_line(struct reading *reading, const struct wk_word *line)
{
    struct wk_parser *parser = &reading->parser;
    parser->word = line;
    for (size_t i = 0; i < WK_COUNT(top_lines); i++)
        if (strcasecmp(line->text, top_lines[i].keyword) == 0)
            return close_function(reading) && (!top_lines[i].parse || top_lines[i].parse(reading));
    if (!wk_parser_accept(parser, "end"))
        return parse_statement(reading);
    if (!reading->depth)
        return wk_parser_fail(parser, line, "this `end` closes no block; a function needs none");
    reading->depth--;
    return end_line(parser);
}

static bool parse_lines(struct reading *reading)
{
    struct wk_scenario *scenario = reading->parser.scenario;
    if (!parse_heading(reading, "version", parse_version) ||
        !parse_heading(reading, "runtime", parse_runtime) || !declare_functions(reading))
        return false;
    reading->settings[0] = (struct wk_field_set){&wk_common_settings, scenario->common, 0};
    reading->settings[1] =
        (struct wk_field_set){&scenario->vocabulary->settings, scenario->settings, 0};
    for (const struct wk_word *line = reading->first; line != reading->end; line = next_line(line))
        if (!parse_line(reading, line))
            return false;
    return close_function(reading);
}

static bool parse_words(const struct wk_language *language, struct wk_scenario *scenario,
                        const struct wk_words *words, struct wk_error *error)
{
    if (words->comment.count)
        scenario->comment = wk_format("%.*s", (int)words->comment.count, words->comment.items);
    if (!words->words.count)
        return true;
    struct reading reading = {
        .parser = {.language = language, .scenario = scenario, .error = error},
        .first = words->words.items,
        .end = words->words.items + words->words.count,
    };
    const bool parsed = parse_lines(&reading);
    wk_directory_clear(&reading.parser.directory);
    return parsed;
}

struct wk_scenario *wk_language_parse(const struct wk_language *language, const char *path,
                                      const char *text, size_t size, struct wk_error *error)
{
    if (size > WK_MAX_SCENARIO_BYTES) {
        wk_fail(error, "%s: larger than the limit of %u bytes", path, WK_MAX_SCENARIO_BYTES);
        return NULL;
    }
    struct wk_scenario *scenario = wk_scenario_create(path, language->vocabulary_at(0));
    struct wk_words words = {0};
    const bool valid = wk_words_read(&words, scenario, text, size, error) &&
                       parse_words(language, scenario, &words, error) &&
                       wk_scenario_validate(scenario, error);
    wk_words_clear(&words);
    if (valid)
        return scenario;
    wk_scenario_destroy(scenario);
    return NULL;
}
