/* Code that runs in a function's frame under another symbol: cold blocks, the handlers of a
 * threaded interpreter, the baseline code after a deoptimisation, and the second hop of a throw. */
#include "runtime/native/program.h"

struct wk_fragment wk_defer_fragment(struct wk_builder *b, struct wk_native_function *f,
                                     enum wk_fragment_kind kind, const struct wk_block *block)
{
    struct wk_fragment fragment = {.kind = kind, .block = block, .scope = f->scope};
    fragment.padding = wk_new_label(b);
    fragment.start = wk_new_label(b);
    fragment.back = wk_new_label(b);
    WK_APPEND(&f->fragments, fragment);
    return fragment;
}

static void jump_indirectly(struct wk_builder *b, wk_label target)
{
    wk_emit_code_pointer(b, b->t1, target);
    wk_emit_jump_register(b, b->t1);
    wk_assume_path(b, target);
}

void wk_emit_cold(struct wk_builder *b, struct wk_native_function *f, const struct wk_block *block)
{
    const struct wk_fragment cold = wk_defer_fragment(b, f, WK_FRAGMENT_COLD, block);
    wk_emit_jump(b, cold.start);
    wk_place_return_from_fragment(b, cold.back);
}

void wk_emit_dispatch(struct wk_builder *b, struct wk_native_function *f,
                      const struct wk_block *block)
{
    if (!block->count)
        return;
    const struct wk_fragment handlers = wk_defer_fragment(b, f, WK_FRAGMENT_DISPATCH, block);
    jump_indirectly(b, handlers.start);
    wk_place_return_from_fragment(b, handlers.back);
}

void wk_emit_deopt(struct wk_builder *b, struct wk_native_function *f,
                   const struct wk_statement *statement)
{
    const bool is_lazy = statement->values[WK_NATIVE_LAZY].number;
    const int64_t growth = is_lazy ? 0 : WK_DEOPT_GROWTH;
    f->scope.growth += growth;
    const struct wk_fragment baseline =
        wk_defer_fragment(b, f, WK_FRAGMENT_BASELINE, &statement->block);
    f->scope.growth -= growth;
    wk_emit_code_pointer(b, b->t2, baseline.start);
    wk_call_helper(b, f->program, is_lazy ? WK_HELPER_LAZY_DEOPT : WK_HELPER_DEOPT);
    wk_assume(b, WK_EFFECT_SET, b->sp, b->sp, -growth);
    wk_assume_path(b, baseline.padding);
    wk_emit_plain(b, WK_OP_TRAP);
}

static void begin_part(struct wk_builder *b, struct wk_native_function *f, enum wk_native_part part)
{
    char *name = wk_format("%s%s%u", f->name, wk_native_vocabulary.numbered_suffixes[part],
                           ++f->parts[part]);
    wk_begin_symbol(b, name, wk_native_code_flags(&f->frame) | WK_CODE_FRAGMENT);
    free(name);
    f->usual_fault = wk_native_usual_fault(f->table);
    wk_set_table_fault(b, f->usual_fault);
}

static void emit_handlers(struct wk_builder *b, struct wk_native_function *f,
                          const struct wk_fragment *fragment)
{
    wk_label next = fragment->start;
    for (size_t i = 0; i < fragment->block->count; i++) {
        begin_part(b, f, WK_NATIVE_PART_OP);
        wk_place(b, next);
        wk_native_emit_block(b, f, &(struct wk_block){&fragment->block->items[i], 1, 1});
        next = i + 1 < fragment->block->count ? wk_new_label(b) : fragment->back;
        jump_indirectly(b, next);
        wk_end_function(b);
    }
}

static void emit_baseline(struct wk_builder *b, struct wk_native_function *f,
                          const struct wk_fragment *fragment)
{
    begin_part(b, f, WK_NATIVE_PART_BASELINE);
    wk_emit_landing(b, fragment->padding, fragment->start);
    wk_native_emit_block(b, f, fragment->block);
    wk_native_emit_return(b, f);
    wk_end_function(b);
}

