/* Native functions and their statements. */
#include "runtime/native/program.h"

static void withdraw(struct wk_builder *b, enum wk_need need)
{
    b->notes->provides &= ~(uint32_t)need;
}

static bool is_certain(const struct wk_statement *statement)
{
    return !statement->after && !statement->times;
}

static bool cannot_return(void *context, const struct wk_statement *statement)
{
    (void)context;
    return !wk_native_is(statement, WK_NATIVE_RETURN) && !wk_native_is(statement, WK_NATIVE_TAIL) &&
           !wk_native_is(statement, WK_NATIVE_DEOPT);
}

static bool ends_program(const struct wk_builder *b, struct wk_native_program *program,
                         const struct wk_statement *statement);

static enum wk_native_fate fate_of(const struct wk_builder *b, struct wk_native_program *program,
                                   int32_t function)
{
    if (program->fates[function] != WK_FATE_UNKNOWN)
        return program->fates[function];
    WK_EACH (statement, &b->scenario->functions.items[function].body) {
        if (!cannot_return(NULL, statement) ||
            !wk_block_visit(&statement->block, cannot_return, NULL))
            break;
        if (ends_program(b, program, statement))
            return program->fates[function] = WK_FATE_NEVER_RETURNS;
    }
    return program->fates[function] = WK_FATE_MAY_RETURN;
}

static bool ends_program(const struct wk_builder *b, struct wk_native_program *program,
                         const struct wk_statement *statement)
{
    return is_certain(statement) &&
           (wk_native_is(statement, WK_NATIVE_EXIT) ||
            (wk_native_is(statement, WK_NATIVE_CALL) &&
             fate_of(b, program, statement->values[WK_NATIVE_TARGET].function) ==
                 WK_FATE_NEVER_RETURNS));
}

static int64_t popped_by(const struct wk_builder *b, const struct wk_value *attributes)
{
    return wk_native_aligned(b, attributes[WK_NATIVE_POPS].number * b->word);
}

static int64_t popped_by_target(const struct wk_builder *b, const struct wk_value *target)
{
    return popped_by(b, b->scenario->functions.items[target->function].values);
}

static void spoil_if(struct wk_builder *b, const struct wk_native_function *f,
                     enum wk_native_table table, enum wk_table_fault fault)
{
    if (f->table == table)
        wk_set_table_fault(b, fault);
}

static void emit_direct_call(struct wk_builder *b, int32_t function)
{
    const wk_label target = wk_function_label(b, function);
    const struct wk_value *callee = b->scenario->functions.items[function].values;
    const int32_t second_link = wk_native_recipe_for(b->arch)->millicode_link;
    if (second_link && callee[WK_NATIVE_MILLICODE].number)
        wk_emit(b, &(struct wk_op){.kind = WK_OP_MILLICALL,
                                   .to = second_link,
                                   .address = wk_address_of(b, target)});
    else
        wk_emit_call(b, target);
}

static void emit_call(struct wk_builder *b, const struct wk_value *values,
                      bool has_next_functions_rules)
{
    const struct wk_value *target = &values[WK_NATIVE_TARGET];
    const bool indirect = values[WK_NATIVE_INDIRECT].number;
    const int64_t popped = popped_by_target(b, target);
    wk_emit_add(b, b->sp, b->sp, -popped);
    if (indirect)
        wk_emit_value(b, b->t1, target);
    if (has_next_functions_rules)
        wk_set_table_fault(b, WK_TABLE_ENTRY);
    if (values[WK_NATIVE_BY_JUMP].number)
        wk_emit_call_by_jump(b, wk_function_label(b, target->function),
                             indirect ? b->t1 : WK_REG_NONE);
    else if (indirect)
        wk_emit_call_register(b, b->t1);
    else
        emit_direct_call(b, target->function);
    if (!popped)
        return;
    wk_assume(b, WK_EFFECT_SET, b->sp, b->sp, popped);
    /* Only where a call pushes is that a standard convention. */
    if (b->link != WK_REG_NONE)
        withdraw(b, WK_NEEDS_FRAME_POINTERS);
}

/* True if it has returned as well. */
static bool begin_leaving(struct wk_builder *b, const struct wk_native_function *f, bool may_return)
{
    wk_set_phase(b, WK_PHASE_EPILOGUE);
    spoil_if(b, f, WK_NATIVE_TABLE_NO_EPILOGUE, WK_TABLE_FROZEN);
    spoil_if(b, f, WK_NATIVE_TABLE_NO_RESTORE, WK_TABLE_FROZEN_REGISTERS);
    wk_emit_add(b, b->sp, b->sp, f->scope.growth);
    return f->is_built && wk_native_epilogue(b, &f->frame, may_return);
}

