#include "runtime/native/native.h"

#define MAX_LOCALS 65536

static const char *const frames[] = {"fp", "none", "low", "short", "other", NULL};
static const char *const scratches[] = {"none", "fp", "lr", "both", NULL};
static const char *const alignments[] = {"no", "32", "64", "128", "256", NULL};
static const char *const returns[] = {"usual", "pop", "register", NULL};
static const char *const tables[] = {
    "right",  "none",       "late",          "no-epilogue", "no-restore", "no-push", "one-step",
    "linear", "cold-entry", "next-function", "fp-for-sp",   "empty",      NULL,
};
static const char *const places[] = {"slot", "fp", "lr", "temporary", NULL};

static const struct wk_field function_fields[] = {
    [WK_NATIVE_FRAME] = {"frame", WK_FIELD_CHOICE, .choices = frames},
    [WK_NATIVE_SAVES] = {"saves", WK_FIELD_NUMBER, .most = WK_MAX_SAVED},
    [WK_NATIVE_LOCALS] = {"locals", WK_FIELD_NUMBER, .most = MAX_LOCALS},
    [WK_NATIVE_SCRATCH] = {"scratch", WK_FIELD_CHOICE, .choices = scratches},
    [WK_NATIVE_AHEAD] = {"ahead", WK_FIELD_NUMBER, .most = 8},
    [WK_NATIVE_REALIGN] = {"realign", WK_FIELD_CHOICE, .choices = alignments},
    [WK_NATIVE_POPS] = {"pops", WK_FIELD_NUMBER, .most = 64},
    [WK_NATIVE_RETURN_BY] = {"return", WK_FIELD_CHOICE, .choices = returns},
    [WK_NATIVE_MIXED] = {.name = "mixed", .type = WK_FIELD_FLAG},
    [WK_NATIVE_SPLIT] = {.name = "split", .type = WK_FIELD_FLAG},
    [WK_NATIVE_SIGN] = {.name = "sign", .type = WK_FIELD_FLAG},
    [WK_NATIVE_TABLE] = {"table", WK_FIELD_CHOICE, .choices = tables},
    [WK_NATIVE_MILLICODE] = {.name = "millicode", .type = WK_FIELD_FLAG},
};

static const struct wk_field call_fields[] = {
    [WK_NATIVE_TARGET] = {"function", WK_FIELD_CALLEE, .positional = true},
    [WK_NATIVE_INDIRECT] = {.name = "indirect", .type = WK_FIELD_FLAG},
};

static const struct wk_field plant_fields[] = {
    [WK_NATIVE_PLANTED] = {"value", WK_FIELD_VALUE, .positional = true},
    [WK_NATIVE_SLOT] = {"slot", WK_FIELD_NUMBER, .most = MAX_LOCALS - 1},
    [WK_NATIVE_PLACE] = {"in", WK_FIELD_CHOICE, .choices = places},
};

static const struct wk_field spill_fields[] = {
    [WK_NATIVE_WORDS] = {"words", WK_FIELD_NUMBER, .positional = true, .least = 1, .most = 8,
                         .preset = 1},
    [WK_NATIVE_SPILLED] = {"value", WK_FIELD_VALUE, .preset = 1},
};

const struct wk_form wk_native_statements[] = {
    [WK_NATIVE_CALL] = {"call", WK_FIELDS(call_fields)},
    [WK_NATIVE_TAIL] = {"tail", WK_FIELDS(call_fields)},
    [WK_NATIVE_RETURN] = {.keyword = "return"},
    [WK_NATIVE_EXIT] = {.keyword = "exit"},
    [WK_NATIVE_PLANT] = {"plant", WK_FIELDS(plant_fields)},
    [WK_NATIVE_SPILL] = {"spill", WK_FIELDS(spill_fields)},
    [WK_NATIVE_READ_PC] = {.keyword = "read-pc"},
    [WK_NATIVE_PROLOGUE] = {.keyword = "prologue"},
    [WK_NATIVE_COLD] = {"cold", .has_block = true},
    [WK_NATIVE_RESUME] = {"resume", .fields = call_fields, .field_count = 1},
    [WK_NATIVE_YIELD] = {.keyword = "yield"},
};

static const char *const stubs[] = {
    [WK_NATIVE_FIBER_RESUME] = "fiber_resume",
    [WK_NATIVE_FIBER_YIELD] = "fiber_yield",
    [WK_NATIVE_FIBER_ENTRY] = "fiber_entry",
    NULL,
};

static bool add_needs(void *context, const struct wk_statement *statement)
{
    struct wk_native_needs *needs = context;
    needs->calls |= wk_native_is(statement, WK_NATIVE_CALL) ||
                    wk_native_is(statement, WK_NATIVE_RESUME) ||
                    wk_native_is(statement, WK_NATIVE_YIELD);
    if (wk_native_is(statement, WK_NATIVE_READ_PC))
        needs->scratch |= WK_NATIVE_SCRATCH_LINK;
    if (!wk_native_is(statement, WK_NATIVE_PLANT))
        return true;
    const int64_t place = statement->values[WK_NATIVE_PLACE].number;
    if (place == WK_NATIVE_IN_SLOT)
        needs->locals = WK_MAX(needs->locals, statement->values[WK_NATIVE_SLOT].number + 1);
    else if (place == WK_NATIVE_IN_FP)
        needs->scratch |= WK_NATIVE_SCRATCH_FP;
    else if (place == WK_NATIVE_IN_LINK)
        needs->scratch |= WK_NATIVE_SCRATCH_LINK;
    return true;
}

