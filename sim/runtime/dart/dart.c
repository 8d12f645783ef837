/* A scenario's functions as Dart or native code, and the thread that runs them. */
#include "runtime/dart/emitter.h"

enum {
    HANDLER_SLOTS = 2,
    NOT_A_FRAME_POINTER = 0x2a
};

struct dart_function {
    struct wk_dart *dart;
    const struct wk_routine *routine;
    enum wk_dart_frame_kind frame_kind;
    struct wk_dart_frame frame;
    int64_t locals;
    bool catches;
};

/* The two slots above the locals keep the enclosing handler. */
static int64_t handler_slot(const struct dart_function *f)
{
    return wk_dart_frame_bottom(f->dart, &f->frame) + f->locals;
}

/* Native code without a frame pointer still saves what it is going to overwrite. */
static size_t list_native_saves(const struct dart_function *f, int32_t list[2])
{
    size_t count = 0;
    if (f->frame_kind == WK_DART_FRAME_SCRATCH_FP)
        list[count++] = f->dart->layout->fp;
    if (f->dart->b->link != WK_REG_NONE)
        list[count++] = f->dart->b->link;
    return count;
}

static void enter_without_fp(const struct dart_function *f)
{
    struct wk_builder *b = f->dart->b;
    const struct wk_dart_layout *layout = f->dart->layout;
    int32_t saves[2];
    wk_set_phase(b, WK_PHASE_PROLOGUE);
    wk_emit_push(b, layout->sp, saves, list_native_saves(f, saves));
    wk_emit_add(b, layout->sp, layout->sp, -f->locals * b->word);
    wk_set_phase(b, WK_PHASE_BODY);
    if (f->frame_kind == WK_DART_FRAME_SCRATCH_FP)
        wk_emit_constant(b, layout->fp, NOT_A_FRAME_POINTER);
}

static void leave_without_fp(const struct dart_function *f)
{
    struct wk_builder *b = f->dart->b;
    const int32_t sp = f->dart->layout->sp;
    wk_set_phase(b, WK_PHASE_EPILOGUE);
    if (wk_dart_is_native(f->routine)) {
        int32_t saves[2];
        wk_emit_add(b, sp, sp, f->locals * b->word);
        wk_emit_pop(b, sp, saves, list_native_saves(f, saves));
    }
    wk_emit_plain(b, WK_OP_RETURN);
    wk_set_phase(b, WK_PHASE_BODY);
}

static void emit_return(const struct dart_function *f)
{
    if (f->catches) {
        wk_dart_restore_field(f->dart, WK_THREAD_HANDLER, handler_slot(f));
        wk_dart_restore_field(f->dart, WK_THREAD_HANDLER_FRAME, handler_slot(f) + 1);
    }
    if (f->frame_kind == WK_DART_FRAME_FP)
        wk_dart_leave(f->dart, &f->frame);
    else
        leave_without_fp(f);
}

/* A check that borrows some stack, gives it back, and falls into the ordinary prologue. */
static void push_ahead(struct wk_dart *dart, int64_t words)
{
    struct wk_builder *b = dart->b;
    wk_set_phase(b, WK_PHASE_PROLOGUE);
    wk_emit_constant(b, b->t0, 0);
    for (int64_t pushed = 1; pushed <= words; pushed++) {
        wk_emit_push(b, dart->layout->sp, &b->t0, 1);
        wk_dart_frameless(dart, pushed);
    }
    wk_emit_add(b, dart->layout->sp, dart->layout->sp, words * b->word);
    wk_dart_frameless(dart, 0);
    wk_set_phase(b, WK_PHASE_BODY);
}

static void emit_call(struct wk_dart *dart, bool from_native, int32_t callee)
{
    struct wk_builder *b = dart->b;
    if (from_native == wk_dart_is_native(&b->scenario->functions.items[callee]))
        wk_emit_call(b, wk_function_label(b, callee));
    else
        wk_dart_call_through(dart, from_native ? WK_DART_ENTRY_STUB : WK_DART_EXIT_STUB, callee);
}

