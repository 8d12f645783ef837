/* Both switching stubs build the same frame, which holds every callee-saved register. Each changes
 * sp and then takes down the frame that the other one left there. */
#include "runtime/native/program.h"

/* A fiber's record, in words. t2 points at it. */
enum {
    STACK_TOP,  /* 0 once its function has returned */
    OWN_SP,     /* 0 until it first yields */
    RESUMER_SP, /* 0 unless it is running */
    RESUMER,    /* the record of the fiber that resumed it, or 0 */
    FUNCTION,
    AREAS, /* for WK_STACK_AREAS */
    RECORD_WORDS,
};

struct switching {
    const struct wk_native_program *program;
    struct wk_native_frame frame;
    uint64_t current;      /* the address of a word that points at the running fiber's record */
    uint64_t scheduler_sp; /* 0 unless switches go through a scheduler */
};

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

static void build_frame(struct wk_builder *b, const struct switching *s)
{
    wk_native_prologue(b, &s->frame);
    wk_save_stack_words(b, s->program, b->sp, s->frame.first_slot);
}

/* Continues on the stack in t0. From there on the table describes the frame that it finds. */
static void take_down_other_frame(struct wk_builder *b, const struct switching *s)
{
    wk_assume(b, WK_EFFECT_SET, b->t0, b->sp, 0);
    wk_emit_move(b, b->sp, b->t0);
    wk_load_stack_words(b, s->program, b->sp, s->frame.first_slot);
    wk_native_epilogue(b, &s->frame, false);
}

/* Nobody has written the word that becomes the new fiber's fp. */
static void start_fiber(struct wk_builder *b, const struct switching *s)
{
    const wk_label entry = wk_function_label(b, WK_STUB(WK_NATIVE_FIBER_ENTRY));
    wk_emit_move(b, b->t1, b->sp);
    load_field(b, b->t0, STACK_TOP);
    wk_emit_move(b, b->sp, b->t0);
    wk_emit_load(b, b->fp, b->sp, 0);
    if (s->scheduler_sp) {
        wk_emit_code_pointer(b, b->t0, entry);
        wk_emit_jump_register(b, b->t0);
    } else {
        wk_emit_jump(b, entry);
    }
    wk_set_event(b, WK_EVENT_SWITCH, 0);
    if (s->program->is_marked)
        wk_mark(b, WK_MARK_START_STACK, 0, 0, NULL);
}

/* As Go's mcall does it: every switch calls the scheduler from one sp, on a stack of its own. The
 * sp to go on at is passed in t0, or 0 to start the fiber at t2. */
static void call_scheduler(struct wk_builder *b, const struct switching *s)
{
    wk_emit_move(b, s->frame.saved[0], b->sp);
    wk_emit_address(b, b->sp, s->scheduler_sp);
    wk_emit_call(b, s->program->helpers[WK_HELPER_SCHEDULE]);
    wk_emit_plain(b, WK_OP_TRAP);
}

static void switch_and_return(struct wk_builder *b, const struct switching *s, wk_label leave)
{
    if (s->scheduler_sp)
        call_scheduler(b, s);
    else
        take_down_other_frame(b, s);
    wk_place(b, leave);
    wk_emit_plain(b, WK_OP_RETURN);
    wk_set_event(b, WK_EVENT_SWITCH, 0);
    wk_set_phase(b, WK_PHASE_BODY);
}

static void emit_resume_stub(struct wk_builder *b, const struct switching *s)
{
    const wk_label leave = wk_new_label(b);
    const wk_label start = wk_new_label(b);
    wk_begin_function(b, WK_STUB(WK_NATIVE_FIBER_RESUME), 0);
    load_field(b, b->t0, STACK_TOP);
    wk_emit_jump_if_zero(b, b->t0, leave);
    load_field(b, b->t0, RESUMER_SP);
    wk_emit_jump_if_not_zero(b, b->t0, leave);
    build_frame(b, s);
    store_field(b, b->sp, RESUMER_SP);
    wk_set_event(b, WK_EVENT_RESUME, 0);
    wk_emit_address(b, b->t1, s->current);
    wk_emit_load(b, b->t0, b->t1, 0);
    store_field(b, b->t0, RESUMER);
    wk_emit_store(b, b->t2, b->t1, 0);
    if (!s->scheduler_sp) {
        load_field(b, b->t0, OWN_SP);
        wk_emit_jump_if_zero(b, b->t0, start);
    }
    load_field(b, b->t0, OWN_SP);
    switch_and_return(b, s, leave);
    if (!s->scheduler_sp) {
        wk_place(b, start);
        start_fiber(b, s);
    }
    wk_end_function(b);
}