/* The padding has a symbol of its own, so that the throw arrives at the start of the hop's. */
static void emit_hop(struct wk_builder *b, struct wk_native_function *f,
                     const struct wk_fragment *fragment)
{
    begin_part(b, f, WK_NATIVE_PART_PADDING);
    wk_emit_landing(b, fragment->padding, fragment->start);
    wk_assume_path(b, fragment->start);
    wk_end_function(b);
    begin_part(b, f, WK_NATIVE_PART_HOP);
    jump_indirectly(b, fragment->back);
    wk_end_function(b);
}

/* All cold blocks that are known by now share one symbol. */
static void emit_cold_blocks(struct wk_builder *b, struct wk_native_function *f, size_t first)
{
    char *name = wk_format("%s%s", f->name, wk_native_vocabulary.fragment_suffix);
    wk_begin_symbol(b, name, wk_native_code_flags(&f->frame) | WK_CODE_FRAGMENT);
    free(name);
    f->usual_fault =
        f->table == WK_NATIVE_TABLE_COLD_ENTRY ? WK_TABLE_ENTRY : wk_native_usual_fault(f->table);
    wk_set_table_fault(b, f->usual_fault);
    for (size_t i = first; i < f->fragments.count; i++) {
        const struct wk_fragment cold = f->fragments.items[i];
        if (cold.kind != WK_FRAGMENT_COLD)
            continue;
        f->scope = cold.scope;
        wk_place(b, cold.start);
        wk_native_emit_block(b, f, cold.block);
        wk_emit_jump(b, cold.back);
    }
    wk_end_function(b);
}

/* The list grows on the way, since fragments nest. */
void wk_emit_fragments(struct wk_builder *b, struct wk_native_function *f)
{
    for (size_t i = 0, cold_done = 0; i < f->fragments.count; i++) {
        const struct wk_fragment fragment = f->fragments.items[i];
        f->scope = fragment.scope;
        if (fragment.kind == WK_FRAGMENT_DISPATCH) {
            emit_handlers(b, f, &fragment);
        } else if (fragment.kind == WK_FRAGMENT_BASELINE) {
            emit_baseline(b, f, &fragment);
        } else if (fragment.kind == WK_FRAGMENT_HOP) {
            emit_hop(b, f, &fragment);
        } else if (i >= cold_done) {
            emit_cold_blocks(b, f, i);
            cold_done = f->fragments.count;
        }
    }
}

/* As in V8: the frame is rebuilt larger, and a return instruction enters the baseline code at t2.
 * The helper's own return address is left behind. */
static void emit_eager_helper(struct wk_builder *b, const struct wk_native_program *program)
{
    wk_begin_helper(b, program, WK_HELPER_DEOPT, 0);
    if (b->link != WK_REG_NONE)
        wk_emit_move(b, b->t0, b->link);
    wk_emit_add(b, b->sp, b->sp, (b->link == WK_REG_NONE ? b->word : 0) - WK_DEOPT_GROWTH);
    wk_emit_return_to(b, b->t2);
    wk_set_event(b, WK_EVENT_DROP_CALL, 0);
    wk_end_function(b);
}

/* As in HotSpot: the return address becomes t2, and the callee runs on for a while. */
static void emit_lazy_helper(struct wk_builder *b, const struct wk_native_program *program)
{
    const struct wk_native_frame frame = wk_native_helper_frame(b, 0);
    wk_begin_helper(b, program, WK_HELPER_LAZY_DEOPT, wk_native_code_flags(&frame));
    if (b->link == WK_REG_NONE)
        wk_emit_store(b, b->t2, b->sp, 0);
    else
        wk_emit_move(b, b->link, b->t2);
    wk_assume_entry(b, b->link);
    wk_native_prologue(b, &frame);
    wk_native_epilogue(b, &frame, false);
    wk_emit_plain(b, WK_OP_RETURN);
    wk_set_event(b, WK_EVENT_DROP_CALL, 0);
    wk_end_function(b);
}

void wk_emit_deopt_helpers(struct wk_builder *b, const struct wk_native_program *program)
{
    if (program->uses[WK_HELPER_DEOPT])
        emit_eager_helper(b, program);
    if (program->uses[WK_HELPER_LAZY_DEOPT])
        emit_lazy_helper(b, program);
}