static void end_leaving(struct wk_builder *b, struct wk_native_function *f)
{
    if (f->table == WK_NATIVE_TABLE_LINEAR && f->is_built)
        f->usual_fault = WK_TABLE_FROZEN;
    wk_set_phase(b, WK_PHASE_BODY);
}

void wk_native_emit_return(struct wk_builder *b, struct wk_native_function *f)
{
    const int64_t popped = popped_by(b, f->frame.values);
    const bool return_pops = b->link == WK_REG_NONE;
    wk_close_buffers(b, f);
    if (!begin_leaving(b, f, !popped)) {
        wk_emit_add(b, b->sp, b->sp, return_pops ? 0 : popped);
        if (wk_native_option(&f->frame, WK_NATIVE_MILLICODE))
            wk_emit_jump_register(b, f->frame.recipe->millicode_link);
        else
            wk_emit(b, &(struct wk_op){.kind = WK_OP_RETURN, .amount = return_pops ? popped : 0});
    }
    wk_set_event(b, WK_EVENT_RETURN, 0);
    if (f->program->marks_returns)
        wk_mark(b, WK_MARK_RETURN, 0, 0, NULL);
    end_leaving(b, f);
}

/* The target's table cannot know that its arguments are not those that its caller pushed. */
static void resize_arguments(struct wk_builder *b, int64_t growth)
{
    const bool moves_return_address = b->link == WK_REG_NONE;
    wk_emit_pop(b, b->sp, &b->t0, moves_return_address);
    wk_emit_add(b, b->sp, b->sp, -growth);
    wk_emit_push(b, b->sp, &b->t0, moves_return_address);
    withdraw(b, WK_NEEDS_RIGHT_TABLES);
    withdraw(b, WK_NEEDS_FRAME_POINTERS);
}

static void emit_tail(struct wk_builder *b, struct wk_native_function *f,
                      const struct wk_value *values)
{
    const struct wk_value *target = &values[WK_NATIVE_TARGET];
    const int64_t growth = popped_by_target(b, target) - popped_by(b, f->frame.values);
    const bool indirect = values[WK_NATIVE_INDIRECT].number;
    wk_close_buffers(b, f);
    if (indirect)
        wk_emit_value(b, b->t1, target);
    begin_leaving(b, f, false);
    if (growth)
        resize_arguments(b, growth);
    if (indirect)
        wk_emit_jump_register(b, b->t1);
    else
        wk_emit_jump(b, wk_function_label(b, target->function));
    end_leaving(b, f);
}

static const char *label_of(const struct wk_value *value)
{
    static const char *const labels[] = {
        [WK_VALUE_NUMBER] = "planted number",
        [WK_VALUE_ENTRY] = "function pointer",
        [WK_VALUE_INSIDE] = "planted code address",
        [WK_VALUE_STACK] = "planted stack address",
    };
    return labels[value->kind];
}

static void emit_plant(struct wk_builder *b, const struct wk_native_function *f,
                       const struct wk_value *values)
{
    const struct wk_value *planted = &values[WK_NATIVE_PLANTED];
    const int64_t place = values[WK_NATIVE_PLACE].number;
    int32_t reg = place == WK_NATIVE_IN_FP ? b->fp : b->t0;
    wk_emit_value(b, reg, planted);
    if (place == WK_NATIVE_IN_SLOT) {
        wk_emit_store(b, reg, b->sp,
                      f->scope.growth + f->frame.first_slot +
                          values[WK_NATIVE_SLOT].number * b->word);
        wk_mark(b, WK_MARK_STORE, 0, 0, label_of(planted));
        return;
    }
    if (place == WK_NATIVE_IN_LINK && b->link != WK_REG_NONE) {
        wk_emit_move(b, b->link, reg);
        reg = b->link;
    }
    wk_mark(b, WK_MARK_REGISTER, 0, (uint64_t)reg, label_of(planted));
}

static void emit_spill(struct wk_builder *b, const struct wk_native_function *f,
                       const struct wk_value *values)
{
    const struct wk_native_frame *frame = &f->frame;
    if (!f->is_built || frame->kind != WK_NATIVE_FRAME_FP || !frame->recipe->style->uses_fp)
        withdraw(b, WK_NEEDS_FRAME_POINTERS);
    wk_emit_value(b, b->t0, &values[WK_NATIVE_SPILLED]);
    spoil_if(b, f, WK_NATIVE_TABLE_NO_PUSH, WK_TABLE_FROZEN);
    const int64_t bytes = wk_native_push_copies(b, frame->recipe, values[WK_NATIVE_WORDS].number);
    wk_emit_add(b, b->sp, b->sp, bytes);
}

