#include "scenario/scenario.h"

#include <stdarg.h>
#include <stdio.h>
#include <strings.h>

static char *name_from_path(const char *path)
{
    const char *slash = strrchr(path, '/');
    char *name = wk_strdup(slash ? slash + 1 : path);
    char *dot = strrchr(name, '.');
    if (dot && dot != name && strcasecmp(dot, WK_SCENARIO_SUFFIX) == 0)
        *dot = '\0';
    return name;
}

struct wk_scenario *wk_scenario_create(const char *path, const struct wk_vocabulary *vocabulary)
{
    struct wk_scenario *scenario = WK_NEW(struct wk_scenario);
    scenario->path = wk_strdup(path);
    scenario->name = name_from_path(path);
    scenario->vocabulary = vocabulary;
    wk_values_preset(scenario->common, &wk_common_settings);
    wk_values_preset(scenario->settings, &vocabulary->settings);
    return scenario;
}

static void clear_block(struct wk_block *block)
{
    WK_EACH (statement, block)
        clear_block(&statement->block);
    free(block->items);
}

static void clear_claim(struct wk_claim *claim)
{
    free(claim->expectation.walker);
    free(claim->expectation.cause);
    free(claim->expectation.function);
    free(claim->on);
    free(claim->except);
}

void wk_scenario_destroy(struct wk_scenario *scenario)
{
    if (!scenario)
        return;
    WK_EACH (routine, &scenario->functions) {
        free(routine->name);
        clear_block(&routine->body);
    }
    WK_EACH (claim, &scenario->claims)
        clear_claim(claim);
    free(scenario->functions.items);
    free(scenario->claims.items);
    free(scenario->path);
    free(scenario->name);
    free(scenario->comment);
    free(scenario->on);
    free(scenario->except);
    free(scenario);
}

static struct wk_block copy_block(const struct wk_block *block)
{
    struct wk_block copy = {0};
    WK_EACH (statement, block) {
        struct wk_statement twin = *statement;
        twin.block = copy_block(&statement->block);
        WK_APPEND(&copy, twin);
    }
    return copy;
}

struct wk_scenario *wk_scenario_copy(const struct wk_scenario *scenario)
{
    struct wk_scenario *copy = WK_NEW(struct wk_scenario);
    copy->path = wk_strdup(scenario->path);
    copy->name = wk_strdup(scenario->name);
    copy->comment = wk_strdup(scenario->comment);
    copy->vocabulary = scenario->vocabulary;
    copy->on = wk_strdup(scenario->on);
    copy->except = wk_strdup(scenario->except);
    memcpy(copy->common, scenario->common, sizeof copy->common);
    memcpy(copy->settings, scenario->settings, sizeof copy->settings);
    WK_EACH (routine, &scenario->functions) {
        struct wk_routine twin = *routine;
        twin.name = wk_strdup(routine->name);
        twin.body = copy_block(&routine->body);
        WK_APPEND(&copy->functions, twin);
    }
    WK_EACH (claim, &scenario->claims)
        wk_scenario_add_claim(copy, claim);
    return copy;
}

bool wk_scenario_fail(const struct wk_scenario *scenario, struct wk_position position,
                      struct wk_error *error, const char *format, ...)
{
    struct wk_error cause;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause.message, sizeof cause.message, format, arguments);
    va_end(arguments);
    if (!position.line)
        return wk_fail(error, "%s: %s", scenario->path, cause.message);
    return wk_fail(error, "%s:%u:%u: %s", scenario->path, position.line, position.column,
                   cause.message);
}

int32_t wk_scenario_entry(const struct wk_scenario *scenario)
{
    for (size_t i = 0; i < scenario->functions.count; i++)
        if (strcasecmp(scenario->functions.items[i].name, "main") == 0)
            return (int32_t)i;
    return 0;
}

const char *wk_scenario_function_name(const struct wk_scenario *scenario, int32_t function)
{
    return function < 0 ? scenario->vocabulary->stubs[WK_STUB(function)]
                        : scenario->functions.items[function].name;
}

void wk_values_preset(struct wk_value values[WK_MAX_FIELDS], const struct wk_form *form)
{
    memset(values, 0, WK_MAX_FIELDS * sizeof *values);
    for (size_t i = 0; i < form->field_count; i++) {
        const struct wk_field *field = &form->fields[i];
        /* A function that may be left out stays a number until it is given. */
        if (field->positional &&
            (field->type == WK_FIELD_CALLEE || field->type == WK_FIELD_FUNCTION))
            values[i].kind = WK_VALUE_ENTRY;
        else
            values[i].number = field->preset;
    }
}

bool wk_names_function(const struct wk_form *form, const struct wk_value *values, size_t index)
{
    return index < form->field_count &&
           (values[index].kind == WK_VALUE_ENTRY || values[index].kind == WK_VALUE_INSIDE);
}

