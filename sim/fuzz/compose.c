/* Calls go to later functions, and any other has `times`, so that every program ends. No expression
 * here draws twice: C leaves the order open, and a seed must mean the same to every compiler. */
#include "fuzz/compose.h"

#include "fuzz/values.h"

enum {
    MAX_COST = 300,
    MAX_DEPTH = 3,
    /* A program has large frames or deep recursion, since no stack would hold both. */
    LARGEST_NUMBER = 8191,
    LARGEST_NUMBER_IF_DEEP = 63,
    DEEPEST_RECURSION = 140,
    ATTEMPTS = 3,
    CALL_ATTEMPTS = 8,
    STATEMENTS_PER_FUNCTION = 10,
};

/* What follows one of these never runs, unless it has a condition. */
static const char *const leaving_keywords[] = {"return", "tail",    "exit",
                                               "throw",  "longjmp", "deopt"};

struct shape_list {
    size_t count;
    uint8_t indexes[WK_MAX_SHAPES];
};

struct composer {
    const struct wk_compose_request *request;
    const struct wk_shapes *shapes;
    struct wk_draw *draw;
    struct wk_scenario *scenario;
    bool is_deep;
    const struct wk_form *leaving[WK_COUNT(leaving_keywords)];
    struct shape_list attributes;
    struct shape_list statements;
    struct shape_list calls; /* the statements that have a callee */
};

static uint32_t below(struct composer *c, uint64_t bound)
{
    return wk_draw_below(c->draw, bound);
}

static bool one_in(struct composer *c, uint32_t odds)
{
    return wk_draw_one_in(c->draw, odds);
}

static bool takes(struct composer *c, size_t shape, uint32_t odds)
{
    return (c->request->enabled & WK_SHAPE(shape)) &&
           one_in(c, c->request->wished & WK_SHAPE(shape) ? 2 : odds);
}

static const struct wk_shape *pick(struct composer *c, const struct shape_list *list)
{
    return &c->shapes->items[list->indexes[below(c, list->count)]];
}

static bool is_sound(const struct composer *c)
{
    const struct wk_vocabulary *vocabulary = c->shapes->vocabulary;
    struct wk_error ignored;
    return (!vocabulary->validate || vocabulary->validate(c->scenario, &ignored)) &&
           (!c->request->accepts || c->request->accepts(c->request->context, c->scenario));
}

static void set_field(struct composer *c, const struct wk_shape *shape, struct wk_value *values)
{
    const struct wk_field *field = shape->field;
    struct wk_value *value = &values[field - shape->form->fields];
    const int64_t before = value->number;
    if (field->type == WK_FIELD_NUMBER)
        value->number = wk_draw_number(
            c->draw, field->least + (field->least == field->preset),
            WK_MIN(field->most, c->is_deep ? LARGEST_NUMBER_IF_DEEP : LARGEST_NUMBER));
    else
        value->number = field->type == WK_FIELD_FLAG ? 1 : shape->choice;
    if (!is_sound(c))
        value->number = before;
}

static void choose_settings(struct composer *c)
{
    for (size_t i = 0; i < c->shapes->count; i++) {
        const struct wk_shape *shape = &c->shapes->items[i];
        if (shape->kind == WK_SHAPE_SETTING && takes(c, i, 4))
            set_field(c, shape,
                      shape->form == &wk_common_settings ? c->scenario->common
                                                         : c->scenario->settings);
    }
}

static void fill_field(struct composer *c, const struct wk_field *field, struct wk_value *value)
{
    if (field->type == WK_FIELD_VALUE) {
        *value = wk_draw_hostile(c->draw, c->scenario);
    } else if (field->type == WK_FIELD_FUNCTION) {
        *value = (struct wk_value){WK_VALUE_ENTRY, wk_draw_code(c->draw, c->scenario), 0};
    } else if (field->type == WK_FIELD_NUMBER) {
        if (field->positional || one_in(c, 2))
            value->number =
                field->least + below(c, (uint64_t)WK_MIN(field->most - field->least, 3) + 1);
    } else {
        for (size_t i = 0; i < c->shapes->count; i++)
            if (c->shapes->items[i].field == field && takes(c, i, 4))
                value->number = field->type == WK_FIELD_FLAG ? 1 : c->shapes->items[i].choice;
    }
}