static void load_smi(struct wk_builder *b, const struct wk_value *value)
{
    if (value->kind == WK_VALUE_NUMBER) {
        wk_emit_constant(b, b->t0, (int64_t)((uint64_t)value->number << 1));
        return;
    }
    wk_emit_value(b, b->t0, value);
    wk_emit(b, &(struct wk_op){.kind = WK_OP_ALIGN_DOWN, .to = b->t0, .amount = 2});
}

static void store_plant(struct wk_dart *dart, int64_t slot, const char *label)
{
    wk_emit_store(dart->b, dart->b->t0, dart->layout->sp, slot * dart->b->word);
    wk_mark(dart->b, WK_MARK_STORE, 0, 0, label);
}

static void scratch_link(struct wk_builder *b, const struct wk_value *value)
{
    if (b->link == WK_REG_NONE)
        return;
    wk_emit_value(b, b->t0, value);
    wk_emit_move(b, b->link, b->t0);
    wk_mark(b, WK_MARK_REGISTER, 0, (uint64_t)b->link, "scratch LR");
}

static void emit_statement(struct wk_builder *b, const struct wk_statement *statement,
                           void *context)
{
    const struct dart_function *f = context;
    struct wk_dart *dart = f->dart;
    const struct wk_value *values = statement->values;
    switch ((enum wk_dart_statement)(statement->form - wk_dart_vocabulary.statements)) {
    case WK_DART_CALL:
        emit_call(dart, wk_dart_is_native(f->routine), values[0].function);
        break;
    case WK_DART_LEAF_CALL:
        wk_dart_load_target(dart, values[0].function);
        wk_dart_call_tagged(dart);
        wk_dart_set_sp(dart, wk_dart_frame_bottom(dart, &f->frame));
        break;
    case WK_DART_SMI:
        load_smi(b, &values[0]);
        store_plant(dart, values[1].number, "Smi");
        break;
    case WK_DART_UNBOXED:
        wk_emit_value(b, b->t0, &values[0]);
        store_plant(dart, values[1].number, "unboxed value");
        break;
    case WK_DART_SCRATCH_LR:
        scratch_link(b, &values[0]);
        break;
    case WK_DART_SCRATCH_FP:
        wk_emit_value(b, dart->layout->fp, &values[0]);
        break;
    case WK_DART_THROW:
        wk_dart_call_through(dart, WK_DART_EXIT_STUB, WK_DART_THROW_ROUTINE);
        break;
    case WK_DART_DEOPTIMIZE:
        wk_emit_call(b, wk_function_label(b, WK_DART_DEOPTIMIZE_STUB));
        break;
    case WK_DART_STACK_CHECK:
        wk_emit_call(b, wk_function_label(b, WK_DART_OVERFLOW_STUB));
        break;
    case WK_DART_RETURN:
        emit_return(f);
        break;
    }
}

static void emit_body(struct dart_function *f)
{
    struct wk_dart *dart = f->dart;
    const wk_label handler = wk_new_label(dart->b);
    if (f->catches) {
        wk_dart_save_field(dart, WK_THREAD_HANDLER, handler_slot(f));
        wk_dart_save_field(dart, WK_THREAD_HANDLER_FRAME, handler_slot(f) + 1);
        wk_dart_set_handler(dart, handler);
    }
    wk_emit_block(dart->b, &f->routine->body, emit_statement, f);
    wk_place(dart->b, handler);
    if (f->catches)
        wk_dart_set_sp(dart, wk_dart_frame_bottom(dart, &f->frame));
    emit_return(f);
}

static struct dart_function describe(struct wk_dart *dart, const struct wk_routine *routine)
{
    const struct wk_value *values = routine->values;
    const bool catches = values[WK_DART_CATCH].number;
    const int64_t locals = values[WK_DART_LOCALS].number;
    return (struct dart_function){
        .dart = dart,
        .routine = routine,
        .frame_kind = (enum wk_dart_frame_kind)values[WK_DART_FRAME].number,
        .frame = {.jit = values[WK_DART_CODE].number == WK_DART_JIT,
                  .pop_pc = values[WK_DART_POP_PC].number,
                  .slots = locals + (catches ? HANDLER_SLOTS : 0)},
        .locals = locals,
        .catches = catches,
    };
}

