/* Both switching stubs build the same frame, which holds every callee-saved register. Each changes
 * sp and then takes down the frame that the other one left there. */
#include "runtime/native/fibers.h"

#include "runtime/native/frame.h"

/* A fiber's record, in words. t2 points at it. */
enum {
    STACK_TOP,  /* 0 once its function has returned */
    OWN_SP,     /* 0 until it first yields */
    RESUMER_SP, /* 0 unless it is running */
    RESUMER,    /* the record of the fiber that resumed it, or 0 */
    FUNCTION,
    RECORD_WORDS,
};

#define HEADROOM 256       /* above a new stack's sp: a callee may save registers there */
#define FRAME_OVERHEAD 512 /* at most, besides locals, arguments and realignment */
#define SPARE_BYTES 4096   /* for the stubs, and for what an interrupt overwrites */

static bool is_free_of_fibers(void *context, const struct wk_statement *statement)
{
    (void)context;
    for (size_t i = 0; i < statement->form->field_count; i++)
        if (wk_names_function(statement->form, statement->values, i) &&
            statement->values[i].function < 0)
            return false;
    return !wk_native_is(statement, WK_NATIVE_RESUME) && !wk_native_is(statement, WK_NATIVE_YIELD);
}

bool wk_uses_fibers(const struct wk_scenario *scenario)
{
    WK_EACH (routine, &scenario->functions)
        if (!wk_block_visit(&routine->body, is_free_of_fibers, NULL))
            return true;
    return false;
}

static bool count_recursions(void *context, const struct wk_statement *statement)
{
    if (statement->block.count || wk_native_is(statement, WK_NATIVE_CALL) ||
        wk_native_is(statement, WK_NATIVE_TAIL))
        *(uint64_t *)context += statement->times;
    return true;
}

/* Between two statements with `times`, a function is on the stack at most once. */
static size_t deepest_stack(const struct wk_builder *b)
{
    uint64_t rounds = 1;
    uint64_t bytes = 0;
    WK_EACH (routine, &b->scenario->functions) {
        const struct wk_value *values = routine->values;
        const int64_t words = wk_native_needs_of(routine).locals + values[WK_NATIVE_POPS].number;
        bytes +=
            (uint64_t)(words * b->word + FRAME_OVERHEAD + (16 << values[WK_NATIVE_REALIGN].number));
        wk_block_visit(&routine->body, count_recursions, &rounds);
    }
    return WK_MIN(rounds, UINT32_MAX) * bytes + SPARE_BYTES;
}

static void load_field(struct wk_builder *b, int32_t to, int64_t field)
{
    wk_emit_load(b, to, b->t2, field * b->word);
}

static void store_field(struct wk_builder *b, int32_t from, int64_t field)
{
    wk_emit_store(b, from, b->t2, field * b->word);
}

static void clear_field(struct wk_builder *b, int64_t field)
{
    wk_emit_constant(b, b->t1, 0);
    store_field(b, b->t1, field);
}

static void load_current(struct wk_builder *b, uint64_t current)
{
    wk_emit_address(b, b->t1, current);
    wk_emit_load(b, b->t2, b->t1, 0);
}

/* Continues on the stack in t0. From there on the table describes the frame that it finds. */
static void switch_and_return(struct wk_builder *b, const struct wk_native_frame *frame,
                              wk_label leave)
{
    wk_assume(b, WK_EFFECT_SET, b->t0, b->sp, 0);
    wk_emit_move(b, b->sp, b->t0);
    wk_native_epilogue(b, frame, false);
    wk_place(b, leave);
    wk_emit_plain(b, WK_OP_RETURN);
    wk_set_phase(b, WK_PHASE_BODY);
}

/* Nobody has written the word that becomes the new fiber's fp. */
static void start_fiber(struct wk_builder *b)
{
    wk_emit_move(b, b->t1, b->sp);
    load_field(b, b->t0, STACK_TOP);
    wk_emit_move(b, b->sp, b->t0);
    wk_emit_load(b, b->fp, b->sp, 0);
    wk_emit_jump(b, wk_function_label(b, WK_STUB(WK_NATIVE_FIBER_ENTRY)));
    wk_mark(b, WK_MARK_START_STACK, 0, 0, NULL);
}

