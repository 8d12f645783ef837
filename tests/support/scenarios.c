#include "support/scenarios.h"

#include "base/file.h"

struct wk_scenario *parsed(const char *text)
{
    struct wk_error error;
    struct wk_scenario *scenario = wk_scenario_parse("t.wk", text, strlen(text), &error);
    if (!scenario)
        fail_msg("%s, in:\n%s", error.message, text);
    return scenario;
}

char *reprinted(const char *text)
{
    struct wk_scenario *scenario = parsed(text);
    char *printed = wk_scenario_print(scenario);
    char *kept = text_of("%s", printed);
    free(printed);
    wk_scenario_destroy(scenario);
    return kept;
}

char *refusal(const char *text, size_t size)
{
    struct wk_error error;
    if (wk_scenario_parse("t.wk", text, size, &error))
        fail_msg("this was accepted:\n%.200s", text);
    return text_of("%s", error.message);
}

char *built(const struct wk_scenario *scenario, const struct wk_arch *arch)
{
    struct wk_error error;
    uint8_t *elf = NULL;
    size_t size = 0;
    const enum wk_build_status status = wk_scenario_build(scenario, arch, &elf, &size, &error);
    if (status == WK_BUILD_NOT_APPLICABLE)
        return NULL;
    char *path = scratch_path(text_of("%s.%s", scenario->name, arch->target.name));
    if (status == WK_BUILD_FAILED || !wk_write_file(path, elf, size, 0777, &error))
        fail_msg("%s", error.message);
    free(elf);
    return path;
}

static struct wk_value random_value(const struct wk_scenario *scenario,
                                    const struct wk_field *field, struct wk_random *random)
{
    const int32_t function = (int32_t)wk_random_below(random, scenario->functions.count);
    const struct wk_value planted[] = {
        {WK_VALUE_NUMBER, 0, (int64_t)wk_random_next(random) >> wk_random_below(random, 64)},
        {WK_VALUE_ENTRY, function, 0},
        {WK_VALUE_INSIDE, function, 0},
        {WK_VALUE_STACK, 0, (int64_t)wk_random_below(random, 9) - 4},
    };
    uint64_t count = 0;
    switch (field->type) {
    case WK_FIELD_FLAG:
        return (struct wk_value){.number = 1};
    case WK_FIELD_NUMBER:
        count = (uint64_t)WK_MIN(field->most - field->least, 4) + 1;
        return (struct wk_value){.number = field->least + (int64_t)wk_random_below(random, count)};
    case WK_FIELD_CHOICE:
        while (field->choices[count])
            count++;
        return (struct wk_value){.number = (int64_t)wk_random_below(random, count)};
    case WK_FIELD_VALUE:
        return planted[wk_random_below(random, WK_COUNT(planted))];
    default:
        return planted[WK_VALUE_ENTRY];
    }
}

static bool is_valid(const struct wk_scenario *scenario)
{
    struct wk_error error;
    return wk_scenario_validate(scenario, &error);
}

static void add_statement(struct wk_scenario *scenario, struct wk_block *block,
                          struct wk_random *random)
{
    while (block->count && block->items[block->count - 1].form->has_block &&
           wk_random_below(random, 3))
        block = &block->items[block->count - 1].block;
    const struct wk_vocabulary *vocabulary = scenario->vocabulary;
    const uint64_t index = wk_random_below(random, vocabulary->statement_count + 2);
    const struct wk_form *form = index == 0   ? &wk_work_form
                                 : index == 1 ? &wk_loop_form
                                              : &vocabulary->statements[index - 2];
    struct wk_statement *statement = wk_block_insert(block, block->count, form);
    for (size_t i = 0; i < form->field_count; i++)
        if (form->fields[i].positional || wk_random_below(random, 2))
            statement->values[i] = random_value(scenario, &form->fields[i], random);
    statement->after = wk_random_below(random, 6) == 0;
    statement->times = (uint32_t)wk_random_below(random, 3);
    if (!is_valid(scenario))
        wk_block_remove(block, block->count - 1);
}

static void set_field(struct wk_scenario *scenario, const struct wk_form *form,
                      struct wk_value *values, struct wk_random *random)
{
    if (!form->field_count)
        return;
    const size_t i = wk_random_below(random, form->field_count);
    const struct wk_value before = values[i];
    values[i] = random_value(scenario, &form->fields[i], random);
    if (!is_valid(scenario))
        values[i] = before;
}

struct wk_scenario *random_scenario(const struct wk_vocabulary *vocabulary,
                                    struct wk_random *random)
{
    static const char *const names[] = {"main", "exprs/6", "Größe#new", "after"};
    struct wk_scenario *scenario = wk_scenario_create("t.wk", vocabulary);
    for (size_t i = 0; i < WK_COUNT(names); i++)
        wk_scenario_add_function(scenario, names[i]);
    set_field(scenario, &wk_common_settings, scenario->common, random);
    set_field(scenario, &vocabulary->settings, scenario->settings, random);
    for (int i = 0; i < 24; i++) {
        struct wk_routine *routine =
            &scenario->functions.items[wk_random_below(random, WK_COUNT(names))];
        if (i % 4)
            add_statement(scenario, &routine->body, random);
        else
            set_field(scenario, &vocabulary->function, routine->values, random);
    }
    assert_true(is_valid(scenario));
    return scenario;
}