static void emit_native_function(struct dart_function *f, int32_t index)
{
    struct wk_dart *dart = f->dart;
    wk_begin_function(dart->b, index, WK_SPAN_HIDDEN | dart->table_flags);
    if (f->frame_kind == WK_DART_FRAME_FP)
        wk_dart_enter(dart, &f->frame);
    else
        enter_without_fp(f);
    emit_body(f);
    wk_end_function(dart->b);
}

static void emit_dart_function(struct dart_function *f, int32_t index)
{
    struct wk_dart *dart = f->dart;
    const int64_t ahead = f->routine->values[WK_DART_AHEAD].number;
    wk_begin_function(dart->b, index, dart->table_flags);
    wk_code_entry_begin(&dart->table, dart->b);
    wk_dart_frameless(dart, 0);
    if (ahead)
        push_ahead(dart, ahead);
    if (f->frame_kind == WK_DART_FRAME_FP)
        wk_dart_enter(dart, &f->frame);
    emit_body(f);
    wk_code_entry_end(&dart->table, dart->b, WK_KIND_FUNCTION);
    wk_end_function(dart->b);
}

static void add_thread(struct wk_dart *dart, wk_label code_table)
{
    struct wk_builder *b = dart->b;
    struct wk_notes *notes = b->notes;
    notes->annotations.stack_register = dart->layout->sp;
    notes->annotations.view.cap = (uint32_t)b->scenario->settings[WK_DART_CAP].number;
    notes->annotations.view.skip = (uint32_t)b->scenario->settings[WK_DART_SKIP].number;
    const uint64_t thread[WK_THREAD_WORDS] = {
        [WK_THREAD_TAG] = WK_TAG_EMBEDDER,
        [WK_THREAD_CAP] = notes->annotations.view.cap,
        [WK_THREAD_SKIP] = notes->annotations.view.skip,
        [WK_THREAD_CODE_TABLE] = wk_address_of(b, code_table),
        [WK_THREAD_ENTRY_START] = wk_address_of(b, wk_function_label(b, WK_DART_ENTRY_STUB)),
        [WK_THREAD_ENTRY_END] = wk_address_of(b, dart->entry_end),
    };
    notes->annotations.thread = wk_add_data(b, "thread", thread, WK_THREAD_WORDS);
}

static void emit_start(struct wk_dart *dart)
{
    struct wk_builder *b = dart->b;
    wk_begin_start(b, WK_SPAN_HIDDEN);
    wk_emit_add(b, dart->layout->sp, b->sp, 0);
    wk_emit_constant(b, dart->layout->fp, 0); /* Thumb's C code has another frame pointer */
    emit_call(dart, true, wk_scenario_entry(b->scenario));
    wk_end_start(b);
}

static void emit_program(struct wk_builder *b)
{
    struct wk_dart dart = {.b = b, .layout = wk_dart_layout_for(b->arch)};
    if (!dart.layout) {
        wk_not_applicable(b, "the Dart VM has no %s port, so it has no frame layout to model",
                          b->arch->target.name);
        return;
    }
    dart.table_flags = dart.layout->sp == b->sp ? WK_CODE_FP_BASED : WK_CODE_NO_TABLE;
    dart.entry_end = wk_new_label(b);
    b->fp = dart.layout->fp;
    const wk_label code_table = wk_new_label(b);

    add_thread(&dart, code_table);
    emit_start(&dart);
    wk_dart_emit_stubs(&dart);
    for (size_t i = 0; i < b->scenario->functions.count; i++) {
        struct dart_function f = describe(&dart, &b->scenario->functions.items[i]);
        if (wk_dart_is_native(f.routine))
            emit_native_function(&f, (int32_t)i);
        else
            emit_dart_function(&f, (int32_t)i);
    }
    wk_place_at(b, code_table, wk_code_table_finish(&dart.table, b));
}

const struct wk_runtime wk_dart_runtime = {
    .vocabulary = &wk_dart_vocabulary,
    .summary = "the Dart VM: entry and exit frames between Dart and native code",
    .emit = emit_program,
};
