/* The statements that every runtime has. Their counters are in static data, so that they leave the
 * frame and the callee-saved registers as the runtime made them. */
#include "runtime/assembly.h"

/* A conditional jump surely reaches over this much. */
#define NEAR_INSTRUCTIONS 4000U
#define INSTRUCTIONS_PER_STATEMENT 200U

static size_t most_instructions(const struct wk_statement *statement)
{
    size_t count = INSTRUCTIONS_PER_STATEMENT;
    if (statement->form == &wk_work_form)
        count += (size_t)statement->values[0].number;
    WK_EACH (inner, &statement->block)
        count += most_instructions(inner);
    return count;
}

/* Goes to `spent` if the counter is zero, and otherwise lowers it. */
static void count_down(struct wk_builder *b, uint64_t counter, wk_label spent, bool is_far)
{
    wk_emit_address(b, b->t1, counter);
    wk_emit_load(b, b->t0, b->t1, 0);
    if (is_far) {
        const wk_label go_on = wk_new_label(b);
        wk_emit_jump_if_not_zero(b, b->t0, go_on);
        wk_emit_jump(b, spent);
        wk_place(b, go_on);
    } else {
        wk_emit_jump_if_zero(b, b->t0, spent);
    }
    wk_emit_add(b, b->t0, b->t0, -1);
    wk_emit_store(b, b->t0, b->t1, 0);
}

/* Lowers the counter and goes to `again`, unless it is zero. */
static void repeat(struct wk_builder *b, uint64_t counter, wk_label again)
{
    const wk_label done = wk_new_label(b);
    count_down(b, counter, done, false);
    wk_emit_jump(b, again);
    wk_place(b, done);
}

static uint64_t add_counter(struct wk_builder *b, uint64_t value)
{
    return wk_add_data(b, NULL, &value, 1);
}

static void emit_loop(struct wk_builder *b, const struct wk_statement *statement,
                      wk_statement_emitter *emit, void *context)
{
    const uint64_t counter = add_counter(b, 0);
    const wk_label top = wk_new_label(b);
    wk_emit_address(b, b->t1, counter);
    wk_emit_constant(b, b->t0, statement->values[0].number - 1);
    wk_emit_store(b, b->t0, b->t1, 0);
    wk_place(b, top);
    wk_emit_block(b, &statement->block, emit, context);
    repeat(b, counter, top);
}

static void emit_statement(struct wk_builder *b, const struct wk_statement *statement,
                           wk_statement_emitter *emit, void *context)
{
    const wk_label past = wk_new_label(b);
    if (statement->after)
        repeat(b, add_counter(b, statement->after), past);
    if (statement->times)
        count_down(b, add_counter(b, statement->times), past,
                   most_instructions(statement) > NEAR_INSTRUCTIONS);
    if (statement->form == &wk_work_form) {
        for (int64_t i = 0; i < statement->values[0].number; i++)
            wk_emit_add(b, b->t0, b->t0, 1);
    } else if (statement->form == &wk_loop_form) {
        emit_loop(b, statement, emit, context);
    } else {
        emit(b, statement, context);
    }
    wk_place(b, past);
}

void wk_emit_block(struct wk_builder *b, const struct wk_block *block, wk_statement_emitter *emit,
                   void *context)
{
    WK_EACH (statement, block)
        if (b->assembly->status == WK_BUILD_DONE)
            emit_statement(b, statement, emit, context);
}
