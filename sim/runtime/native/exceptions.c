/* Cortex-M's `interrupt` and `switch-task`. Both take an exception whose handler is in t2. */
#include "arch/cortex_m/special.h"
#include "base/exception_frame.h"
#include "runtime/native/program.h"

/* What PendSV pushes on a task's stack, above any floating-point registers. */
static const int32_t context[] = {4, 5, 6, 7, 8, 9, 10, 11, 14};

static bool has_exceptions(struct wk_builder *b)
{
    if (!b->arch->runs_firmware)
        wk_not_applicable(b, "%s has no hardware exception frames", b->arch->target.name);
    return b->arch->runs_firmware;
}

static void move_special(struct wk_builder *b, enum wk_op_kind kind, int32_t to, int32_t from)
{
    wk_emit(b, &(struct wk_op){.kind = kind, .to = to, .from = from});
}

static void take_exception(struct wk_builder *b, struct wk_native_program *program,
                           wk_label handler)
{
    program->uses[WK_HELPER_EXCEPTION] = true;
    wk_emit_code_pointer(b, b->t2, handler);
    wk_emit_plain(b, WK_OP_TAKE_EXCEPTION);
    wk_set_event(b, WK_EVENT_EXCEPTION, wk_here(b));
}

void wk_emit_interrupt(struct wk_builder *b, struct wk_native_program *program,
                       const struct wk_value *values)
{
    if (!has_exceptions(b))
        return;
    const int64_t pushed = values[WK_NATIVE_PADDED].number ? b->word : 0;
    wk_emit_add(b, b->sp, b->sp, -pushed);
    take_exception(b, program, wk_function_label(b, values[WK_NATIVE_TARGET].function));
    wk_emit_add(b, b->sp, b->sp, pushed);
}

/* PendSV has the lowest priority, so in a handler this does nothing. */
void wk_emit_task_switch(struct wk_builder *b, struct wk_native_program *program, int32_t function)
{
    if (!has_exceptions(b))
        return;
    const wk_label done = wk_new_label(b);
    move_special(b, WK_OP_READ_SPECIAL, b->t0, WK_REG_STATUS);
    wk_emit_jump_if_not_zero(b, b->t0, done);
    wk_emit_address(b, b->t0, program->tasks[function]);
    const bool is_first = function == wk_scenario_entry(b->scenario);
    wk_set_event(b, WK_EVENT_CHOOSE, is_first ? b->scenario->functions.count : (uint64_t)function);
    take_exception(b, program, program->helpers[WK_HELPER_PENDSV]);
    wk_place(b, done);
    wk_emit_plain(b, WK_OP_NOP);
}

static void store_word(struct wk_builder *b, uint64_t value, int64_t offset)
{
    wk_emit_constant(b, b->t0, (int64_t)value);
    wk_emit_store(b, b->t0, b->t1, offset);
}

static void store_pointer(struct wk_builder *b, wk_label label, uint64_t mode_bit, int64_t offset)
{
    wk_emit_address(b, b->t0, wk_address_of(b, label) | mode_bit);
    wk_emit_store(b, b->t0, b->t1, offset);
}

/* As an RTOS does, this makes the stack look as if the task had been interrupted at its start. A
 * task's record is the word that holds its sp meanwhile. */
static void create_task(struct wk_builder *b, struct wk_native_program *program, int32_t function)
{
    const uint64_t frame = wk_add_stack_for(b, program, function).sp - WK_BASIC_FRAME;
    const uint64_t sp = frame - sizeof context - (uint64_t)b->doubles * WK_DOUBLE_BYTES;
    program->tasks[function] = wk_add_data(b, NULL, &sp, 1);
    wk_emit_address(b, b->t1, frame);
    store_word(b,
               WK_EXCEPTION_RETURN | WK_RETURN_BASIC | WK_RETURN_THREAD | WK_RETURN_PROCESS_STACK |
                   b->arch->mode_bit,
               -b->word);
    store_pointer(b, wk_function_label(b, function), b->arch->mode_bit, 0);
    store_word(b, 0, WK_STACKED_LR);
    store_pointer(b, program->helpers[WK_HELPER_TASK_ENTRY], 0, WK_STACKED_PC);
    store_word(b, WK_XPSR_THUMB, WK_STACKED_XPSR);
}

struct creation {
    struct wk_builder *b;
    struct wk_native_program *program;
};

