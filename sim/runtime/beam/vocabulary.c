#include "runtime/beam/beam.h"

/* Few enough that every target moves the stack's top in one instruction. */
#define MAX_SLOTS 200

static const struct wk_field settings[] = {[WK_BEAM_CLEAR_CP] = {"clear-cp", WK_FIELD_FLAG}};

static const char *const codes[] = {"erlang", "builtin", NULL};

static const struct wk_field attributes[] = {
    [WK_BEAM_CODE] = {"code", WK_FIELD_CHOICE, .choices = codes},
    [WK_BEAM_SLOTS] = {"slots", WK_FIELD_NUMBER, .most = MAX_SLOTS},
};

static const struct wk_field callee[] = {{"function", WK_FIELD_CALLEE, .positional = true}};
static const struct wk_field protected_callee[] = {
    {"function", WK_FIELD_CALLEE, .positional = true},
    {"slot", WK_FIELD_NUMBER, .most = MAX_SLOTS - 1},
};

static const struct wk_form statements[] = {
    [WK_BEAM_CALL] = {"call", WK_FIELDS(callee)},
    [WK_BEAM_TAIL] = {"tail", WK_FIELDS(callee)},
    [WK_BEAM_CATCH] = {"catch", WK_FIELDS(protected_callee)},
    [WK_BEAM_YIELD] = {.keyword = "yield"},
    [WK_BEAM_RETURN] = {.keyword = "return"},
};

static const char *const stubs[] = {"normal_exit", NULL};

struct beam_inspection {
    const struct wk_scenario *scenario;
    const struct wk_routine *function;
    struct wk_error *error;
};

static bool is_builtin(const struct wk_routine *function)
{
    return function->values[WK_BEAM_CODE].number == WK_BEAM_BUILTIN;
}

static bool check_statement(void *context, const struct wk_statement *statement)
{
    const struct beam_inspection *check = context;
    const struct wk_form *form = statement->form;
    if (is_builtin(check->function) && form != &wk_work_form && form != &wk_loop_form &&
        form != &statements[WK_BEAM_RETURN])
        return wk_scenario_fail(
            check->scenario, statement->position, check->error,
            "`%s` is for Erlang code: a built-in can only work, loop and return", form->keyword);
    if (form == &statements[WK_BEAM_CATCH] &&
        statement->values[1].number >= check->function->values[WK_BEAM_SLOTS].number)
        return wk_scenario_fail(check->scenario, statement->position, check->error,
                                "`catch` needs a slot below the function's `slots`");
    return true;
}

static bool validate(const struct wk_scenario *scenario, struct wk_error *error)
{
    WK_EACH (function, &scenario->functions) {
        if (is_builtin(function) && function->values[WK_BEAM_SLOTS].number)
            return wk_scenario_fail(scenario, function->position, error, "a built-in has no slots");
        struct beam_inspection check = {scenario, function, error};
        if (!wk_block_visit(&function->body, check_statement, &check))
            return false;
    }
    return true;
}

const struct wk_vocabulary wk_beam_vocabulary = {
    .runtime = "beam",
    .settings = {"set", WK_FIELDS(settings)},
    .function = {"func", WK_FIELDS(attributes)},
    .statements = statements,
    .statement_count = WK_COUNT(statements),
    .stubs = stubs,
    .validate = validate,
};
