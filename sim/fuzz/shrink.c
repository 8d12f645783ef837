/* Each kind of edit numbers the places where it can apply. The coarse kinds come first, because
 * every candidate costs a run. */
#include "fuzz/shrink.h"

#include "fuzz/shapes.h"

enum edit {
    EDIT_MADE,
    EDIT_CHANGES_NOTHING,
    EDIT_PAST_THE_END,
};

typedef enum edit editor(struct wk_scenario *scenario, size_t place);

static bool find_in(struct wk_block *block, size_t *place, struct wk_spot *spot)
{
    for (size_t i = 0; i < block->count; i++) {
        *spot = (struct wk_spot){block, i};
        if ((*place)-- == 0 || find_in(&block->items[i].block, place, spot))
            return true;
    }
    return false;
}

/* NULL past the last statement. */
static struct wk_statement *statement_at(struct wk_scenario *scenario, size_t place,
                                         struct wk_spot *spot)
{
    WK_EACH (routine, &scenario->functions)
        if (find_in(&routine->body, &place, spot))
            return &spot->block->items[spot->index];
    return NULL;
}

static bool mark_mentioned(void *context, const struct wk_statement *statement)
{
    bool *mentioned = context;
    for (size_t i = 0; i < statement->form->field_count; i++)
        if (wk_names_function(statement->form, statement->values, i) &&
            statement->values[i].function >= 0)
            mentioned[statement->values[i].function] = true;
    return true;
}

static enum edit drop_unmentioned(struct wk_scenario *scenario, size_t place)
{
    if (place > 0)
        return EDIT_PAST_THE_END;
    const size_t count = scenario->functions.count;
    bool *mentioned = wk_zalloc(count, sizeof *mentioned);
    mentioned[wk_scenario_entry(scenario)] = true;
    for (size_t i = 0; i < count; i++)
        if (mentioned[i])
            wk_block_visit(&scenario->functions.items[i].body, mark_mentioned, mentioned);
    for (size_t i = count; i-- > 0;)
        if (!mentioned[i])
            wk_scenario_remove_function(scenario, (int32_t)i);
    free(mentioned);
    return scenario->functions.count < count ? EDIT_MADE : EDIT_CHANGES_NOTHING;
}

static enum edit drop_function(struct wk_scenario *scenario, size_t place)
{
    if (place >= scenario->functions.count || scenario->functions.count == 1)
        return EDIT_PAST_THE_END;
    wk_scenario_remove_function(scenario, (int32_t)(scenario->functions.count - 1 - place));
    return EDIT_MADE;
}

static bool reset(const struct wk_form *form, struct wk_value *values)
{
    bool changed = false;
    for (size_t i = 0; i < form->field_count; i++)
        changed |= values[i].number != form->fields[i].preset;
    wk_values_preset(values, form);
    return changed;
}

static bool keep_only_calls(struct wk_block *block)
{
    const size_t count = block->count;
    for (size_t i = count; i-- > 0;)
        if (!block->items[i].form->has_block && wk_callee_field(block->items[i].form) < 0)
            wk_block_remove(block, i);
    return block->count < count;
}

/* For each function: its attributes and its data together, then each of the two. */
static enum edit strip_function(struct wk_scenario *scenario, size_t place)
{
    if (place / 3 >= scenario->functions.count)
        return EDIT_PAST_THE_END;
    struct wk_routine *routine = &scenario->functions.items[place / 3];
    const bool attributes =
        place % 3 == 1 || reset(&scenario->vocabulary->function, routine->values);
    const bool data = place % 3 == 2 || keep_only_calls(&routine->body);
    return attributes && data ? EDIT_MADE : EDIT_CHANGES_NOTHING;
}

static enum edit drop_statement(struct wk_scenario *scenario, size_t place)
{
    struct wk_spot spot;
    if (!statement_at(scenario, place, &spot))
        return EDIT_PAST_THE_END;
    wk_block_remove(spot.block, spot.index);
    return EDIT_MADE;
}

/* Calls a later function directly, which may leave the one between with no use. */
static enum edit bypass_callee(struct wk_scenario *scenario, size_t place)
{
    const size_t count = scenario->functions.count;
    struct wk_spot spot;
    struct wk_statement *statement = statement_at(scenario, place / count, &spot);
    if (!statement)
        return EDIT_PAST_THE_END;
    const int32_t field = wk_callee_field(statement->form);
    const int32_t target = (int32_t)(count - 1 - place % count);
    if (field < 0 || target <= statement->values[field].function || statement->times)
        return EDIT_CHANGES_NOTHING;
    statement->values[field].function = target;
    return drop_unmentioned(scenario, 0);
}

static bool make_plain_call(const struct wk_scenario *scenario, struct wk_statement *statement)
{
    const struct wk_form *call = wk_statement_form(scenario->vocabulary, "call");
    const int32_t field = wk_callee_field(statement->form);
    if (field < 0 || !call || statement->form == call)
        return false;
    const struct wk_value callee = statement->values[field];
    statement->form = call;
    wk_values_preset(statement->values, call);
    statement->values[wk_callee_field(call)] = callee;
    return true;
}

static bool lower_count(uint32_t *count, uint32_t to)
{
    const bool lowers = *count > to;
    *count = WK_MIN(*count, to);
    return lowers;
}

