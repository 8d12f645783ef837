#include "judge/compare.h"

#include "judge/search.h"

struct comparison {
    const struct wk_truth *truth;
    const struct wk_frames *frames;
    const struct wk_walk *walk;
    struct wk_pcs walked;
    struct wk_pcs judged;
};

static const struct wk_frame *true_frame(const struct comparison *c, size_t index)
{
    return &wk_frame_call(c->frames, index)->frame;
}

/* How many true frames the walk left out at `at`, if its rest matches a later part; else 0. */
static size_t frames_skipped(const struct comparison *c, size_t at)
{
    const struct wk_pcs rest = wk_pcs_from(c->walked, at);
    const struct wk_pcs all = {c->frames->pcs, c->frames->count};
    const bool open = c->frames->open;
    size_t found = wk_pcs_find(rest, wk_pcs_from(open ? c->judged : all, at + 1), open);
    if (found != WK_NOWHERE)
        return found + 1;
    if (!open)
        return 0;
    /* Past an open end, one pc is enough. */
    found = wk_pcs_find((struct wk_pcs){rest.items, 1}, wk_pcs_from(all, c->judged.count), false);
    return found == WK_NOWHERE ? 0 : c->judged.count + found - at;
}

static size_t frames_invented(const struct comparison *c, size_t at)
{
    const size_t found =
        wk_pcs_find(wk_pcs_from(c->judged, at), wk_pcs_from(c->walked, at + 1), c->frames->capped);
    return found == WK_NOWHERE ? 0 : found + 1;
}

/* In a recursion equal pcs hide where a frame went missing or was added: the first difference is
 * at the far end of the run. The innermost place that fits is the likely cause. */
static size_t innermost_fit(const uint64_t *pcs, size_t at, size_t gap)
{
    while (at > 1 && pcs[at - 1] == pcs[at - 1 + gap])
        at--;
    return at;
}

/* `*at` is the first difference, and moves to its cause. */
static enum wk_verdict classify(const struct comparison *c, size_t *at)
{
    if (*at >= c->walked.count)
        return WK_TRUNCATED;
    if (*at >= c->judged.count)
        return WK_EXTRA_FRAME;
    size_t gap = frames_skipped(c, *at);
    if (gap) {
        *at = innermost_fit(c->frames->pcs, *at, gap);
        return WK_MISSING_FRAME;
    }
    gap = frames_invented(c, *at);
    if (!gap)
        return WK_WRONG_FRAME;
    *at = innermost_fit(c->walked.items, *at, gap);
    return WK_EXTRA_FRAME;
}

static size_t depth_of(const struct comparison *c, size_t index)
{
    const struct wk_stack *stack = c->truth->stack;
    if (index >= c->frames->judged)
        return 0;
    const uintptr_t offset =
        (uintptr_t)wk_frame_call(c->frames, index) - (uintptr_t)stack->calls.items;
    return offset < stack->calls.count * sizeof(struct wk_call)
               ? offset / sizeof(struct wk_call) + 1
               : 0;
}

static void blame(const struct comparison *c, size_t index, uint32_t wrong, bool excusable,
                  struct wk_diagnosis *diagnosis)
{
    const struct wk_call *callee = index ? wk_frame_call(c->frames, index - 1) : NULL;
    const bool at_call = callee && (index > 1 || depth_of(c, 0));
    diagnosis->blames[diagnosis->blame_count++] = (struct wk_blame){
        .site = at_call ? callee->site : c->truth->site,
        .frame = (uint32_t)index,
        .wrong = wrong,
        .depth = excusable ? depth_of(c, index) : 0,
    };
}

/* A wrong value that a frame only passes on from its callee is not a second fault. */
static uint32_t without_inherited(const struct comparison *c, size_t index, uint32_t wrong,
                                  uint32_t callee_wrong)
{
    for (uint32_t both = wrong & callee_wrong & ~WK_BIT_SP; both; both &= both - 1) {
        const int i = __builtin_ctz(both);
        if (c->walk->frames[index].saved[i] == c->walk->frames[index - 1].saved[i])
            wrong &= ~(1U << i);
    }
    return wrong;
}

static void blame_values(const struct comparison *c, size_t count, struct wk_diagnosis *diagnosis)
{
    uint32_t callee_wrong = 0;
    for (size_t i = 0; i < count && diagnosis->blame_count < WK_MAX_BLAMES - 1; i++) {
        const uint32_t wrong = wk_wrong_values(&c->walk->frames[i], true_frame(c, i));
        const uint32_t own = without_inherited(c, i, wrong, callee_wrong);
        if (own)
            blame(c, i, own, true, diagnosis);
        callee_wrong = wrong;
    }
}

static size_t first_wrong_runtime_value(const struct comparison *c, size_t count)
{
    size_t i = 0;
    while (i < count && !((c->walk->frames[i].flags & true_frame(c, i)->flags & WK_FRAME_VALUE) &&
                          c->walk->frames[i].value != true_frame(c, i)->value))
        i++;
    return i;
}

/* Whether the walk got as far as is judged, so that what happened next does not count. */
static bool reached_open_end(const struct comparison *c)
{
    return c->frames->open && c->judged.count &&
           wk_pcs_find(wk_pcs_from(c->judged, c->judged.count - 1), c->walked, false) != WK_NOWHERE;
}

void wk_list_pcs(struct wk_walk *walk)
{
    if (!walk->count)
        return;
    walk->pc_count = walk->count;
    for (size_t i = 0; i < walk->count; i++)
        walk->pcs[i] = walk->frames[i].pc;
}

void wk_list_frames(struct wk_walk *walk)
{
    if (walk->count)
        return;
    wk_unpack_pcs(walk);
    walk->pc_count = walk->count;
}

void wk_diagnose(const struct wk_truth *truth, struct wk_frames *frames, const struct wk_walk *walk,
                 enum wk_verdict ending, struct wk_diagnosis *diagnosis)
{
    const struct comparison c = {
        truth, frames, walk, {walk->pcs, walk->pc_count}, {frames->pcs, frames->judged}};
    frames->top.frame.flags = frames->top.frame.known = 0;
    if (walk->count && wk_claims(walk->frames))
        wk_registers_capture(truth->registers, &frames->top.frame);

    size_t at = wk_pcs_agree(c.walked, c.judged);
    diagnosis->blame_count = 0;
    if (ending != WK_EXACT && !reached_open_end(&c)) {
        classify(&c, &at);
        diagnosis->verdict = ending;
        blame(&c, at, WK_BIT_PC, false, diagnosis);
        return;
    }

    const size_t agreed = at;
    if (at < frames->judged || (at < c.walked.count && !frames->open))
        diagnosis->verdict = classify(&c, &at);
    else if (walk->count && (at = first_wrong_runtime_value(&c, agreed)) < agreed)
        diagnosis->verdict = WK_WRONG_FRAME;
    else
        diagnosis->verdict = WK_EXACT;
    if (walk->count)
        blame_values(&c, at, diagnosis);
    /* A signal handler may rewrite the pc that it interrupted. */
    if (diagnosis->verdict != WK_EXACT)
        blame(&c, at, WK_BIT_PC, at < frames->judged && wk_frame_call(frames, at)->interrupted,
              diagnosis);
    else if (diagnosis->blame_count)
        diagnosis->verdict = WK_WRONG_REGISTER;
}
