#include "judge/compare.h"

#include "base/exception_frame.h"
#include "judge/claims.h"
#include "judge/tail.h"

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

static struct wk_blame *blame(const struct comparison *c, size_t index, uint64_t wrong,
                              bool excusable, struct wk_diagnosis *diagnosis)
{
    const struct wk_call *callee = index ? wk_frame_call(c->frames, index - 1) : NULL;
    const bool at_call = callee && (index > 1 || depth_of(c, 0));
    diagnosis->blames[diagnosis->blame_count] = (struct wk_blame){
        .site = at_call ? callee->site : c->truth->site,
        .frame = (uint32_t)index,
        .wrong = wrong,
        .depth = excusable ? depth_of(c, index) : 0,
    };
    return &diagnosis->blames[diagnosis->blame_count++];
}

/* Those of `among` that the walk gives the same values in this frame as in its callee's. */
static uint64_t same_as_callee(const struct comparison *c, size_t index, uint64_t among,
                               const struct wk_claimed *claimed)
{
    uint64_t same = index ? among & ~WK_BIT_SP & ~(claimed->renewed << WK_MAX_SAVED) : 0;
    for (uint64_t left = same & WK_SAVED_BITS; left; left &= left - 1) {
        const int i = __builtin_ctzll(left);
        const struct wk_frame *callee = &c->walk->frames[index - 1];
        const uint64_t value =
            callee->known >> i & 1 ? callee->saved[i] : true_frame(c, index - 1)->saved[i];
        if (c->walk->frames[index].saved[i] != value)
            same &= ~(UINT64_C(1) << i);
    }
    return same;
}

static void blame_values(const struct comparison *c, size_t count, bool recovers,
                         struct wk_diagnosis *diagnosis)
{
    struct wk_claimed claimed;
    wk_claimed_start(&claimed, c->truth->registers, c->walk, recovers);
    uint64_t callee_wrong = 0;
    for (size_t i = 0; i < count && diagnosis->blame_count < WK_MAX_BLAMES - 1; i++) {
        const struct wk_call *call = wk_frame_call(c->frames, i);
        wk_claimed_advance(&claimed, i);
        const uint64_t wrong =
            (c->walk->count ? wk_wrong_values(&c->walk->frames[i], &call->frame) : 0) |
            wk_claimed_wrong(&claimed, call->others) << WK_MAX_SAVED;
        const uint64_t passed_on = wrong ? same_as_callee(c, i, wrong, &claimed) : 0;
        /* A wrong value that a frame only takes over from its callee is not a second fault. */
        const uint64_t own = wrong & ~(passed_on & callee_wrong);
        if (own)
            blame(c, i, own, true, diagnosis)->passed_on = own & passed_on;
        callee_wrong = wrong;
    }
}

/* Lazy deoptimisation replaces a return address, and then the walk has another at that place. So
 * does a switch of tasks, with EXC_RETURN. */
static bool may_be_diverted(const struct comparison *c, size_t at)
{
    if (at && at < c->judged.count && at < c->walked.count &&
        wk_frame_call(c->frames, at)->to_handler &&
        wk_is_exception_return(c->truth->target, c->walked.items[at]))
        return true;
    if (!at || at >= c->judged.count || c->walked.count < c->judged.count ||
        (c->walked.count > c->judged.count && !c->frames->open && !c->truth->stack->is_guest_made))
        return false;
    /* That is how a missing frame looks, and a fault that need not wait can be counted quickly. */
    if (at + 1 < c->judged.count && c->walked.items[at] == c->judged.items[at + 1])
        return false;
    const struct wk_region *region = wk_machine_region(c->truth->machine, c->walked.items[at]);
    return region && (region->permissions & WK_PROT_EXEC);
}

static bool has_allowed_tail(const struct comparison *c, size_t at)
{
    return at == c->judged.count && !c->frames->capped &&
           wk_tail_is_allowed(c->truth, wk_pcs_from(c->walked, at));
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
                 bool recovers, enum wk_verdict ending, struct wk_diagnosis *diagnosis)
{
    const struct comparison c = {
        truth, frames, walk, {walk->pcs, walk->pc_count}, {frames->pcs, frames->judged}};
    frames->top.frame.flags = frames->top.frame.known = 0;
    if (walk->count > 1 ? wk_claims(walk->frames) | wk_claims(walk->frames + 1)
                        : walk->count && wk_claims(walk->frames))
        wk_registers_capture(truth->registers, &frames->top.frame);
    const bool claims_others = recovers || walk->claim_count;
    frames->top.others = claims_others ? wk_registers_others(truth->registers) : NULL;

    size_t at = wk_pcs_agree(c.walked, c.judged);
    diagnosis->blame_count = 0;
    if (ending != WK_EXACT && !reached_open_end(&c)) {
        classify(&c, &at);
        diagnosis->verdict = ending;
        blame(&c, at, WK_BIT_PC, false, diagnosis);
        return;
    }

    const size_t agreed = at;
    if (at < frames->judged || (at < c.walked.count && !frames->open && !has_allowed_tail(&c, at)))
        diagnosis->verdict = classify(&c, &at);
    else if (walk->count && (at = first_wrong_runtime_value(&c, agreed)) < agreed)
        diagnosis->verdict = WK_WRONG_FRAME;
    else
        diagnosis->verdict = WK_EXACT;
    if (walk->count || claims_others)
        blame_values(&c, at, recovers, diagnosis);
    if (diagnosis->verdict == WK_EXACT) {
        if (diagnosis->blame_count)
            diagnosis->verdict = WK_WRONG_REGISTER;
        return;
    }
    /* A signal handler may rewrite the pc that it interrupted. */
    const bool is_interrupted = at < frames->judged && wk_frame_call(frames, at)->interrupted;
    const bool is_diverted = !is_interrupted && at == agreed && may_be_diverted(&c, at);
    blame(&c, at, WK_BIT_PC, is_interrupted || is_diverted, diagnosis)->pc =
        is_diverted ? walk->pcs[at] : 0;
}
