/* The frames that a walker should report at one instant. */
#ifndef WK_JUDGE_VIEW_H
#define WK_JUDGE_VIEW_H

#include "judge/mirror.h"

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
bool wk_view_is_plain(const struct wk_annotations *annotations);

/* `annotations` may be NULL. The result holds until the stack changes, and reuses what `frames`
 * has. */
void wk_view_frames(const struct wk_mirror *mirror, const struct wk_annotations *annotations,
                    struct wk_frames *frames);
void wk_frames_clear(struct wk_frames *frames);

#endif
