/* The code between Dart and the rest of the VM. The order in which it changes the thread's state
 * decides which samples a profiler can take. */
#include "runtime/dart/emitter.h"

#define OVERFLOW_WORDS 12

static const struct wk_dart_frame bare_frame = {0};

/* What the entry stub keeps of the thread, from the exit link upwards. */
static const enum wk_dart_field kept_fields[] = {
    WK_THREAD_EXIT_FRAME,
    WK_THREAD_HANDLER,
    WK_THREAD_HANDLER_FRAME,
    WK_THREAD_TAG,
};

static void load_field(struct wk_dart *dart, int32_t to, enum wk_dart_field field)
{
    wk_emit_load(dart->b, to, dart->layout->thread, field * dart->b->word);
}

static void store_field(struct wk_dart *dart, enum wk_dart_field field, int32_t from)
{
    wk_emit_store(dart->b, from, dart->layout->thread, field * dart->b->word);
}

static void set_field(struct wk_dart *dart, enum wk_dart_field field, int64_t value)
{
    wk_emit_constant(dart->b, dart->b->t0, value);
    store_field(dart, field, dart->b->t0);
}

void wk_dart_save_field(struct wk_dart *dart, enum wk_dart_field field, int64_t words)
{
    load_field(dart, dart->b->t0, field);
    wk_emit_store(dart->b, dart->b->t0, dart->layout->fp, words * dart->b->word);
}

void wk_dart_restore_field(struct wk_dart *dart, enum wk_dart_field field, int64_t words)
{
    wk_emit_load(dart->b, dart->b->t0, dart->layout->fp, words * dart->b->word);
    store_field(dart, field, dart->b->t0);
}

/* The thread holds a pointer to the handler's address. The address itself, once saved in a frame,
 * would set off the guard in a way that the real VM's frames do not. */
void wk_dart_set_handler(struct wk_dart *dart, wk_label handler)
{
    struct wk_builder *b = dart->b;
    const uint64_t pointer = wk_address_of(b, handler) + b->arch->mode_bit;
    store_field(dart, WK_THREAD_HANDLER_FRAME, dart->layout->fp);
    wk_emit_address(b, b->t0, wk_add_table(b, NULL, &pointer, 1));
    store_field(dart, WK_THREAD_HANDLER, b->t0);
}

void wk_dart_load_target(struct wk_dart *dart, int32_t function)
{
    const struct wk_value pointer = {.kind = WK_VALUE_ENTRY, .function = function};
    wk_emit_value(dart->b, dart->b->t2, &pointer);
}

void wk_dart_call_through(struct wk_dart *dart, enum wk_dart_stub stub, int32_t function)
{
    wk_dart_load_target(dart, function);
    wk_emit_call(dart->b, wk_function_label(dart->b, stub));
}

void wk_dart_call_tagged(struct wk_dart *dart)
{
    struct wk_builder *b = dart->b;
    store_field(dart, WK_THREAD_TAG, b->t2);
    wk_emit(b, &(struct wk_op){.kind = WK_OP_ALIGN_DOWN,
                               .to = dart->layout->sp,
                               .amount = b->arch->stack_alignment});
    wk_emit_call_register(b, b->t2);
    set_field(dart, WK_THREAD_TAG, WK_TAG_DART);
}

static void begin_stub(struct wk_dart *dart, enum wk_dart_stub stub, uint32_t flags)
{
    wk_begin_function(dart->b, stub, WK_SPAN_HIDDEN | flags);
    wk_code_entry_begin(&dart->table, dart->b);
}

static void end_stub(struct wk_dart *dart, enum wk_dart_entry_kind kind)
{
    wk_code_entry_end(&dart->table, dart->b, kind);
    wk_end_function(dart->b);
}

static size_t list_callee_saved(const struct wk_dart *dart, int32_t list[WK_MAX_SAVED])
{
    const struct wk_target *target = &dart->b->arch->target;
    size_t count = 0;
    for (uint32_t i = 0; i < target->saved_count; i++)
        if (target->saved[i] != dart->layout->fp && target->saved[i] != target->link)
            list[count++] = target->saved[i];
    return count;
}

