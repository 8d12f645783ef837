#include "fuzz/shapes.h"

#include <stdio.h>
#include <strings.h>

static void add(struct wk_shapes *shapes, struct wk_shape shape, const char *word,
                const char *choice)
{
    if (shapes->count == WK_MAX_SHAPES)
        abort();
    snprintf(shape.name, sizeof shape.name, "%s%s%s", word, choice ? "=" : "",
             choice ? choice : "");
    shapes->items[shapes->count++] = shape;
}

/* Statements may share their fields. */
static bool is_listed(const struct wk_shapes *shapes, const struct wk_field *field)
{
    for (size_t i = 0; i < shapes->count; i++)
        if (shapes->items[i].field == field)
            return true;
    return false;
}

static void add_fields(struct wk_shapes *shapes, enum wk_shape_kind kind,
                       const struct wk_form *form)
{
    for (size_t i = 0; i < form->field_count; i++) {
        const struct wk_field *field = &form->fields[i];
        struct wk_shape shape = {.kind = kind, .form = form, .field = field};
        if (field->positional || is_listed(shapes, field))
            continue;
        if (field->type == WK_FIELD_CHOICE) {
            for (; field->choices[shape.choice]; shape.choice++)
                if (shape.choice != field->preset)
                    add(shapes, shape, field->name, field->choices[shape.choice]);
        } else if (field->type == WK_FIELD_FLAG ||
                   (field->type == WK_FIELD_NUMBER && kind != WK_SHAPE_MODIFIER)) {
            add(shapes, shape, field->name, NULL);
        }
    }
}

static void add_statement(struct wk_shapes *shapes, const struct wk_form *form)
{
    if (form != shapes->call)
        add(shapes, (struct wk_shape){.kind = WK_SHAPE_STATEMENT, .form = form}, form->keyword,
            NULL);
    add_fields(shapes, WK_SHAPE_MODIFIER, form);
}

void wk_shapes_init(struct wk_shapes *shapes, const struct wk_vocabulary *vocabulary)
{
    static const char *const conditions[] = {
        [WK_SHAPE_RECURSION] = "recursion", [WK_SHAPE_AFTER] = "after", [WK_SHAPE_TIMES] = "times"};
    shapes->vocabulary = vocabulary;
    shapes->call = wk_statement_form(vocabulary, "call");
    shapes->count = 0;
    for (size_t i = 0; i < WK_COUNT(conditions); i++)
        add(shapes, (struct wk_shape){.kind = WK_SHAPE_CONDITION}, conditions[i], NULL);
    add_fields(shapes, WK_SHAPE_SETTING, &wk_common_settings);
    add_fields(shapes, WK_SHAPE_SETTING, &vocabulary->settings);
    add_fields(shapes, WK_SHAPE_ATTRIBUTE, &vocabulary->function);
    add_statement(shapes, &wk_loop_form);
    for (size_t i = 0; i < vocabulary->statement_count; i++)
        add_statement(shapes, &vocabulary->statements[i]);
}

wk_shape_set wk_shapes_named(const struct wk_shapes *shapes, const char *name)
{
    wk_shape_set set = 0;
    for (size_t i = 0; i < shapes->count; i++) {
        const struct wk_shape *shape = &shapes->items[i];
        if (strcasecmp(shape->name, name) == 0 ||
            (shape->field && strcasecmp(shape->field->name, name) == 0))
            set |= WK_SHAPE(i);
    }
    return set;
}

wk_shape_set wk_shape_of_value(const struct wk_shapes *shapes, const struct wk_field *field,
                               const struct wk_value *value)
{
    if (field->positional || value->number == field->preset)
        return 0;
    for (size_t i = 0; i < shapes->count; i++) {
        const struct wk_shape *shape = &shapes->items[i];
        if (shape->field == field &&
            (field->type != WK_FIELD_CHOICE || shape->choice == value->number))
            return WK_SHAPE(i);
    }
    return 0;
}

static wk_shape_set of_values(const struct wk_shapes *shapes, const struct wk_form *form,
                              const struct wk_value *values)
{
    wk_shape_set set = 0;
    for (size_t i = 0; i < form->field_count; i++)
        set |= wk_shape_of_value(shapes, &form->fields[i], &values[i]);
    return set;
}

static wk_shape_set of_statement(const struct wk_shapes *shapes,
                                 const struct wk_statement *statement, size_t function)
{
    wk_shape_set set = of_values(shapes, statement->form, statement->values);
    for (size_t i = 0; i < shapes->count; i++)
        if (shapes->items[i].kind == WK_SHAPE_STATEMENT && shapes->items[i].form == statement->form)
            set |= WK_SHAPE(i);
    const int32_t callee = wk_callee_field(statement->form);
    if (callee >= 0 && (size_t)statement->values[callee].function <= function)
        set |= WK_SHAPE(WK_SHAPE_RECURSION);
    else if (statement->times)
        set |= WK_SHAPE(WK_SHAPE_TIMES);
    if (statement->after)
        set |= WK_SHAPE(WK_SHAPE_AFTER);
    WK_EACH (inner, &statement->block)
        set |= of_statement(shapes, inner, function);
    return set;
}

wk_shape_set wk_shapes_of_function(const struct wk_shapes *shapes,
                                   const struct wk_scenario *scenario, size_t function)
{
    const struct wk_routine *routine = &scenario->functions.items[function];
    wk_shape_set set = of_values(shapes, &shapes->vocabulary->function, routine->values);
    WK_EACH (statement, &routine->body)
        set |= of_statement(shapes, statement, function);
    return set;
}

wk_shape_set wk_shapes_of_settings(const struct wk_shapes *shapes,
                                   const struct wk_scenario *scenario)
{
    return of_values(shapes, &wk_common_settings, scenario->common) |
           of_values(shapes, &shapes->vocabulary->settings, scenario->settings);
}

wk_shape_set wk_shapes_of_scenario(const struct wk_shapes *shapes,
                                   const struct wk_scenario *scenario)
{
    wk_shape_set set = wk_shapes_of_settings(shapes, scenario);
    for (size_t i = 0; i < scenario->functions.count; i++)
        set |= wk_shapes_of_function(shapes, scenario, i);
    return set;
}

size_t wk_shape_indexes(wk_shape_set set, uint8_t indexes[WK_MAX_SHAPES])
{
    size_t count = 0;
    for (uint8_t index = 0; set; set >>= 1, index++)
        if (set & 1)
            indexes[count++] = index;
    return count;
}

int32_t wk_callee_field(const struct wk_form *form)
{
    for (size_t i = 0; i < form->field_count; i++)
        if (form->fields[i].type == WK_FIELD_CALLEE && form->fields[i].positional)
            return (int32_t)i;
    return -1;
}
