#include "arch/linux_abi.h"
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
    [WK_NATIVE_FLOATS] = {"floats", WK_FIELD_NUMBER, .most = WK_MAX_SAVED},
};

static const struct wk_field call_fields[] = {
    [WK_NATIVE_TARGET] = {"function", WK_FIELD_CALLEE, .positional = true},
    [WK_NATIVE_INDIRECT] = {.name = "indirect", .type = WK_FIELD_FLAG},
    [WK_NATIVE_BY_JUMP] = {.name = "by-jump", .type = WK_FIELD_FLAG},
};

static const struct wk_field interrupt_fields[] = {
    [WK_NATIVE_TARGET] = {"function", WK_FIELD_CALLEE, .positional = true},
    [WK_NATIVE_PADDED] = {.name = "padded", .type = WK_FIELD_FLAG},
};

static const struct wk_field setting_fields[] = {
    [WK_NATIVE_SCHEDULER] = {"scheduler", WK_FIELD_FLAG, .partner = "resume"},
    [WK_NATIVE_TINY_STACKS] = {"tiny-stacks", WK_FIELD_FLAG, .partner = "resume"},
    [WK_NATIVE_PROCESS_STACK] = {"process-stack", WK_FIELD_FLAG, .partner = "interrupt"},
};

static const struct wk_field try_fields[] = {{.name = "two-hops", .type = WK_FIELD_FLAG}};
static const struct wk_field deopt_fields[] = {{.name = "lazy", .type = WK_FIELD_FLAG}};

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
    [WK_NATIVE_TAIL] = {"tail", .fields = call_fields, .field_count = 2},
    [WK_NATIVE_RETURN] = {.keyword = "return"},
    [WK_NATIVE_EXIT] = {.keyword = "exit"},
    [WK_NATIVE_PLANT] = {"plant", WK_FIELDS(plant_fields)},
    [WK_NATIVE_SPILL] = {"spill", WK_FIELDS(spill_fields)},
    [WK_NATIVE_READ_PC] = {.keyword = "read-pc"},
    [WK_NATIVE_PROLOGUE] = {.keyword = "prologue"},
    [WK_NATIVE_COLD] = {"cold", .has_block = true},
    [WK_NATIVE_RESUME] = {"resume", .fields = call_fields, .field_count = 1},
    [WK_NATIVE_YIELD] = {.keyword = "yield"},
    [WK_NATIVE_TRY] = {"try", WK_FIELDS(try_fields), .has_block = true, .partner = "throw"},
    [WK_NATIVE_THROW] = {"throw", .partner = "try"},
    [WK_NATIVE_SETJMP] = {"setjmp", .has_block = true, .partner = "longjmp"},
    [WK_NATIVE_LONGJMP] = {"longjmp", .partner = "setjmp"},
    [WK_NATIVE_DEOPT] = {"deopt", WK_FIELDS(deopt_fields), .has_block = true},
    [WK_NATIVE_DISPATCH] = {"dispatch", .has_block = true},
    [WK_NATIVE_MOVE_STACK] = {"move-stack", .extra_cost = 100},
    [WK_NATIVE_SIGNAL] = {"signal", .fields = call_fields, .field_count = 1},
    [WK_NATIVE_INTERRUPT] = {"interrupt", WK_FIELDS(interrupt_fields)},
    [WK_NATIVE_SWITCH_TASK] = {"switch-task", .fields = call_fields, .field_count = 1},
};

static const char *const stubs[] = {
    [WK_NATIVE_FIBER_RESUME] = "fiber_resume",
    [WK_NATIVE_FIBER_YIELD] = "fiber_yield",
    [WK_NATIVE_FIBER_ENTRY] = "fiber_entry",
    NULL,
};

const char *const wk_native_helpers[WK_HELPER_COUNT] = {
    [WK_HELPER_SETJMP] = "setjmp",           [WK_HELPER_THROW] = "throw",
    [WK_HELPER_LONGJMP] = "longjmp",         [WK_HELPER_DEOPT] = "deopt_eager",
    [WK_HELPER_LAZY_DEOPT] = "deopt_lazy",   [WK_HELPER_MOVE_STACK] = "move_stack",
    [WK_HELPER_SIGNAL] = "signal_handler",   [WK_HELPER_EXCEPTION] = "exception_entry",
    [WK_HELPER_PENDSV] = "exception_pendsv", [WK_HELPER_TASK_ENTRY] = "exception_task",
    [WK_HELPER_SCHEDULE] = "fiber_schedule", [WK_HELPER_ENTER_FIBER] = "fiber_switch",
};

static const char *const numbered_suffixes[] = {
    [WK_NATIVE_PART_OP] = ".op",
    [WK_NATIVE_PART_BASELINE] = ".baseline",
    [WK_NATIVE_PART_PADDING] = ".padding",
    [WK_NATIVE_PART_HOP] = ".hop",
    NULL,
};

/* The kernel's trampolines count too, since a `signal` runs through one. */
static bool is_helper(const char *symbol)
{
    for (size_t i = 0; i < WK_HELPER_COUNT; i++)
        if (strcmp(wk_native_helpers[i], symbol) == 0)
            return true;
    for (size_t i = 0; i < wk_arch_count(); i++) {
        const struct wk_linux_abi *abi = wk_arch_at(i)->linux_abi;
        if (abi && abi->info_frame.size && strcmp(abi->info_frame.trampoline_name, symbol) == 0)
            return true;
    }
    return false;
}

const struct wk_statement *wk_native_find(const struct wk_scenario *scenario,
                                          enum wk_native_statement kind)
{
    WK_EACH (routine, &scenario->functions) {
        const struct wk_statement *found =
            wk_block_find(&routine->body, &wk_native_statements[kind]);
        if (found)
            return found;
    }
    return NULL;
}