static void enter_dart(struct wk_dart *dart, wk_label handler)
{
    struct wk_builder *b = dart->b;
    const struct wk_dart_layout *layout = dart->layout;
    wk_emit_address(b, layout->thread, b->notes->annotations.thread);
    for (size_t i = WK_COUNT(kept_fields); i-- > 0;) {
        load_field(dart, b->t0, kept_fields[i]);
        wk_emit_push(b, layout->sp, &b->t0, 1);
    }
    wk_mark(b, WK_MARK_STORE, 0, 0, "exit link");
    wk_dart_set_handler(dart, handler);
    set_field(dart, WK_THREAD_EXIT_FRAME, 0);
    set_field(dart, WK_THREAD_TAG, WK_TAG_DART);
}

static void emit_entry_stub(struct wk_dart *dart)
{
    struct wk_builder *b = dart->b;
    const struct wk_dart_layout *layout = dart->layout;
    int32_t saved[WK_MAX_SAVED];
    const size_t saved_count = list_callee_saved(dart, saved);
    const int64_t saved_bottom = layout->record - (int64_t)saved_count;
    const int64_t kept_top = layout->exit_link + (int64_t)WK_COUNT(kept_fields);
    const wk_label back = wk_new_label(b);

    begin_stub(dart, WK_DART_ENTRY_STUB, WK_SPAN_ENTRY_STUB | dart->table_flags);
    wk_dart_enter(dart, &bare_frame);
    wk_emit_push(b, layout->sp, saved, saved_count);
    /* The VM fills this gap with floating-point and other registers. */
    wk_emit_add(b, layout->sp, layout->sp, (kept_top - saved_bottom) * b->word);
    enter_dart(dart, back);
    wk_emit_constant(b, b->t0, 0);
    wk_emit_push(b, layout->sp, &b->t0, 1); /* an argument */
    wk_emit_call_register(b, b->t2);

    wk_place(b, back); /* also for an exception that no Dart frame catches */
    wk_dart_set_sp(dart, layout->exit_link);
    for (size_t i = 0; i < WK_COUNT(kept_fields); i++)
        wk_dart_restore_field(dart, kept_fields[i], layout->exit_link + (int64_t)i);
    wk_dart_set_sp(dart, saved_bottom);
    wk_emit_pop(b, layout->sp, saved, saved_count);
    wk_dart_leave(dart, &bare_frame);
    wk_place(b, dart->entry_end);
    end_stub(dart, WK_KIND_ENTRY_STUB);
}

static void emit_exit_stub(struct wk_dart *dart)
{
    begin_stub(dart, WK_DART_EXIT_STUB, dart->table_flags);
    wk_dart_enter(dart, &bare_frame);
    store_field(dart, WK_THREAD_EXIT_FRAME, dart->layout->fp);
    wk_dart_call_tagged(dart);
    set_field(dart, WK_THREAD_EXIT_FRAME, 0);
    wk_dart_leave(dart, &bare_frame);
    end_stub(dart, WK_KIND_STUB);
}

/* While the VM rewrites a frame, the chain through it is broken. */
static void emit_deoptimize_stub(struct wk_dart *dart)
{
    struct wk_builder *b = dart->b;
    const struct wk_dart_layout *layout = dart->layout;
    begin_stub(dart, WK_DART_DEOPTIMIZE_STUB, WK_CODE_NO_TABLE);
    wk_dart_enter(dart, &bare_frame);
    set_field(dart, WK_THREAD_DEOPTIMIZING, 1);
    wk_dart_restore_field(dart, WK_THREAD_DEOPTIMIZED_FP, layout->record);
    wk_emit_constant(b, b->t0, 0);
    wk_emit_store(b, b->t0, layout->fp, layout->record * b->word);
    wk_emit_plain(b, WK_OP_NOP);
    wk_dart_save_field(dart, WK_THREAD_DEOPTIMIZED_FP, layout->record);
    set_field(dart, WK_THREAD_DEOPTIMIZING, 0);
    wk_dart_leave(dart, &bare_frame);
    end_stub(dart, WK_KIND_STUB);
}

