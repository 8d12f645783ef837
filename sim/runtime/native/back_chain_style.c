/* From high addresses to low: saved registers, unless the caller's frame has an area for them;
 * locals; the callees' area, which starts with the back chain. `frame=none` leaves that unwritten.
 */
#include "runtime/native/frame.h"

static void lay_out(struct wk_builder *b, struct wk_native_frame *frame)
{
    const struct wk_native_recipe *recipe = frame->recipe;
    if (frame->kind == WK_NATIVE_FRAME_LOW || wk_native_option(frame, WK_NATIVE_AHEAD) ||
        wk_native_option(frame, WK_NATIVE_REALIGN) || wk_native_option(frame, WK_NATIVE_POPS))
        wk_not_applicable(b,
                          "%s links frames by a back chain, which leaves no room for "
                          "`frame=low`, `ahead`, `realign` or `pops`",
                          b->arch->target.name);
    const int64_t words =
        frame->needs.locals + (recipe->has_save_area ? 0 : (int64_t)frame->saved_count);
    if (words || frame->needs.calls || frame->kind != WK_NATIVE_FRAME_NONE)
        frame->lowered = wk_native_aligned(b, recipe->reserved + words * b->word);
    frame->first_slot = recipe->reserved;
}

/* From the caller's sp. */
static int64_t place_of(const struct wk_builder *b, const struct wk_native_frame *frame,
                        size_t index)
{
    return b->word * (frame->recipe->has_save_area ? frame->saved[index]
                                                   : (int64_t)index - (int64_t)frame->saved_count);
}

/* `depth` is how far sp is below the caller's. */
static void save(struct wk_builder *b, const struct wk_native_frame *frame, int64_t depth)
{
    if (frame->saves_link)
        wk_emit_store(b, b->link, b->sp, depth + frame->recipe->return_slot);
    for (size_t i = 0; i < frame->saved_count; i++)
        wk_emit_store(b, frame->saved[i], b->sp, depth + place_of(b, frame, i));
    if (frame->return_holder != WK_REG_NONE)
        wk_emit_move(b, frame->return_holder, b->link);
}

static void restore(struct wk_builder *b, const struct wk_native_frame *frame, int64_t depth)
{
    if (frame->return_holder != WK_REG_NONE)
        wk_emit_move(b, b->link, frame->return_holder);
    for (size_t i = 0; i < frame->saved_count; i++)
        wk_emit_load(b, frame->saved[i], b->sp, depth + place_of(b, frame, i));
    if (frame->saves_link)
        wk_emit_load(b, b->link, b->sp, depth + frame->recipe->return_slot);
}

static void lower(struct wk_builder *b, const struct wk_native_frame *frame)
{
    const struct wk_op at_once = {
        .kind = WK_OP_PUSH_FRAME, .base = b->sp, .amount = frame->lowered};
    if (frame->kind == WK_NATIVE_FRAME_NONE) {
        wk_emit_add(b, b->sp, b->sp, -frame->lowered);
    } else if (!wk_try_emit(b, &at_once)) {
        wk_emit_move(b, b->t0, b->sp);
        wk_emit_add(b, b->sp, b->sp, -frame->lowered);
        wk_emit_store(b, b->t0, b->sp, 0);
    }
}

static void build(struct wk_builder *b, const struct wk_native_frame *frame)
{
    const bool saves_first =
        frame->recipe->has_save_area && !wk_native_option(frame, WK_NATIVE_MIXED);
    if (saves_first)
        save(b, frame, 0);
    lower(b, frame);
    wk_native_mix(b, frame);
    if (!saves_first)
        save(b, frame, frame->lowered);
}

static bool release(struct wk_builder *b, const struct wk_native_frame *frame, bool may_return)
{
    (void)may_return;
    if (!frame->recipe->has_save_area)
        restore(b, frame, frame->lowered);
    wk_native_raise(b, frame);
    if (frame->recipe->has_save_area)
        restore(b, frame, 0);
    return false;
}

const struct wk_frame_style wk_back_chain_style = {lay_out, build, release, .uses_fp = false};