static bool leaves(const struct composer *c, const struct wk_statement *statement)
{
    for (size_t i = 0; i < WK_COUNT(c->leaving); i++)
        if (statement->form == c->leaving[i])
            return !statement->after && !statement->times;
    return false;
}

/* Somewhere that can be reached, and for a statement that leaves, mostly at the end. */
static struct wk_spot choose_spot(struct composer *c, size_t function, bool is_leaving)
{
    struct wk_block *block = &c->scenario->functions.items[function].body;
    for (size_t depth = 0;; depth++) {
        size_t end = 0;
        while (end < block->count && !leaves(c, &block->items[end]))
            end++;
        const size_t index = is_leaving && !one_in(c, 8) ? end : end - below(c, end + 1);
        if (index == end || !block->items[index].form->has_block || depth == MAX_DEPTH ||
            one_in(c, 3))
            return (struct wk_spot){block, index};
        block = &block->items[index].block;
    }
}

static struct wk_statement draft_statement(struct composer *c, const struct wk_form *form,
                                           size_t function, size_t callee)
{
    struct wk_statement statement = {.form = form};
    wk_values_preset(statement.values, form);
    for (size_t i = 0; i < form->field_count; i++)
        fill_field(c, &form->fields[i], &statement.values[i]);
    const int32_t callee_field = wk_callee_field(form);
    const uint32_t odds = leaves(c, &statement) && callee_field < 0 ? 2 : 10;
    if (callee_field >= 0)
        statement.values[callee_field].function = (int32_t)callee;
    if (takes(c, WK_SHAPE_AFTER, odds))
        statement.after = 1 + below(c, 2);
    if (callee_field >= 0 && callee <= function)
        statement.times = 1 + below(c, c->is_deep ? DEEPEST_RECURSION : 3);
    else if (takes(c, WK_SHAPE_TIMES, odds))
        statement.times = 1 + below(c, 3);
    return statement;
}

/* A block takes in the statement that follows it, or else gets some work. */
static bool fill_block(struct wk_spot spot, bool takes_next)
{
    struct wk_block *inner = &spot.block->items[spot.index].block;
    struct wk_statement *first = wk_block_insert(inner, 0, &wk_work_form);
    struct wk_statement *next = &spot.block->items[spot.index + 1];
    if (!takes_next || spot.index + 1 == spot.block->count || next->form->has_block)
        return false;
    *first = *next;
    wk_block_remove(spot.block, spot.index + 1);
    return true;
}

static bool insert(struct composer *c, struct wk_spot spot, const struct wk_statement *statement)
{
    const struct wk_form *form = statement->form;
    *wk_block_insert(spot.block, spot.index, form) = *statement;
    const bool wraps = form->has_block && fill_block(spot, !one_in(c, 4));
    const bool multiplies = form->has_block || wk_callee_field(form) >= 0;
    if (form == &wk_work_form ||
        ((!multiplies || wk_scenario_cost(c->scenario) <= MAX_COST) && is_sound(c)))
        return true;
    if (wraps)
        wk_block_unwrap(spot.block, spot.index);
    else
        wk_block_remove(spot.block, spot.index);
    return false;
}

/* Turns a planted stack address into a fake frame record, with a return address above it. */
static void complete_record(struct composer *c, struct wk_spot spot, struct wk_statement statement)
{
    const int32_t slot = wk_field_index(statement.form, "slot");
    if (slot < 0 || statement.values[0].kind != WK_VALUE_STACK)
        return;
    statement.values[0] = (struct wk_value){WK_VALUE_INSIDE, wk_draw_code(c->draw, c->scenario), 0};
    statement.values[slot].number++;
    insert(c, spot, &statement);
}

static bool add_statement(struct composer *c, const struct wk_form *form, size_t function,
                          size_t callee)
{
    const struct wk_statement statement = draft_statement(c, form, function, callee);
    const struct wk_spot spot = choose_spot(c, function, leaves(c, &statement));
    if (!insert(c, spot, &statement))
        return false;
    complete_record(c, spot, statement);
    return true;
}

static void add_anywhere(struct composer *c, const struct wk_form *form, size_t function)
{
    const size_t later = c->scenario->functions.count - function - 1;
    for (size_t attempt = 0; attempt < ATTEMPTS; attempt++) {
        size_t callee = 0;
        if (wk_callee_field(form) >= 0) {
            const bool recurses = takes(c, WK_SHAPE_RECURSION, 3);
            if (!recurses && !later)
                continue;
            callee = recurses ? function - below(c, function + 1) : function + 1 + below(c, later);
        }
        if (add_statement(c, form, function, callee))
            return;
    }
}

