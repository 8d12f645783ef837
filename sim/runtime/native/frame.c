/* What all styles of frame share. */
#include "runtime/native/frame.h"

/* What a borrowed fp or link register holds: no address. */
#define SCRATCH_VALUE 0x58

static void choose_saved(const struct wk_builder *b, struct wk_native_frame *frame)
{
    const struct wk_target *target = &b->arch->target;
    const bool holds_return =
        wk_native_option(frame, WK_NATIVE_RETURN_BY) == WK_NATIVE_RETURN_REGISTER;
    const bool fp_in_record = frame->recipe->style->uses_fp && frame->kind != WK_NATIVE_FRAME_NONE;
    int64_t wanted = wk_native_option(frame, WK_NATIVE_SAVES) + holds_return;
    for (uint32_t i = 0; i < target->saved_count; i++) {
        const int32_t reg = target->saved[i];
        if (reg == b->link)
            continue;
        if (reg == b->fp ? frame->needs.scratch & WK_NATIVE_SCRATCH_FP && !fp_in_record
                         : wanted-- > 0)
            frame->saved[frame->saved_count++] = reg;
        if (holds_return && reg != b->fp && frame->return_holder == WK_REG_NONE)
            frame->return_holder = reg;
    }
}

struct wk_native_frame wk_native_frame_of(struct wk_builder *b, const struct wk_routine *routine)
{
    struct wk_native_frame frame = {
        .recipe = wk_native_recipe_for(b->arch),
        .needs = wk_native_needs_of(routine),
        .kind = (enum wk_native_frame_kind)routine->values[WK_NATIVE_FRAME].number,
        .return_holder = WK_REG_NONE,
    };
    memcpy(frame.values, routine->values, sizeof frame.values);
    if (frame.kind == WK_NATIVE_FRAME_OTHER && !frame.recipe->has_other_convention)
        wk_not_applicable(b, "%s has no second frame-pointer convention", b->arch->target.name);
    if (wk_native_option(&frame, WK_NATIVE_MILLICODE) && !frame.recipe->millicode_link)
        wk_not_applicable(b, "%s has no second link register", b->arch->target.name);
    if (wk_native_option(&frame, WK_NATIVE_SPLIT))
        frame.needs.locals = WK_MAX(frame.needs.locals, 2 * b->arch->stack_alignment / b->word);
    frame.doubles = WK_MIN(wk_native_option(&frame, WK_NATIVE_FLOATS), b->doubles);
    if (frame.doubles || frame.needs.jump_buffers) {
        frame.first_double = wk_native_aligned(b, frame.needs.locals * b->word);
        frame.first_buffer = frame.first_double + frame.doubles * WK_DOUBLE_BYTES;
        frame.needs.locals =
            (frame.first_buffer + frame.needs.jump_buffers * wk_jump_buffer_bytes(b)) / b->word;
    }
    choose_saved(b, &frame);
    const bool loses_link = frame.needs.calls || frame.needs.scratch & WK_NATIVE_SCRATCH_LINK;
    frame.saves_link = b->link != WK_REG_NONE && frame.return_holder == WK_REG_NONE &&
                       frame.kind != WK_NATIVE_FRAME_SHORT &&
                       (frame.kind != WK_NATIVE_FRAME_NONE || loses_link);
    frame.recipe->style->lay_out(b, &frame);
    return frame;
}

struct wk_native_frame wk_native_full_frame(struct wk_builder *b, int64_t locals)
{
    const struct wk_routine routine = {
        .values = {[WK_NATIVE_FRAME] = {.number = WK_NATIVE_FRAME_NONE},
                   [WK_NATIVE_SAVES] = {.number = WK_MAX_SAVED},
                   [WK_NATIVE_FLOATS] = {.number = b->doubles},
                   [WK_NATIVE_LOCALS] = {.number = locals},
                   [WK_NATIVE_SCRATCH] = {.number = WK_NATIVE_SCRATCH_FP | WK_NATIVE_SCRATCH_LINK}},
    };
    struct wk_native_frame frame = wk_native_frame_of(b, &routine);
    frame.only_saves = true;
    return frame;
}

struct wk_native_frame wk_native_helper_frame(struct wk_builder *b, int64_t locals)
{
    /* With a local, sp is aligned for calls. */
    return wk_native_frame_of(
        b, &(struct wk_routine){.values = {[WK_NATIVE_LOCALS] = {.number = WK_MAX(locals, 1)}}});
}

