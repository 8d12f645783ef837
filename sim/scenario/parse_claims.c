#include "base/names.h"
#include "scenario/parser.h"

#include <ctype.h>
#include <strings.h>

/* Words with commas between them, in place. An empty list stands for "any". */
struct list {
    const struct wk_word *first;
    size_t count;
};

struct claim_line {
    struct wk_claim claim;
    bool guard;
    struct list walkers;
    struct list outcomes;
    struct list causes;
    struct list functions;
    struct list phases;
};

static bool parse_list(struct wk_parser *parser, const char *what, struct list *list)
{
    if (list->count)
        return wk_parser_fail(parser, parser->word, "this line already has %s; use commas", what);
    list->first = parser->word;
    do {
        if (!wk_parser_take(parser, what))
            return false;
        list->count++;
    } while (wk_parser_accept(parser, ","));
    return true;
}

/* Takes the list's share of a combination's number. NULL for an empty list. */
static const struct wk_word *pick(const struct list *list, size_t *combination)
{
    if (!list->count)
        return NULL;
    const size_t index = *combination % list->count;
    *combination /= list->count;
    return &list->first[2 * index];
}

/* The usual name of an architecture or group. Fails with NULL. */
static const char *arch_name(struct wk_parser *parser, const struct wk_word *word)
{
    if (wk_arch_named(word->text))
        return wk_arch_named(word->text)->target.name;
    struct wk_error known = {""};
    for (size_t i = 0; i < wk_arch_count(); i++)
        wk_offer(&known, wk_arch_at(i)->target.name);
    const struct wk_arch_group *group;
    for (size_t i = 0; (group = parser->language->arch_group_at(i)); i++) {
        if (strcasecmp(group->name, word->text) == 0)
            return group->name;
        wk_offer(&known, group->name);
    }
    wk_parser_fail(parser, word, "unknown architecture `%s`; there are %s", word->text,
                   known.message);
    return NULL;
}

bool wk_parse_arches(struct wk_parser *parser, char **list)
{
    if (*list)
        return wk_parser_fail(parser, parser->word, "architectures are given twice; use commas");
    do {
        const struct wk_word *word = wk_parser_take(parser, "an architecture");
        const char *name = word ? arch_name(parser, word) : NULL;
        if (!name)
            return false;
        if (*list && wk_list_has(*list, name))
            continue;
        char *longer = *list ? wk_format("%s,%s", *list, name) : wk_strdup(name);
        free(*list);
        *list = longer;
    } while (wk_parser_accept(parser, ","));
    return true;
}

static int32_t phase_named(const char *name)
{
    return wk_name_index(wk_phase_names, WK_PHASE_COUNT, name);
}

static bool parse_clause(struct wk_parser *parser, struct claim_line *line)
{
    if (wk_parser_accept(parser, "in"))
        return parse_list(parser, "a function's name", &line->functions);
    if (wk_parser_accept(parser, "on"))
        return wk_parse_arches(parser, &line->claim.on);
    if (wk_parser_accept(parser, "except"))
        return wk_parse_arches(parser, &line->claim.except);
    if (wk_parser_accept(parser, "cause")) {
        wk_parser_accept(parser, "=");
        return parse_list(parser, "a cause", &line->causes);
    }
    if (phase_named(parser->word->text) > WK_PHASE_UNKNOWN)
        return parse_list(parser, "a phase", &line->phases);
    return wk_parser_expected(parser,
                              "`in`, `prologue`, `body`, `epilogue`, `on`, `except` or `cause`");
}

static bool read_outcome(struct wk_parser *parser, const struct wk_word *word, bool guard,
                         struct wk_expectation *expectation)
{
    const char *const *names = guard ? wk_guard_outcome_names : wk_verdict_names;
    const size_t count = guard ? WK_GUARD_OUTCOME_COUNT : WK_VERDICT_COUNT;
    const int32_t index = wk_name_index(names, count, word->text);
    if (index >= 0 && guard) {
        expectation->kind = WK_EXPECT_GUARD;
        expectation->outcome = (enum wk_guard_outcome)index;
    } else if (index >= 0) {
        expectation->verdict = (enum wk_verdict)index;
    } else if (!guard && strcasecmp(word->text, "fault") == 0) {
        expectation->kind = WK_EXPECT_ANY_FAULT;
    } else if (!guard && strcasecmp(word->text, "no-fault") == 0) {
        expectation->kind = WK_EXPECT_NO_FAULT;
    } else {
        struct wk_error known = {""};
        for (size_t i = 0; i < count; i++)
            wk_offer(&known, names[i]);
        return wk_parser_fail(parser, word, "unknown %s `%s`; there are %s%s",
                              guard ? "guard outcome" : "verdict", word->text, known.message,
                              guard ? "" : ", fault, no-fault and guard");
    }
    return true;
}

static bool add_combination(struct wk_parser *parser, const struct claim_line *line,
                            size_t combination)
{
    const struct wk_word *phase = pick(&line->phases, &combination);
    const struct wk_word *function = pick(&line->functions, &combination);
    const struct wk_word *cause = pick(&line->causes, &combination);
    const struct wk_word *outcome = pick(&line->outcomes, &combination);
    const struct wk_word *walker = pick(&line->walkers, &combination);
    struct wk_scenario *scenario = parser->scenario;
    wk_scenario_add_claim(scenario, &line->claim);
    struct wk_expectation *added = &scenario->claims.items[scenario->claims.count - 1].expectation;

    added->walker = wk_strdup(walker->text);
    for (char *at = added->walker; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    added->cause = cause ? wk_strdup(cause->text) : NULL;
    if (!read_outcome(parser, outcome, line->guard, added))
        return false;
    if (phase && phase_named(phase->text) <= WK_PHASE_UNKNOWN)
        return wk_parser_fail(parser, phase,
                              "unknown phase `%s`; there are prologue, body and "
                              "epilogue",
                              phase->text);
    added->phase = phase ? (enum wk_phase)phase_named(phase->text) : WK_PHASE_UNKNOWN;
    added->function = function ? wk_directory_symbol(&parser->directory, function->text) : NULL;
    return !function || added->function ||
           wk_parser_unknown_function(parser, function, function->text);
}

static bool parse_line(struct wk_parser *parser, struct claim_line *line)
{
    const struct wk_word *keyword = parser->word++;
    line->claim.position = keyword->position;
    line->claim.expectation.required = strcasecmp(keyword->text, "expect") == 0;
    if (!parse_list(parser, "a walker's name", &line->walkers))
        return false;
    line->guard = wk_parser_accept(parser, "guard");
    if (!parse_list(parser, line->guard ? "a guard outcome" : "a verdict", &line->outcomes))
        return false;
    while (parser->word->text)
        if (!parse_clause(parser, line))
            return false;

    const size_t counts[] = {line->walkers.count, line->outcomes.count, line->causes.count,
                             line->functions.count, line->phases.count};
    size_t combinations = 1;
    for (size_t i = 0; i < WK_COUNT(counts); i++) {
        combinations *= WK_MAX(counts[i], 1);
        if (parser->scenario->claims.count + combinations > WK_MAX_EXPECTATIONS)
            return wk_parser_fail(parser, keyword, "more than the limit of %d expectations",
                                  WK_MAX_EXPECTATIONS);
    }
    for (size_t i = 0; i < combinations; i++)
        if (!add_combination(parser, line, i))
            return false;
    return true;
}

bool wk_parse_claims(struct wk_parser *parser)
{
    struct claim_line line = {0};
    const bool parsed = parse_line(parser, &line);
    free(line.claim.on);
    free(line.claim.except);
    return parsed;
}
