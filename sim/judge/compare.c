#include "judge/compare.h"

struct comparison {
    const struct wk_truth *truth;
    const struct wk_frames *frames;
    const struct wk_walk *walk;
};

static const struct wk_frame *true_frame(const struct comparison *c, size_t index)
{
    return &c->frames->list.items[index]->frame;
}

static bool pcs_match(const struct comparison *c, size_t in_walk, size_t in_truth, size_t count)
{
    if (in_walk + count > c->walk->count || in_truth + count > c->frames->list.count)
        return false;
    for (size_t i = 0; i < count; i++)
        if (c->walk->frames[in_walk + i].pc != true_frame(c, in_truth + i)->pc)
            return false;
    return true;
}

/* How many true frames the walk left out at `at`, if its rest matches a later part; else 0. */
static size_t frames_skipped(const struct comparison *c, size_t at)
{
    const struct wk_frames *frames = c->frames;
    for (size_t later = at + 1; later < frames->list.count; later++) {
        size_t count = c->walk->count - at;
        if (frames->open)
            count = WK_MIN(count, later < frames->judged ? frames->judged - later : 1);
        if (pcs_match(c, at, later, count))
            return later - at;
    }
    return 0;
}

static size_t frames_invented(const struct comparison *c, size_t at)
{
    for (size_t later = at + 1; later < c->walk->count; later++) {
        size_t count = c->frames->judged - at;
        if (c->frames->capped)
            count = WK_MIN(count, c->walk->count - later);
        if (pcs_match(c, later, at, count))
            return later - at;
    }
    return 0;
}

/* In a recursion equal pcs hide where a frame went missing or was added: the first difference is
 * at the far end of the run. The innermost place that fits is the likely cause, so `*at` moves. */
static enum wk_verdict classify(const struct comparison *c, size_t *at)
{
    if (*at >= c->walk->count)
        return WK_TRUNCATED;
    const bool truth_has_ended = *at >= c->frames->judged;
    size_t gap = truth_has_ended ? 0 : frames_skipped(c, *at);
    if (gap) {
        while (*at > 1 && true_frame(c, *at - 1)->pc == true_frame(c, *at - 1 + gap)->pc)
            --*at;
        return WK_MISSING_FRAME;
    }
    if (truth_has_ended)
        return WK_EXTRA_FRAME;
    gap = frames_invented(c, *at);
    while (gap && *at > 1 && c->walk->frames[*at - 1].pc == c->walk->frames[*at - 1 + gap].pc)
        --*at;
    return gap ? WK_EXTRA_FRAME : WK_WRONG_FRAME;
}

static size_t depth_of(const struct comparison *c, size_t index)
{
    const struct wk_stack *stack = c->truth->stack;
    if (index >= c->frames->judged)
        return 0;
    const uintptr_t offset =
        (uintptr_t)c->frames->list.items[index] - (uintptr_t)stack->calls.items;
    return offset < stack->calls.count * sizeof(struct wk_call)
               ? offset / sizeof(struct wk_call) + 1
               : 0;
}

static void blame(const struct comparison *c, size_t index, uint32_t wrong, bool excusable,
                  struct wk_diagnosis *diagnosis)
{
    const struct wk_call *callee = index ? c->frames->list.items[index - 1] : NULL;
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
    for (size_t i = 0; c->frames->open && c->frames->judged && i < c->walk->count; i++)
        if (c->walk->frames[i].pc == true_frame(c, c->frames->judged - 1)->pc)
            return true;
    return false;
}

void wk_diagnose(struct wk_truth *truth, struct wk_frames *frames, const struct wk_walk *walk,
                 enum wk_verdict ending, struct wk_diagnosis *diagnosis)
{
    const struct comparison c = {truth, frames, walk};
    frames->top.frame.flags = frames->top.frame.known = 0;
    if (walk->count && wk_claims(walk->frames))
        wk_registers_capture(truth->registers, &frames->top.frame);

    size_t at = 0;
    while (at < walk->count && at < frames->judged && walk->frames[at].pc == true_frame(&c, at)->pc)
        at++;
    diagnosis->blame_count = 0;
    if (ending != WK_EXACT && !reached_open_end(&c)) {
        if (at < walk->count)
            classify(&c, &at);
        diagnosis->verdict = ending;
        blame(&c, at, WK_BIT_PC, false, diagnosis);
        return;
    }

    const size_t agreed = at;
    if (at < frames->judged || (at < walk->count && !frames->open))
        diagnosis->verdict = classify(&c, &at);
    else if ((at = first_wrong_runtime_value(&c, agreed)) < agreed)
        diagnosis->verdict = WK_WRONG_FRAME;
    else
        diagnosis->verdict = WK_EXACT;
    blame_values(&c, at, diagnosis);
    /* A signal handler may rewrite the pc that it interrupted. */
    if (diagnosis->verdict != WK_EXACT)
        blame(&c, at, WK_BIT_PC, at < frames->judged && frames->list.items[at]->interrupted,
              diagnosis);
    else if (diagnosis->blame_count)
        diagnosis->verdict = WK_WRONG_REGISTER;
}