static bool find_caller(struct composer *c, size_t callee)
{
    for (size_t attempt = 0; attempt < CALL_ATTEMPTS; attempt++) {
        const size_t caller = callee - 1 - (one_in(c, 2) ? below(c, callee) : 0);
        const struct wk_form *form =
            c->calls.count && one_in(c, 4) ? pick(c, &c->calls)->form : c->shapes->call;
        if (add_statement(c, form, caller, callee))
            return true;
    }
    return false;
}

static void choose_attributes(struct composer *c, size_t function)
{
    for (uint32_t left = c->attributes.count ? below(c, 5) : 0; left > 0; left--)
        set_field(c, pick(c, &c->attributes), c->scenario->functions.items[function].values);
}

static void add_function(struct composer *c)
{
    const size_t index = c->scenario->functions.count;
    wk_scenario_add_function(c->scenario, "unnamed");
    choose_attributes(c, index);
    if (index > 0 && !find_caller(c, index))
        wk_scenario_remove_function(c->scenario, (int32_t)index);
}

static void grant_wishes(struct composer *c, size_t function)
{
    uint8_t wished[WK_MAX_SHAPES];
    const size_t count = wk_shape_indexes(c->request->wished, wished);
    for (size_t i = 0; i < count; i++) {
        const struct wk_shape *shape = &c->shapes->items[wished[i]];
        if (shape->kind == WK_SHAPE_ATTRIBUTE)
            set_field(c, shape, c->scenario->functions.items[function].values);
        else if (shape->kind == WK_SHAPE_STATEMENT || shape->kind == WK_SHAPE_MODIFIER)
            add_anywhere(c, shape->form, function);
    }
}

static void add_something(struct composer *c)
{
    const size_t function = below(c, c->scenario->functions.count);
    const uint32_t kind = below(c, 8);
    if (kind >= 4 && c->statements.count)
        add_anywhere(c, pick(c, &c->statements)->form, function);
    else
        add_anywhere(c, kind >= 2 ? c->shapes->call : &wk_work_form, function);
}

static void list_enabled_shapes(struct composer *c)
{
    for (size_t i = 0; i < WK_COUNT(c->leaving); i++)
        c->leaving[i] = wk_statement_form(c->shapes->vocabulary, leaving_keywords[i]);
    for (size_t i = 0; i < c->shapes->count; i++) {
        const struct wk_shape *shape = &c->shapes->items[i];
        if (!(c->request->enabled & WK_SHAPE(i)))
            continue;
        if (shape->kind == WK_SHAPE_ATTRIBUTE)
            c->attributes.indexes[c->attributes.count++] = (uint8_t)i;
        if (shape->kind == WK_SHAPE_STATEMENT)
            c->statements.indexes[c->statements.count++] = (uint8_t)i;
        if (shape->kind == WK_SHAPE_STATEMENT && wk_callee_field(shape->form) >= 0)
            c->calls.indexes[c->calls.count++] = (uint8_t)i;
    }
}

struct wk_scenario *wk_compose(const struct wk_compose_request *request, struct wk_draw *draw)
{
    struct composer c = {.request = request, .shapes = request->shapes, .draw = draw};
    c.scenario = wk_scenario_create("generated" WK_SCENARIO_SUFFIX, c.shapes->vocabulary);
    c.is_deep = takes(&c, WK_SHAPE_RECURSION, 16) && one_in(&c, 2);
    list_enabled_shapes(&c);
    for (uint32_t left = 1 + below(&c, request->most_functions); left > 0; left--)
        add_function(&c);
    const size_t count = c.scenario->functions.count;
    for (size_t i = 0; request->wished && i < count; i++)
        if (one_in(&c, 2))
            grant_wishes(&c, i);
    choose_settings(&c);
    const size_t most = count * STATEMENTS_PER_FUNCTION;
    for (size_t left = most - below(&c, most); left > 0 && !wk_draw_is_spent(draw); left--)
        add_something(&c);
    wk_name_functions(c.scenario);
    return c.scenario;
}

void wk_name_functions(struct wk_scenario *scenario)
{
    for (size_t i = 0; i < scenario->functions.count; i++) {
        free(scenario->functions.items[i].name);
        scenario->functions.items[i].name = i ? wk_format("f%zu", i) : wk_strdup("main");
    }
}