static void emit_read_pc(struct wk_builder *b, const struct wk_native_function *f)
{
    /* The push comes with the first instruction, whose rules are then kept. */
    if (f->table == WK_NATIVE_TABLE_NO_PUSH) {
        wk_emit_plain(b, WK_OP_NOP);
        wk_set_table_fault(b, WK_TABLE_FROZEN);
    }
    wk_emit(b, &(struct wk_op){.kind = WK_OP_READ_PC, .to = b->t0});
}

void wk_call_helper(struct wk_builder *b, struct wk_native_program *program,
                    enum wk_native_helper helper)
{
    program->uses[helper] = true;
    wk_emit_call(b, program->helpers[helper]);
}

void wk_begin_helper(struct wk_builder *b, const struct wk_native_program *program,
                     enum wk_native_helper helper, uint32_t flags)
{
    wk_begin_symbol(b, wk_native_helpers[helper], flags);
    wk_place(b, program->helpers[helper]);
}

static void build_frame(struct wk_builder *b, struct wk_native_function *f)
{
    wk_native_prologue(b, &f->frame);
    f->is_built = true;
}

static void emit_statement(struct wk_builder *b, const struct wk_statement *statement,
                           void *context)
{
    struct wk_native_function *f = context;
    const struct wk_value *values = statement->values;
    switch ((enum wk_native_statement)(statement->form - wk_native_statements)) {
    case WK_NATIVE_CALL:
        emit_call(b, values, statement == f->last && f->table == WK_NATIVE_TABLE_NEXT_FUNCTION);
        break;
    case WK_NATIVE_TAIL:
        emit_tail(b, f, values);
        break;
    case WK_NATIVE_RETURN:
        wk_native_emit_return(b, f);
        break;
    case WK_NATIVE_EXIT:
        wk_emit_jump(b, wk_stop_label(b));
        wk_set_event(b, WK_EVENT_EXIT, 0);
        break;
    case WK_NATIVE_PLANT:
        emit_plant(b, f, values);
        break;
    case WK_NATIVE_SPILL:
        emit_spill(b, f, values);
        break;
    case WK_NATIVE_READ_PC:
        emit_read_pc(b, f);
        break;
    case WK_NATIVE_PROLOGUE:
        build_frame(b, f);
        withdraw(b, WK_NEEDS_FRAME_POINTERS);
        break;
    case WK_NATIVE_COLD:
        wk_emit_cold(b, f, &statement->block);
        withdraw(b, WK_NEEDS_FRAME_POINTERS);
        break;
    case WK_NATIVE_RESUME:
        wk_emit_resume(b, f->program, values[WK_NATIVE_TARGET].function);
        break;
    case WK_NATIVE_YIELD:
        wk_emit_call(b, wk_function_label(b, WK_STUB(WK_NATIVE_FIBER_YIELD)));
        break;
    case WK_NATIVE_TRY:
    case WK_NATIVE_SETJMP:
        wk_emit_catching(b, f, statement);
        break;
    case WK_NATIVE_THROW:
        wk_call_helper(b, f->program, WK_HELPER_THROW);
        break;
    case WK_NATIVE_LONGJMP:
        wk_call_helper(b, f->program, WK_HELPER_LONGJMP);
        break;
    case WK_NATIVE_DEOPT:
        wk_emit_deopt(b, f, statement);
        break;
    case WK_NATIVE_DISPATCH:
        wk_emit_dispatch(b, f, &statement->block);
        break;
    case WK_NATIVE_MOVE_STACK:
        wk_call_helper(b, f->program, WK_HELPER_MOVE_STACK);
        break;
    case WK_NATIVE_SIGNAL:
        wk_emit_signal(b, f->program, values[WK_NATIVE_TARGET].function);
        break;
    case WK_NATIVE_INTERRUPT:
        wk_emit_interrupt(b, f->program, values);
        break;
    case WK_NATIVE_SWITCH_TASK:
        wk_emit_task_switch(b, f->program, values[WK_NATIVE_TARGET].function);
        break;
    }
    wk_set_table_fault(b, f->usual_fault);
}

void wk_native_emit_block(struct wk_builder *b, struct wk_native_function *f,
                          const struct wk_block *block)
{
    wk_emit_block(b, block, emit_statement, f);
}

enum wk_table_fault wk_native_usual_fault(enum wk_native_table table)
{
    if (table == WK_NATIVE_TABLE_LATE)
        return WK_TABLE_LATE;
    if (table == WK_NATIVE_TABLE_EMPTY)
        return WK_TABLE_ENTRY;
    return table == WK_NATIVE_TABLE_FP_FOR_SP ? WK_TABLE_FP_FOR_SP : WK_TABLE_RIGHT;
}