static bool create_task_for(void *state, const struct wk_statement *statement)
{
    const struct creation *creation = state;
    const int32_t function = statement->values[WK_NATIVE_TARGET].function;
    if (wk_native_is(statement, WK_NATIVE_SWITCH_TASK) && !creation->program->tasks[function])
        create_task(creation->b, creation->program, function);
    return true;
}

void wk_start_tasks(struct wk_builder *b, struct wk_native_program *program)
{
    const bool switches = wk_native_find(b->scenario, WK_NATIVE_SWITCH_TASK);
    if ((!switches && !b->scenario->settings[WK_NATIVE_PROCESS_STACK].number) || !has_exceptions(b))
        return;
    const int32_t entry = wk_scenario_entry(b->scenario);
    if (switches) {
        program->tasks[entry] = wk_add_data(b, NULL, NULL, 1);
        WK_EACH (routine, &b->scenario->functions)
            wk_block_visit(&routine->body, create_task_for, &(struct creation){b, program});
    }
    wk_emit_address(b, b->t0, wk_add_stack_for(b, program, entry).sp);
    move_special(b, WK_OP_WRITE_SPECIAL, WK_REG_PSP, b->t0);
    wk_emit_constant(b, b->t0, WK_CONTROL_PROCESS_STACK);
    move_special(b, WK_OP_WRITE_SPECIAL, WK_REG_CONTROL, b->t0);
}

/* t0 has the next task's record. The table says that nothing is saved, as a kernel's does. */
static void emit_pendsv(struct wk_builder *b, const struct wk_native_program *program,
                        uint64_t first_task)
{
    const int32_t record = b->arch->convention->result;
    const int64_t floats = b->doubles * WK_DOUBLE_BYTES;
    wk_begin_helper(b, program, WK_HELPER_PENDSV, 0);
    move_special(b, WK_OP_READ_SPECIAL, b->t1, WK_REG_PSP);
    wk_emit_push(b, b->t1, context, WK_COUNT(context));
    wk_emit_add(b, b->t1, b->t1, -floats);
    wk_emit_store_doubles(b, b->doubles, b->t1, 0);
    wk_emit_address(b, b->t2, wk_add_data(b, NULL, &first_task, 1));
    wk_emit_load(b, record, b->t2, 0);
    wk_emit_store(b, b->t1, record, 0);
    wk_emit_store(b, b->t0, b->t2, 0);
    wk_emit_load(b, b->t1, b->t0, 0);
    for (int64_t i = 0; i < b->doubles; i++) {
        wk_emit(b, &(struct wk_op){.kind = WK_OP_LOAD_FLOAT,
                                   .to = b->arch->target.others[i].number,
                                   .base = b->t1,
                                   .amount = i * WK_DOUBLE_BYTES});
        wk_assume_entry(b, b->link);
    }
    wk_emit_add(b, b->t1, b->t1, floats);
    wk_emit_pop(b, b->t1, context, WK_COUNT(context));
    wk_assume_entry(b, b->link);
    move_special(b, WK_OP_WRITE_SPECIAL, WK_REG_PSP, b->t1);
    wk_set_event(b, WK_EVENT_TASK, 0);
    wk_emit_plain(b, WK_OP_RETURN);
    wk_end_function(b);
}

/* A task whose function has returned hands the processor back to the first task. */
static void emit_task_entry(struct wk_builder *b, struct wk_native_program *program)
{
    const wk_label finished = wk_new_label(b);
    wk_begin_helper(b, program, WK_HELPER_TASK_ENTRY, WK_CODE_OUTERMOST);
    wk_emit_call_register(b, b->arch->convention->arguments[0]);
    wk_place(b, finished);
    wk_emit_task_switch(b, program, wk_scenario_entry(b->scenario));
    wk_emit_jump(b, finished);
    wk_end_function(b);
}

void wk_emit_exception_helpers(struct wk_builder *b, struct wk_native_program *program)
{
    if (!program->uses[WK_HELPER_EXCEPTION])
        return;
    wk_begin_helper(b, program, WK_HELPER_EXCEPTION, WK_SPAN_SIGNAL_HANDLER);
    wk_emit_jump_register(b, b->t2);
    wk_end_function(b);
    const uint64_t first_task = program->tasks[wk_scenario_entry(b->scenario)];
    if (first_task) {
        emit_pendsv(b, program, first_task);
        emit_task_entry(b, program);
    }
}
