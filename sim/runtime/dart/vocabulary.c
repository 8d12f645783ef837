#include "runtime/dart/dart.h"

/* Few enough that every target finds FP from SP in one instruction. */
#define MAX_LOCALS 200

static const struct wk_field settings[] = {
    [WK_DART_CAP] = {"cap", WK_FIELD_NUMBER, .least = 1, .most = 10000, .preset = 128},
    [WK_DART_SKIP] = {"skip", WK_FIELD_NUMBER, .most = 10000},
    [WK_DART_TWO_HOPS] = {"two-hop-throw", WK_FIELD_FLAG},
};

static const char *const codes[] = {"aot", "jit", "native", NULL};
static const char *const frames[] = {"fp", "none", "scratch-fp", NULL};

static const struct wk_field attributes[] = {
    [WK_DART_CODE] = {"code", WK_FIELD_CHOICE, .choices = codes},
    [WK_DART_FRAME] = {"frame", WK_FIELD_CHOICE, .choices = frames},
    [WK_DART_LOCALS] = {"locals", WK_FIELD_NUMBER, .most = MAX_LOCALS},
    [WK_DART_AHEAD] = {"ahead", WK_FIELD_NUMBER, .most = 8},
    [WK_DART_POP_PC] = {"pop-pc", WK_FIELD_FLAG},
    [WK_DART_CATCH] = {"catch", WK_FIELD_FLAG},
};

static const struct wk_field callee[] = {{"function", WK_FIELD_CALLEE, .positional = true}};
static const struct wk_field value[] = {{"value", WK_FIELD_VALUE, .positional = true}};
static const struct wk_field plant[] = {
    {"value", WK_FIELD_VALUE, .positional = true},
    {"slot", WK_FIELD_NUMBER, .most = MAX_LOCALS - 1},
};

static const struct wk_form statements[] = {
    [WK_DART_CALL] = {"call", WK_FIELDS(callee)},
    [WK_DART_LEAF_CALL] = {"leaf-call", WK_FIELDS(callee)},
    [WK_DART_SMI] = {"smi", WK_FIELDS(plant)},
    [WK_DART_UNBOXED] = {"unboxed", WK_FIELDS(plant)},
    [WK_DART_SCRATCH_LR] = {"scratch-lr", WK_FIELDS(value)},
    [WK_DART_SCRATCH_FP] = {"scratch-fp", WK_FIELDS(value)},
    [WK_DART_THROW] = {.keyword = "throw"},
    [WK_DART_DEOPTIMIZE] = {.keyword = "deoptimize"},
    [WK_DART_RETURN] = {.keyword = "return"},
    [WK_DART_STACK_CHECK] = {.keyword = "stack-check"},
};

static const char *const stubs[] = {
    "InvokeDartCode", "CallToRuntime",       "Deoptimize",          "JumpToFrame",
    "Throw",          "RunExceptionHandler", "StackOverflowShared", NULL,
};

struct dart_inspection {
    const struct wk_scenario *scenario;
    const struct wk_routine *function;
    const bool *makes_calls; /* for each function */
    struct wk_error *error;
};

static const char *objection_to_attributes(const struct wk_routine *function)
{
    const struct wk_value *values = function->values;
    const int64_t frame = values[WK_DART_FRAME].number;
    if (wk_dart_is_native(function))
        return values[WK_DART_CATCH].number || values[WK_DART_AHEAD].number
                   ? "`catch` and `ahead` are for Dart code, not for code=native"
                   : NULL;
    if (frame == WK_DART_FRAME_SCRATCH_FP)
        return "Dart code never borrows FP: frame=scratch-fp needs code=native";
    if (frame == WK_DART_FRAME_FP)
        return NULL;
    if (values[WK_DART_CODE].number == WK_DART_JIT)
        return "JIT code always builds a frame";
    if (values[WK_DART_LOCALS].number || values[WK_DART_CATCH].number)
        return "`locals` and `catch` need a frame";
    return NULL;
}

static const char *objection_to_statement(const struct dart_inspection *check,
                                          const struct wk_statement *statement)
{
    const struct wk_routine *function = check->function;
    const struct wk_form *form = statement->form;
    const bool native = wk_dart_is_native(function);
    if (form == &wk_work_form || form == &wk_loop_form || form == &statements[WK_DART_RETURN])
        return NULL;
    if (!native && function->values[WK_DART_FRAME].number == WK_DART_FRAME_NONE)
        return "needs a frame: Dart code with frame=none can only work, loop and return";
    if (form == &statements[WK_DART_SCRATCH_FP])
        return function->values[WK_DART_FRAME].number == WK_DART_FRAME_SCRATCH_FP
                   ? NULL
                   : "needs frame=scratch-fp";
    if (native && form != &statements[WK_DART_CALL] && form != &statements[WK_DART_UNBOXED])
        return "is for Dart code, not for code=native";
    if (form->fields == plant &&
        statement->values[1].number >= function->values[WK_DART_LOCALS].number)
        return "needs a slot below the function's `locals`";
    if (form == &statements[WK_DART_DEOPTIMIZE] &&
        function->values[WK_DART_CODE].number != WK_DART_JIT)
        return "needs code=jit";
    if (form == &statements[WK_DART_LEAF_CALL]) {
        const int32_t target = statement->values[0].function;
        if (!wk_dart_is_native(&check->scenario->functions.items[target]) ||
            check->makes_calls[target])
            return "needs a function with code=native that makes no calls";
    }
    return NULL;
}

static bool check_statement(void *context, const struct wk_statement *statement)
{
    const struct dart_inspection *check = context;
    const char *objection = objection_to_statement(check, statement);
    return !objection || wk_scenario_fail(check->scenario, statement->position, check->error,
                                          "`%s` %s", statement->form->keyword, objection);
}

static bool check_function(struct dart_inspection *check)
{
    const char *objection = objection_to_attributes(check->function);
    if (objection)
        return wk_scenario_fail(check->scenario, check->function->position, check->error, "%s",
                                objection);
    return wk_block_visit(&check->function->body, check_statement, check);
}

static bool validate(const struct wk_scenario *scenario, struct wk_error *error)
{
    const size_t count = scenario->functions.count;
    bool *makes_calls = wk_zalloc(count, sizeof *makes_calls);
    for (size_t i = 0; i < count; i++)
        makes_calls[i] =
            wk_block_find(&scenario->functions.items[i].body, &statements[WK_DART_CALL]) != NULL;

    bool valid = true;
    for (size_t i = 0; valid && i < count; i++)
        valid = check_function(
            &(struct dart_inspection){scenario, &scenario->functions.items[i], makes_calls, error});
    free(makes_calls);
    return valid;
}

const struct wk_vocabulary wk_dart_vocabulary = {
    .runtime = "dart",
    .settings = {"set", WK_FIELDS(settings)},
    .function = {"func", WK_FIELDS(attributes)},
    .statements = statements,
    .statement_count = WK_COUNT(statements),
    .stubs = stubs,
    .validate = validate,
};