static void emit_function(struct wk_builder *b, struct wk_native_program *program, int32_t index)
{
    const struct wk_routine *routine = &b->scenario->functions.items[index];
    const struct wk_block *body = &routine->body;
    struct wk_native_function f = {
        .program = program,
        .name = routine->name,
        .frame = wk_native_frame_of(b, routine),
        .table = (enum wk_native_table)routine->values[WK_NATIVE_TABLE].number,
    };
    const struct wk_statement *last = body->count ? &body->items[body->count - 1] : NULL;
    if (last &&
        (ends_program(b, program, last) || (is_certain(last) && !cannot_return(NULL, last))))
        f.last = last;
    if (!wk_native_is_standard(&f.frame))
        withdraw(b, WK_NEEDS_FRAME_POINTERS);

    wk_begin_function(b, index, wk_native_code_flags(&f.frame));
    if (routine->values[WK_NATIVE_MILLICODE].number)
        wk_set_entry_link(b, f.frame.recipe->millicode_link);
    f.usual_fault = wk_native_usual_fault(f.table);
    wk_set_table_fault(b, f.usual_fault);
    if (!wk_block_find(body, &wk_native_statements[WK_NATIVE_PROLOGUE]))
        build_frame(b, &f);
    wk_native_emit_block(b, &f, body);
    if (!f.last)
        wk_native_emit_return(b, &f);
    wk_end_function(b);
    wk_emit_fragments(b, &f);
    free(f.fragments.items);
}

static struct wk_native_program start_program(struct wk_builder *b)
{
    const struct wk_scenario *scenario = b->scenario;
    const size_t count = scenario->functions.count;
    struct wk_native_program program = {
        .is_marked = !wk_native_is_inferred(scenario),
        .moves_stacks = wk_native_find(scenario, WK_NATIVE_MOVE_STACK),
        .fates = wk_zalloc(count, sizeof *program.fates),
        .fibers = wk_zalloc(count, sizeof *program.fibers),
        .tasks = wk_zalloc(count, sizeof *program.tasks),
        .depths = wk_zalloc(count, sizeof *program.depths),
    };
    int64_t doubles = 0;
    WK_EACH (routine, &scenario->functions) {
        program.marks_returns |= program.is_marked && routine->values[WK_NATIVE_POPS].number;
        doubles = WK_MAX(doubles, routine->values[WK_NATIVE_FLOATS].number);
    }
    wk_use_doubles(b, doubles);
    for (size_t i = 0; i < WK_HELPER_COUNT; i++)
        program.helpers[i] = wk_new_label(b);
    for (enum wk_native_statement kind = WK_NATIVE_TRY; kind <= WK_NATIVE_LONGJMP; kind++)
        if (!program.stack_words && (program.moves_stacks || wk_native_find(scenario, kind)))
            program.stack_words = wk_add_data(b, NULL, NULL, WK_STACK_WORDS);
    return program;
}

/* The machine's own stack has nowhere to move to. */
static void emit_start(struct wk_builder *b, struct wk_native_program *program)
{
    const int32_t entry = wk_scenario_entry(b->scenario);
    wk_begin_start(b, 0);
    wk_start_tasks(b, program);
    if (program->moves_stacks) {
        const struct wk_native_stack stack = wk_add_stack_for(b, program, entry);
        wk_emit_address(b, b->sp, stack.sp);
        wk_emit_address(b, b->t0, stack.areas);
        wk_emit_address(b, b->t1, program->stack_words);
        wk_emit_store(b, b->t0, b->t1, WK_STACK_AREAS * b->word);
    }
    emit_call(b, (struct wk_value[WK_MAX_FIELDS]){{WK_VALUE_ENTRY, entry, 0}}, false);
    wk_end_start(b);
}

static void emit(struct wk_builder *b)
{
    const struct wk_scenario *scenario = b->scenario;
    if (!wk_native_recipe_for(b->arch)) {
        wk_not_applicable(b, "the native runtime has no frame recipe for %s", b->arch->target.name);
        return;
    }
    struct wk_native_program program = start_program(b);
    b->notes->provides = WK_NEEDS_FRAME_POINTERS | WK_NEEDS_RIGHT_TABLES;
    if (!program.is_marked || wk_uses_fibers(scenario))
        withdraw(b, WK_NEEDS_FRAME_POINTERS);
    emit_start(b, &program);
    if (wk_uses_fibers(scenario))
        wk_emit_fiber_stubs(b, &program);
    for (size_t i = 0; i < scenario->functions.count; i++)
        emit_function(b, &program, (int32_t)i);
    wk_emit_throw_helpers(b, &program);
    wk_emit_deopt_helpers(b, &program);
    wk_emit_stack_mover(b, &program);
    wk_emit_signal_handler(b, &program);
    wk_emit_exception_helpers(b, &program);
    free(program.fates);
    free(program.fibers);
    free(program.tasks);
    free(program.depths);
}

const struct wk_runtime wk_native_runtime = {
    .vocabulary = &wk_native_vocabulary,
    .summary = "compiled code under the C convention, in every shape of frame",
    .emit = emit,
};
