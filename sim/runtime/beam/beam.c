/* Erlang calls are jumps, with the return address in the VM's CP register and the stack's top in
 * its E register. The machine's own call and return instructions are never used. */
#include "runtime/beam/beam.h"

#include "runtime/code_table.h"

enum {
    PROCESS_STACK_END,
    PROCESS_SAVED_PC,
    PROCESS_CODE_TABLE,
    PROCESS_E_REGISTER,
    PROCESS_CP_REGISTER,
    PROCESS_WORDS,
};

enum {
    TAG_MASK = 3,
    TAG_CATCH = 3,
    NIL = 0x3b
};

struct beam {
    struct wk_builder *b;
    struct wk_code_table table;
    int32_t e;
    int32_t cp;
    int64_t frame_words; /* of the function being emitted; 0 if it makes no frame */
};

static void choose_registers(struct beam *beam)
{
    const struct wk_target *target = &beam->b->arch->target;
    int32_t *const wanted[] = {&beam->e, &beam->cp};
    size_t found = 0;
    for (uint32_t i = 0; i < target->saved_count && found < WK_COUNT(wanted); i++)
        if (target->saved[i] != target->fp && target->saved[i] != target->link)
            *wanted[found++] = target->saved[i];
}

static void store_slot(struct beam *beam, int64_t slot)
{
    wk_emit_store(beam->b, beam->b->t0, beam->e, (slot + 1) * beam->b->word);
}

static void clear_cp(struct beam *beam)
{
    if (beam->b->scenario->settings[WK_BEAM_CLEAR_CP].number)
        wk_emit_constant(beam->b, beam->cp, 0);
}

/* The caller's return address goes on top of the callee's slots. */
static void allocate(struct beam *beam)
{
    struct wk_builder *b = beam->b;
    wk_set_phase(b, WK_PHASE_PROLOGUE);
    wk_code_entry_prologue(&beam->table, b);
    wk_emit_add(b, beam->e, beam->e, -beam->frame_words * b->word);
    wk_window_open(&beam->table, b, (uint64_t)beam->frame_words);
    if (beam->frame_words > 1)
        wk_emit_constant(b, b->t0, NIL);
    for (int64_t slot = 0; slot < beam->frame_words - 1; slot++)
        store_slot(beam, slot);
    wk_emit_store(b, beam->cp, beam->e, 0);
    wk_window_close(&beam->table, b);
    clear_cp(beam);
    wk_set_phase(b, WK_PHASE_BODY);
}

static void begin_leaving(struct beam *beam)
{
    struct wk_builder *b = beam->b;
    wk_set_phase(b, WK_PHASE_EPILOGUE);
    if (beam->frame_words) {
        wk_emit_load(b, beam->cp, beam->e, 0);
        wk_emit_add(b, beam->e, beam->e, beam->frame_words * b->word);
        wk_window_open(&beam->table, b, 0);
    }
}

static void end_leaving(struct beam *beam, enum wk_mark_kind how)
{
    wk_mark(beam->b, how, 0, 0, NULL);
    if (beam->frame_words)
        wk_window_close(&beam->table, beam->b);
    wk_set_phase(beam->b, WK_PHASE_BODY);
}

static void emit_return(struct beam *beam)
{
    struct wk_builder *b = beam->b;
    begin_leaving(beam);
    wk_emit_add(b, b->t0, beam->cp, b->arch->mode_bit);
    wk_emit_jump_register(b, b->t0);
    end_leaving(beam, WK_MARK_RETURN);
}

static void emit_tail_call(struct beam *beam, int32_t callee)
{
    begin_leaving(beam);
    wk_emit_jump(beam->b, wk_function_label(beam->b, callee));
    end_leaving(beam, WK_MARK_JUMP);
}

/* A return address is told from a term by its zero tag, so it is aligned, with padding that never
 * runs. */
static void emit_call(struct beam *beam, int32_t callee, wk_label next)
{
    struct wk_builder *b = beam->b;
    wk_emit_address(b, beam->cp, wk_address_of(b, next));
    wk_emit_jump(b, wk_function_label(b, callee));
    wk_mark(b, WK_MARK_CALL, wk_address_of(b, next), 0, NULL);
    for (int32_t i = 0; i < TAG_MASK && (wk_here(b) & TAG_MASK); i++)
        wk_emit_plain(b, WK_OP_NOP);
    if (wk_here(b) & TAG_MASK)
        wk_not_applicable(b, "%s cannot align a return address", b->arch->target.name);
    wk_place(b, next);
    clear_cp(beam);
}

static void emit_catch(struct beam *beam, int32_t callee, int64_t slot)
{
    struct wk_builder *b = beam->b;
    const wk_label catch_end = wk_new_label(b);
    wk_emit_address(b, b->t0, wk_address_of(b, catch_end) + TAG_CATCH);
    store_slot(beam, slot);
    wk_mark(b, WK_MARK_STORE, 0, 0, "catch marker");
    emit_call(beam, callee, catch_end);
    wk_emit_constant(b, b->t0, NIL);
    store_slot(beam, slot);
}