struct wk_routine *wk_scenario_add_function(struct wk_scenario *scenario, const char *name)
{
    struct wk_routine routine = {.name = wk_strdup(name)};
    wk_values_preset(routine.values, &scenario->vocabulary->function);
    WK_APPEND(&scenario->functions, routine);
    return &scenario->functions.items[scenario->functions.count - 1];
}

static void close_gap(void *items, size_t *count, size_t index, size_t size)
{
    uint8_t *gap = (uint8_t *)items + index * size;
    memmove(gap, gap + size, (--*count - index) * size);
}

/* True if some value named the removed function; it is then back at its preset. */
static bool renumber(const struct wk_form *form, struct wk_value *values, int32_t removed)
{
    bool named = false;
    for (size_t i = 0; i < form->field_count; i++) {
        if (!wk_names_function(form, values, i))
            continue;
        if (values[i].function == removed) {
            values[i] = (struct wk_value){.number = form->fields[i].preset};
            named = true;
        } else if (values[i].function > removed) {
            values[i].function--;
        }
    }
    return named;
}

static void renumber_block(struct wk_block *block, int32_t removed)
{
    for (size_t i = block->count; i-- > 0;) {
        struct wk_statement *statement = &block->items[i];
        if (renumber(statement->form, statement->values, removed))
            wk_block_remove(block, i);
        else
            renumber_block(&statement->block, removed);
    }
}

void wk_scenario_remove_function(struct wk_scenario *scenario, int32_t function)
{
    const struct wk_vocabulary *vocabulary = scenario->vocabulary;
    struct wk_routine *removed = &scenario->functions.items[function];
    for (size_t i = scenario->claims.count; i-- > 0;) {
        const char *symbol = scenario->claims.items[i].expectation.function;
        if (symbol && wk_is_part_of(vocabulary, symbol, removed->name))
            wk_scenario_remove_claim(scenario, i);
    }
    free(removed->name);
    clear_block(&removed->body);
    close_gap(scenario->functions.items, &scenario->functions.count, (size_t)function,
              sizeof *removed);
    renumber(&vocabulary->settings, scenario->settings, function);
    WK_EACH (routine, &scenario->functions) {
        renumber(&vocabulary->function, routine->values, function);
        renumber_block(&routine->body, function);
    }
}

void wk_scenario_add_claim(struct wk_scenario *scenario, const struct wk_claim *claim)
{
    struct wk_claim copy = *claim;
    copy.expectation.walker = wk_strdup(claim->expectation.walker);
    copy.expectation.cause = wk_strdup(claim->expectation.cause);
    copy.expectation.function = wk_strdup(claim->expectation.function);
    copy.expectation.origin = NULL;
    copy.on = wk_strdup(claim->on);
    copy.except = wk_strdup(claim->except);
    WK_APPEND(&scenario->claims, copy);
}

void wk_scenario_remove_claim(struct wk_scenario *scenario, size_t index)
{
    clear_claim(&scenario->claims.items[index]);
    close_gap(scenario->claims.items, &scenario->claims.count, index, sizeof(struct wk_claim));
}

struct wk_statement *wk_block_insert(struct wk_block *block, size_t index,
                                     const struct wk_form *form)
{
    WK_APPEND(block, (struct wk_statement){0});
    struct wk_statement *statement = &block->items[index];
    memmove(statement + 1, statement, (block->count - 1 - index) * sizeof *statement);
    *statement = (struct wk_statement){.form = form};
    wk_values_preset(statement->values, form);
    return statement;
}

void wk_block_remove(struct wk_block *block, size_t index)
{
    clear_block(&block->items[index].block);
    close_gap(block->items, &block->count, index, sizeof *block->items);
}

void wk_block_unwrap(struct wk_block *block, size_t index)
{
    const struct wk_block inner = block->items[index].block;
    close_gap(block->items, &block->count, index, sizeof *block->items);
    for (size_t i = 0; i < inner.count; i++)
        *wk_block_insert(block, index + i, inner.items[i].form) = inner.items[i];
    free(inner.items);
}

bool wk_block_visit(const struct wk_block *block,
                    bool (*visit)(void *context, const struct wk_statement *statement),
                    void *context)
{
    WK_EACH (statement, block)
        if (!visit(context, statement) || !wk_block_visit(&statement->block, visit, context))
            return false;
    return true;
}

const struct wk_statement *wk_block_find(const struct wk_block *block, const struct wk_form *form)
{
    WK_EACH (statement, block) {
        const struct wk_statement *found =
            statement->form == form ? statement : wk_block_find(&statement->block, form);
        if (found)
            return found;
    }
    return NULL;
}