bool wk_native_is_standard(const struct wk_native_frame *frame)
{
    if (wk_native_option(frame, WK_NATIVE_AHEAD) || wk_native_option(frame, WK_NATIVE_REALIGN) ||
        wk_native_option(frame, WK_NATIVE_MIXED) || wk_native_option(frame, WK_NATIVE_MILLICODE) ||
        frame->needs.scratch & WK_NATIVE_SCRATCH_FP)
        return false;
    if (frame->kind == WK_NATIVE_FRAME_FP)
        return frame->recipe->style->uses_fp || !wk_native_option(frame, WK_NATIVE_SPLIT);
    return frame->kind == WK_NATIVE_FRAME_NONE && !frame->needs.calls && !frame->needs.scratch &&
           !frame->needs.locals && !frame->saved_count;
}

uint32_t wk_native_code_flags(const struct wk_native_frame *frame)
{
    const bool keeps_fp = frame->recipe->style->uses_fp && frame->kind != WK_NATIVE_FRAME_NONE &&
                          !(frame->needs.scratch & WK_NATIVE_SCRATCH_FP);
    const bool has_table = wk_native_option(frame, WK_NATIVE_TABLE) != WK_NATIVE_TABLE_NONE;
    return (keeps_fp ? WK_CODE_FP_BASED : 0U) | (has_table ? 0U : WK_CODE_NO_TABLE);
}

int64_t wk_native_aligned(const struct wk_builder *b, int64_t bytes)
{
    const int64_t unit = b->arch->stack_alignment;
    return (bytes + unit - 1) / unit * unit;
}

void wk_native_mix(struct wk_builder *b, const struct wk_native_frame *frame)
{
    if (wk_native_option(frame, WK_NATIVE_MIXED))
        wk_emit_add(b, b->t1, b->t1, 1);
}

void wk_native_raise(struct wk_builder *b, const struct wk_native_frame *frame)
{
    const bool split = wk_native_option(frame, WK_NATIVE_SPLIT);
    const bool misleads =
        split && wk_native_option(frame, WK_NATIVE_TABLE) == WK_NATIVE_TABLE_ONE_STEP;
    const int64_t last_step = split ? b->arch->stack_alignment : 0;
    wk_emit_add(b, b->sp, b->sp, frame->lowered - last_step);
    if (misleads)
        wk_set_table_fault(b, WK_TABLE_FROZEN);
    wk_emit_add(b, b->sp, b->sp, last_step);
    if (misleads)
        wk_set_table_fault(b, WK_TABLE_RIGHT);
}

int64_t wk_native_push_copies(struct wk_builder *b, const struct wk_native_recipe *recipe,
                              int64_t words)
{
    const int32_t pair[] = {b->t0, b->t0};
    const int64_t unit = recipe->pushes_pairs ? 2 : 1;
    int64_t pushed = 0;
    for (; pushed < words; pushed += unit)
        wk_emit_push(b, b->sp, pair, (size_t)unit);
    return pushed * b->word;
}

/* Each activation gives the registers that it saved new values, so that a wrong slot shows. */
static void use_registers(struct wk_builder *b, const struct wk_native_frame *frame)
{
    const int64_t scratch = wk_native_option(frame, WK_NATIVE_SCRATCH);
    for (size_t i = 0; i < frame->saved_count; i++)
        if (frame->saved[i] != b->fp && frame->saved[i] != frame->return_holder)
            wk_emit_add(b, frame->saved[i], frame->saved[i], 1);
    wk_emit_change_doubles(b, frame->doubles);
    if (scratch & WK_NATIVE_SCRATCH_LINK && b->link != WK_REG_NONE) {
        wk_emit_constant(b, b->t0, SCRATCH_VALUE);
        wk_emit_move(b, b->link, b->t0);
    }
    if (scratch & WK_NATIVE_SCRATCH_FP)
        wk_emit_constant(b, b->fp, SCRATCH_VALUE);
}

void wk_native_prologue(struct wk_builder *b, const struct wk_native_frame *frame)
{
    wk_set_phase(b, WK_PHASE_PROLOGUE);
    if (wk_native_option(frame, WK_NATIVE_SIGN))
        wk_emit_plain(b, WK_OP_SIGN);
    frame->recipe->style->build(b, frame);
    wk_emit_store_doubles(b, frame->doubles, b->sp, frame->first_slot + frame->first_double);
    if (!frame->only_saves)
        use_registers(b, frame);
    wk_set_phase(b, WK_PHASE_BODY);
}

bool wk_native_epilogue(struct wk_builder *b, const struct wk_native_frame *frame, bool may_return)
{
    const bool is_signed = wk_native_option(frame, WK_NATIVE_SIGN);
    may_return &=
        !is_signed && wk_native_option(frame, WK_NATIVE_RETURN_BY) == WK_NATIVE_RETURN_POP;
    wk_set_phase(b, WK_PHASE_EPILOGUE);
    wk_emit_load_doubles(b, frame->doubles, b->sp, frame->first_slot + frame->first_double);
    const bool returned = frame->recipe->style->release(b, frame, may_return);
    if (is_signed)
        wk_emit_plain(b, WK_OP_AUTHENTICATE);
    return returned;
}