static bool is_plain_transfer(void *context, const struct wk_statement *statement)
{
    (void)context;
    for (enum wk_native_statement kind = WK_NATIVE_TRY; kind <= WK_NATIVE_SWITCH_TASK; kind++)
        if (wk_native_is(statement, kind))
            return false;
    return !wk_native_is(statement, WK_NATIVE_CALL) || !statement->values[WK_NATIVE_BY_JUMP].number;
}

bool wk_native_is_inferred(const struct wk_scenario *scenario)
{
    WK_EACH (routine, &scenario->functions)
        if (!wk_block_visit(&routine->body, is_plain_transfer, NULL))
            return true;
    return scenario->settings[WK_NATIVE_SCHEDULER].number ||
           scenario->settings[WK_NATIVE_TINY_STACKS].number;
}

static int64_t jump_buffers_in(const struct wk_block *block)
{
    int64_t most = 0;
    WK_EACH (statement, block) {
        const int64_t count = jump_buffers_in(&statement->block) +
                              wk_native_is(statement, WK_NATIVE_TRY) +
                              wk_native_is(statement, WK_NATIVE_SETJMP);
        most = WK_MAX(most, count);
    }
    return most;
}

static bool add_needs(void *context, const struct wk_statement *statement)
{
    static const enum wk_native_statement calling[] = {
        WK_NATIVE_CALL,   WK_NATIVE_RESUME,  WK_NATIVE_YIELD, WK_NATIVE_TRY,        WK_NATIVE_THROW,
        WK_NATIVE_SETJMP, WK_NATIVE_LONGJMP, WK_NATIVE_DEOPT, WK_NATIVE_MOVE_STACK,
    };
    struct wk_native_needs *needs = context;
    for (size_t i = 0; i < WK_COUNT(calling); i++)
        needs->calls |= wk_native_is(statement, calling[i]);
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
        .jump_buffers = jump_buffers_in(&routine->body),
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
    if (!wk_native_is(statement, WK_NATIVE_CALL) && !wk_native_is(statement, WK_NATIVE_TAIL) &&
        target[WK_NATIVE_POPS].number)
        return "passes no arguments, so its function cannot have `pops`";
    if (target[WK_NATIVE_MILLICODE].number &&
        (!wk_native_is(statement, WK_NATIVE_CALL) || statement->values[WK_NATIVE_INDIRECT].number ||
         statement->values[WK_NATIVE_BY_JUMP].number))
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
        (needs.calls || needs.scratch || needs.locals || wk_native_is(statement, WK_NATIVE_COLD) ||
         wk_native_is(statement, WK_NATIVE_DISPATCH)))
        return "needs the frame, so it must come after `prologue`";
    if (wk_native_is(statement, WK_NATIVE_PLANT) && values[WK_NATIVE_SLOT].number &&
        values[WK_NATIVE_PLACE].number != WK_NATIVE_IN_SLOT)
        return "takes a slot or a register, not both";
    const bool has_target =
        statement->form->fields == call_fields || statement->form->fields == interrupt_fields;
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

/* What a function may be in some scenarios, but not in this one. */
static bool check_combinations(const struct wk_scenario *scenario, struct wk_error *error)
{
    const struct wk_routine *signing = NULL;
    const struct wk_routine *misnamed = NULL;
    WK_EACH (routine, &scenario->functions) {
        if (!signing && routine->values[WK_NATIVE_SIGN].number)
            signing = routine;
        if (!misnamed &&
            (is_helper(routine->name) || wk_parent_length(scenario->vocabulary, routine->name)))
            misnamed = routine;
    }
    if (signing && wk_native_find(scenario, WK_NATIVE_MOVE_STACK))
        return wk_scenario_fail(
            scenario, signing->position, error,
            "`sign` ties a return address to sp, so it cannot be used with `move-stack`");
    return !misnamed || !wk_native_is_inferred(scenario) ||
           wk_scenario_fail(scenario, misnamed->position, error,
                            "in this scenario that name is kept for the runtime's own code");
}

/* A Cortex-M leaves handler mode only through EXC_RETURN, and tasks have no state but registers. */
static bool check_exceptions(const struct wk_scenario *scenario, struct wk_error *error)
{
    static const enum wk_native_statement excluded[] = {
        WK_NATIVE_RESUME, WK_NATIVE_YIELD,   WK_NATIVE_TRY,        WK_NATIVE_THROW,
        WK_NATIVE_SETJMP, WK_NATIVE_LONGJMP, WK_NATIVE_MOVE_STACK,
    };
    if (!wk_native_find(scenario, WK_NATIVE_INTERRUPT) &&
        !wk_native_find(scenario, WK_NATIVE_SWITCH_TASK))
        return true;
    for (size_t i = 0; i < WK_COUNT(excluded); i++) {
        const struct wk_statement *found = wk_native_find(scenario, excluded[i]);
        if (found)
            return wk_scenario_fail(scenario, found->position, error,
                                    "`%s` cannot be used with `interrupt` or `switch-task`",
                                    found->form->keyword);
    }
    return true;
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
    return check_combinations(scenario, error) && check_exceptions(scenario, error);
}

const struct wk_vocabulary wk_native_vocabulary = {
    .runtime = "native",
    .settings = {"set", WK_FIELDS(setting_fields)},
    .function = {"func", WK_FIELDS(function_fields)},
    .statements = wk_native_statements,
    .statement_count = WK_COUNT(wk_native_statements),
    .stubs = stubs,
    .fragment_suffix = ".cold",
    .numbered_suffixes = numbered_suffixes,
    .is_helper = is_helper,
    .validate = validate,
};
