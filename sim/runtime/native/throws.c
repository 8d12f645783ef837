/* `try` and `setjmp` fill a jump buffer in their function's frame. The buffers of one stack form a
 * list, and `throw` and `longjmp` go to the newest. */
#include "runtime/native/program.h"

/* A jump buffer, in words. It starts with the stack's words as they were before it, and ends with
 * the floating-point registers. */
enum {
    BUFFER_PC = WK_STACK_WORDS,
    BUFFER_SP,
    BUFFER_SAVED,
};

static int64_t doubles_in_buffer(const struct wk_builder *b)
{
    return wk_native_aligned(b, (BUFFER_SAVED + b->arch->target.saved_count) * b->word);
}

int64_t wk_jump_buffer_bytes(const struct wk_builder *b)
{
    return doubles_in_buffer(b) + b->doubles * WK_DOUBLE_BYTES;
}

/* From sp. */
static int64_t buffer_at(const struct wk_builder *b, const struct wk_native_function *f,
                         int64_t index)
{
    return f->scope.growth + f->frame.first_slot + f->frame.first_buffer +
           index * wk_jump_buffer_bytes(b);
}

static void close_from(struct wk_builder *b, const struct wk_native_function *f, int64_t index)
{
    wk_load_stack_words(b, f->program, b->sp, buffer_at(b, f, index));
    wk_set_event(b, WK_EVENT_UNCATCH, (uint64_t)(f->scope.buffers - index));
}

void wk_close_buffers(struct wk_builder *b, const struct wk_native_function *f)
{
    if (f->scope.buffers)
        close_from(b, f, 0);
}

/* The buffer points at a landing pad, which is no call's return address. */
static void emit_try(struct wk_builder *b, struct wk_native_function *f,
                     const struct wk_statement *statement, wk_label done)
{
    struct wk_fragment way = {0};
    const bool hops_twice = statement->values[WK_NATIVE_TWO_HOPS].number;
    if (hops_twice) {
        way = wk_defer_fragment(b, f, WK_FRAGMENT_HOP, NULL);
    } else {
        way.padding = wk_new_label(b);
        way.start = wk_new_label(b);
    }
    wk_emit_code_pointer(b, b->t0, way.start);
    wk_emit_store(b, b->t0, b->t2, BUFFER_PC * b->word);
    wk_assume_path(b, way.padding);
    wk_native_emit_block(b, f, &statement->block);
    wk_emit_jump(b, done);
    if (hops_twice)
        wk_place(b, way.back);
    else
        wk_emit_landing(b, way.padding, way.start);
    wk_emit_plain(b, WK_OP_NOP);
}

/* The buffer points at the helper's return address, where t0 is 0 only the first time. */
static void emit_setjmp(struct wk_builder *b, struct wk_native_function *f,
                        const struct wk_statement *statement, wk_label done)
{
    const wk_label first_time = wk_new_label(b);
    wk_emit_jump_if_zero(b, b->t0, first_time);
    wk_emit_jump(b, done);
    wk_place(b, first_time);
    wk_native_emit_block(b, f, &statement->block);
}

void wk_emit_catching(struct wk_builder *b, struct wk_native_function *f,
                      const struct wk_statement *statement)
{
    const wk_label done = wk_new_label(b);
    const int64_t index = f->scope.buffers++;
    wk_emit_add(b, b->t2, b->sp, buffer_at(b, f, index));
    wk_set_event(b, WK_EVENT_CATCH, 0);
    wk_call_helper(b, f->program, WK_HELPER_SETJMP);
    if (wk_native_is(statement, WK_NATIVE_TRY))
        emit_try(b, f, statement, done);
    else
        emit_setjmp(b, f, statement, done);
    wk_place(b, done);
    close_from(b, f, index);
    f->scope.buffers--;
}

/* Fills the buffer at t2, which it leaves as it is. */
static void emit_setjmp_helper(struct wk_builder *b, const struct wk_native_program *program)
{
    const struct wk_target *target = &b->arch->target;
    wk_begin_helper(b, program, WK_HELPER_SETJMP, 0);
    wk_save_stack_words(b, program, b->t2, 0);
    wk_emit_store(b, b->t2, b->t1, WK_STACK_BUFFER * b->word);
    if (b->link == WK_REG_NONE)
        wk_emit_load(b, b->t0, b->sp, 0);
    wk_emit_store(b, b->link == WK_REG_NONE ? b->t0 : b->link, b->t2, BUFFER_PC * b->word);
    wk_emit_add(b, b->t0, b->sp, b->link == WK_REG_NONE ? b->word : 0);
    wk_emit_store(b, b->t0, b->t2, BUFFER_SP * b->word);
    for (uint32_t i = 0; i < target->saved_count; i++)
        wk_emit_store(b, target->saved[i], b->t2, (BUFFER_SAVED + i) * b->word);
    wk_emit_store_doubles(b, b->doubles, b->t2, doubles_in_buffer(b));
    wk_emit_constant(b, b->t0, 0);
    wk_emit_plain(b, WK_OP_RETURN);
    wk_end_function(b);
}

/* Once sp has moved, an interrupt may overwrite the frames that are being left. From there on the
 * table describes the arrival, as that of glibc's longjmp does. */
static void emit_throw_helper(struct wk_builder *b, const struct wk_native_program *program,
                              enum wk_native_helper helper)
{
    const struct wk_target *target = &b->arch->target;
    const struct wk_native_frame frame = wk_native_full_frame(b, 0);
    const wk_label uncaught = wk_new_label(b);
    wk_begin_helper(b, program, helper, 0);
    wk_emit_address(b, b->t1, program->stack_words);
    wk_emit_load(b, b->t2, b->t1, WK_STACK_BUFFER * b->word);
    wk_emit_jump_if_zero(b, b->t2, uncaught);
    wk_native_prologue(b, &frame);
    for (uint32_t i = 0; i < target->saved_count; i++)
        wk_emit_load(b, target->saved[i], b->t2, (BUFFER_SAVED + i) * b->word);
    wk_emit_load_doubles(b, b->doubles, b->t2, doubles_in_buffer(b));
    wk_emit_load(b, b->t1, b->t2, BUFFER_PC * b->word);
    wk_emit_load(b, b->t0, b->t2, BUFFER_SP * b->word);
    wk_emit_move(b, b->sp, b->t0);
    wk_assume_entry(b, b->t1);
    if (helper == WK_HELPER_LONGJMP)
        wk_emit_return_to(b, b->t1);
    else
        wk_emit_jump_register(b, b->t1);
    wk_set_event(b, WK_EVENT_THROW, 0);
    wk_place(b, uncaught);
    wk_emit_plain(b, WK_OP_RETURN);
    wk_end_function(b);
}

void wk_emit_throw_helpers(struct wk_builder *b, const struct wk_native_program *program)
{
    if (program->uses[WK_HELPER_SETJMP])
        emit_setjmp_helper(b, program);
    for (enum wk_native_helper helper = WK_HELPER_THROW; helper <= WK_HELPER_LONGJMP; helper++)
        if (program->uses[helper])
            emit_throw_helper(b, program, helper);
}
