/* From high addresses to low: words pushed ahead, any gap for realignment, the record, the CFA of a
 * realigned frame, saved registers, locals. `frame=low` moves the record to the bottom. */
#include "runtime/native/frame.h"

struct group {
    int32_t list[WK_MAX_LISTED];
    size_t count;
};

static struct group padded(const struct wk_builder *b, const struct wk_native_frame *frame,
                           struct group group)
{
    if (frame->recipe->pushes_pairs && group.count % 2)
        group.list[group.count++] = b->t0;
    return group;
}

static struct group record_of(const struct wk_builder *b, const struct wk_native_frame *frame)
{
    if (frame->kind == WK_NATIVE_FRAME_NONE)
        return (struct group){0};
    return padded(b, frame, (struct group){{b->fp, b->link}, 1 + frame->saves_link});
}

static struct group cfa_holder_of(const struct wk_builder *b, const struct wk_native_frame *frame)
{
    const bool realigns = wk_native_option(frame, WK_NATIVE_REALIGN);
    return padded(b, frame, (struct group){{b->t2}, realigns});
}

static struct group saves_of(const struct wk_builder *b, const struct wk_native_frame *frame)
{
    struct group saves = {.count = frame->saved_count};
    memcpy(saves.list, frame->saved, sizeof frame->saved);
    if (frame->kind == WK_NATIVE_FRAME_NONE && frame->saves_link)
        saves.list[saves.count++] = b->link;
    return padded(b, frame, saves);
}

static int64_t words_ahead(const struct wk_native_frame *frame)
{
    const int64_t words = wk_native_option(frame, WK_NATIVE_AHEAD);
    return words + (frame->recipe->pushes_pairs ? words % 2 : 0);
}

static bool call_pushes(const struct wk_builder *b)
{
    return b->link == WK_REG_NONE;
}

/* Where a call pushes, `return=register` takes the return address off the stack. */
static bool lifts_return_address(const struct wk_builder *b, const struct wk_native_frame *frame)
{
    return call_pushes(b) && frame->return_holder != WK_REG_NONE;
}

static void lay_out(struct wk_builder *b, struct wk_native_frame *frame)
{
    if (frame->kind == WK_NATIVE_FRAME_LOW && call_pushes(b))
        wk_not_applicable(b, "on %s the call decides where the frame record is",
                          b->arch->target.name);
    const int64_t record = (int64_t)record_of(b, frame).count;
    const int64_t words = (call_pushes(b) && !lifts_return_address(b, frame)) + record +
                          (wk_native_option(frame, WK_NATIVE_REALIGN) ? 0 : words_ahead(frame)) +
                          (int64_t)(cfa_holder_of(b, frame).count + saves_of(b, frame).count);
    if (frame->needs.calls || frame->needs.locals)
        frame->lowered =
            wk_native_aligned(b, (words + frame->needs.locals) * b->word) - words * b->word;
    frame->first_slot = frame->kind == WK_NATIVE_FRAME_LOW ? record * b->word : 0;
}

static void push(struct wk_builder *b, struct group group)
{
    wk_emit_push(b, b->sp, group.list, group.count);
}

/* True if it returned too. */
static bool pop(struct wk_builder *b, struct group group, bool may_return)
{
    struct wk_op op = {.kind = WK_OP_POP_RETURN, .base = b->sp, .count = (uint32_t)group.count};
    memcpy(op.list, group.list, sizeof group.list);
    if (may_return && group.count && group.list[group.count - 1] == b->link && wk_try_emit(b, &op))
        return true;
    wk_emit_pop(b, b->sp, group.list, group.count);
    return false;
}

static void build_record(struct wk_builder *b, const struct wk_native_frame *frame)
{
    const struct wk_native_recipe *recipe = frame->recipe;
    const struct group record = record_of(b, frame);
    if (!record.count)
        return;
    const int64_t place = frame->kind == WK_NATIVE_FRAME_OTHER
                              ? recipe->other_fp_place
                              : WK_MIN(recipe->fp_place, (int64_t)record.count);
    const bool link_comes_late = wk_native_option(frame, WK_NATIVE_MIXED) && frame->saves_link;
    if (link_comes_late) {
        wk_emit_add(b, b->sp, b->sp, -2 * b->word);
        wk_emit_store(b, b->fp, b->sp, 0);
    } else {
        push(b, record);
    }
    wk_native_mix(b, frame);
    wk_emit_add(b, b->fp, b->sp, place * b->word);
    wk_native_mix(b, frame);
    if (link_comes_late)
        wk_emit_store(b, b->link, b->sp, b->word);
}

/* As gcc does it: t2 keeps the CFA, and the record gets a copy of a pushed return address. */
static void realign(struct wk_builder *b, const struct wk_native_frame *frame)
{
    wk_emit_add(b, b->t2, b->sp, (call_pushes(b) + words_ahead(frame)) * b->word);
    wk_emit(b, &(struct wk_op){.kind = WK_OP_ALIGN_DOWN,
                               .to = b->sp,
                               .amount = 16 << wk_native_option(frame, WK_NATIVE_REALIGN)});
    if (call_pushes(b)) {
        wk_emit_load(b, b->t0, b->t2, -b->word);
        wk_emit_push(b, b->sp, &b->t0, 1);
    }
}

static void build(struct wk_builder *b, const struct wk_native_frame *frame)
{
    const bool is_low = frame->kind == WK_NATIVE_FRAME_LOW;
    if (lifts_return_address(b, frame)) {
        /* Without this, a call just before the function would be `call next; pop`. */
        wk_emit_plain(b, WK_OP_NOP);
        wk_emit_pop(b, b->sp, &b->t2, 1);
    }
    if (words_ahead(frame)) {
        wk_emit_constant(b, b->t0, 1);
        wk_native_push_copies(b, frame->recipe, words_ahead(frame));
    }
    if (wk_native_option(frame, WK_NATIVE_REALIGN))
        realign(b, frame);
    if (!is_low)
        build_record(b, frame);
    push(b, cfa_holder_of(b, frame));
    push(b, saves_of(b, frame));
    if (frame->return_holder != WK_REG_NONE)
        wk_emit_move(b, frame->return_holder, call_pushes(b) ? b->t2 : b->link);
    wk_native_mix(b, frame);
    wk_emit_add(b, b->sp, b->sp, -frame->lowered);
    if (is_low)
        build_record(b, frame);
}

static bool release(struct wk_builder *b, const struct wk_native_frame *frame, bool may_return)
{
    const bool is_low = frame->kind == WK_NATIVE_FRAME_LOW;
    const bool realigns = wk_native_option(frame, WK_NATIVE_REALIGN);
    may_return &= !realigns && !words_ahead(frame);
    if (is_low)
        pop(b, record_of(b, frame), false);
    wk_native_raise(b, frame);
    if (frame->return_holder != WK_REG_NONE)
        wk_emit_move(b, call_pushes(b) ? b->t2 : b->link, frame->return_holder);
    if (pop(b, saves_of(b, frame), may_return))
        return true;
    pop(b, cfa_holder_of(b, frame), false);
    if (!is_low && pop(b, record_of(b, frame), may_return))
        return true;
    if (realigns)
        wk_emit_add(b, b->sp, b->t2, call_pushes(b) ? -b->word : 0);
    else
        wk_emit_add(b, b->sp, b->sp, words_ahead(frame) * b->word);
    if (lifts_return_address(b, frame))
        wk_emit_push(b, b->sp, &b->t2, 1);
    return false;
}

const struct wk_frame_style wk_record_style = {lay_out, build, release, .uses_fp = true};
