#include "judge/view.h"

#include <string.h>

bool wk_view_is_plain(const struct wk_annotations *annotations)
{
    if (!annotations)
        return true;
    WK_EACH (span, &annotations->spans)
        if (span->flags & WK_SPAN_HIDDEN)
            return false;
    return !annotations->view.logical && !annotations->view.skip && !annotations->view.cap;
}

static void list_logical(const struct wk_truth *truth, struct wk_frames *frames)
{
    for (size_t i = truth->logical.count; i-- > 0;)
        WK_APPEND(&frames->list, &truth->logical.items[i]);
    frames->judged = frames->list.count;
    frames->open = false;
}

static void list_shown_calls(struct wk_frames *frames)
{
    size_t hidden = 0;
    for (size_t i = 0; i < frames->count; i++) {
        const struct wk_call *call = wk_frame_call(frames, i);
        if (call->site->span_flags & WK_SPAN_HIDDEN)
            hidden += i < frames->judged;
        else
            WK_APPEND(&frames->list, call);
    }
    frames->judged -= hidden;
}

static void skip_and_cap(const struct wk_view *view, struct wk_frames *frames)
{
    const size_t skipped = WK_MIN((size_t)view->skip, frames->list.count);
    frames->list.count -= skipped;
    frames->judged -= WK_MIN(skipped, frames->judged);
    if (skipped)
        memmove(frames->list.items, frames->list.items + skipped,
                frames->list.count * sizeof *frames->list.items);
    /* Frames past the cap stay listed: a walk that skips one reports them in its place. */
    frames->capped = view->cap && frames->judged >= view->cap;
    if (frames->capped) {
        frames->judged = view->cap;
        frames->open = false;
    }
}

static void list_runtime_view(const struct wk_truth *truth, const struct wk_view *view,
                              struct wk_frames *frames)
{
    frames->list.count = frames->listed_pcs.count = 0;
    if (view->logical)
        list_logical(truth, frames);
    else
        list_shown_calls(frames);
    skip_and_cap(view, frames);
    WK_EACH (call, &frames->list)
        WK_APPEND(&frames->listed_pcs, (*call)->frame.pc);
    frames->plain = NULL;
    frames->pcs = frames->listed_pcs.items;
    frames->count = frames->list.count;
}

void wk_view_frames(const struct wk_mirror *mirror, const struct wk_annotations *annotations,
                    struct wk_frames *frames)
{
    const struct wk_truth *truth = mirror->truth;
    const struct wk_stack *stack = frames->plain = truth->stack;
    uint64_t *pcs = mirror->summary.pcs - 1;
    frames->top.frame.pc = pcs[0] = truth->site->address;
    frames->top.site = truth->site;
    frames->top.interrupted = true;
    frames->pcs = pcs;
    frames->count = stack->calls.count + 1;
    frames->judged = mirror->summary.judged;
    frames->open = mirror->summary.spare;
    if (annotations)
        list_runtime_view(truth, &annotations->view, frames);
}

void wk_frames_clear(struct wk_frames *frames)
{
    free(frames->list.items);
    free(frames->listed_pcs.items);
}