static bool simplify_in_one_way(struct wk_scenario *scenario, struct wk_spot spot, size_t way)
{
    struct wk_statement *statement = &spot.block->items[spot.index];
    if (way < 2)
        return lower_count(&statement->after, (uint32_t)way);
    const uint32_t times[] = {0, 1, (statement->times + 1) / 2, statement->times - 1};
    if (way - 2 < WK_COUNT(times))
        return lower_count(&statement->times, times[way - 2]);
    if (!statement->form->has_block)
        return make_plain_call(scenario, statement);
    wk_block_unwrap(spot.block, spot.index);
    return true;
}

static enum edit simplify_statement(struct wk_scenario *scenario, size_t place)
{
    enum {
        WAYS = 7
    };
    struct wk_spot spot;
    if (!statement_at(scenario, place / WAYS, &spot))
        return EDIT_PAST_THE_END;
    return simplify_in_one_way(scenario, spot, place % WAYS) ? EDIT_MADE : EDIT_CHANGES_NOTHING;
}

/* A value goes to its plainest. A number may also go to one above its least, or down by a half, a
 * quarter and so on, which finds a threshold by bisection. */
#define VALUE_WAYS 22
#define PLACES_IN_FORM ((size_t)WK_MAX_FIELDS * VALUE_WAYS)

static enum edit lower_value(const struct wk_form *form, struct wk_value *values, size_t place)
{
    const size_t way = place % VALUE_WAYS;
    if (place / VALUE_WAYS >= form->field_count)
        return EDIT_CHANGES_NOTHING;
    const struct wk_field *field = &form->fields[place / VALUE_WAYS];
    struct wk_value *value = &values[place / VALUE_WAYS];
    const int64_t plainest = field->positional ? field->least : field->preset;
    if (field->type == WK_FIELD_CALLEE || field->type == WK_FIELD_FUNCTION ||
        (value->kind == WK_VALUE_NUMBER && value->number == plainest))
        return EDIT_CHANGES_NOTHING;
    if (way == 0) {
        *value = (struct wk_value){.number = plainest};
        return EDIT_MADE;
    }
    const int64_t excess = field->type == WK_FIELD_NUMBER ? value->number - field->least : 0;
    const int64_t lower = way == 1 ? 1 : excess - (excess >> (way - 1));
    if (lower >= excess || (way > 1 && lower <= 1))
        return EDIT_CHANGES_NOTHING;
    value->number = field->least + lower;
    return EDIT_MADE;
}

static enum edit lower_any_value(struct wk_scenario *scenario, size_t place)
{
    const struct wk_vocabulary *vocabulary = scenario->vocabulary;
    size_t line = place / PLACES_IN_FORM;
    place %= PLACES_IN_FORM;
    if (line < 2)
        return line ? lower_value(&vocabulary->settings, scenario->settings, place)
                    : lower_value(&wk_common_settings, scenario->common, place);
    line -= 2;
    if (line < scenario->functions.count)
        return lower_value(&vocabulary->function, scenario->functions.items[line].values, place);
    struct wk_spot spot;
    struct wk_statement *statement =
        statement_at(scenario, line - scenario->functions.count, &spot);
    return statement ? lower_value(statement->form, statement->values, place) : EDIT_PAST_THE_END;
}

struct shrinker {
    struct wk_scenario *best;
    uint64_t most_cost; /* dropping a `times` could make a program run far longer */
    wk_still_fails *still_fails;
    void *context;
};

static bool is_better(const struct shrinker *shrinker, const struct wk_scenario *candidate)
{
    struct wk_error ignored;
    return wk_scenario_validate(candidate, &ignored) &&
           wk_scenario_cost(candidate) <= shrinker->most_cost &&
           shrinker->still_fails(shrinker->context, candidate);
}

/* Only a `tidy` editor leaves the candidate untouched when it gives EDIT_CHANGES_NOTHING. */
static bool apply_everywhere(struct shrinker *shrinker, editor *edit, bool tidy)
{
    bool shrank = false;
    struct wk_scenario *candidate = wk_scenario_copy(shrinker->best);
    for (size_t place = 0;;) {
        const enum edit result = edit(candidate, place);
        if (result == EDIT_PAST_THE_END)
            break;
        if (result == EDIT_MADE && is_better(shrinker, candidate)) {
            wk_scenario_destroy(shrinker->best);
            shrinker->best = candidate;
            shrank = true;
        } else {
            place++;
            if (result == EDIT_CHANGES_NOTHING && tidy)
                continue;
            wk_scenario_destroy(candidate);
        }
        candidate = wk_scenario_copy(shrinker->best);
    }
    wk_scenario_destroy(candidate);
    return shrank;
}

struct wk_scenario *wk_shrink(const struct wk_scenario *scenario, wk_still_fails *still_fails,
                              void *context)
{
    static const struct {
        editor *edit;
        bool tidy;
    } passes[] = {
        {drop_function, true},   {strip_function, false},  {bypass_callee, false},
        {drop_statement, true},  {drop_unmentioned, true}, {simplify_statement, true},
        {lower_any_value, true},
    };
    struct shrinker shrinker = {wk_scenario_copy(scenario), 2 * wk_scenario_cost(scenario),
                                still_fails, context};
    for (size_t i = 0, idle = 0; idle < WK_COUNT(passes); i = (i + 1) % WK_COUNT(passes))
        idle = apply_everywhere(&shrinker, passes[i].edit, passes[i].tidy) ? 0 : idle + 1;
    return shrinker.best;
}