static void emit_jump_stub(struct wk_dart *dart)
{
    struct wk_builder *b = dart->b;
    begin_stub(dart, WK_DART_JUMP_STUB, WK_CODE_NO_TABLE);
    load_field(dart, dart->layout->fp, WK_THREAD_HANDLER_FRAME);
    load_field(dart, b->t2, WK_THREAD_HANDLER);
    wk_emit_load(b, b->t2, b->t2, 0);
    set_field(dart, WK_THREAD_TAG, WK_TAG_DART);
    set_field(dart, WK_THREAD_EXIT_FRAME, 0);
    if (b->scenario->settings[WK_DART_TWO_HOPS].number) {
        wk_emit_jump(b, wk_function_label(b, WK_DART_HANDLER_STUB));
        wk_mark(b, WK_MARK_THROW, 0, (uint64_t)b->t2 + 1, NULL);
    } else {
        wk_emit_jump_register(b, b->t2);
        wk_mark(b, WK_MARK_THROW, 0, 0, NULL);
    }
    end_stub(dart, WK_KIND_JUMP_STUB);
}

/* It runs in the handler's frame, and fetches the exception for it. */
static void emit_handler_stub(struct wk_dart *dart)
{
    struct wk_builder *b = dart->b;
    begin_stub(dart, WK_DART_HANDLER_STUB, WK_CODE_NO_TABLE);
    wk_emit_plain(b, WK_OP_NOP);
    wk_emit_jump_register(b, b->t2);
    wk_mark(b, WK_MARK_JUMP, 0, 0, NULL);
    end_stub(dart, WK_KIND_HANDLER_STUB);
}

/* It saves every register before it makes its frame. Where a call pushes the return address, the
 * last word is a copy of that, so that the frame looks like any other. */
static void emit_overflow_stub(struct wk_dart *dart)
{
    struct wk_builder *b = dart->b;
    const struct wk_dart_layout *layout = dart->layout;
    const int64_t words = OVERFLOW_WORDS + (b->link == WK_REG_NONE ? 1 : 2);
    begin_stub(dart, WK_DART_OVERFLOW_STUB, WK_CODE_NO_TABLE);
    wk_set_phase(b, WK_PHASE_PROLOGUE);
    wk_dart_frameless(dart, 0);
    wk_emit_constant(b, b->t0, 0);
    for (int64_t pushed = 1; pushed <= OVERFLOW_WORDS; pushed++) {
        if (pushed == OVERFLOW_WORDS && b->link == WK_REG_NONE)
            wk_emit_load(b, b->t0, layout->sp, (pushed - 1) * b->word);
        wk_emit_push(b, layout->sp, &b->t0, 1);
        wk_dart_frameless(dart, pushed);
    }
    wk_dart_enter(dart, &bare_frame);
    wk_emit_plain(b, WK_OP_NOP);
    wk_set_phase(b, WK_PHASE_EPILOGUE);
    wk_emit_load(b, layout->fp, layout->sp, 0);
    wk_dart_frameless(dart, words);
    wk_emit_add(b, layout->sp, layout->sp, words * b->word);
    wk_dart_frameless(dart, 0);
    wk_emit_plain(b, WK_OP_RETURN);
    end_stub(dart, WK_KIND_STUB);
}

/* Native code, and so not in the code table. */
static void emit_throw_routine(struct wk_dart *dart)
{
    struct wk_builder *b = dart->b;
    wk_begin_function(b, WK_DART_THROW_ROUTINE, WK_SPAN_HIDDEN | dart->table_flags);
    wk_dart_enter(dart, &bare_frame);
    wk_emit_call(b, wk_function_label(b, WK_DART_JUMP_STUB));
    wk_emit_plain(b, WK_OP_TRAP);
    wk_end_function(b);
}

void wk_dart_emit_stubs(struct wk_dart *dart)
{
    emit_entry_stub(dart);
    emit_exit_stub(dart);
    emit_deoptimize_stub(dart);
    emit_jump_stub(dart);
    emit_throw_routine(dart);
    emit_handler_stub(dart);
    emit_overflow_stub(dart);
}