struct wk_native_needs wk_native_needs_of(const struct wk_routine *routine)
{
    struct wk_native_needs needs = {
        .scratch = (uint32_t)routine->values[WK_NATIVE_SCRATCH].number,
        .locals = routine->values[WK_NATIVE_LOCALS].number,
    };
    wk_block_visit(&routine->body, add_needs, &needs);
    return needs;
}

static const char *attribute_problem(const struct wk_routine *routine)
{
    const struct wk_value *values = routine->values;
    const int64_t frame = values[WK_NATIVE_FRAME].number;
    const struct wk_native_needs needs = wk_native_needs_of(routine);
    const bool is_plain_leaf = !needs.calls && !(needs.scratch & WK_NATIVE_SCRATCH_LINK);
    if (frame == WK_NATIVE_FRAME_SHORT && !is_plain_leaf)
        return "`frame=short` saves no return address, so it is for leaves that leave lr alone";
    if (values[WK_NATIVE_REALIGN].number && frame != WK_NATIVE_FRAME_FP)
        return "`realign` needs `frame=fp`";
    if (values[WK_NATIVE_RETURN_BY].number == WK_NATIVE_RETURN_REGISTER &&
        frame != WK_NATIVE_FRAME_NONE)
        return "`return=register` needs `frame=none`";
    if (values[WK_NATIVE_MILLICODE].number &&
        (frame != WK_NATIVE_FRAME_NONE || !is_plain_leaf || values[WK_NATIVE_RETURN_BY].number ||
         wk_block_find(&routine->body, &wk_native_statements[WK_NATIVE_TAIL])))
        return "`millicode` is for leaves with `frame=none` that leave lr alone and return as "
               "usual";
    return NULL;
}

struct inspection {
    const struct wk_scenario *scenario;
    struct wk_error *error;
    const struct wk_statement *prologue; /* the function's, until it has been passed */
};

static const char *target_problem(const struct wk_scenario *scenario,
                                  const struct wk_statement *statement)
{
    const struct wk_value *target =
        scenario->functions.items[statement->values[WK_NATIVE_TARGET].function].values;
    if (wk_native_is(statement, WK_NATIVE_RESUME) && target[WK_NATIVE_POPS].number)
        return "passes no arguments, so its function cannot have `pops`";
    if (target[WK_NATIVE_MILLICODE].number &&
        (!wk_native_is(statement, WK_NATIVE_CALL) || statement->values[WK_NATIVE_INDIRECT].number))
        return "cannot reach `millicode`, which only a direct call links to";
    return NULL;
}

static const char *statement_problem(struct inspection *inspection,
                                     const struct wk_statement *statement)
{
    const struct wk_value *values = statement->values;
    if (statement == inspection->prologue) {
        inspection->prologue = NULL;
        return statement->after || statement->times ? "cannot have `after` or `times`" : NULL;
    }
    if (wk_native_is(statement, WK_NATIVE_PROLOGUE))
        return "may stand only once in a function, and in no block";
    struct wk_native_needs needs = {0};
    add_needs(&needs, statement);
    if (inspection->prologue &&
        (needs.calls || needs.scratch || needs.locals || wk_native_is(statement, WK_NATIVE_COLD)))
        return "needs the frame, so it must come after `prologue`";
    if (wk_native_is(statement, WK_NATIVE_PLANT) && values[WK_NATIVE_SLOT].number &&
        values[WK_NATIVE_PLACE].number != WK_NATIVE_IN_SLOT)
        return "takes a slot or a register, not both";
    const bool has_target = statement->form->fields == call_fields;
    return has_target ? target_problem(inspection->scenario, statement) : NULL;
}

static bool inspect(void *context, const struct wk_statement *statement)
{
    struct inspection *inspection = context;
    const char *problem = statement_problem(inspection, statement);
    return !problem ||
           wk_scenario_fail(inspection->scenario, statement->position, inspection->error, "`%s` %s",
                            statement->form->keyword, problem);
}

static bool validate(const struct wk_scenario *scenario, struct wk_error *error)
{
    const struct wk_routine *entry = &scenario->functions.items[wk_scenario_entry(scenario)];
    if (entry->values[WK_NATIVE_MILLICODE].number)
        return wk_scenario_fail(scenario, entry->position, error,
                                "the function that runs first cannot be `millicode`");
    WK_EACH (routine, &scenario->functions) {
        const char *problem = attribute_problem(routine);
        if (problem)
            return wk_scenario_fail(scenario, routine->position, error, "%s", problem);
        struct inspection inspection = {scenario, error, NULL};
        WK_EACH (statement, &routine->body)
            if (!inspection.prologue && wk_native_is(statement, WK_NATIVE_PROLOGUE))
                inspection.prologue = statement;
        if (!wk_block_visit(&routine->body, inspect, &inspection))
            return false;
    }
    return true;
}

const struct wk_vocabulary wk_native_vocabulary = {
    .runtime = "native",
    .function = {"func", WK_FIELDS(function_fields)},
    .statements = wk_native_statements,
    .statement_count = WK_COUNT(wk_native_statements),
    .stubs = stubs,
    .fragment_suffix = ".cold",
    .validate = validate,
};
