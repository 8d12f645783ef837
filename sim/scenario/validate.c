/* Everything that a tree must satisfy, whether it came from text or from an editor. */
#include "scenario/directory.h"
#include "scenario/termination.h"
#include "scenario/words.h"

struct validation {
    const struct wk_scenario *scenario;
    struct wk_directory directory;
    struct wk_error *error;
    size_t statements;
};

static int64_t choice_count(const struct wk_field *field)
{
    int64_t count = 0;
    while (field->choices[count])
        count++;
    return count;
}

static bool is_number_within(const struct wk_value *value, int64_t least, int64_t most)
{
    return value->kind == WK_VALUE_NUMBER && value->number >= least && value->number <= most;
}

static bool is_function(const struct wk_scenario *scenario, const struct wk_value *value)
{
    return value->function < 0
               ? (size_t)WK_STUB(value->function) < wk_stub_count(scenario->vocabulary)
               : (size_t)value->function < scenario->functions.count;
}

static bool value_fits(const struct wk_scenario *scenario, const struct wk_field *field,
                       const struct wk_value *value)
{
    if (!field->positional && is_number_within(value, field->preset, field->preset))
        return true;
    switch (field->type) {
    case WK_FIELD_FLAG:
        return is_number_within(value, 0, 1);
    case WK_FIELD_NUMBER:
        return is_number_within(value, field->least, field->most);
    case WK_FIELD_CHOICE:
        return is_number_within(value, 0, choice_count(field) - 1);
    case WK_FIELD_CALLEE:
    case WK_FIELD_FUNCTION:
        return value->kind == WK_VALUE_ENTRY && is_function(scenario, value);
    case WK_FIELD_VALUE:
        if (value->kind == WK_VALUE_STACK)
            return value->number >= -WK_MAX_STACK_WORDS && value->number <= WK_MAX_STACK_WORDS;
        return value->kind == WK_VALUE_NUMBER || is_function(scenario, value);
    }
    return false;
}

static bool check_values(struct validation *v, const struct wk_form *form,
                         const struct wk_value *values, struct wk_position position)
{
    for (size_t i = 0; i < form->field_count; i++) {
        const struct wk_field *field = &form->fields[i];
        const bool fits = value_fits(v->scenario, field, &values[i]);
        if (!fits && values[i].kind == WK_VALUE_STACK)
            return wk_scenario_fail(v->scenario, position, v->error,
                                    "a value may be at most %d words from sp", WK_MAX_STACK_WORDS);
        if (!fits)
            return wk_scenario_fail(v->scenario, position, v->error, "`%s` is out of range",
                                    field->name);
        if (field->type == WK_FIELD_CALLEE && wk_names_function(form, values, i) &&
            values[i].function < 0)
            return wk_scenario_fail(v->scenario, position, v->error,
                                    "`%s` is the runtime's own code, and cannot be called",
                                    wk_scenario_function_name(v->scenario, values[i].function));
    }
    return true;
}

static bool check_block(struct validation *v, const struct wk_block *block, size_t depth)
{
    WK_EACH (statement, block) {
        const struct wk_form *form = statement->form;
        const char *problem = NULL;
        if (++v->statements > WK_MAX_STATEMENTS)
            problem = "is past the limit on statements";
        else if (form->has_block && depth == WK_MAX_NESTING)
            problem = "is past the limit on nesting";
        else if (!form->has_block && statement->block.count)
            problem = "takes no block";
        else if (statement->after > WK_MAX_REPEATS || statement->times > WK_MAX_REPEATS)
            problem = "has `after` or `times` out of range";
        if (problem)
            return wk_scenario_fail(v->scenario, statement->position, v->error, "`%s` %s",
                                    form->keyword, problem);
        if (!check_values(v, form, statement->values, statement->position) ||
            !check_block(v, &statement->block, depth + 1))
            return false;
    }
    return true;
}

static bool check_claim(struct validation *v, const struct wk_claim *claim)
{
    const struct wk_expectation *expectation = &claim->expectation;
    const bool is_all_or_nothing =
        expectation->kind == WK_EXPECT_NO_FAULT ||
        (expectation->kind == WK_EXPECT_VERDICT && expectation->verdict == WK_EXACT);
    const char *problem = NULL;
    if (!expectation->walker || !wk_is_one_word(expectation->walker))
        problem = "a walker's name is one word";
    else if (expectation->cause && (expectation->kind != WK_EXPECT_GUARD ||
                                    expectation->outcome != WK_GUARD_FALSE_POSITIVE))
        problem = "only `guard false-positive` has a cause";
    else if (is_all_or_nothing && !expectation->required)
        problem = "a right walk is always allowed; to require it, write `expect`";
    if (problem)
        return wk_scenario_fail(v->scenario, claim->position, v->error, "%s", problem);
    if (!expectation->function)
        return true;
    char *symbol = wk_directory_symbol(&v->directory, expectation->function);
    const bool known = symbol && strcmp(symbol, expectation->function) == 0;
    free(symbol);
    return known || wk_scenario_fail(v->scenario, claim->position, v->error,
                                     "unknown function `%s`", expectation->function);
}

static bool check_parts(struct validation *v)
{
    const struct wk_scenario *scenario = v->scenario;
    const struct wk_vocabulary *vocabulary = scenario->vocabulary;
    const struct wk_position nowhere = {0};
    if (!check_values(v, &wk_common_settings, scenario->common, nowhere) ||
        !check_values(v, &vocabulary->settings, scenario->settings, nowhere))
        return false;
    WK_EACH (routine, &scenario->functions)
        if (!check_values(v, &vocabulary->function, routine->values, routine->position) ||
            !check_block(v, &routine->body, 0))
            return false;
    WK_EACH (claim, &scenario->claims)
        if (!check_claim(v, claim))
            return false;
    return true;
}

bool wk_scenario_validate(const struct wk_scenario *scenario, struct wk_error *error)
{
    if (!scenario->functions.count)
        return wk_scenario_fail(scenario, (struct wk_position){1, 1}, error,
                                "there is no function; start one with `func main`");
    if (scenario->functions.count > WK_MAX_FUNCTIONS ||
        scenario->claims.count > WK_MAX_EXPECTATIONS)
        return wk_fail(error, "%s: more than the limit of %d functions or %d expectations",
                       scenario->path, WK_MAX_FUNCTIONS, WK_MAX_EXPECTATIONS);
    struct validation v = {.scenario = scenario, .error = error};
    const bool sound = wk_directory_fill(&v.directory, scenario, error) && check_parts(&v);
    wk_directory_clear(&v.directory);
    return sound && wk_check_termination(scenario, error) &&
           (!scenario->vocabulary->validate || scenario->vocabulary->validate(scenario, error));
}
