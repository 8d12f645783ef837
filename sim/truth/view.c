#include "truth/view.h"

#include <string.h>

bool wk_view_is_plain(const struct wk_notes *notes)
{
    if (!notes)
        return true;
    WK_EACH (span, &notes->spans)
        if (span->flags & WK_SPAN_HIDDEN)
            return false;
    return !notes->view.logical && !notes->view.skip && !notes->view.cap;
}

static void list_logical(const struct wk_truth *truth, struct wk_frames *frames)
{
    for (size_t i = truth->logical.count; i-- > 0;)
        frames->list.items[frames->list.count++] = &truth->logical.items[i];
    frames->judged = frames->list.count;
    frames->open = false;
}

static void list_calls(const struct wk_stack *stack, bool may_hide, struct wk_frames *frames)
{
    const size_t depth = stack->calls.count;
    const size_t judged = wk_judged_frames(stack, depth, &frames->open);
    const struct wk_call **list = frames->list.items;
    size_t count = 0;
    size_t hidden = 0;
    for (size_t i = 0; i <= depth; i++) {
        const struct wk_call *call = i ? &stack->calls.items[depth - i] : &frames->top;
        if (may_hide && (call->site->span_flags & WK_SPAN_HIDDEN))
            hidden += i < judged;
        else
            list[count++] = call;
    }
    frames->list.count = count;
    frames->judged = judged - hidden;
}

static void skip_and_cap(const struct wk_view *view, struct wk_frames *frames)
{
    const size_t skipped = WK_MIN((size_t)view->skip, frames->list.count);
    frames->list.count -= skipped;
    frames->judged -= WK_MIN(skipped, frames->judged);
    memmove(frames->list.items, frames->list.items + skipped,
            frames->list.count * sizeof *frames->list.items);
    /* Frames past the cap stay listed: a walk that skips one reports them in its place. */
    frames->capped = view->cap && frames->judged >= view->cap;
    if (frames->capped) {
        frames->judged = view->cap;
        frames->open = false;
    }
}

void wk_view_frames(struct wk_truth *truth, const struct wk_notes *notes, struct wk_frames *frames)
{
    frames->top.frame.pc = truth->site->address;
    frames->top.site = truth->site;
    frames->top.interrupted = true;
    const size_t most = 1 + WK_MAX(truth->stack->calls.count, truth->logical.count);
    if (frames->list.capacity < most) {
        frames->list.capacity = 2 * most;
        frames->list.items = wk_resize(frames->list.items, 2 * most, sizeof *frames->list.items);
    }
    frames->list.count = 0;
    if (notes && notes->view.logical)
        list_logical(truth, frames);
    else
        list_calls(truth->stack, notes != NULL, frames);
    if (notes)
        skip_and_cap(&notes->view, frames);
}
