/* The frames that a walker should report at one instant. */
#ifndef WK_TRUTH_VIEW_H
#define WK_TRUTH_VIEW_H

#include "truth/truth.h"

/* Innermost first. */
struct wk_frames {
    const uint64_t *pcs;
    size_t count;
    size_t judged;      /* how many of them a walk is held to */
    bool open;          /* a walk may go on past those */
    bool capped;        /* the runtime stops its walks at `judged` */
    struct wk_call top; /* the interrupted frame */

    /* A view that is simply the call stack is not copied. Any other is listed. */
    const struct wk_stack *plain;
    WK_ARRAY(const struct wk_call *) list;
    WK_ARRAY(uint64_t) listed_pcs;
};

static inline const struct wk_call *wk_frame_call(const struct wk_frames *frames, size_t index)
{
    if (!frames->plain)
        return frames->list.items[index];
    return index ? &frames->plain->calls.items[frames->plain->calls.count - index] : &frames->top;
}

/* Whether the runtime's view is simply the call stack. */
bool wk_view_is_plain(const struct wk_notes *notes);

/* Of the call stack `depth` calls deep, with the interrupted frame: how many frames are judged. */
static inline size_t wk_judged_frames(const struct wk_stack *stack, size_t depth, bool *open)
{
    const bool anchored = stack->anchor - 1 < depth;
    *open = anchored || stack->open;
    return anchored ? depth - stack->anchor + 2 : depth + 1;
}

/* What the quick paths need to know of the call stack. It holds until the stack changes. */
struct wk_outline {
    uint32_t judged;
    uint32_t spare; /* 0, or more frames or bytes than any walk has if it may go on */
    const struct wk_call *calls_end;
    const uint64_t *packed;
    size_t packed_size; /* in bytes, of the calls that are judged */
    uint64_t path;      /* a hash of the call sites, and of how far they are judged */
    bool anchored;
};

static inline struct wk_outline wk_outline_of(const struct wk_stack *stack)
{
    bool open;
    const size_t judged = wk_judged_frames(stack, stack->calls.count, &open);
    struct wk_outline outline = {.judged = (uint32_t)judged,
                                 .spare = open ? INT32_MAX : 0,
                                 .packed = stack->packed.newest,
                                 .path = (uint64_t)judged << 32,
                                 .anchored = stack->anchor != WK_NO_ANCHOR};
    if (stack->calls.count) {
        outline.calls_end = stack->calls.items + stack->calls.count;
        const uint64_t *end = stack->packed.end - (outline.calls_end + 1 - judged)->older_words;
        outline.packed_size = (uintptr_t)end - (uintptr_t)outline.packed;
        outline.path += outline.calls_end[-1].path;
    }
    return outline;
}

/* `notes` may be NULL. The result holds until the stack changes, and reuses what `frames` has. */
void wk_view_frames(struct wk_truth *truth, const struct wk_notes *notes, struct wk_frames *frames);
void wk_frames_clear(struct wk_frames *frames);

#endif
