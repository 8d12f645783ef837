#include "base/names.h"
#include "scenario/scenario.h"

#include <inttypes.h>
#include <stdio.h>

struct text {
    FILE *out;
    char *bytes;
    size_t size;
};

static FILE *open_text(struct text *text)
{
    text->out = open_memstream(&text->bytes, &text->size);
    if (!text->out)
        abort();
    return text->out;
}

static char *close_text(struct text *text)
{
    if (fclose(text->out) != 0)
        abort();
    return text->bytes;
}

static void print_value(FILE *out, const struct wk_scenario *scenario, const struct wk_field *field,
                        const struct wk_value *value)
{
    const bool planted = field->type == WK_FIELD_VALUE;
    if (field->type == WK_FIELD_CHOICE)
        fputs(field->choices[value->number], out);
    else if (value->kind == WK_VALUE_ENTRY)
        fprintf(out, "%s%s", planted ? "&" : "",
                wk_scenario_function_name(scenario, value->function));
    else if (value->kind == WK_VALUE_INSIDE)
        fprintf(out, "inside:%s", wk_scenario_function_name(scenario, value->function));
    else if (value->kind == WK_VALUE_STACK)
        fprintf(out, "sp%+" PRId64, value->number);
    else if (planted && (value->number > 4095 || value->number < -4096))
        fprintf(out, "0x%" PRIx64, (uint64_t)value->number);
    else
        fprintf(out, "%" PRId64, value->number);
}

static bool is_worth_printing(const struct wk_field *field, const struct wk_value *value)
{
    return field->positional || value->kind != WK_VALUE_NUMBER || value->number != field->preset;
}

static void print_fields(FILE *out, const struct wk_scenario *scenario, const struct wk_form *form,
                         const struct wk_value *values)
{
    for (size_t i = 0; i < form->field_count; i++) {
        const struct wk_field *field = &form->fields[i];
        if (!is_worth_printing(field, &values[i]))
            continue;
        fprintf(out, " %s", field->positional ? "" : field->name);
        if (field->type == WK_FIELD_FLAG)
            continue;
        fputs(field->positional ? "" : "=", out);
        print_value(out, scenario, field, &values[i]);
    }
}

static void print_settings(FILE *out, const struct wk_scenario *scenario,
                           const struct wk_form *form, const struct wk_value *values)
{
    bool any = false;
    for (size_t i = 0; i < form->field_count; i++)
        any |= is_worth_printing(&form->fields[i], &values[i]);
    if (!any)
        return;
    fputs("set", out);
    print_fields(out, scenario, form, values);
    fputc('\n', out);
}

static void print_block(FILE *out, const struct wk_scenario *scenario, const struct wk_block *block,
                        int indent)
{
    WK_EACH (statement, block) {
        fprintf(out, "%*s%s", indent, "", statement->form->keyword);
        print_fields(out, scenario, statement->form, statement->values);
        if (statement->after)
            fprintf(out, " after=%u", statement->after);
        if (statement->times)
            fprintf(out, " times=%u", statement->times);
        fputc('\n', out);
        if (statement->form->has_block) {
            print_block(out, scenario, &statement->block, indent + 2);
            fprintf(out, "%*send\n", indent, "");
        }
    }
}

static void print_arches(FILE *out, const char *on, const char *except)
{
    if (on)
        fprintf(out, " on %s", on);
    if (except)
        fprintf(out, " except %s", except);
}

static void print_claim(FILE *out, const struct wk_claim *claim)
{
    const struct wk_expectation *expectation = &claim->expectation;
    fprintf(out, "%s %s ", expectation->required ? "expect" : "allow", expectation->walker);
    if (expectation->kind == WK_EXPECT_GUARD)
        fprintf(out, "guard %s", wk_guard_outcome_names[expectation->outcome]);
    else if (expectation->kind == WK_EXPECT_VERDICT)
        fputs(wk_verdict_names[expectation->verdict], out);
    else
        fputs(expectation->kind == WK_EXPECT_ANY_FAULT ? "fault" : "no-fault", out);
    if (expectation->cause)
        fprintf(out, " cause \"%s\"", expectation->cause);
    if (expectation->function)
        fprintf(out, " in %s", expectation->function);
    if (expectation->phase != WK_PHASE_UNKNOWN)
        fprintf(out, " %s", wk_phase_names[expectation->phase]);
    print_arches(out, claim->on, claim->except);
}

char *wk_claim_print(const struct wk_claim *claim)
{
    struct text text;
    print_claim(open_text(&text), claim);
    return close_text(&text);
}

static void print_comment(FILE *out, const char *comment)
{
    while (*comment) {
        const size_t length = strcspn(comment, "\r\n");
        fprintf(out, "#%s%.*s\n", length ? " " : "", (int)length, comment);
        comment += length + (comment[length] != '\0');
    }
}

char *wk_scenario_print(const struct wk_scenario *scenario)
{
    const struct wk_vocabulary *vocabulary = scenario->vocabulary;
    struct text text;
    FILE *out = open_text(&text);
    print_comment(out, scenario->comment ? scenario->comment : "");
    fprintf(out, "version %d\nruntime %s\n", WK_SCENARIO_VERSION, vocabulary->runtime);
    if (scenario->on || scenario->except) {
        fputs("only", out);
        print_arches(out, scenario->on, scenario->except);
        fputc('\n', out);
    }
    print_settings(out, scenario, &wk_common_settings, scenario->common);
    print_settings(out, scenario, &vocabulary->settings, scenario->settings);
    fputc('\n', out);
    WK_EACH (routine, &scenario->functions) {
        fprintf(out, "func %s", routine->name);
        print_fields(out, scenario, &vocabulary->function, routine->values);
        fputc('\n', out);
        print_block(out, scenario, &routine->body, 2);
    }
    if (scenario->claims.count)
        fputc('\n', out);
    WK_EACH (claim, &scenario->claims) {
        print_claim(out, claim);
        fputc('\n', out);
    }
    return close_text(&text);
}