static void emit_yield_stub(struct wk_builder *b, const struct switching *s)
{
    const wk_label leave = wk_new_label(b);
    wk_begin_function(b, WK_STUB(WK_NATIVE_FIBER_YIELD), 0);
    load_current(b, s->current);
    wk_emit_jump_if_zero(b, b->t2, leave);
    build_frame(b, s);
    if (s->program->stack_words)
        wk_emit_address(b, b->t1, s->current);
    store_field(b, b->sp, OWN_SP);
    wk_set_event(b, WK_EVENT_YIELD, 0);
    load_field(b, b->t0, RESUMER);
    wk_emit_store(b, b->t0, b->t1, 0);
    load_field(b, b->t0, RESUMER_SP);
    clear_field(b, RESUMER_SP);
    switch_and_return(b, s, leave);
    wk_end_function(b);
}

static void emit_entry_stub(struct wk_builder *b, const struct switching *s)
{
    wk_begin_function(b, WK_STUB(WK_NATIVE_FIBER_ENTRY), WK_CODE_OUTERMOST);
    if (s->program->stack_words) {
        wk_emit_address(b, b->t1, s->program->stack_words);
        wk_emit_constant(b, b->t0, 0);
        wk_emit_store(b, b->t0, b->t1, WK_STACK_BUFFER * b->word);
        load_field(b, b->t0, AREAS);
        wk_emit_store(b, b->t0, b->t1, WK_STACK_AREAS * b->word);
    }
    load_field(b, b->t0, FUNCTION);
    wk_emit_call_register(b, b->t0);
    load_current(b, s->current);
    clear_field(b, STACK_TOP);
    wk_emit_call(b, wk_function_label(b, WK_STUB(WK_NATIVE_FIBER_YIELD)));
    wk_emit_plain(b, WK_OP_TRAP);
    wk_end_function(b);
}

/* Neither function returns. As Go's gogo does, the second arrives by an indirect jump. */
static void emit_scheduler(struct wk_builder *b, const struct switching *s)
{
    const struct wk_native_frame frame = wk_native_helper_frame(b, 0);
    wk_begin_helper(b, s->program, WK_HELPER_SCHEDULE, wk_native_code_flags(&frame));
    wk_emit_move(b, b->t1, b->t0); /* a prologue may overwrite t0 */
    wk_native_prologue(b, &frame);
    wk_emit_call(b, s->program->helpers[WK_HELPER_ENTER_FIBER]);
    wk_emit_plain(b, WK_OP_TRAP);
    wk_end_function(b);

    const wk_label start = wk_new_label(b);
    wk_begin_helper(b, s->program, WK_HELPER_ENTER_FIBER, 0);
    wk_native_prologue(b, &s->frame);
    wk_emit_jump_if_zero(b, b->t1, start);
    wk_emit_move(b, b->t0, b->t1);
    take_down_other_frame(b, s);
    if (b->link == WK_REG_NONE)
        wk_emit_pop(b, b->sp, &b->t0, 1);
    else
        wk_emit_move(b, b->t0, b->link);
    wk_emit_jump_register(b, b->t0);
    wk_set_event(b, WK_EVENT_SWITCH, 0);
    wk_set_phase(b, WK_PHASE_BODY);
    wk_place(b, start);
    start_fiber(b, s);
    wk_end_function(b);
}

void wk_emit_fiber_stubs(struct wk_builder *b, const struct wk_native_program *program)
{
    struct switching s = {
        .program = program,
        .frame = wk_native_full_frame(b, program->stack_words ? WK_STACK_WORDS : 0),
        .current = wk_add_data(b, NULL, NULL, 1),
    };
    if (b->scenario->settings[WK_NATIVE_SCHEDULER].number)
        s.scheduler_sp = wk_add_scheduler_stack(b);
    emit_resume_stub(b, &s);
    emit_yield_stub(b, &s);
    emit_entry_stub(b, &s);
    if (s.scheduler_sp)
        emit_scheduler(b, &s);
}

void wk_emit_resume(struct wk_builder *b, struct wk_native_program *program, int32_t function)
{
    uint64_t *record = &program->fibers[function];
    if (!*record) {
        const struct wk_native_stack stack = wk_add_stack_for(b, program, function);
        const uint64_t words[RECORD_WORDS] = {
            [STACK_TOP] = stack.sp,
            [FUNCTION] = wk_address_of(b, wk_function_label(b, function)) + b->arch->mode_bit,
            [AREAS] = stack.areas,
        };
        *record = wk_add_data(b, NULL, words, RECORD_WORDS);
    }
    wk_emit_address(b, b->t2, *record);
    wk_set_event(b, WK_EVENT_CHOOSE, (uint64_t)function);
    wk_emit_call(b, wk_function_label(b, WK_STUB(WK_NATIVE_FIBER_RESUME)));
}