static void emit_yield(struct wk_builder *b)
{
    const wk_label resume = wk_new_label(b);
    wk_emit_address(b, b->t0, wk_address_of(b, resume));
    wk_emit_address(b, b->t1, b->notes->annotations.thread);
    wk_emit_store(b, b->t0, b->t1, PROCESS_SAVED_PC * b->word);
    wk_place(b, resume);
}

static void emit_statement(struct wk_builder *b, const struct wk_statement *statement,
                           void *context)
{
    struct beam *beam = context;
    const struct wk_value *values = statement->values;
    switch ((enum wk_beam_statement)(statement->form - wk_beam_vocabulary.statements)) {
    case WK_BEAM_CALL:
        emit_call(beam, values[0].function, wk_new_label(b));
        break;
    case WK_BEAM_TAIL:
        emit_tail_call(beam, values[0].function);
        break;
    case WK_BEAM_CATCH:
        emit_catch(beam, values[0].function, values[1].number);
        break;
    case WK_BEAM_YIELD:
        emit_yield(b);
        break;
    case WK_BEAM_RETURN:
        emit_return(beam);
        break;
    }
}

static void emit_function(struct beam *beam, int32_t index)
{
    struct wk_builder *b = beam->b;
    const struct wk_routine *function = &b->scenario->functions.items[index];
    const int64_t code = function->values[WK_BEAM_CODE].number;
    const int64_t slots = function->values[WK_BEAM_SLOTS].number;
    const bool calls = wk_block_find(&function->body, &wk_beam_vocabulary.statements[WK_BEAM_CALL]);
    beam->frame_words = slots || calls ? slots + 1 : 0;

    wk_begin_function(b, index, WK_CODE_NO_TABLE | (code == WK_BEAM_BUILTIN ? WK_SPAN_HIDDEN : 0));
    wk_code_entry_begin(&beam->table, b);
    wk_window_open(&beam->table, b, 0);
    if (beam->frame_words)
        allocate(beam);
    wk_emit_block(b, &function->body, emit_statement, beam);
    emit_return(beam);
    wk_code_entry_end(&beam->table, b, (uint64_t)code);
    wk_end_function(b);
}

/* The process's oldest return address leads here, and ends it. */
static void emit_sentinel(struct beam *beam)
{
    struct wk_builder *b = beam->b;
    wk_begin_function(b, WK_BEAM_SENTINEL, WK_CODE_NO_TABLE);
    wk_code_entry_begin(&beam->table, b);
    emit_call(beam, wk_scenario_entry(b->scenario), wk_new_label(b));
    wk_emit_jump(b, wk_stop_label(b));
    wk_code_entry_end(&beam->table, b, WK_BEAM_ERLANG);
    wk_end_function(b);
}

/* The process's stack takes the machine's memory, which nothing else is using. */
static void emit_start(struct beam *beam)
{
    struct wk_builder *b = beam->b;
    wk_begin_start(b, WK_SPAN_HIDDEN);
    wk_emit_move(b, beam->e, b->sp);
    wk_emit_address(b, b->t1, b->notes->annotations.thread);
    wk_emit_store(b, beam->e, b->t1, PROCESS_STACK_END * b->word);
    wk_emit_jump(b, wk_function_label(b, WK_BEAM_SENTINEL));
    wk_end_start(b);
}

static void emit_program(struct wk_builder *b)
{
    struct beam beam = {.b = b};
    choose_registers(&beam);
    const wk_label code_table = wk_new_label(b);
    const wk_label entry = wk_function_label(b, wk_scenario_entry(b->scenario));
    const uint64_t process[PROCESS_WORDS] = {
        [PROCESS_SAVED_PC] = wk_address_of(b, entry),
        [PROCESS_CODE_TABLE] = wk_address_of(b, code_table),
        [PROCESS_E_REGISTER] = (uint64_t)beam.e,
        [PROCESS_CP_REGISTER] = (uint64_t)beam.cp,
    };
    b->notes->annotations.thread = wk_add_data(b, "process", process, PROCESS_WORDS);
    b->notes->annotations.stack_register = beam.e;
    b->notes->annotations.link_register = beam.cp;

    emit_start(&beam);
    emit_sentinel(&beam);
    for (size_t i = 0; i < b->scenario->functions.count; i++)
        emit_function(&beam, (int32_t)i);
    wk_place_at(b, code_table, wk_code_table_finish(&beam.table, b));
}

const struct wk_runtime wk_beam_runtime = {
    .vocabulary = &wk_beam_vocabulary,
    .summary = "Erlang's BEAM: a software link register, and a stack of tagged words",
    .emit = emit_program,
};