static void emit_resume_stub(struct wk_builder *b, const struct wk_native_frame *frame,
                             uint64_t current)
{
    const wk_label leave = wk_new_label(b);
    const wk_label start = wk_new_label(b);
    wk_begin_function(b, WK_STUB(WK_NATIVE_FIBER_RESUME), 0);
    load_field(b, b->t0, STACK_TOP);
    wk_emit_jump_if_zero(b, b->t0, leave);
    load_field(b, b->t0, RESUMER_SP);
    wk_emit_jump_if_not_zero(b, b->t0, leave);
    wk_native_prologue(b, frame);
    store_field(b, b->sp, RESUMER_SP);
    wk_emit_address(b, b->t1, current);
    wk_emit_load(b, b->t0, b->t1, 0);
    store_field(b, b->t0, RESUMER);
    wk_emit_store(b, b->t2, b->t1, 0);
    load_field(b, b->t0, OWN_SP);
    wk_emit_jump_if_zero(b, b->t0, start);
    load_field(b, b->t0, OWN_SP);
    switch_and_return(b, frame, leave);
    wk_place(b, start);
    start_fiber(b);
    wk_end_function(b);
}

static void emit_yield_stub(struct wk_builder *b, const struct wk_native_frame *frame,
                            uint64_t current)
{
    const wk_label leave = wk_new_label(b);
    wk_begin_function(b, WK_STUB(WK_NATIVE_FIBER_YIELD), 0);
    load_current(b, current);
    wk_emit_jump_if_zero(b, b->t2, leave);
    wk_native_prologue(b, frame);
    store_field(b, b->sp, OWN_SP);
    load_field(b, b->t0, RESUMER);
    wk_emit_store(b, b->t0, b->t1, 0);
    load_field(b, b->t0, RESUMER_SP);
    clear_field(b, RESUMER_SP);
    switch_and_return(b, frame, leave);
    wk_end_function(b);
}

static void emit_entry_stub(struct wk_builder *b, uint64_t current)
{
    wk_begin_function(b, WK_STUB(WK_NATIVE_FIBER_ENTRY), WK_CODE_OUTERMOST);
    load_field(b, b->t0, FUNCTION);
    wk_emit_call_register(b, b->t0);
    load_current(b, current);
    clear_field(b, STACK_TOP);
    wk_emit_call(b, wk_function_label(b, WK_STUB(WK_NATIVE_FIBER_YIELD)));
    wk_emit_plain(b, WK_OP_TRAP);
    wk_end_function(b);
}

struct wk_fibers wk_emit_fiber_stubs(struct wk_builder *b)
{
    static const struct wk_routine saves_everything = {
        .values = {[WK_NATIVE_FRAME] = {.number = WK_NATIVE_FRAME_NONE},
                   [WK_NATIVE_SAVES] = {.number = WK_MAX_SAVED},
                   [WK_NATIVE_SCRATCH] = {.number = WK_NATIVE_SCRATCH_FP | WK_NATIVE_SCRATCH_LINK}},
    };
    struct wk_native_frame frame = wk_native_frame_of(b, &saves_everything);
    frame.only_saves = true;
    const uint64_t current = wk_add_data(b, NULL, NULL, 1);
    emit_resume_stub(b, &frame, current);
    emit_yield_stub(b, &frame, current);
    emit_entry_stub(b, current);
    return (struct wk_fibers){deepest_stack(b),
                              wk_zalloc(b->scenario->functions.count, sizeof(uint64_t))};
}

void wk_emit_resume(struct wk_builder *b, struct wk_fibers *fibers, int32_t function)
{
    uint64_t *record = &fibers->records[function];
    if (!*record) {
        const uint64_t words[RECORD_WORDS] = {
            [STACK_TOP] = wk_add_stack(b, NULL, fibers->stack_bytes).end - HEADROOM,
            [FUNCTION] = wk_address_of(b, wk_function_label(b, function)) + b->arch->mode_bit,
        };
        *record = wk_add_data(b, NULL, words, RECORD_WORDS);
    }
    wk_emit_address(b, b->t2, *record);
    wk_emit_call(b, wk_function_label(b, WK_STUB(WK_NATIVE_FIBER_RESUME)));
}
